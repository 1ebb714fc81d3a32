"""Merge several sources into one item for each file and one Mathlib commit."""

from collections.abc import Iterable
from copy import replace

from msgspec.structs import asdict

from leanscaffold.errors import InputError
from leanscaffold.model.sources import Item, Mission, ParseResult
from leanscaffold.workspace.pins import is_same_commit


def _format_location(source: Item | Mission) -> str:
    return source.origin if source.line == 1 else f"{source.origin}:{source.line}"


def has_same_code(first: Item, second: Item) -> bool:
    """Compare the code of two items, ignoring whitespace, which a browser may change."""
    return first.code == second.code or first.code.split() == second.code.split()


def merge_metadata(item: Item, other: Item) -> Item:
    """Return `item` with each field that only `other` has, and with the status of `other` if its own is Open."""
    fields = {key: value for key, value in asdict(other).items() if value is not None and getattr(item, key) is None}
    if item.platform_status == "Open":
        fields["platform_status"] = other.platform_status or "Open"
    if item.mission is None:
        # `position` is an item's index among the targets of its mission.
        fields["position"] = other.position
    return replace(item, **fields)


def check_slug_collision(item: Item, other: Item) -> None:
    """Reject two different theorems with the same file. A placeholder is exempt, since its name may be only a slug."""
    if item.kind == "theorem" and item.name != other.name and not (item.placeholder or other.placeholder):
        raise InputError(
            f"{item.name} and {other.name} (in {_format_location(other)}) have the same slug, and need {item.file}",
            file=item.origin,
            line=item.line,
            hint="Rename one of them, or use a separate workspace for each.",
        )


def index_items_by_file(items: Iterable[Item]) -> dict[str, Item]:
    """Map each file to its item, merging duplicates. `items` must not contain placeholders."""
    items_by_file: dict[str, Item] = {}
    for item in items:
        first_item = items_by_file.setdefault(item.file, item)
        if first_item is item:
            continue
        check_slug_collision(item, first_item)
        if not has_same_code(first_item, item):
            message = f"{_format_location(first_item)} also provides {item.file}, with different code"
            raise InputError(message, file=item.origin, line=item.line, hint="Remove one of the two sources.")
        items_by_file[item.file] = merge_metadata(first_item, item)
    return items_by_file


def get_stated_mathlib_commit(parsed: ParseResult) -> str | None:
    """Return the Mathlib commit that the sources state, in its least abbreviated form. Reject different commits."""
    commit, location = "", ""
    sources: list[Item | Mission] = [*parsed.items, *parsed.missions]
    for source in sources:
        if not source.mathlib:
            continue
        if commit and not is_same_commit(commit, source.mathlib):
            raise InputError(
                f"this is for Mathlib {source.mathlib[:12]}, but {location} is for Mathlib {commit[:12]}",
                file=source.origin,
                line=source.line,
                hint="A workspace has one environment. Use a separate --dir for each commit.",
            )
        if len(source.mathlib) > len(commit):
            commit, location = source.mathlib, _format_location(source)
    return commit or None
