"""Read the baseline and the policy of the commit that `--base REV` names."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from leanscaffold.errors import InputError
from leanscaffold.gate.baseline import Baseline, parse_baseline
from leanscaffold.gate.file_tree import GitTree
from leanscaffold.layout import BASELINE_FILE, LAKEFILES, POLICY_FILE, find_lakefile
from leanscaffold.model.policy import Policy
from leanscaffold.progress import Progress
from leanscaffold.vcs.repository import Repository
from leanscaffold.workspace.policy import parse_policy


class BaseRevision(NamedTuple):
    baseline: Baseline | None = None  # None on first adoption: the commit has no baseline yet
    policy: Policy | None = None  # None if the commit has neither file
    tree: GitTree | None = None


def read_base_revision(root: Path, revision: str, progress: Progress) -> BaseRevision:
    repository = Repository.require_enclosing(root, "--base")
    commit = repository.resolve_commit(revision)
    if commit is None and repository.is_shallow():
        hint = "Fetch it with `git fetch --unshallow`; in GitHub Actions, give actions/checkout `fetch-depth: 0`."
        raise InputError(f"this is a shallow clone, and it lacks the commit {revision}", hint=hint)
    if commit is None:
        raise InputError(f"--base {revision} names no commit", hint="Fetch it, or name a branch as in origin/main.")
    if not repository.is_shallow() and not repository.is_ancestor_of_head(commit):
        progress.report_notice(
            f"this branch lacks commits of {revision}, so what they proved counts as lost; merge it first"
        )
    object_ids = repository.list_commit_files(commit)
    if BASELINE_FILE not in object_ids and (prefix := _find_previous_directory(root, object_ids)):
        object_ids = {file.removeprefix(prefix): blob for file, blob in object_ids.items() if file.startswith(prefix)}
    tree = GitTree(repository, object_ids)
    baseline = policy = None
    if (data := tree.read_bytes(BASELINE_FILE)) is not None:
        baseline, policy = parse_baseline(data, f"{revision}:{BASELINE_FILE}"), Policy()
    if (data := tree.read_bytes(POLICY_FILE)) is not None:
        policy = parse_policy(data, f"{revision}:{POLICY_FILE}")
    return BaseRevision(baseline, policy, tree)


def _find_previous_directory(root: Path, files: Mapping[str, str]) -> str:
    """Return the path prefix that a moved workspace has in `files`, so that a move is not a first adoption."""
    for prefix in (file.removesuffix(BASELINE_FILE) for file in files if file.endswith(f"/{BASELINE_FILE}")):
        was_workspace = any(prefix + name in files for name in LAKEFILES)
        is_workspace = find_lakefile(root / prefix) and (root / prefix / BASELINE_FILE).is_file()
        if was_workspace and not is_workspace:
            return prefix
    return ""
