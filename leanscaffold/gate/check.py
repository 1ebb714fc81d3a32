"""`check`: evaluate an analysis against the inputs of the gate, and write the baseline.

`base` is the commit that `--base` names, and the working baseline is the one in the working tree.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from copy import replace
from pathlib import Path
from typing import NamedTuple

from leanscaffold.errors import InputError
from leanscaffold.gate import report_rules
from leanscaffold.gate.approvals import (
    ApprovalResult,
    apply_approvals,
    find_unused_patterns,
    report_approvals,
    report_violations,
)
from leanscaffold.gate.baseline import Baseline, encode_baseline
from leanscaffold.gate.baseline_builder import (
    DeclarationLines,
    add_signature_hashes,
    build_baseline,
    get_declaration_lines,
)
from leanscaffold.gate.changes import (
    find_unrecorded_progress,
    find_weakened_protections,
    report_removed_proofs,
    summarize_changes,
)
from leanscaffold.gate.comparison import BaselineComparison, CurrentState, RecordedState, compare_with_baseline
from leanscaffold.gate.file_tree import FileTree
from leanscaffold.gate.inputs import GateInputs
from leanscaffold.gate.prove2me_rules import find_prove2me_findings
from leanscaffold.gate.violations import find_pin_violations
from leanscaffold.layout import BASELINE_FILE
from leanscaffold.model.findings import Finding, GateResult, RuleId, make_finding, quote_names
from leanscaffold.model.report import Analysis, NoticeRule
from leanscaffold.util.files import write_atomically

# A finding of the key's rule replaces one of the value's rule in the same file, because its hint is more specific.
_SUPERSEDED_RULES: dict[str, RuleId] = {
    RuleId.OWN_TARGET_IMPORT: RuleId.FAILED_SOLUTION,
    RuleId.NAMESPACED_SOLUTION: RuleId.WRONG_STATEMENT,
    RuleId.LOCAL_IMPORT: RuleId.REFUSED_SOLUTION,
    RuleId.BANNED_TOKEN: RuleId.REFUSED_SOLUTION,
    RuleId.FILE_TOO_LARGE: RuleId.REFUSED_SOLUTION,
}


class GateEvaluation(NamedTuple):
    result: GateResult
    new_baseline: Baseline | None  # what `--update` must write; None without it, or if an error prevents it


def evaluate_gate(inputs: GateInputs, analysis: Analysis, tree: FileTree, pins: Mapping[str, str]) -> GateEvaluation:
    """Compare `analysis` with `inputs`, and write nothing. `tree` and `pins` describe the analysed workspace."""
    report, options, policy = analysis.report, inputs.options, inputs.policy
    current = CurrentState(build_baseline(analysis, policy, pins, tree), tree, analysis)
    comparison, approvals = _compare_with_baselines(inputs, current)
    locked_names = {lock.name for lock in current.baseline.locks}
    blocking_findings = [
        *report_rules.find_build_errors(report),
        *report_violations(approvals.unapproved_violations, options.base if inputs.base.policy else None),
        *report_rules.find_missing_locked_names(report, policy.extra_locked_names, locked_names),
    ]
    if not blocking_findings and all(map(policy.is_ignored, analysis.sources)):
        raise InputError("there is nothing to check: no `lean_lib` has a Lean file that the policy does not ignore")

    findings = [*blocking_findings, *inputs.credential_findings, *_apply_report_rules(inputs, current)]
    findings += _find_submission_findings(inputs, current)
    if comparison:
        findings += report_removed_proofs(comparison.matching.removed, comparison.recorded)
    if options.base and not inputs.base.baseline:
        message = f"{options.base} has no baseline, so this is the first adoption of the gate"
        findings.append(make_finding(RuleId.FIRST_ADOPTION, BASELINE_FILE, 1, message))
    declaration_lines, new_baseline = get_declaration_lines(report), None
    if not options.update:
        findings += _check_working_baseline(inputs, current.baseline, declaration_lines)
    elif not blocking_findings:
        new_baseline = _build_updated_baseline(inputs, current, approvals)
    findings += report_approvals([*inputs.approvals_since_base, *(approvals.granted if new_baseline else ())])

    pairs = comparison.matching.pairs if comparison else [(None, entry) for entry in current.baseline.declarations]
    changes = summarize_changes(comparison.recorded if comparison else None, current.baseline, pairs, declaration_lines)
    return GateEvaluation(GateResult.from_findings("check", findings, changes), new_baseline)


def find_unapproved_pins(inputs: GateInputs) -> list[Finding]:
    """Report the unapproved changes among the pins that were readable before the build."""
    baseline = inputs.base.baseline or inputs.working_baseline
    old_pins = {name: pin for name, pin in baseline.pins.items() if name in inputs.pins} if baseline else inputs.pins
    recorded_approvals = inputs.approvals_since_base if inputs.base.baseline else ()
    violations = find_pin_violations(old_pins, inputs.pins)
    approvals = apply_approvals(violations, inputs.options.approval_request, ApprovalResult(), recorded_approvals)
    return list(report_violations(approvals.unapproved_violations, inputs.options.base))


def write_baseline(root: Path, baseline: Baseline) -> bool:
    """Write `baseline` to the workspace at `root`. Return False if the file already has that content."""
    data, path = encode_baseline(baseline), root / BASELINE_FILE
    if path.is_file() and path.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n") == data:
        return False
    write_atomically(path, data)
    return True


def _compare_with_baselines(
    inputs: GateInputs, current: CurrentState
) -> tuple[BaselineComparison | None, ApprovalResult]:
    """Return the comparison with the oldest baseline, and the violations against all of them."""
    base, working_baseline, request = inputs.base, inputs.working_baseline, inputs.options.approval_request

    def compare_with(baseline: Baseline, tree: FileTree | None) -> BaselineComparison:
        recorded = RecordedState(baseline.apply_policy(inputs.policy), tree)
        return compare_with_baseline(recorded, current, inputs.required_names)

    comparison, approvals = None, inputs.policy_approval_result
    if base.baseline:
        comparison = compare_with(base.baseline, base.tree)
        approvals = apply_approvals(comparison.violations, request, approvals, inputs.approvals_since_base)
    if working_baseline and inputs.enforces_working_baseline and working_baseline != base.baseline:
        working_comparison = compare_with(working_baseline, inputs.head_commit_tree)
        reported = {(violation.rule, violation.name) for violation in approvals.unapproved_violations}
        violations = (v for v in working_comparison.violations if (v.rule, v.name) not in reported)
        comparison, approvals = comparison or working_comparison, apply_approvals(violations, request, approvals)
    return comparison, approvals


def _apply_report_rules(inputs: GateInputs, current: CurrentState) -> Iterator[Finding]:
    report, baseline = current.analysis.report, inputs.base.baseline or inputs.working_baseline
    # A baseline without kinds cannot show that a definition was a theorem, and must pass on unchanged work.
    recorded_declarations = baseline.declarations if baseline and inputs.required_names else ()
    warning_only_names = {entry.name for entry in recorded_declarations if entry.status == "proved" and not entry.kind}
    yield from report_rules.find_unproved_required_names(report, inputs.required_names, warning_only_names)
    yield from report_rules.report_notices(report, deny_sorry=inputs.options.deny_sorry)
    if inputs.options.deny_sorry:
        yield from report_rules.find_denied_sorries(report, inputs.policy.allowed_axioms)


def _find_submission_findings(inputs: GateInputs, current: CurrentState) -> list[Finding]:
    report = current.analysis.report
    proved_files = {target.file for target in report.targets if target.state == "proved"}
    files_without_target = {notice.file for notice in report.notices if notice.rule == NoticeRule.NO_TARGET}
    text_findings = [
        finding
        for finding in find_prove2me_findings(current.tree, current.tree.files, inputs.policy, proved_files)
        if finding.rule != RuleId.UNPUBLISHABLE or finding.file not in files_without_target
    ]
    superseded = {(_SUPERSEDED_RULES.get(finding.rule), finding.file) for finding in text_findings}
    verdict_findings = report_rules.find_rejected_solutions(report)
    return text_findings + [finding for finding in verdict_findings if (finding.rule, finding.file) not in superseded]


def _check_working_baseline(
    inputs: GateInputs, current: Baseline, declaration_lines: DeclarationLines
) -> Iterator[Finding]:
    """Report what the baseline in the working tree fails to protect."""
    base, working_baseline = inputs.base.baseline, inputs.working_baseline
    if working_baseline:
        yield from find_unrecorded_progress(working_baseline, current, declaration_lines)
    if base and working_baseline and base != working_baseline:
        yield from find_weakened_protections(base, working_baseline, current)
    elif base and not working_baseline:
        yield make_finding(RuleId.BASELINE_WEAKENED, BASELINE_FILE, 1, "the baseline is deleted")


def _build_updated_baseline(inputs: GateInputs, current: CurrentState, approvals: ApprovalResult) -> Baseline:
    if unused_patterns := find_unused_patterns(inputs.options.approval_request, approvals, inputs.approvals_since_base):
        hint = "`leanscaffold check` names what needs one. If the baseline has it already, add --base REV."
        raise InputError(
            f"nothing needs an approval for {quote_names(unused_patterns)}; nothing was written", hint=hint
        )
    base_approvals = inputs.base.baseline.approvals if inputs.base.baseline else ()
    baseline = add_signature_hashes(current.baseline, current.tree, lambda entry: entry.name != "solution")
    return replace(baseline, approvals=(*base_approvals, *inputs.approvals_since_base, *approvals.granted))
