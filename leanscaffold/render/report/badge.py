"""Render a report as an SVG badge."""

from collections.abc import Sequence

from leanscaffold.model.report import Report
from leanscaffold.render.escape import to_single_line
from leanscaffold.render.labels import STROKE_AND_FILL_COLORS, SemanticColor, list_warnings
from leanscaffold.render.view_model import summarize_progress
from leanscaffold.util.templates import render_template

# In pixels. The template stretches the text to the estimated width, whatever the font.
_CHARACTER_WIDTH, _MARGIN = 6.5, 6


def render_badge(report: Report, selected_paths: Sequence[str] = ()) -> str:
    """Render the proved count and the total, colored by whether the work is finished or has errors."""
    progress_summary = summarize_progress(report, selected_paths)
    semantic_color: SemanticColor = (
        "success"
        if progress_summary.proved == progress_summary.total
        and not (progress_summary.other_unfinished_text or selected_paths)
        else "partial"
    )
    value = f"{progress_summary.proved:,}/{progress_summary.total:,}{progress_summary.format_suffix()}"
    if not progress_summary.total and not progress_summary.other_unfinished_text:
        semantic_color, value = "subdued", "nothing yet"
    if report.errors:
        semantic_color = "critical"
    label = (
        progress_summary.success_status + " (one part)" * bool(selected_paths) + " (no replay)" * (not report.replayed)
    )
    return render_template(
        "report/badge.svg.jinja",
        title=to_single_line(". ".join([progress_summary.format_sentence(), *list_warnings(True, selected_paths)])),
        label=label,
        value=value,
        label_width=round(len(label) * _CHARACTER_WIDTH) + 2 * _MARGIN,
        value_width=round(len(value) * _CHARACTER_WIDTH) + 2 * _MARGIN,
        margin=_MARGIN,
        color=STROKE_AND_FILL_COLORS[semantic_color][0],
    )
