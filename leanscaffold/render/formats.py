"""The output formats of reports and findings, each with its renderer.

Renderers are imported on first use, because imports dominate a run in which nothing changed. A renderer returns `str`
for a terminal, which encodes it, and `bytes` for a file format.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

lazy from leanscaffold.model.findings import GateResult
lazy from leanscaffold.model.report import Report
lazy from leanscaffold.render.findings.github import render_annotations
lazy from leanscaffold.render.findings.junit import render_junit
lazy from leanscaffold.render.findings.markdown import render_findings_markdown
lazy from leanscaffold.render.findings.sarif import render_sarif
lazy from leanscaffold.render.findings.text import render_findings_text
lazy from leanscaffold.render.html.page import render_html
lazy from leanscaffold.render.report.badge import render_badge
lazy from leanscaffold.render.report.diagrams import render_dot, render_mermaid
lazy from leanscaffold.render.report.markdown import render_report_markdown
lazy from leanscaffold.render.report.text import render_report_text
lazy from leanscaffold.render.terminal_style import TerminalStyle

ReportFormatName = Literal["text", "json", "html", "mermaid", "dot", "markdown", "badge"]


class ReportInput(NamedTuple):
    """The arguments of every report renderer."""

    report: Report  # before the status filter; the totals are computed from it
    filtered: Report | None  # the part that the status filter keeps, if there is a filter
    selected_paths: Sequence[str]  # the module names and file paths to which `report` is restricted
    show_all: bool
    style: TerminalStyle
    sources: Mapping[str, str]
    source_url: str


class FindingsInput(NamedTuple):
    """The arguments of every findings renderer."""

    result: GateResult
    style: TerminalStyle
    get_workspace_prefix: Callable[[], str]  # returns the workspace's path in its repository; runs git


class OutputFormat[Input](NamedTuple):
    suffix: str | None  # the file suffix that selects this format by default
    render: Callable[[Input], str | bytes]


def render_json(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def _render_text_report(inputs: ReportInput) -> str:
    return render_report_text(
        inputs.report,
        inputs.style,
        show_all=inputs.show_all,
        filtered=inputs.filtered,
        selected_paths=inputs.selected_paths,
    )


def _render_html_report(inputs: ReportInput) -> bytes:
    return render_html(
        inputs.report, inputs.sources, inputs.source_url, filtered=inputs.filtered, selected_paths=inputs.selected_paths
    ).encode()


def _render_markdown_report(inputs: ReportInput) -> bytes:
    text = render_report_markdown(
        inputs.report, show_all=inputs.show_all, filtered=inputs.filtered, selected_paths=inputs.selected_paths
    )
    return text.encode()


REPORT_FORMATS: Mapping[ReportFormatName, OutputFormat[ReportInput]] = {
    "text": OutputFormat(None, _render_text_report),
    "json": OutputFormat(".json", lambda inputs: render_json(inputs.filtered or inputs.report)),
    "html": OutputFormat(".html", _render_html_report),
    "mermaid": OutputFormat(
        ".mmd", lambda inputs: render_mermaid(inputs.filtered or inputs.report, inputs.selected_paths).encode()
    ),
    "dot": OutputFormat(
        ".dot", lambda inputs: render_dot(inputs.filtered or inputs.report, inputs.selected_paths).encode()
    ),
    "markdown": OutputFormat(".md", _render_markdown_report),
    "badge": OutputFormat(".svg", lambda inputs: render_badge(inputs.report, inputs.selected_paths).encode()),
}
FINDINGS_FORMATS: Mapping[str, OutputFormat[FindingsInput]] = {
    "text": OutputFormat(None, lambda inputs: render_findings_text(inputs.result, inputs.style)),
    "json": OutputFormat(".json", lambda inputs: render_json(inputs.result)),
    "sarif": OutputFormat(".sarif", lambda inputs: render_sarif(inputs.result, inputs.get_workspace_prefix())),
    "junit": OutputFormat(".xml", lambda inputs: render_junit(inputs.result, inputs.get_workspace_prefix())),
    "github": OutputFormat(
        None, lambda inputs: render_annotations(inputs.result, inputs.get_workspace_prefix()).encode()
    ),
    "markdown": OutputFormat(
        ".md", lambda inputs: render_findings_markdown(inputs.result, inputs.get_workspace_prefix()).encode()
    ),
}


def infer_format[Name, Input](formats: Mapping[Name, OutputFormat[Input]], output: Path | None) -> Name | None:
    """Return the name of the format that the suffix of `output` selects, if there is one."""
    suffix = output.suffix.lower() if output else ""
    return next((name for name, output_format in formats.items() if output_format.suffix == suffix), None)
