import shutil
import subprocess
import sys
import sysconfig

import yaml

from tests.gate.workspace import ACCEPTED_SOLUTION_FILE, LEMMAS_FILE
from tests.support import REPOSITORY, run_git, write_files


def test_pre_commit_installs_project_and_runs_both_hooks(built_workspace, tmp_path, monkeypatch):
    source_repository = tmp_path / "source"
    for directory in ("leanscaffold", "grammars", "templates"):
        shutil.copytree(
            REPOSITORY / directory, source_repository / directory, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / file, source_repository)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "hooks"]):
        run_git(source_repository, *arguments)
    # pip builds and installs the project, and takes its dependencies from this Python installation instead of an index.
    pip_settings = {"NO_INDEX": "1", "NO_DEPS": "1", "IGNORE_INSTALLED": "1", "NO_BUILD_ISOLATION": "0"}
    for name, value in pip_settings.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "home"))
    hooks = [
        {"id": "leanscaffold-lint", "args": ["--dir", "proofs"]},
        {"id": "leanscaffold-check", "args": ["--dir", "proofs", "--offline"]},
    ]
    config = {
        "repos": [
            {"repo": str(source_repository), "rev": run_git(source_repository, "rev-parse", "HEAD"), "hooks": hooks}
        ]
    }
    write_files(built_workspace.repository_root, {".pre-commit-config.yaml": yaml.safe_dump(config)})
    built_workspace.commit_changes()
    run_git(tmp_path, "init", "--bare", "remote")

    def run_pre_commit(subcommand):
        arguments = [sys.executable, "-m", "pre_commit", subcommand, "-t", "pre-commit", "-t", "pre-push"]
        subprocess.run(arguments, cwd=built_workspace.repository_root, check=True, capture_output=True)

    def try_git(*arguments):
        result = subprocess.run(
            ["git", *arguments], cwd=built_workspace.repository_root, capture_output=True, text=True
        )
        return result.stdout + result.stderr if result.returncode else None

    run_pre_commit("install")
    try:
        built_workspace.stage_changes({ACCEPTED_SOLUTION_FILE: None})
        assert f"{ACCEPTED_SOLUTION_FILE} is gone" in try_git("commit", "-m", "only a deletion")
        run_git(built_workspace.repository_root, "reset", "--hard")
        built_workspace.edit_files({LEMMAS_FILE: ("Eq.refl 1", "rfl")})
        assert try_git("commit", "-am", "another proof") is None
        assert try_git("push", tmp_path / "remote", "main") is None
        built_workspace.edit_files({LEMMAS_FILE: ("1 = 1 := rfl", "1 = 1 := (fun _ => rfl) unfinished_lemma")})
        assert try_git("commit", "-am", "a loss that only Lean sees") is None
        assert "`unused_lemma` was proved" in try_git("push", tmp_path / "remote", "main")
    finally:
        run_pre_commit("uninstall")
