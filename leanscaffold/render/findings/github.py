"""Render findings as the workflow commands that GitHub Actions turns into annotations."""

from leanscaffold.model.findings import RULES, SEVERITIES, Finding, GateResult
from leanscaffold.render.escape import escape_control_characters
from leanscaffold.render.findings.text import format_result_summary, get_repository_path, truncate_text

_MAX_ANNOTATIONS = 10  # of each level in one step; later ones reach only the log
_MAX_MESSAGE_LENGTH = 3000  # the runner keeps 4,096 characters, and the hint comes last
_DATA_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _DATA_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def render_annotations(result: GateResult, workspace_prefix: str) -> str:
    lines = []
    for severity in SEVERITIES:
        level = "notice" if severity == "note" else severity
        commands = [
            _format_command(level, finding, workspace_prefix)
            for finding in result.findings
            if finding.severity == severity
        ]
        if len(commands) > _MAX_ANNOTATIONS:
            omitted_count = len(commands) - _MAX_ANNOTATIONS + 1
            note = f"::{level} title=leanscaffold::{omitted_count:,} more are in the log of this step."
            commands.insert(_MAX_ANNOTATIONS - 1, note)
        lines += commands
    return "\n".join([*lines, format_result_summary(result)]) + "\n"


def _format_command(level: str, finding: Finding, workspace_prefix: str) -> str:
    file = escape_control_characters(get_repository_path(workspace_prefix, finding.file)).translate(_PROPERTY_ESCAPES)
    title = f"{RULES[finding.rule].title} ({finding.rule})".translate(_PROPERTY_ESCAPES)
    text, hint = map(escape_control_characters, (finding.message, finding.hint))
    message = f"{truncate_text(text, _MAX_MESSAGE_LENGTH)}\n{hint}".translate(_DATA_ESCAPES)
    return f"::{level} file={file},line={finding.line},title={title}::{message}"
