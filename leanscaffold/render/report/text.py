"""Render a report for a terminal: unfinished work first, and the totals last, next to the prompt."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

from leanscaffold.model.report import Declaration, Ref, Report, Solution, Status, Target
from leanscaffold.render.escape import to_single_line
from leanscaffold.render.labels import (
    FINISHED_STATUSES,
    STATUS_STYLES,
    format_count,
    list_warnings,
    sort_status_counts,
)
from leanscaffold.render.terminal_style import TerminalStyle
from leanscaffold.render.view_model import (
    ProgressSummary,
    TargetGroup,
    build_frontier,
    build_stub_and_solution_notes,
    count_blocked_declarations,
    group_solutions_by_target,
    group_targets,
    index_sorry_lines,
    list_declarations_except_stubs_and_solutions,
    summarize_progress,
)
from leanscaffold.util.text import format_name_list

_DETAIL_INDENT = 6
_MAX_FINISHED_ROWS = 12  # in each list; a longer list is only counted
_MAX_FRONTIER_ROWS = 10
_MAX_MESSAGE_LINES = 12
_PROGRESS_BAR_WIDTH = 24
_TOTALS_LABEL_WIDTH = 13


class _TextOptions(NamedTuple):
    style: TerminalStyle
    show_all: bool  # truncate no list and no message
    list_all_rows: bool  # list finished rows, and the declarations of targets and solutions too


def render_report_text(
    report: Report,
    style: TerminalStyle,
    *,
    show_all: bool = False,
    filtered: Report | None = None,
    selected_paths: Sequence[str] = (),
) -> str:
    """Render `report`, or every row of its status-`filtered` part. With `show_all`, nothing is omitted."""
    options = _TextOptions(style, show_all, list_all_rows=show_all or filtered is not None)
    visible_report = filtered or report
    solutions = group_solutions_by_target(visible_report)
    declarations = (
        visible_report.declarations
        if options.list_all_rows
        else list_declarations_except_stubs_and_solutions(visible_report)
    )
    status_notes = build_stub_and_solution_notes(report) if options.list_all_rows else {}
    groups = sorted(group_targets(visible_report), key=lambda group: group.count_states().keys() <= FINISHED_STATUSES)
    default_title = "Other targets" if visible_report.missions else "Targets"
    is_empty = filtered is not None and not (
        visible_report.declarations or visible_report.targets or visible_report.solutions
    )
    sections = [
        _render_errors(visible_report, options),
        *(_render_target_group(group, group.title or default_title, solutions, options) for group in groups),
        _render_solutions_without_target_row(visible_report, options),
        _render_unfinished_declarations(declarations, status_notes, visible_report, report, options),
        _render_unattributed_sorries(visible_report, style),
        _render_frontier(visible_report, report, options),
        _render_notices(visible_report, options),
        _render_finished_declarations(declarations, status_notes, options),
        ["Nothing has that status."] if is_empty else [],
        _render_totals(report, selected_paths, style),
    ]
    return "\n\n".join(filter(None, ("\n".join(section) for section in sections))) + "\n"


def _render_errors(report: Report, options: _TextOptions) -> Iterator[str]:
    style = options.style
    if report.errors:
        yield from _format_heading("Errors", style)
    for error in report.errors:
        yield f"  {style.format_status('error')}  {style.format_location(error.file, error.line)}"
        yield from _format_message(error.message, options)


def _render_target_group(
    group: TargetGroup, title: str, solutions: Mapping[str, list[Solution]], options: _TextOptions
) -> Iterator[str]:
    yield from _format_heading(f"{title}: {group.format_progress()}", options.style)
    targets = group.sort_targets()
    omitted_names = {
        target.name
        for target in targets
        if target.name != group.goal
        and target.state in FINISHED_STATUSES
        and all(solution.verdict == "accepted" for solution in solutions.get(target.name, ()))
    }
    if options.list_all_rows or len(omitted_names) <= _MAX_FINISHED_ROWS:
        omitted_names = set()
    state_width = max(len(target.state) for target in targets)
    for target in targets:
        if target.name not in omitted_names:
            name = target.name + (" (goal)" if target.name == group.goal else "")
            yield _format_row(target.state, state_width, name, target.file, target.line, options.style)
            yield from _format_target_details(target, solutions.get(target.name, ()), options)
    if omitted_names:
        yield options.style.apply_style(f"  and {len(omitted_names):,} finished, which --all lists", "subdued")


def _render_solutions_without_target_row(report: Report, options: _TextOptions) -> Iterator[str]:
    target_names = {target.name for target in report.targets}
    solutions = [solution for solution in report.solutions if solution.target not in target_names]
    if solutions:
        yield from _format_heading("Solutions", options.style)
    for solution in solutions:
        yield from _format_solution(solution, 2, options)


def _render_unfinished_declarations(
    declarations: Sequence[Declaration],
    status_notes: Mapping[Ref, str],
    report: Report,
    unfiltered_report: Report,
    options: _TextOptions,
) -> Iterator[str]:
    unfinished = [d for d in declarations if d.status not in FINISHED_STATUSES]
    if not unfinished:
        return
    style = options.style
    yield from _format_heading("Unfinished declarations", style)
    blocked_counts = count_blocked_declarations(list_declarations_except_stubs_and_solutions(unfiltered_report))
    sorry_lines_by_declaration = index_sorry_lines(report)
    allowed_axioms = {axiom for d in unfiltered_report.declarations if d.status == "proved" for axiom in d.axioms}
    files_with_errors = {error.file for error in report.errors}
    status_order = get_args(Status)
    previous_reason = None
    for declaration in sorted(unfinished, key=lambda declaration: status_order.index(declaration.status)):
        ref, reason = Ref(declaration.file, declaration.name), declaration.reason
        yield from _format_declaration(declaration, status_notes, style)
        is_in_errors_section = declaration.status == "error" and declaration.file in files_with_errors
        if reason and reason != previous_reason and not is_in_errors_section:
            yield from _format_message(reason, options)
        previous_reason = reason
        if (lines := sorry_lines_by_declaration.get(ref, [declaration.line])) != [declaration.line]:
            yield from _format_names(
                "sorry at", [style.format_location(declaration.file, line) for line in lines], options
            )
        yield from _format_names("blocked by", declaration.blocked_by, options)
        if declaration.status == "axiom":
            axioms = [axiom for axiom in declaration.axioms if axiom not in allowed_axioms] or declaration.axioms
            yield from _format_names("axioms:", axioms, options)
        if blocked_count := blocked_counts.get(ref):
            yield f"{' ' * _DETAIL_INDENT}blocks {format_count(blocked_count, 'declaration')}"


def _render_unattributed_sorries(report: Report, style: TerminalStyle) -> Iterator[str]:
    sorries = [sorry for sorry in report.sorries if sorry.declaration is None]
    if sorries:
        yield from _format_heading("Sorries outside a named declaration", style)
    for sorry in sorries:
        yield f"  {style.format_status('sorry')}  {style.format_location(sorry.file, sorry.line)}"


def _render_frontier(report: Report, unfiltered_report: Report, options: _TextOptions) -> Iterator[str]:
    # The frontier is the open targets, sorries and errors to prove next, ranked by `unblocks`, the number of their
    # dependents.
    style, frontier = options.style, build_frontier(report, unfiltered_report)
    # A sorry that blocks nothing is already among the unfinished declarations.
    target_refs = {Ref(target.file, target.name) for target in report.targets}
    candidates = [candidate for candidate in frontier.ranked if candidate.unblocks or candidate.ref in target_refs]
    if candidates or frontier.unstated_count:  # the targets that have no Lean statement yet
        yield from _format_heading("Prove these next", style)
    for candidate in candidates if options.show_all else candidates[:_MAX_FRONTIER_ROWS]:
        name, unblocks = to_single_line(candidate.ref.name), candidate.format_unblocks()
        separator = "  " if 4 + len(name) + len(unblocks) <= style.width else "\n" + " " * _DETAIL_INDENT
        yield f"  {name}{separator}{style.apply_style(unblocks, 'subdued')}".rstrip()
    if not options.show_all and len(candidates) > _MAX_FRONTIER_ROWS:
        yield style.apply_style(f"  and {len(candidates) - _MAX_FRONTIER_ROWS:,} more", "subdued")
    if frontier.unstated_count:
        yield from style.wrap_text(frontier.format_unstated_note(), 2)


def _render_notices(report: Report, options: _TextOptions) -> Iterator[str]:
    if report.notices:
        yield from _format_heading("Notices", options.style)
    for notice in report.notices:
        yield f"  {options.style.format_location(notice.file, notice.line)}"
        yield from _format_message(notice.message, options)


def _render_finished_declarations(
    declarations: Sequence[Declaration], status_notes: Mapping[Ref, str], options: _TextOptions
) -> Iterator[str]:
    finished = [d for d in declarations if d.status in FINISHED_STATUSES]
    if finished and (options.list_all_rows or len(finished) <= _MAX_FINISHED_ROWS):
        yield from _format_heading("Finished declarations", options.style)
        for declaration in finished:
            yield from _format_declaration(declaration, status_notes, options.style)
    elif finished:
        yield options.style.apply_style(f"--all lists {len(finished):,} finished declarations.", "subdued")


def _render_totals(report: Report, selected_paths: Sequence[str], style: TerminalStyle) -> Iterator[str]:
    yield from _format_totals_row("Targets", sort_status_counts(report.summary.targets), style)
    yield from _format_totals_row("Solutions", sort_status_counts(report.summary.solutions), style)
    yield from _format_totals_row("Declarations", sort_status_counts(report.summary.declarations), style)
    yield from _format_progress_summary(summarize_progress(report, selected_paths), style)
    for warning in list_warnings(report.replayed, selected_paths):
        yield from (style.apply_style(line, "open") for line in style.wrap_text(warning, 0))


def _format_totals_row(label: str, counts: list[tuple[str, int]], style: TerminalStyle) -> Iterator[str]:
    """Yield the wrapped lines of one row. `column` counts visible characters, without color codes."""
    line, column = label.ljust(_TOTALS_LABEL_WIDTH), _TOTALS_LABEL_WIDTH
    for index, (status, count) in enumerate(counts):
        text, comma = f"{count:,} {status}", "," * (index < len(counts) - 1)
        if column + len(text) + 2 > style.width:
            yield line
            line, column = " " * _TOTALS_LABEL_WIDTH, _TOTALS_LABEL_WIDTH
        line += f" {style.apply_style(text, STATUS_STYLES[status].semantic_color)}{comma}"
        column += len(text) + 2
    if counts:
        yield line


def _format_progress_summary(progress_summary: ProgressSummary, style: TerminalStyle) -> list[str]:
    """Format `progress_summary`, with a progress bar if one fits."""
    sentence = progress_summary.format_sentence()
    bar_width = min(_PROGRESS_BAR_WIDTH, style.width - len(sentence) - 1)
    if bar_width <= 0 or not progress_summary.total:
        return style.wrap_text(sentence, 0)
    filled, empty = "━─" if style.unicode else "#-"
    filled_width = bar_width * progress_summary.proved // progress_summary.total
    bar = style.apply_style(filled * filled_width, "success") + style.apply_style(
        empty * (bar_width - filled_width), "subdued"
    )
    return [f"{sentence} {bar}"]


def _format_heading(text: str, style: TerminalStyle) -> list[str]:
    return [style.apply_style(line, "bold") for line in style.wrap_text(to_single_line(text), 0)]


def _format_row(status: str, status_width: int, name: str, file: str, line: int, style: TerminalStyle) -> str:
    """Format a status, a name and a location. The location moves to the next line if it does not fit."""
    name, location = to_single_line(name), style.format_location(file, line)
    fits = 6 + status_width + len(name) + 2 + len(location) <= style.width
    separator = "  " if fits else "\n" + " " * _DETAIL_INDENT
    return f"  {style.format_status(status, status_width)}  {name}{separator}{style.apply_style(location, 'subdued')}"


def _format_message(text: str, options: _TextOptions, indent: int = _DETAIL_INDENT) -> list[str]:
    lines = options.style.wrap_text(text, indent)
    if options.show_all or len(lines) <= _MAX_MESSAGE_LINES + 1:
        return lines
    truncation_note = f"{' ' * indent}({len(lines) - _MAX_MESSAGE_LINES:,} more lines with --all)"
    return [*lines[:_MAX_MESSAGE_LINES], options.style.apply_style(truncation_note, "subdued")]


def _format_names(label: str, names: Sequence[str], options: _TextOptions) -> list[str]:
    """Format `names` after `label`, or return no lines if there are no names."""
    if not names:
        return []
    name_list = format_name_list(names, len(names) if options.show_all else 5, to_single_line)
    return options.style.wrap_text(f"{label} {name_list}", _DETAIL_INDENT)


def _format_target_details(target: Target, solutions: Sequence[Solution], options: _TextOptions) -> Iterator[str]:
    if target.title and target.title != target.name and (options.show_all or target.state not in FINISHED_STATUSES):
        yield from options.style.wrap_text(to_single_line(target.title), _DETAIL_INDENT)
    yield from _format_names("waits on", target.waiting_on, options)
    if target.reason:
        yield from _format_message(target.reason, options)
    sketch_count = sum(solution.verdict == "sketch" for solution in solutions)
    for solution in solutions:
        repeats_waiting_on = sketch_count == 1 and solution.verdict == "sketch"
        yield from _format_solution(solution, _DETAIL_INDENT, options, show_reason=not repeats_waiting_on)


def _format_solution(
    solution: Solution, indent: int, options: _TextOptions, *, show_reason: bool = True
) -> Iterator[str]:
    style = options.style
    location = style.apply_style(style.format_location(solution.file, solution.line), "subdued")
    yield f"{' ' * indent}{style.format_status(solution.verdict)}{' disproof' * solution.disproof}  {location}"
    if options.show_all and solution.compile_seconds is not None:
        yield style.apply_style(f"{' ' * (indent + 2)}compiled in {solution.compile_seconds:,.1f} s", "subdued")
    if show_reason and solution.reason:
        yield from _format_message(solution.reason, options, indent + 2)


def _format_declaration(
    declaration: Declaration, status_notes: Mapping[Ref, str], style: TerminalStyle
) -> Iterator[str]:
    status = declaration.status
    yield _format_row(status, len(status), declaration.name, declaration.file, declaration.line, style)
    if note := status_notes.get(Ref(declaration.file, declaration.name)):
        yield from style.wrap_text(to_single_line(note), _DETAIL_INDENT)
