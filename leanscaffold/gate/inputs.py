"""Load everything that `check` enforces. This happens before the build, because a build runs the workspace's code."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.gate.approvals import ApprovalRequest, ApprovalResult, apply_approvals, list_added_approvals
from leanscaffold.gate.base_revision import BaseRevision, read_base_revision
from leanscaffold.gate.baseline import Approval, Baseline, parse_baseline
from leanscaffold.gate.credentials import find_exposed_credentials
from leanscaffold.gate.file_tree import FileTree, GitTree, WorkingTree, open_head_tree
from leanscaffold.gate.pins import read_pins
from leanscaffold.gate.violations import find_policy_violations, revert_policy_changes
from leanscaffold.layout import BASELINE_FILE, POLICY_FILE
from leanscaffold.model.findings import Finding, quote_names
from leanscaffold.model.policy import Policy
from leanscaffold.progress import Progress
from leanscaffold.vcs.repository import Repository
from leanscaffold.workspace.policy import load_policy


class CheckOptions(msgspec.Struct, frozen=True):
    """The flags of `check`."""

    update: bool = False
    approve: tuple[str, ...] = ()
    reason: str = ""
    base: str | None = None
    require: tuple[str, ...] = ()
    deny_sorry: bool = False

    @property
    def approval_request(self) -> ApprovalRequest:
        return ApprovalRequest(frozenset(self.approve), self.reason)


class GateInputs(msgspec.Struct, frozen=True, kw_only=True):
    options: CheckOptions
    repository: Repository | None
    base: BaseRevision
    working_baseline: Baseline | None  # the one in the working tree
    head_commit_tree: GitTree | None  # set if `working_baseline` lacks data that can be read from HEAD
    enforces_working_baseline: bool  # False only if `--update` replaces it, and `base` has a baseline to enforce
    approvals_since_base: tuple[Approval, ...]  # those in `working_baseline` and not in `base`
    policy: Policy  # the workspace's policy, with its unapproved relaxations reverted
    policy_approval_result: ApprovalResult
    pins: Mapping[str, str]
    credential_findings: tuple[Finding, ...]

    @property
    def required_names(self) -> frozenset[str]:
        return frozenset((*self.policy.require, *self.options.require))


def load_gate_inputs(root: Path, options: CheckOptions, progress: Progress) -> GateInputs:
    """Read the baselines, policies and pins of the workspace at `root`."""
    for file in (BASELINE_FILE, POLICY_FILE):
        if (root / file).is_symlink():  # a later `--base` would read the link's target path as the content
            hint = "Replace the link with the file."
            raise InputError("this must be a regular file, not a symbolic link", file=file, hint=hint)
    repository = Repository.find_enclosing(root)
    tree = WorkingTree(root, repository)
    working_baseline = None if (data := tree.read_bytes(BASELINE_FILE)) is None else parse_baseline(data)
    base = BaseRevision() if options.base is None else read_base_revision(root, options.base, progress)
    if not (working_baseline or base.baseline or options.update or options.require or options.deny_sorry):
        location = f", here or in {options.base} (this is the first adoption)" if options.base else ""
        hint = "Record one with `leanscaffold check --update` and commit it, or pass --require or --deny-sorry."
        raise InputError(f"there is nothing to check: no {BASELINE_FILE}{location}", hint=hint)

    approvals_since_base = list_added_approvals(
        base.baseline.approvals if base.baseline else (), working_baseline.approvals if working_baseline else ()
    )
    enforces_working_baseline = not (options.update and base.baseline)
    policy, approvals = load_policy(root), ApprovalResult()
    if base.policy:
        violations = find_policy_violations(base.policy, policy, base.baseline.locks if base.baseline else ())
        approvals = apply_approvals(violations, options.approval_request, approvals, approvals_since_base)
    if working_baseline and enforces_working_baseline:
        violations = find_policy_violations(working_baseline.policy, policy, working_baseline.locks)
        approvals = apply_approvals(violations, options.approval_request, approvals)
    policy = revert_policy_changes(policy, approvals.unapproved_violations)
    return GateInputs(
        options=options,
        repository=repository,
        base=base,
        working_baseline=working_baseline,
        head_commit_tree=_find_legacy_baseline_tree(repository, working_baseline)
        if working_baseline and not base.baseline
        else None,
        enforces_working_baseline=enforces_working_baseline,
        approvals_since_base=approvals_since_base,
        policy=policy,
        policy_approval_result=approvals,
        pins=frozendict(read_pins(tree, root=root)),
        credential_findings=tuple(find_exposed_credentials(repository, policy, untracked=True)),
    )


def _find_legacy_baseline_tree(repository: Repository | None, baseline: Baseline) -> GitTree | None:
    """Return HEAD if it contains `baseline`, and an older release wrote that without kinds or dependency hashes."""
    if all(entry.kind for entry in baseline.declarations) and all(lock.dependency_hash for lock in baseline.locks):
        return None
    tree = open_head_tree(repository)
    try:
        return tree if tree and parse_baseline(tree.read_bytes(BASELINE_FILE) or b"") == baseline else None
    except InputError:
        return None


def read_pins_after_build(root: Path, tree: FileTree, earlier_pins: Mapping[str, str]) -> dict[str, str]:
    """Read the pins again. Lake may add one by writing a missing manifest, but none of `earlier_pins` may change."""
    pins = read_pins(tree, root=root)
    if changed := [name for name, pin in earlier_pins.items() if pins.get(name) != pin]:
        message = f"the pin of {quote_names(changed)} changed during the build, so it is not known what was checked"
        raise EnvironmentFailure(message, hint="Run it again. If Lean code made the change, use --sandbox.")
    return pins
