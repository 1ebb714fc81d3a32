"""Read the export files of the Formalpedia library: Lean code under a `-- Prove2me |` header comment.

`init` writes the same format, so its files parse as the same items.
"""

import re
from itertools import pairwise

from leanscaffold.errors import InputError
from leanscaffold.model.sources import Item, ItemKind
from leanscaffold.syntax.item_code import get_imports, join_code, normalize_newlines, validate_name
from leanscaffold.syntax.metadata import extract_metadata, read_header_comment
lazy from leanscaffold.sources.truncation import read_untruncated_outline

_ID_IN_URL = re.compile(r"/(?:theorems|submissions)/([\w-]+)$")
_HEADER_START = re.compile(r"^\ufeff?--[ \xa0]?Prove2me[ \xa0]*\|", re.I | re.M)


def read_export_files(text: str, origin: str) -> list[Item]:
    """Read the concatenated export files in `text`, or none if it has no header. Truncation is an error."""
    if read_header_comment(text) is None:
        return []
    items, line = [], 1
    later_header_offsets = [match.start() for match in _HEADER_START.finditer(text, text.index("|"))]
    for start, end in pairwise([0, *later_header_offsets, len(text)]):
        file_text = text[start:end]
        item = read_export(file_text, origin, line)
        if not item.placeholder:
            read_untruncated_outline(item.kind, file_text, origin, line)
        items.append(item)
        line += file_text.count("\n")
    return items


# `review` is the text of the statement's review on Prove2Me, and a `placeholder` replaces an item that could not be
# found.
def read_export(text: str, origin: str, line: int = 1) -> Item:
    """Read the one item in `text`. `origin` is its file or URL, for messages."""
    text = normalize_newlines(text)
    header = read_header_comment(text)
    if header is None:
        raise InputError("this does not start with a `-- Prove2me | ` header", file=origin, line=line)
    fields, metadata = header.metadata_fields, extract_metadata(header, text)
    kind: ItemKind
    if header.solution_number is not None:
        kind, name = "solution", header.module_or_target_name
    elif header.module_or_target_name.startswith("Definitions.Def_"):
        kind, name = "definition", header.module_or_target_name.removeprefix("Definitions.Def_")
    elif header.module_or_target_name.startswith("Theorems.Thm_") and "name" in fields:
        kind, name = "theorem", fields["name"]
    else:
        raise InputError("the header names no theorem, definition or solution", file=origin, line=line)
    code = join_code(text[header.end :])
    if not code.strip():
        last_line = line + text.rstrip().count("\n")
        raise InputError("this is truncated: no Lean code follows the header", file=origin, line=last_line)
    id_match = _ID_IN_URL.search(metadata.url or "")
    # `position` is an item's index among the targets of its mission.
    # An item's `text` is its informal statement, and its `source` the work that it cites.
    item = Item(
        kind=kind,
        name=validate_name(kind, name, origin, line),
        title=metadata.title,
        platform_status=metadata.platform_status,
        author=fields.get("author", "").removeprefix("@") or None,
        mathlib=fields.get("mathlib"),
        toolchain=fields.get("lean"),
        imports=get_imports(code),
        code=code,
        text=metadata.text,
        source=fields.get("source"),
        review=fields.get("review"),
        tags=fields.get("tags"),
        created=fields.get("created"),
        url=metadata.url,
        id=id_match[1] if id_match else None,
        mission=metadata.mission,
        role=metadata.role,
        position=metadata.position,
        number=header.solution_number or 1,
        disproof="(disprove)" in fields.get("status", ""),
        placeholder=metadata.placeholder,
        origin=origin,
        line=line,
    )
    if kind == "theorem" and item.module != header.module_or_target_name:
        raise InputError(
            f"the header's name {name} does not belong to {header.module_or_target_name}", file=origin, line=line
        )
    return item
