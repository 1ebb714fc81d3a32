"""List the names of targets from their source text, without Lean."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from leanscaffold.errors import InputError
from leanscaffold.layout import get_item_file, list_theorem_slugs, make_slug
from leanscaffold.util.files import decode_text
lazy from leanscaffold.syntax.item_code import find_theorem_by_slug
lazy from leanscaffold.syntax.metadata import read_header_comment


class TargetName(NamedTuple):
    name: str
    role: str | None  # "goal" or "milestone"


def find_target_names(root: Path, prefix: str) -> Iterator[TargetName]:
    """Yield the targets whose names start with `prefix`. Unreadable files are skipped."""
    slug_prefix = make_slug(prefix)
    for slug in list_theorem_slugs(root):
        if not slug.startswith(slug_prefix):
            continue
        path = root / get_item_file("theorem", slug)
        try:
            target = _read_target_name(decode_text(path.read_bytes(), path.name), slug)
        except InputError, OSError:
            continue
        if target and target.name.startswith(prefix):
            yield target


def _read_target_name(text: str, slug: str) -> TargetName | None:
    """Take the name from the header comment if it matches `slug`, since parsing the code is slower."""
    fields = header.metadata_fields if (header := read_header_comment(text)) else {}
    name = fields.get("name")
    if name is None or make_slug(name) != slug:
        name = find_theorem_by_slug(text, slug)
    return TargetName(name, fields.get("role")) if name else None
