"""The rules that a report must satisfy, independently of any baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from leanscaffold.gate.baseline import PROVED_OR_DISPROVED
from leanscaffold.layout import POLICY_FILE
from leanscaffold.model.findings import Finding, RuleId, Severity, make_finding, quote_names
from leanscaffold.model.report import Declaration, NoticeRule, Ref, Report, Solution
from leanscaffold.util.text import suggest_names

_EXPECTED_ERROR_HINT = f"If the file tests Lean's errors, add it or its directory to `ignore` in {POLICY_FILE}."
_VERDICT_RULES = {
    "wrong-statement": RuleId.WRONG_STATEMENT,
    "failed": RuleId.FAILED_SOLUTION,
    "refused": RuleId.REFUSED_SOLUTION,
}


def find_build_errors(report: Report) -> Iterator[Finding]:
    """Report each error and each unchecked declaration or file. Any of them prevents `--update`."""
    for error in report.errors:
        yield make_finding(RuleId.BUILD_ERROR, error.file, error.line, error.message)
    reported_files = {error.file for error in report.errors}
    unchecked_by_reason = defaultdict(list)
    for declaration in report.declarations:
        if declaration.status == "unchecked":
            unchecked_by_reason[declaration.reason or "Lean never reached it"].append(declaration)
        elif declaration.status == "error" and declaration.file not in reported_files:
            message = f"`{declaration.name}`: {declaration.reason or 'it does not build'}"
            yield make_finding(RuleId.BUILD_ERROR, declaration.file, declaration.line, message, _EXPECTED_ERROR_HINT)
    for reason, unchecked_declarations in unchecked_by_reason.items():
        message = (
            f"Lean did not check {quote_names(declaration.name for declaration in unchecked_declarations)}: {reason}"
        )
        yield make_finding(RuleId.UNCHECKED, unchecked_declarations[0].file, unchecked_declarations[0].line, message)
    for notice in report.notices:
        if notice.rule == NoticeRule.UNCHECKED_FILE:  # it shows no declaration, but a macro may generate some
            yield make_finding(RuleId.UNCHECKED, notice.file, notice.line, notice.message)
            reported_files.add(notice.file)
    reported_files |= {
        declaration.file for declaration in report.declarations if declaration.status in ("error", "unchecked")
    }
    for target in report.targets:
        if target.state == "error" and target.file not in reported_files:
            message = f"the target `{target.name}`: {target.reason or 'it does not build'}"
            yield make_finding(RuleId.BUILD_ERROR, target.file, target.line, message)
    for solution in report.solutions:
        if solution.verdict in ("compile-error", "unchecked") and solution.file not in reported_files:
            yield _report_solution(
                RuleId.UNCHECKED if solution.verdict == "unchecked" else RuleId.BUILD_ERROR, solution
            )


def find_rejected_solutions(report: Report) -> Iterator[Finding]:
    """Report each invalid solution, and each `refused` one: valid, but against Prove2Me's submission rules."""
    for solution in report.solutions:
        if rule := _VERDICT_RULES.get(solution.verdict):
            yield _report_solution(rule, solution)


def _report_solution(rule: RuleId, solution: Solution) -> Finding:
    message = f"the solution of `{solution.target}` is `{solution.verdict}`: {solution.reason}"
    return make_finding(rule, solution.file, solution.line, message)


def report_notices(report: Report, *, deny_sorry: bool) -> Iterator[Finding]:
    for notice in report.notices:
        if notice.rule == NoticeRule.ANONYMOUS_SORRY and deny_sorry:
            yield make_finding(RuleId.DENIED_SORRY, notice.file, notice.line, notice.message)
        elif notice.rule != NoticeRule.UNCHECKED_FILE:
            yield make_finding(RuleId.NOTICE, notice.file, notice.line, notice.message)


def find_missing_locked_names(report: Report, names: Iterable[str], locked_names: set[str]) -> Iterator[Finding]:
    declared_names = {declaration.name for declaration in report.declarations} | {
        target.name for target in report.targets
    }
    for name in set(names) - declared_names - locked_names:
        yield _report_missing_name("locked", name, declared_names)


def find_unproved_required_names(
    report: Report, required_names: Iterable[str], warning_only_names: Collection[str]
) -> Iterator[Finding]:
    """Report each required name that is not a proved target, or proved in every file that declares it.

    The definition of a proposition proves nothing. For `warning_only_names`, that is only a warning.
    """
    targets = {target.name: target for target in report.targets}
    declarations_by_name = defaultdict(list)
    for declaration in report.declarations:
        declarations_by_name[declaration.name].append(declaration)
    for name in required_names:
        if target := targets.get(name):
            if target.state != "proved":
                message = f"`{name}` is required, and is `{target.state}`"
                yield make_finding(RuleId.REQUIRED, target.file, target.line, message)
            continue
        if name not in declarations_by_name:
            yield _report_missing_name("required", name, declarations_by_name)
        for declaration in declarations_by_name.get(name, ()):
            if declaration.status != "proved":
                message = f"`{name}` is required, and is {_describe_status(declaration)}"
                yield make_finding(RuleId.REQUIRED, declaration.file, declaration.line, message)
            elif declaration.defines_proposition:
                severity: Severity = "warning" if name in warning_only_names else "error"
                yield make_finding(
                    RuleId.REQUIRED,
                    declaration.file,
                    declaration.line,
                    f"`{name}` is required, and only defines a proposition without proving it",
                    "Require a theorem that proves it.",
                    severity,
                )


def find_denied_sorries(report: Report, allowed_axioms: Collection[str]) -> Iterator[Finding]:
    """Report, for `--deny-sorry`, the root cause of each unproved target and declaration."""
    for target in report.targets:
        if target.state not in (*PROVED_OR_DISPROVED, "error"):
            message = f"the target `{target.name}` is `{target.state}`"
            yield make_finding(RuleId.DENIED_SORRY, target.file, target.line, message)
    stub_states = {Ref(target.file, target.name): target.state for target in report.targets}
    # The stub of a disproved target is exempt, but it is false, so its dependents are not.
    proved_targets = {target.name for target in report.targets if target.state == "proved"}

    def is_exempt(declaration: Declaration) -> bool:
        if stub_states.get(Ref(declaration.file, declaration.name)) in PROVED_OR_DISPROVED:
            return True
        has_only_proved_blockers = declaration.status == "depends-on-sorry" and proved_targets.issuperset(
            declaration.blocked_by
        )
        return has_only_proved_blockers and all(axiom in allowed_axioms for axiom in declaration.axioms)

    unproved = {
        Ref(declaration.file, declaration.name): declaration
        for declaration in report.declarations
        if declaration.status in ("sorry", "depends-on-sorry", "axiom") and not is_exempt(declaration)
    }
    # `rests_on` has the direct dependencies that are not `proved`.
    roots = [
        ref
        for ref, declaration in unproved.items()
        if declaration.status == "sorry" or unproved.keys().isdisjoint(declaration.rests_on)
    ]
    for ref in roots or unproved:  # a mutual block has no root
        if ref not in stub_states:
            message = f"`{ref.name}` is {_describe_status(unproved[ref])}"
            yield make_finding(RuleId.DENIED_SORRY, ref.file, unproved[ref].line, message)
    for sorry in report.sorries:
        if sorry.declaration is None:
            yield make_finding(RuleId.DENIED_SORRY, sorry.file, sorry.line, "a `sorry` outside any named declaration")


def _describe_status(declaration: Declaration) -> str:
    blockers = declaration.blocked_by if declaration.status == "depends-on-sorry" else ()
    return f"`{declaration.status}`" + (f": it depends on {quote_names(blockers)}" if blockers else "")


def _report_missing_name(adjective: str, name: str, declared_names: Iterable[str]) -> Finding:
    suggestions = suggest_names(name, declared_names)[:3]
    hint = (f"Did you mean {quote_names(suggestions)}? " if suggestions else "") + "Restore it, or stop requesting it."
    return make_finding(
        RuleId.PROTECTED_NAME_MISSING, POLICY_FILE, 1, f"the {adjective} name `{name}` does not exist", hint
    )
