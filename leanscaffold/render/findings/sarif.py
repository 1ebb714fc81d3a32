"""Render findings as SARIF 2.1.0, within the limits of GitHub code scanning."""

import os
import re
from importlib.metadata import version
from urllib.parse import quote

import msgspec

from leanscaffold.model.findings import RULES, Finding, GateResult
from leanscaffold.render.escape import escape_control_characters
from leanscaffold.render.findings.text import get_repository_path, truncate_text

_SCHEMA_URL = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MAX_RESULTS = 5000  # GitHub shows no more, and would drop the approvals first, as they are notes
_MAX_MESSAGE_LENGTH = 1000  # keeps the file under the 10 MB that an upload may have
_RULE_INDICES = {rule: index for index, rule in enumerate(RULES)}


def render_sarif(result: GateResult, workspace_prefix: str) -> bytes:
    findings = sorted(result.findings, key=lambda finding: finding.rule != "approved")  # approvals are never omitted
    rules = [
        {
            "id": name,
            "shortDescription": {"text": rule.title},
            "fullDescription": {"text": f"{rule.title}."},
            "help": {"text": rule.hint},
            "defaultConfiguration": {"level": rule.severity},
        }
        for name, rule in RULES.items()
    ]
    truncation_note = f"{len(findings) - _MAX_RESULTS:,} more findings are omitted; --format json has them all."
    invocation = {
        "executionSuccessful": all(finding.rule != "unchecked" for finding in findings),
        "toolExecutionNotifications": [{"message": {"text": truncation_note}}] if len(findings) > _MAX_RESULTS else [],
    }
    run = {
        "tool": {"driver": {"name": "leanscaffold", "version": version("leanscaffold"), "rules": rules}},
        # Without a category of its own, an upload closes the alerts of the other command and of other workspaces.
        "automationDetails": {"id": f"leanscaffold/{result.command}/{workspace_prefix}"},
        "invocations": [invocation],
        "results": [_build_sarif_result(finding, workspace_prefix) for finding in findings[:_MAX_RESULTS]],
    }
    document = {"$schema": _SCHEMA_URL, "version": "2.1.0", "runs": [run]}
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def _build_sarif_result(finding: Finding, workspace_prefix: str) -> dict[str, object]:
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(get_repository_path(workspace_prefix, finding.file)))},
        "region": {"startLine": finding.line, "startColumn": 1, "endLine": finding.line},
    }
    return {
        "ruleId": finding.rule,
        "ruleIndex": _RULE_INDICES[finding.rule],
        "level": finding.severity,
        "message": {"text": _escape_message(f"{truncate_text(finding.message, _MAX_MESSAGE_LENGTH)}\n{finding.hint}")},
        "locations": [{"physicalLocation": location}],
    }


def _escape_message(text: str) -> str:
    """Escape `text`, because SARIF reads `{0}` as a placeholder and `[a](b)` as a link even in plain text."""
    text = escape_control_characters(text).replace("{", "{{").replace("}", "}}")
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text
