"""Render findings as Markdown for a pull request: the approvals, and what a change proved, broke and added."""

import re
from collections.abc import Callable, Iterator, Sequence

from leanscaffold.model.findings import Change, Finding, GateResult
from leanscaffold.render.escape import escape_markdown, format_markdown_code
from leanscaffold.render.findings.text import format_result_summary, get_repository_path, truncate_text

# GitHub discards a job summary larger than 1 MiB, and there are seven tables.
_MAX_TABLE_BYTES = 100_000
_MAX_ROWS = 50
_MAX_CELL_LENGTH = 1500
_CODE_SPAN = re.compile(r"(?<!`)`([^`\\]+)`(?!`)")  # with a backslash in it, a `|` could end the cell


def render_findings_markdown(result: GateResult, workspace_prefix: str) -> str:
    def format_location(row: Finding | Change) -> str:
        return format_markdown_code(
            f"{truncate_text(get_repository_path(workspace_prefix, row.file), _MAX_CELL_LENGTH)}:{row.line}"
        )

    def format_finding_row(finding: Finding) -> tuple[str, ...]:
        text = f"{_format_message(finding.message)}<br>Hint: {_format_message(finding.hint)}"
        return f"{finding.severity} `{finding.rule}`", format_location(finding), text

    def format_change_row(change: Change) -> tuple[str, ...]:
        # `now` is the current status.
        return format_markdown_code(truncate_text(change.name, _MAX_CELL_LENGTH)), change.now, format_location(change)

    approvals = [finding for finding in result.findings if finding.rule == "approved"]
    other_findings = [finding for finding in result.findings if finding.rule != "approved"]
    blocks = [f"## leanscaffold {format_result_summary(result)}"]
    blocks += _render_table(
        "Approved regressions",
        ("Approval",),
        approvals,
        lambda finding: (_format_message(finding.message),),
        len(approvals),
    )
    blocks += _render_table("Findings", ("Rule", "Location", "Message"), other_findings, format_finding_row)
    if changes := result.changes:
        sections = {
            "Proved": changes.proved,
            "Broke": changes.broke,
            "Added": changes.added,
            "New sorries, direct": changes.direct_sorries,
            "New sorries, inherited": changes.inherited_sorries,
        }
        for title, items in sections.items():
            blocks += _render_table(title, ("Name", "Now", "Location"), items, format_change_row)
        if not any(sections.values()):
            blocks.append("Nothing was proved, broken or added.")
    return "\n\n".join(blocks) + "\n"


def _render_table[T](
    title: str,
    header: tuple[str, ...],
    items: Sequence[T],
    format_row: Callable[[T], tuple[str, ...]],
    max_rows: int = _MAX_ROWS,
) -> Iterator[str]:
    if not items:
        return
    lines, byte_count = [], 0
    for cells in (header, ("---",) * len(header), *map(format_row, items[:max_rows])):
        line = f"| {' | '.join(cells)} |"
        byte_count += len(line.encode(errors="replace"))
        if byte_count > _MAX_TABLE_BYTES:
            break
        lines.append(line)
    yield f"### {title} ({len(items):,})"
    yield "\n".join(lines)
    if omitted_count := len(items) - len(lines) + 2:
        yield f"And {omitted_count:,} more, which `--format json` lists."


def _format_message(message: str) -> str:
    """Escape `message` for a table cell, keeping its line breaks and code spans."""
    lines = (_CODE_SPAN.split(line) for line in truncate_text(message, _MAX_CELL_LENGTH).splitlines())
    return "<br>".join(
        "".join(
            format_markdown_code(segment) if index % 2 else escape_markdown(segment)
            for index, segment in enumerate(segments)
        )
        for segments in lines
    )
