"""`check`: analyse a workspace, and evaluate the gate."""

from pathlib import Path

from leanscaffold.api.analysis import AnalysisOptions, analyse_workspace
from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.gate.check import evaluate_gate, find_unapproved_pins, write_baseline
from leanscaffold.gate.file_tree import WorkingTree
from leanscaffold.gate.inputs import CheckOptions, GateInputs, load_gate_inputs, read_pins_after_build
from leanscaffold.layout import BASELINE_FILE
from leanscaffold.model.findings import GateResult
from leanscaffold.model.report import Analysis
from leanscaffold.progress import Progress


def check_baseline(root: Path, options: CheckOptions, merge: tuple[Path, ...], context: Context) -> GateResult:
    """Build the workspace at `root`, or read the shard files in `merge`, and compare it with its baseline."""
    inputs = load_gate_inputs(root, options, context.progress)
    try:
        analysis = analyse_workspace(
            root, inputs.policy, AnalysisOptions(merge=merge, compute_locks=True, use_blocked_by_bitsets=True), context
        )
    except EnvironmentFailure as failure:
        # A changed pin is the most likely reason why Lean or a package is unavailable, and it fails the gate anyway.
        if not (findings := find_unapproved_pins(inputs)):
            raise
        context.progress.report_notice(f"only the pins were checked: {failure}")
        return GateResult.from_findings("check", findings)
    return check_analysis(inputs, analysis, context.progress)


def check_analysis(inputs: GateInputs, analysis: Analysis, progress: Progress) -> GateResult:
    """Evaluate the gate on the report in `analysis`. With `--update`, write the baseline unless an error remains."""
    # `outlines` has the parsed commands and declarations of each file that the analysis has already parsed.
    working_tree = WorkingTree(analysis.root, inputs.repository, analysis.sources, analysis.outlines)
    pins = read_pins_after_build(analysis.root, working_tree, inputs.pins)
    result, new_baseline = evaluate_gate(inputs, analysis, working_tree, pins)
    if new_baseline and write_baseline(analysis.root, new_baseline):
        progress.report_notice(f"wrote {BASELINE_FILE}; commit it with your change")
    elif new_baseline:
        progress.report_notice(f"{BASELINE_FILE} is up to date")
    elif inputs.options.update:
        progress.report_notice(f"{BASELINE_FILE} is left as it was: an error must be fixed or approved first")
    return result
