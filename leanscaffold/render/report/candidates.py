"""Render the results of `verify` as text."""

from collections.abc import Iterable, Iterator

from leanscaffold.model.candidates import CandidateResult
from leanscaffold.render.escape import to_single_line
from leanscaffold.render.terminal_style import TerminalStyle


def render_candidates(results: Iterable[CandidateResult], style: TerminalStyle) -> str:
    return "".join(f"{line}\n" for result in results for line in _render_candidate(result, style))


def _render_candidate(result: CandidateResult, style: TerminalStyle) -> Iterator[str]:
    file, disproof_suffix = to_single_line(result.file), " disproof" if result.disproof else ""
    duration = style.apply_style(f"{result.elapsed_seconds:.2f} s", "subdued")
    yield f"{style.format_status(result.verdict)}{disproof_suffix}  {file}  {duration}"
    if result.reason and all(message.text != result.reason for message in result.messages):
        yield from style.wrap_text(result.reason, 4)
    for message in result.messages:
        yield f"  {file}:{message.line}:{message.column}: {message.severity}"
        yield from style.wrap_text(message.text, 4)
    for goal in result.goals:
        yield f"  {file}:{goal.line}:{goal.column}: goal"
        yield from style.wrap_text(goal.goal, 4)
    if result.saved_as:
        yield f"  saved as {to_single_line(result.saved_as)}"
