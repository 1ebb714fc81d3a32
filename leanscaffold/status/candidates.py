"""Compute the verdict of a snippet that has no target.

A snippet is the text of a Lean file that `verify` judges.
"""

from leanscaffold.model.facts import ModuleFacts
from leanscaffold.model.report import Report, Status, Verdict

_VERDICTS: dict[Status, Verdict] = {
    "error": "failed",
    "unchecked": "unchecked",
    "sorry": "sorry",
    "depends-on-sorry": "sorry",
    "unsafe": "failed",
    "axiom": "failed",
}


def get_snippet_verdict(report: Report, module: ModuleFacts) -> tuple[Verdict, str | None, int]:
    """Return the verdict, its reason and its line. A snippet is accepted if each of its declarations is proved."""
    if module.errors:
        return "compile-error", module.errors[0].text, module.errors[0].at[0]
    if module.unchecked_reason:
        return "unchecked", module.unchecked_reason, 1
    for status, verdict in _VERDICTS.items():
        if declaration := next((d for d in report.declarations if d.status == status), None):
            details = declaration.reason or ", ".join(declaration.blocked_by or declaration.axioms)
            return (
                verdict,
                f"`{declaration.name}` is `{status}`" + (f": {details}" if details else ""),
                declaration.line,
            )
    if lines := [sorry.line for sorry in report.sorries] + [line for line, _ in module.sorry_warnings]:
        return "sorry", "it has a sorry outside any named declaration", lines[0]
    return "accepted", None, 1
