"""`lint`: the rules of the gate that the source text decides. It needs no Lean, and never reports a proof."""

from collections.abc import Iterator
from pathlib import Path

from leanscaffold.gate.approvals import report_violations
from leanscaffold.gate.baseline import Baseline, encode_json_line, parse_baseline
from leanscaffold.gate.credentials import find_exposed_credentials
from leanscaffold.gate.file_tree import FileTree, GitTree, WorkingTree, open_head_tree
from leanscaffold.gate.lint_scope import LintScope
from leanscaffold.gate.pins import read_pins
from leanscaffold.gate.prove2me_rules import find_prove2me_findings
from leanscaffold.gate.target_rules import find_target_regressions
from leanscaffold.gate.text_rules import find_changed_statements, find_missing_required_names, find_new_sorries
from leanscaffold.gate.violations import find_pin_violations, find_policy_violations, revert_policy_changes
from leanscaffold.layout import BASELINE_FILE, MANIFEST_FILE, POLICY_FILE, TOOLCHAIN_FILE
from leanscaffold.model.findings import Finding, GateResult, RuleId, make_finding
from leanscaffold.model.policy import Policy
from leanscaffold.progress import Progress
from leanscaffold.vcs.repository import Repository
from leanscaffold.workspace.policy import parse_policy


def lint_workspace(root: Path, *, staged: bool, progress: Progress) -> GateResult:
    """Lint the working tree at `root`, or with `staged` the changes in git's index."""
    if not staged:
        return GateResult.from_findings(
            "lint", _lint_tree(WorkingTree(root, Repository.find_enclosing(root)), None, progress)
        )
    repository = Repository.require_enclosing(root, "--staged")
    # With nothing staged, as under `pre-commit run --all-files`, the whole index is checked.
    changed_files = repository.list_staged_files() or None
    return GateResult.from_findings("lint", _lint_tree(GitTree(repository, repository.index), changed_files, progress))


def _lint_tree(tree: FileTree, changed_files: set[str] | None, progress: Progress) -> Iterator[Finding]:
    """Lint `changed_files`, or all files if that is None."""
    policy = Policy() if (data := tree.read_bytes(POLICY_FILE)) is None else parse_policy(data)
    proved_files = set()
    if (data := tree.read_bytes(BASELINE_FILE)) is not None:
        baseline = parse_baseline(data)
        violations = find_policy_violations(baseline.policy, policy, baseline.locks)
        policy = revert_policy_changes(policy, violations)
        if changed_files is None or not changed_files.isdisjoint([TOOLCHAIN_FILE, MANIFEST_FILE, BASELINE_FILE]):
            violations += find_pin_violations(baseline.pins, read_pins(tree))
        yield from report_violations(violations)
        yield from _apply_text_rules(
            LintScope(tree, baseline, policy, _extend_changed_files(changed_files, baseline, policy, tree))
        )
        proved_files = {target.file for target in baseline.targets if target.state == "proved"}
    elif (changed_files is None or BASELINE_FILE in changed_files) and _read_committed_baseline(tree) is not None:
        yield make_finding(RuleId.BASELINE_WEAKENED, BASELINE_FILE, 1, "the baseline is deleted")
    elif changed_files is None:
        progress.report_notice(
            f"there is no {BASELINE_FILE}, so no proof is guarded; `leanscaffold check --update` writes it"
        )
    yield from find_exposed_credentials(tree.repository, policy, untracked=isinstance(tree, WorkingTree))
    files = tree.files if changed_files is None else [file for file in changed_files if file in tree.files]
    yield from find_prove2me_findings(tree, files, policy, proved_files)


def _apply_text_rules(scope: LintScope) -> Iterator[Finding]:
    target_findings = list(find_target_regressions(scope))
    yield from target_findings
    yield from find_new_sorries(scope, excluded_files={finding.file for finding in target_findings})
    yield from find_changed_statements(scope)
    yield from find_missing_required_names(scope)


def _read_committed_baseline(tree: FileTree) -> bytes | None:
    head_tree = open_head_tree(tree.repository)
    return head_tree.read_bytes(BASELINE_FILE) if head_tree else None


def _extend_changed_files(
    changed_files: set[str] | None, baseline: Baseline, policy: Policy, tree: FileTree
) -> set[str] | None:
    """Add the files that the policy remaps, and those with new baseline entries, which may describe unstaged work."""
    if changed_files is None:
        return None
    files = changed_files | {
        file for file, _ in baseline.policy.target_by_solution_file.items() ^ policy.target_by_solution_file.items()
    }
    if BASELINE_FILE in changed_files:
        committed_lines = set((_read_committed_baseline(tree) or b"").splitlines())
        sections = (baseline.targets, baseline.solutions, baseline.locks, baseline.definitions, baseline.declarations)
        files |= {
            entry.file for section in sections for entry in section if encode_json_line(entry) not in committed_lines
        }
    return files
