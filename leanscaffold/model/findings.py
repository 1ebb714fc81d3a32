"""The findings of `check` and `lint`. The JSON form of a `GateResult` is a public contract."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, NamedTuple, Self

import msgspec

from leanscaffold.util.text import format_name_list

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
UPDATE_HINT = "Run `leanscaffold check --update` and commit proof-status.json."


class RuleId(StrEnum):
    BUILD_ERROR = "build-error"
    UNCHECKED = "unchecked"
    WRONG_STATEMENT = "wrong-statement"
    FAILED_SOLUTION = "failed-solution"
    REGRESSION = "regression"
    PROTECTED_NAME_MISSING = "vanished"
    NEW_AXIOM = "new-axiom"
    STATEMENT_CHANGED = "statement-changed"
    PIN_CHANGED = "pin-changed"
    POLICY_CHANGED = "policy-changed"
    BASELINE_OUTDATED = "baseline-outdated"
    BASELINE_WEAKENED = "baseline-weakened"
    REQUIRED = "required"
    DENIED_SORRY = "denied-sorry"
    CREDENTIALS = "credentials"
    OWN_TARGET_IMPORT = "own-target-import"
    LOCAL_IMPORT = "local-import"
    NAMESPACED_SOLUTION = "namespaced-solution"
    BAD_NAME = "bad-name"
    BANNED_TOKEN = "banned-token"
    FILE_TOO_LARGE = "file-too-large"
    REFUSED_SOLUTION = "refused-solution"
    UNPUBLISHABLE = "unpublishable"
    NOTICE = "notice"
    APPROVED = "approved"
    REMOVED = "removed"
    UNRECORDED = "unrecorded"
    FIRST_ADOPTION = "first-adoption"


class Rule(NamedTuple):
    severity: Severity
    title: str
    hint: str


RULES: dict[str, Rule] = {
    RuleId.BUILD_ERROR: Rule("error", "A file does not build", "Fix the error; `leanscaffold status` shows them all."),
    RuleId.UNCHECKED: Rule(
        "error",
        "Lean produced no result",
        "No proof was rejected here. Remove the cause, and run the check again.",
    ),
    RuleId.WRONG_STATEMENT: Rule(
        "error",
        "A solution does not prove its target",
        "Give `solution` the target's type; `leanscaffold solve NAME` writes it.",
    ),
    RuleId.FAILED_SOLUTION: Rule("error", "A solution breaks a rule of proof", "Fix the solution, or delete it."),
    RuleId.REGRESSION: Rule("error", "A proof was lost", "Restore the proof."),
    RuleId.PROTECTED_NAME_MISSING: Rule("error", "A protected name is missing", "Restore it."),
    RuleId.NEW_AXIOM: Rule("error", "A new use of a disallowed axiom", "Remove the use of the axiom."),
    RuleId.STATEMENT_CHANGED: Rule("error", "A locked statement changed", "Undo the change."),
    RuleId.PIN_CHANGED: Rule("error", "The toolchain or a dependency changed", "Restore the pin."),
    RuleId.POLICY_CHANGED: Rule("error", "The policy was loosened", "Restore leanscaffold.toml."),
    RuleId.BASELINE_OUTDATED: Rule("error", "Progress is not recorded in the baseline", UPDATE_HINT),
    RuleId.BASELINE_WEAKENED: Rule(
        "error",
        "The baseline lost some of its protection",
        "Restore proof-status.json from the base commit, then run `leanscaffold check --update`.",
    ),
    RuleId.REQUIRED: Rule("error", "A required name is not proved", "`leanscaffold why NAME` shows what is missing."),
    RuleId.DENIED_SORRY: Rule(
        "error", "A declaration or target is not proved", "Finish it, or run without --deny-sorry."
    ),
    RuleId.CREDENTIALS: Rule(
        "error",
        "A credentials file is in the repository",
        "Run `git rm --cached` on it and add it to .gitignore. If it was ever pushed, replace the key.",
    ),
    RuleId.OWN_TARGET_IMPORT: Rule(
        "error", "A solution imports its own target", "Import what the target imports, and not the target."
    ),
    RuleId.LOCAL_IMPORT: Rule(
        "error",
        "A solution imports a module that the server lacks",
        "Inline it with `leanscaffold bundle`, or publish it as a theorem or a definition.",
    ),
    RuleId.NAMESPACED_SOLUTION: Rule(
        "error", "`solution` is inside a namespace", "Close the namespace before `theorem solution`, and `open` it."
    ),
    RuleId.BAD_NAME: Rule(
        "error",
        "The server refuses this name",
        "Use ASCII letters, digits and `_`, with no digit first. Only a theorem's name can have dots.",
    ),
    RuleId.BANNED_TOKEN: Rule("warning", "The server may refuse this token", "Remove it before you submit."),
    RuleId.FILE_TOO_LARGE: Rule(
        "warning", "The server may refuse a file this large", "Split it into several theorems."
    ),
    RuleId.REFUSED_SOLUTION: Rule(
        "warning", "The server would refuse this valid solution", "Apply the fix in the message before you submit."
    ),
    RuleId.UNPUBLISHABLE: Rule("warning", "The platform would not publish this file", "Fix it before you upload it."),
    RuleId.NOTICE: Rule("warning", "A notice of `status`", "It changes no status; check that it is intended."),
    RuleId.APPROVED: Rule("note", "A violation was approved", "Reviewer: decide whether the reason holds."),
    RuleId.REMOVED: Rule("note", "A proved declaration was deleted", "Reviewer: confirm that it is no longer needed."),
    RuleId.UNRECORDED: Rule("note", "New work is not in the baseline", UPDATE_HINT),
    RuleId.FIRST_ADOPTION: Rule(
        "note", "The base commit has no baseline", "Reviewer: later changes are compared with this proof-status.json."
    ),
}


class Finding(msgspec.Struct, frozen=True):
    rule: str
    severity: Severity
    file: str
    line: int
    message: str
    hint: str


def make_finding(
    rule: RuleId, file: str, line: int, message: str, hint: str = "", severity: Severity | None = None
) -> Finding:
    """Create a finding. `hint` and `severity` default to those of `rule`."""
    return Finding(rule.value, severity or RULES[rule].severity, file, max(line, 1), message, hint or RULES[rule].hint)


class Change(msgspec.Struct, frozen=True):
    """A target or declaration, with its current state or status."""

    name: str
    file: str
    line: int
    now: str


class Changes(msgspec.Struct, frozen=True):
    """How the workspace differs from the baseline that it was compared with."""

    proved: tuple[Change, ...]
    # `broke` has the entries that lost their proof or now have an error, and the deleted targets.
    broke: tuple[Change, ...]
    added: tuple[Change, ...]
    direct_sorries: tuple[Change, ...]
    # `inherited_sorries` has the declarations whose status became `depends-on-sorry`, other than from `sorry`.
    inherited_sorries: tuple[Change, ...]


class GateResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold check --format json` and `leanscaffold lint --format json`."""

    schema: Literal[1] = 1
    command: Literal["check", "lint"]
    passed: bool
    findings: tuple[Finding, ...]  # errors, warnings, then notes with the approvals first
    changes: Changes | None = None  # None for `lint`

    @classmethod
    def from_findings(
        cls, command: Literal["check", "lint"], findings: Iterable[Finding], changes: Changes | None = None
    ) -> Self:
        """Build the result of `command` from `findings`, deduplicated and sorted."""
        sorted_findings = sorted(
            dict.fromkeys(findings),
            key=lambda f: (SEVERITIES.index(f.severity), f.rule != RuleId.APPROVED, f.file, f.line, f.rule, f.message),
        )
        passed = all(finding.severity != "error" for finding in sorted_findings)
        return cls(command=command, passed=passed, findings=tuple(sorted_findings), changes=changes)


def quote_names(names: Iterable[str], limit: int = 5) -> str:
    """Format `names` for a message, without duplicates, and abbreviated after `limit` names."""
    return format_name_list(list(dict.fromkeys(names)), limit, "`{}`".format)
