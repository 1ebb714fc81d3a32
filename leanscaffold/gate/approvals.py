"""Decide which violations of the baseline `check --approve` has permitted, and report both kinds as findings."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from operator import eq
from typing import NamedTuple

from leanscaffold.gate.baseline import Approval
from leanscaffold.gate.violations import RootCause, Violation, is_same_lock_hash, strip_dependency_hash
from leanscaffold.layout import BASELINE_FILE
from leanscaffold.model.findings import RULES, Finding, RuleId, make_finding, quote_names
from leanscaffold.util.graphs import find_reachable

_IMPLIED_STATES = {"sorry": "depends-on-sorry", "open": "sketch"}  # approving the key approves its value too
_CONSEQUENCE_LABELS = {
    RuleId.REGRESSION: "Lost with it",
    RuleId.NEW_AXIOM: "Also depending on it",
    RuleId.STATEMENT_CHANGED: "It changes the meaning of",
    RuleId.PIN_CHANGED: "It changes the elaborated statement of",
}


class ApprovalRequest(NamedTuple):
    """The values of `--approve NAME... --reason TEXT`."""

    patterns: frozenset[str] = frozenset()
    reason: str = ""


class ApprovalResult(NamedTuple):
    """The outcome of `apply_approvals`, accumulated over its calls."""

    unapproved_violations: tuple[Violation, ...] = ()  # those that remain unapproved
    granted: tuple[Approval, ...] = ()
    used_patterns: frozenset[str] = frozenset()


def list_added_approvals(
    base_approvals: Iterable[Approval], working_approvals: Iterable[Approval]
) -> tuple[Approval, ...]:
    """Return the approvals added since the base commit. Older ones were for earlier changes, and cover nothing now."""
    return tuple((Counter(working_approvals) - Counter(base_approvals)).elements())


def apply_approvals(
    violations: Iterable[Violation],
    request: ApprovalRequest,
    previous_result: ApprovalResult,
    recorded_approvals: Sequence[Approval] = (),
) -> ApprovalResult:
    """Extend `previous_result` with `violations`.

    Those that `recorded_approvals` cover are dropped, and those that `request` names are approved.
    """
    unapproved = _find_unapproved(violations, [*recorded_approvals, *previous_result.granted])
    globs = _select_globs(request)
    matches = [_match_patterns(request.patterns, globs, _get_approval_names(violation)) for violation in unapproved]
    approved_pin_causes = {
        violation.cause
        for violation, patterns in zip(unapproved, matches, strict=True)
        if patterns and violation.rule == RuleId.PIN_CHANGED
    }
    remaining, granted = list(previous_result.unapproved_violations), list(previous_result.granted)
    for violation, patterns in zip(unapproved, matches, strict=True):
        rule, name, file, old, new, cause = violation
        if patterns or cause in approved_pin_causes:
            cause_name = "" if cause.name == name else cause.name
            granted.append(Approval(name, file, rule.value, old, new, request.reason, cause_name))
        else:
            remaining.append(violation)
    return ApprovalResult(tuple(remaining), tuple(granted), previous_result.used_patterns.union(*matches))


def find_unused_patterns(
    request: ApprovalRequest, result: ApprovalResult, recorded_approvals: Iterable[Approval]
) -> list[str]:
    """Return the patterns that match no violation. A recorded approval counts, so that a rerun succeeds."""
    names = {
        name for approval in recorded_approvals for name in (approval.name, approval.file, approval.cause, approval.new)
    }
    matched = _match_patterns(request.patterns, _select_globs(request), names)
    return sorted(request.patterns - result.used_patterns - matched)


def _find_unapproved(violations: Iterable[Violation], approvals: Iterable[Approval]) -> list[Violation]:
    by_subject = defaultdict(list)
    for approval in approvals:
        by_subject[approval.rule, approval.name, approval.file].append(approval)
    return [v for v in violations if not _is_approved(v, by_subject.get((v.rule, v.name, v.file), []))]


def _is_approved(violation: Violation, approvals: list[Approval]) -> bool:
    """Return whether a chain of `approvals` leads from the old state of `violation` to its new state."""
    is_same_state = is_same_lock_hash if violation.rule == RuleId.STATEMENT_CHANGED else eq

    def get_approved_states(state: str) -> list[str]:
        states = [approval.new for approval in approvals if is_same_state(approval.old, state)]
        return states + [_IMPLIED_STATES[state] for state in states if state in _IMPLIED_STATES]

    reachable = find_reachable(get_approved_states(violation.old_state), get_approved_states)
    return any(is_same_state(state, violation.new_state) for state in reachable)


def _get_approval_names(violation: Violation) -> set[str]:
    """Return the values of `--approve` that select `violation`."""
    values = [violation.new_state] if violation.rule in (RuleId.POLICY_CHANGED, RuleId.NEW_AXIOM) else []
    return {violation.name, violation.file, violation.cause.name, violation.cause.file, *values}


def _select_globs(request: ApprovalRequest) -> list[str]:
    return [pattern for pattern in request.patterns if "*" in pattern]


def _match_patterns(patterns: frozenset[str], globs: list[str], names: set[str]) -> set[str]:
    return (names & patterns) | {glob for glob in globs if any(fnmatchcase(name, glob) for name in names)}


def format_approval_command(name: str, base: str | None = None) -> str:
    base_option = f" --base {shlex.quote(base)}" if base else ""
    return f'leanscaffold check{base_option} --update --approve {shlex.quote(name)} --reason "..."'


def make_approvable_finding(cause: RootCause, base: str | None = None) -> Finding:
    """Create the finding for `cause`, with the command that approves it as the hint."""
    hint = f"{RULES[cause.rule].hint} If it is intended, run `{format_approval_command(cause.name, base)}`."
    return make_finding(cause.rule, cause.file, cause.line, cause.message, hint)


def report_violations(violations: Iterable[Violation], base: str | None = None) -> Iterator[Finding]:
    """Yield one finding for each root cause."""
    consequences: dict[RootCause, list[str]] = {}
    for violation in violations:
        names = consequences.setdefault(violation.cause, [])
        if violation.name != violation.cause.name and violation.rule not in (RuleId.PIN_CHANGED, RuleId.POLICY_CHANGED):
            names.append(violation.name)
    for cause, names in consequences.items():
        suffix = f". {_CONSEQUENCE_LABELS[cause.rule]}: {quote_names(names)}" if names else ""
        yield make_approvable_finding(cause._replace(message=cause.message + suffix), base)


def report_approvals(approvals: Iterable[Approval]) -> Iterator[Finding]:
    """Yield one note for each cause, reason and rule. The reason is last, so that truncation cannot hide a change."""
    groups = defaultdict(list)
    for approval in approvals:
        groups[approval.cause or approval.name, approval.reason, approval.rule].append(approval)
    for (name, reason, _), group in groups.items():
        group.sort(key=lambda approval: (approval.name != name, approval))
        changes = "; ".join(dict.fromkeys(map(_describe_approval, group[:3])))
        others = f"; also {quote_names(approval.name for approval in group[3:])}" if group[3:] else ""
        cause = "" if group[0].name == name else f", because of `{name}`"
        yield make_finding(RuleId.APPROVED, BASELINE_FILE, 1, f"{changes}{others}{cause}\nReason: {reason}")


def _describe_approval(approval: Approval) -> str:
    name, old, new = approval.name, approval.old, approval.new
    if approval.rule == RuleId.STATEMENT_CHANGED:
        # `old` and `new` are `COMBINED/DEPENDENCIES`: the hash of the statement with its workspace definitions, then
        # that of the constants from dependencies.
        if strip_dependency_hash(old) == strip_dependency_hash(new):
            return f"`{name}` uses other definitions from its dependencies"
        return f"`{name}` was restated, {old[:12]} to {new[:12]}"
    if approval.rule == RuleId.POLICY_CHANGED:
        return f"`{name}` was loosened by `{new}`"
    return f"`{name}` went from {old} to {new}" if old else f"`{name}` depends on `{new}`"
