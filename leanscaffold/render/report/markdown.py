"""Render a report as Markdown tables, for a README, a wiki or a job summary."""

from collections.abc import Iterable, Iterator, Sequence

from leanscaffold.model.report import Declaration, Ref, Report, Solution
from leanscaffold.render.escape import escape_markdown, format_markdown_code
from leanscaffold.render.labels import (
    FINISHED_STATUSES,
    STATUS_STYLES,
    format_count,
    format_status_counts,
    get_percentage,
    list_warnings,
)
from leanscaffold.render.view_model import (
    TargetGroup,
    build_stub_and_solution_notes,
    count_statuses_by_file,
    group_targets,
    list_declarations_except_stubs_and_solutions,
    summarize_progress,
)
from leanscaffold.util.text import format_name_list

type Row = tuple[str, ...]

_MAX_ROWS = 100  # in each table; GitHub truncates long pages


def render_report_markdown(
    report: Report, *, show_all: bool = False, filtered: Report | None = None, selected_paths: Sequence[str] = ()
) -> str:
    """Render `report`, or every row of its status-`filtered` part. With `show_all`, no table is truncated."""
    progress_summary, status_notes, report = (
        summarize_progress(report, selected_paths),
        build_stub_and_solution_notes(report),
        filtered or report,
    )
    max_rows = None if show_all else _MAX_ROWS
    groups, other_declarations = group_targets(report), list_declarations_except_stubs_and_solutions(report)
    blocks = ["## Proof status", f"**{progress_summary.format_sentence()}**"]
    blocks += map(escape_markdown, list_warnings(report.replayed, selected_paths))
    if len(groups) > 1:
        blocks += _render_table("", ("Mission", "Progress", "States"), map(_format_mission_row, groups), max_rows)
    for group in groups[:max_rows]:
        rows = _format_target_rows(group)
        blocks += _render_table(_format_title(group), ("Target", "State", "Waits on"), rows, max_rows)
    if not groups and filtered is None:
        blocks += _render_table("", ("File", "Progress", "Statuses"), _format_file_rows(other_declarations), max_rows)

    solutions = [s for s in report.solutions if filtered is not None or s.verdict not in ("accepted", "sketch")]
    title = "Rejected solutions" if filtered is None else "Solutions"
    blocks += _render_table(title, ("Solution", "Verdict", "Reason"), map(_format_solution_row, solutions), max_rows)

    if show_all or filtered is not None:
        title, declarations = "Declarations", list(report.declarations)
    else:
        title = "Unfinished declarations"
        declarations = [d for d in other_declarations if d.status not in FINISHED_STATUSES]
    rows = (_format_declaration_row(d, status_notes.get(Ref(d.file, d.name))) for d in declarations)
    blocks += _render_table(title, ("Declaration", "Status", "Location", "Blocked by"), rows, max_rows)

    rows = ((format_markdown_code(f"{e.file}:{e.line}"), _format_first_line(e.message)) for e in report.errors)
    blocks += _render_table("Errors", ("Location", "Message"), rows, max_rows)
    return "\n\n".join(blocks) + "\n"


def _render_table(title: str, header: Row, rows: Iterable[Row], max_rows: int | None) -> Iterator[str]:
    """Yield the Markdown blocks of a table, or nothing if `rows` is empty."""
    body = list(rows)
    if not body:
        return
    if title:
        yield f"### {title}"
    yield "\n".join(f"| {' | '.join(row)} |" for row in [header, ("---",) * len(header), *body[:max_rows]])
    if max_rows and len(body) > max_rows:
        yield f"And {format_count(len(body) - max_rows, 'more row')}, which `--all` lists."


def _format_title(group: TargetGroup) -> str:
    return escape_markdown(group.title or "Targets")


def _format_status(status: str) -> str:
    return f"{STATUS_STYLES[status].symbol} {status}"


def _format_names(names: tuple[str, ...]) -> str:
    return format_name_list(names, 5, format_markdown_code)


def _format_first_line(text: str) -> str:
    return escape_markdown(text.partition("\n")[0])


def _format_mission_row(group: TargetGroup) -> Row:
    return _format_title(group), group.format_progress(), format_status_counts(group.count_states())


def _format_target_rows(group: TargetGroup) -> Iterator[Row]:
    for target in group.sort_targets():
        name = format_markdown_code(target.name) + (" **(goal)**" if target.name == group.goal else "")
        title = f" {escape_markdown(target.title)}" if target.title and target.title != target.name else ""
        yield name + title, _format_status(target.state), _format_names(target.waiting_on)


def _format_file_rows(declarations: list[Declaration]) -> Iterator[Row]:
    """Yield a row for each file, those with unfinished declarations first."""
    counts_by_file = count_statuses_by_file(declarations)
    for file, counts in sorted(counts_by_file.items(), key=lambda item: item[1].keys() <= FINISHED_STATUSES):
        total = counts.total() - counts["unsafe"]
        progress = f"{get_percentage(counts['proved'], total)}%" if total else ""
        yield format_markdown_code(file), progress, format_status_counts(counts)


def _format_solution_row(solution: Solution) -> Row:
    location = format_markdown_code(f"{solution.file}:{solution.line}")
    return location, _format_status(solution.verdict), _format_first_line(solution.reason or "")


def _format_declaration_row(declaration: Declaration, note: str | None) -> Row:
    return (
        format_markdown_code(declaration.name),
        _format_status(declaration.status) + (f" ({escape_markdown(note)})" if note else ""),
        format_markdown_code(f"{declaration.file}:{declaration.line}"),
        _format_names(declaration.blocked_by),
    )
