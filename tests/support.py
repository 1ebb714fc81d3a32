"""Helpers that create small workspaces and run the CLI as a subprocess."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from leanscaffold.config import Config, Context
from leanscaffold.lean.toolchain.discovery import ensure_toolchain

REPOSITORY = Path(__file__).parent.parent
TOOLCHAIN = "leanprover/lean4:v4.33.0"
LIBRARY_LAKEFILE = 'name = "demo"\n\n[[lean_lib]]\nname = "Demo"\n'
MISSION_LAKEFILE = 'name = "mission"\nleanOptions = { autoImplicit = false }\n' + "".join(
    f'\n[[lean_lib]]\nname = "{name}"\n' for name in ("Definitions", "Theorems", "Solutions")
)
# Creates `.lake/started`, and waits until the test creates `.lake/go`. The sandbox can write only to `.lake`.
SIGNAL_AND_WAIT_CODE = """#eval show IO Unit from do
  IO.FS.writeFile ".lake/started" ""
  while !(← System.FilePath.pathExists ".lake/go") do IO.sleep 20
"""


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def create_lake_project(root, files):
    """Create a Lake project whose one library is `Demo`."""
    return write_files(root, {"lean-toolchain": TOOLCHAIN + "\n", "lakefile.toml": LIBRARY_LAKEFILE, **files})


def create_prove2me_workspace(root, files):
    """Create a Prove2Me workspace on core Lean."""
    return create_lake_project(root, {"lakefile.toml": MISSION_LAKEFILE, **files})


def make_cli_command(*arguments):
    return [sys.executable, "-m", "leanscaffold", *map(str, arguments)]


def run_cli(*arguments, exit_code=0, env=None, **options):
    """Run the CLI, and assert that its exit code is `exit_code`, unless that is None."""
    result = subprocess.run(
        make_cli_command(*arguments),
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        **options,
    )
    assert exit_code is None or result.returncode == exit_code, (
        f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def get_status(root, *arguments, **options):
    return json.loads(run_cli("status", "--dir", root, "--offline", "--format", "json", *arguments, **options).stdout)


def run_git(root, *arguments):
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, text=True).stdout.strip()


def get_declaration_statuses(report):
    return {declaration["name"]: declaration["status"] for declaration in report["declarations"]}


def find_lean_program(root, name):
    """Return the `lake` or `lean` that the CLI uses in that workspace, which may be one that it installed."""
    return ensure_toolchain(root, Context(Config.from_environment())).prefix / "bin" / name


def run_lake(root, *arguments):
    result = subprocess.run(["lake", *arguments], cwd=root, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def remove_timings(report):
    """Return `report` without the one field that differs between two builds of the same files."""
    return report | {"solutions": [row | {"compile_seconds": None} for row in report["solutions"]]}


def wait_until(predicate, timeout=120):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"{predicate} did not hold within {timeout} s"
        time.sleep(0.02)


def make_path_dependency(root, files, directory="dep"):
    """Write the package `dep` with the library `Dep`, and return a lakefile for `root` that requires it."""
    write_files(root / directory, {"lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n', **files})
    return f'{LIBRARY_LAKEFILE}\n[[require]]\nname = "dep"\npath = "{directory}"\n'


def commit_all(root):
    """Commit every file of `root`, which becomes a repository if necessary, and return the commit."""
    run_git(root, "init", "--quiet", "--initial-branch=main")
    run_git(root, "add", "--all")
    run_git(root, "commit", "--quiet", "--allow-empty", "--message", "Change")
    return run_git(root, "rev-parse", "HEAD")
