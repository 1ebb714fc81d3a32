"""Render the differences between two reports, for `status --watch`."""

from collections.abc import Iterator, Sequence

from leanscaffold.model.report import Report
from leanscaffold.render.escape import to_single_line
from leanscaffold.render.labels import STATUS_STYLES, list_warnings
from leanscaffold.render.terminal_style import TerminalStyle
from leanscaffold.render.view_model import list_declarations_except_stubs_and_solutions, summarize_progress
from leanscaffold.util.text import format_name_list

_MAX_CHANGES = 30  # one broken import can change thousands of statuses
_MAX_MESSAGE_LINES = 12


def render_changes(before: Report, after: Report, style: TerminalStyle, selected_paths: Sequence[str] = ()) -> str:
    """Render what changed, errors first, and then the progress count of `after`."""
    sections = (_diff_errors, _diff_targets, _diff_solutions, _diff_declarations, _diff_notices)
    changes = [change for diff_section in sections for change in diff_section(before, after, style)]
    lines = changes[:_MAX_CHANGES] or ["No status changed."]
    if len(changes) > _MAX_CHANGES:
        lines.append(f"and {len(changes) - _MAX_CHANGES:,} more changes")
    lines.append(style.apply_style(summarize_progress(after, selected_paths).format_sentence(), "bold"))
    for warning in list_warnings(after.replayed, selected_paths):
        lines += style.wrap_text(warning, 0)
    return "\n".join(lines) + "\n"


def _format_detail(text: str | None, style: TerminalStyle) -> str:
    return "".join(f"\n{line}" for line in style.wrap_text(text, 4)[:_MAX_MESSAGE_LINES]) if text else ""


def _format_transition(name: str, old_status: str | None, new_status: str | None, style: TerminalStyle) -> str:
    """Format a change of status. A status of None means that `name` is absent from that report."""
    old, new = (
        style.apply_style(status, STATUS_STYLES[status].semantic_color) if status else ""
        for status in (old_status, new_status)
    )
    arrow = "→" if style.unicode else "->"
    return f"{to_single_line(name)}: {f'{old} {arrow} {new}' if old and new else f'new, {new}' if new else 'removed'}"


def _diff_errors(before: Report, after: Report, style: TerminalStyle) -> Iterator[str]:
    """Yield the new errors and the fixed files. An error whose line number alone changed is not new."""
    old_errors = {(error.file, error.message) for error in before.errors}
    for error in after.errors:
        if (error.file, error.message) not in old_errors:
            heading = f"{style.format_status('error')}  {style.format_location(error.file, error.line)}"
            yield heading + _format_detail(error.message, style)
    for file in sorted({error.file for error in before.errors} - {error.file for error in after.errors}):
        yield f"{to_single_line(file)}: no more errors"


def _diff_targets(before: Report, after: Report, style: TerminalStyle) -> Iterator[str]:
    old_targets = {target.name: target for target in before.targets}
    for target in after.targets:
        old = old_targets.pop(target.name, None)
        if old is None or old.state != target.state:
            yield _format_transition(target.name, old.state if old else None, target.state, style)
        if target.waiting_on and (old is None or old.waiting_on != target.waiting_on):
            names = format_name_list(target.waiting_on, 3)
            yield to_single_line(f"{target.name} now waits on {len(target.waiting_on):,}: {names}")
    yield from (_format_transition(name, removed.state, None, style) for name, removed in old_targets.items())


def _diff_solutions(before: Report, after: Report, style: TerminalStyle) -> Iterator[str]:
    old_solutions = {solution.file: solution for solution in before.solutions}
    for solution in after.solutions:
        old = old_solutions.pop(solution.file, None)
        reason = None if solution.verdict == "compile-error" and after.errors else solution.reason
        detail = _format_detail(reason, style)
        if old is None or old.verdict != solution.verdict:
            yield _format_transition(solution.file, old.verdict if old else None, solution.verdict, style) + detail
        elif reason and reason != old.reason:
            yield f"{to_single_line(solution.file)}: still {solution.verdict}{detail}"
    yield from (_format_transition(file, removed.verdict, None, style) for file, removed in old_solutions.items())


def _diff_declarations(before: Report, after: Report, style: TerminalStyle) -> Iterator[str]:
    old_statuses = {(d.file, d.name): d.status for d in list_declarations_except_stubs_and_solutions(before)}
    for declaration in list_declarations_except_stubs_and_solutions(after):
        old_status = old_statuses.pop((declaration.file, declaration.name), None)
        if old_status != declaration.status:
            yield _format_transition(declaration.name, old_status, declaration.status, style)
    yield from (_format_transition(name, status, None, style) for (_, name), status in old_statuses.items())


def _diff_notices(before: Report, after: Report, style: TerminalStyle) -> Iterator[str]:
    old_notices = {(notice.file, notice.message) for notice in before.notices}
    for notice in after.notices:
        if (notice.file, notice.message) not in old_notices:
            yield f"note: {style.format_location(notice.file, notice.line)}{_format_detail(notice.message, style)}"
