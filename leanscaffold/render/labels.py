"""The status symbols, colors and wording that all renderers share."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from leanscaffold.util.text import format_name_list

# The color of a status. Each is also a CSS class and a Mermaid class.
SemanticColor = Literal["success", "refuted", "partial", "open", "caution", "critical", "subdued"]


class StatusStyle(NamedTuple):
    """The appearance of a status, state or verdict. The symbol identifies it where there is no color."""

    semantic_color: SemanticColor
    symbol: str
    ascii_symbol: str


# In display order: from finished to failed.
STATUS_STYLES: dict[str, StatusStyle] = {
    "proved": StatusStyle("success", "✓", "+"),
    "accepted": StatusStyle("success", "✓", "+"),
    "disproved": StatusStyle("refuted", "¬", "-"),
    "refused": StatusStyle("caution", "⊘", "/"),
    "sketch": StatusStyle("partial", "◐", "~"),
    "depends-on-sorry": StatusStyle("partial", "◐", "~"),
    "open": StatusStyle("open", "○", "o"),
    "sorry": StatusStyle("open", "○", "o"),
    "axiom": StatusStyle("caution", "!", "!"),
    "unstated": StatusStyle("subdued", "…", "."),
    "unchecked": StatusStyle("subdued", "?", "?"),
    "unsafe": StatusStyle("subdued", "·", "."),
    "external": StatusStyle("subdued", "↗", ">"),  # an unfinished declaration of a dependency, which has no status
    "error": StatusStyle("critical", "✗", "x"),
    "compile-error": StatusStyle("critical", "✗", "x"),
    "wrong-statement": StatusStyle("critical", "≠", "x"),
    "failed": StatusStyle("critical", "✗", "x"),
}
STATUS_MEANINGS = {
    "proved": "checked by the kernel",
    "disproved": "its negation is proved",
    "refused": "valid, but the Prove2Me server would refuse it",
    "sketch": "reduced to other targets",
    "depends-on-sorry": "depends on a sorry or an error",
    "open": "no valid solution yet",
    "sorry": "contains a sorry",
    "axiom": "uses a disallowed axiom",
    "unstated": "not yet stated in Lean",
    "unchecked": "not checked by Lean",
    "external": "unfinished, in a dependency",
    "error": "does not build",
}
# The stroke and fill colors of diagrams and badges, on white. The HTML page defines its own for each theme.
STROKE_AND_FILL_COLORS: dict[SemanticColor, tuple[str, str]] = {
    "success": ("#1c7a4a", "#dff3e6"),
    "refuted": ("#7a45ad", "#efe5f9"),
    "partial": ("#2563b0", "#e1ecfa"),
    "open": ("#96600a", "#fdf1d6"),
    "caution": ("#0d7480", "#daf2f4"),
    "critical": ("#b8322a", "#fbe4e1"),
    "subdued": ("#646a73", "#f1f1ee"),
}
# `unsafe` code is outside the logic, so it has no proof obligation.
FINISHED_STATUSES = frozenset({"proved", "accepted", "disproved", "unsafe"})
_NO_REPLAY_WARNING = "Kernel replay was skipped (--no-replay): declarations are reported as compiled."


def get_percentage(count: int, total: int) -> int:
    """Return `count` as a percentage of `total`, rounded down so that 100 means all."""
    return 100 * count // total if total else 0


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Format `count` with the singular or the plural of `noun`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def list_warnings(replayed: bool, selected_paths: Sequence[str] = ()) -> list[str]:
    """Return the warnings that every format shows. `selected_paths` are the modules and files shown, if not all."""
    warnings = (
        [f"This is not the whole workspace, only the part for {format_name_list(selected_paths)}."]
        if selected_paths
        else []
    )
    return warnings if replayed else [*warnings, _NO_REPLAY_WARNING]


def sort_status_counts[Name: str](counts: Mapping[Name, int]) -> list[tuple[str, int]]:
    """Return the nonzero `counts` in display order."""
    counts_by_status = {str(status): count for status, count in counts.items()}
    return [(status, counts_by_status[status]) for status in STATUS_STYLES if counts_by_status.get(status)]


def format_status_counts[Name: str](counts: Mapping[Name, int]) -> str:
    """Format `counts` as in "2 proved, 1 open"."""
    return ", ".join(f"{count:,} {status}" for status, count in sort_status_counts(counts))


def get_worst_status[Name: str](counts: Mapping[Name, int]) -> str:
    """Return the status that colors a group, so that the group never looks more finished than a member."""
    return sort_status_counts(counts)[-1][0]
