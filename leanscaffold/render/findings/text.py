"""Render findings for a terminal, and define the wording that the other formats share."""

import posixpath
import re
from collections import Counter

from leanscaffold.model.findings import SEVERITIES, Finding, GateResult
from leanscaffold.render.labels import SemanticColor, format_count
from leanscaffold.render.terminal_style import TerminalStyle

_SEVERITY_COLORS: dict[str, SemanticColor] = {"error": "critical", "warning": "open", "note": "partial"}
_MAX_FINDINGS_PER_RULE = 20
_MAX_MESSAGE_LINES = 30
# GitHub's runner executes a `::` command even after indentation, and a `##[` command anywhere in a log line.
_RUNNER_COMMAND = re.compile(r"^[^\S\n]*:(?=:\S)|##(?=\[)", re.MULTILINE)


def get_repository_path(workspace_prefix: str, file: str) -> str:
    """Return the path of `file` from the repository root. `workspace_prefix` is empty or ends in `/`."""
    return posixpath.normpath(workspace_prefix + file)


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def format_result_summary(result: GateResult) -> str:
    counts = Counter(finding.severity for finding in result.findings)
    totals = ", ".join(format_count(counts[severity], severity) for severity in SEVERITIES if counts[severity])
    return f"{result.command} {'passed' if result.passed else 'failed'}" + (f": {totals}" if totals else "")


def render_findings_text(result: GateResult, style: TerminalStyle) -> str:
    lines: list[str] = []
    rule_counts: dict[str, int] = {}
    for finding in result.findings:
        count = rule_counts[finding.rule] = rule_counts.get(finding.rule, 0) + 1
        if count <= _MAX_FINDINGS_PER_RULE or finding.rule == "approved":
            lines += _format_finding(finding, style)
    for rule, count in rule_counts.items():
        if count > _MAX_FINDINGS_PER_RULE and rule != "approved":
            lines += [f"And {count - _MAX_FINDINGS_PER_RULE:,} more of [{rule}], which --format json lists.", ""]
    lines.append(style.apply_style(format_result_summary(result), "success" if result.passed else "critical"))
    return _RUNNER_COMMAND.sub(r"\g<0> ", "\n".join(lines)) + "\n"


def _format_finding(finding: Finding, style: TerminalStyle) -> list[str]:
    label = style.apply_style(f"{finding.severity}[{finding.rule}]", _SEVERITY_COLORS[finding.severity])
    message = style.wrap_text(finding.message, 2)
    if len(message) > _MAX_MESSAGE_LINES and finding.rule != "approved":
        message[_MAX_MESSAGE_LINES:] = ["  ..."]
    # A hint is not wrapped, so that a command in it can be copied.
    hint = TerminalStyle(width=10_000).wrap_text(f"hint: {finding.hint}", 2)
    return [f"{style.format_location(finding.file, finding.line)}: {label}", *message, *hint, ""]
