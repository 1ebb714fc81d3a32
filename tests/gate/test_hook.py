import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from leanscaffold.api.hook import install_hook
from tests.support import REPOSITORY, create_prove2me_workspace, run_cli, run_git, write_files

STUB_FILES = {"Theorems/Thm_open_target.lean": "theorem open_target : 1 = 1 := by sorry\n"}
SELF_IMPORTING_SOLUTION = {
    "Solutions/Sol_open_target.lean": "import Theorems.Thm_open_target\ntheorem solution : 1 = 1 := open_target\n"
}
VALID_SOLUTION = {"Solutions/Sol_open_target.lean": "theorem solution : 1 = 1 := rfl\n"}


@pytest.fixture
def workspace_root(tmp_path):
    run_git(create_prove2me_workspace(tmp_path / "user's workspace", STUB_FILES), "init")
    return tmp_path / "user's workspace"


def try_commit(workspace_root, files, *options):
    """Commit `files`. Return the hook's output if it rejected the commit, else None."""
    write_files(workspace_root, files)
    if "-a" not in options:
        run_git(workspace_root, "add", "-A")
    result = subprocess.run(
        ["git", "commit", "-m", "Edit files", *options], cwd=workspace_root, capture_output=True, text=True
    )
    return result.stdout + result.stderr if result.returncode else None


def write_script(path, text):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)
    return path


def test_hook_checks_first_commit_commit_all_and_worktree(workspace_root, tmp_path):
    run_cli("hook", "install", "-d", workspace_root)
    assert "own-target-import" in try_commit(workspace_root, SELF_IMPORTING_SOLUTION)
    assert try_commit(workspace_root, VALID_SOLUTION) is None
    assert "own-target-import" in try_commit(workspace_root, SELF_IMPORTING_SOLUTION, "-a")
    run_git(workspace_root, "worktree", "add", tmp_path / "other")
    assert "own-target-import" in try_commit(tmp_path / "other", SELF_IMPORTING_SOLUTION, "-a")
    assert run_git(workspace_root, "rev-list", "--count", "--all") == "1"


def test_previous_hook_runs_first_and_is_restored(workspace_root):
    hook = write_script(
        workspace_root / ".git/hooks/pre-commit", "test ! -e reject_commit || { echo previous hook failed; exit 1; }"
    )
    original = hook.read_bytes()
    assert "runs first" in run_cli("hook", "install", "-d", workspace_root).stdout
    assert run_cli("hook", "install", "-d", workspace_root).stdout.startswith("unchanged")
    assert "own-target-import" in try_commit(workspace_root, SELF_IMPORTING_SOLUTION)
    assert "previous hook failed" in try_commit(workspace_root, VALID_SOLUTION | {"reject_commit": ""})
    run_cli("hook", "uninstall", "-d", workspace_root)
    assert hook.read_bytes() == original and os.access(hook, os.X_OK)
    assert not list(hook.parent.glob("*leanscaffold*"))


def test_unmovable_or_edited_hook_is_not_changed(workspace_root):
    hook = write_script(workspace_root / ".git/hooks/pre-commit", 'exec "$(dirname "$0")/run" "$(basename "$0")"')
    original = hook.read_bytes()
    assert "leanscaffold lint --staged" in run_cli("hook", "install", "-d", workspace_root, exit_code=2).stderr
    assert hook.read_bytes() == original
    hook.unlink()
    run_cli("hook", "install", "-d", workspace_root)
    hook.write_bytes(edited := hook.read_bytes() + b"echo user edit\n")
    assert "edited" in run_cli("hook", "uninstall", "-d", workspace_root, exit_code=2).stderr
    assert hook.read_bytes() == edited


def test_hook_in_configured_directory_serves_two_workspaces(tmp_path):
    run_git(tmp_path, "init")
    run_git(tmp_path, "config", "core.hooksPath", "tools/hooks")
    first, second = (create_prove2me_workspace(tmp_path / name, STUB_FILES) for name in ("-a $b", "deep/é"))
    for workspace in (first, second):
        run_cli("hook", "install", cwd=workspace)
    subprocess.run([shutil.which("shellcheck"), "-e", "SC2016", tmp_path / "tools/hooks/pre-commit"], check=True)
    assert "own-target-import" in try_commit(second, SELF_IMPORTING_SOLUTION)
    run_cli("hook", "uninstall", cwd=second)
    assert try_commit(second, {}) is None
    assert "own-target-import" in try_commit(first, SELF_IMPORTING_SOLUTION)


def test_hook_rejects_commit_when_program_is_missing(workspace_root, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(workspace_root / "missing/python"))
        install_hook(workspace_root)
    bin_directory = workspace_root.parent / "tools"
    bin_directory.mkdir()
    for name in ("git", "dirname"):
        (bin_directory / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(bin_directory))
    assert "leanscaffold: not found" in try_commit(workspace_root, VALID_SOLUTION).replace("command ", "")


def test_install_requires_repository(tmp_path):
    assert "git init" in run_cli("hook", "install", "-d", create_prove2me_workspace(tmp_path, {}), exit_code=2).stderr


def test_pre_commit_manifest_is_valid():
    path = REPOSITORY / ".pre-commit-hooks.yaml"
    subprocess.run([sys.executable, "-m", "pre_commit", "validate-manifest", path], check=True)
    required_python = (REPOSITORY / ".python-version").read_text().strip()
    for hook in yaml.safe_load(path.read_text()):
        assert hook["always_run"] and not hook["pass_filenames"]
        assert hook["language_version"] == f"python{required_python}"


def test_json_reports_each_outcome(workspace_root):
    commands = ("install", "install", "uninstall", "uninstall")
    outcomes = [
        json.loads(run_cli("hook", name, "-d", workspace_root, "--format", "json").stdout)["hook"] for name in commands
    ]
    assert outcomes == ["installed", "unchanged", "removed", "absent"]
