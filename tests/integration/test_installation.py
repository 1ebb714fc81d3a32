"""The README's install commands, run verbatim in a copy of the repository. They download from the package index."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support import REPOSITORY

README = (REPOSITORY / "README.md").read_text()
INSTALL_COMMAND, TEST_COMMAND, PIPX_COMMAND = re.findall(r"```sh\n(.*)\n```", README.partition("\n## The example")[0])


@pytest.fixture
def run_in_clone(tmp_path):
    """Return a function that runs a shell command in a copy of the repository, and returns the finished process."""
    ignored = shutil.ignore_patterns(".*", "tests", "*.egg-info", "__pycache__")
    clone = shutil.copytree(REPOSITORY, tmp_path / "clone", ignore=ignored)
    shutil.rmtree(clone / "build", ignore_errors=True)
    environment_variables = os.environ | {
        f"PIPX_{name}": str(tmp_path / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")
    }
    # Compiling every dependency to bytecode would take most of the time. pip inverts the value of this variable.
    environment_variables |= {"PIP_NO_COMPILE": "0", "LC_ALL": "C.UTF-8"}

    def run_shell(command, exit_code=0):
        process = subprocess.run(
            ["bash", "-c", command], cwd=clone, env=environment_variables, input="", capture_output=True, text=True
        )
        assert process.returncode == exit_code, process.stdout + process.stderr
        return process

    return run_shell


def test_install_command_reports_on_the_example_without_extras(run_in_clone):
    assert "2 of 5 targets proved (40%)" in run_in_clone(INSTALL_COMMAND).stdout
    assert "extra `server`" in run_in_clone(".venv/bin/leanscaffold mcp --dir lean-workspace", exit_code=3).stderr


def test_pipx_command_installs_the_servers(run_in_clone):
    run_in_clone(PIPX_COMMAND)
    run_in_clone('"$PIPX_BIN_DIR/leanscaffold" mcp --dir lean-workspace --offline')


def test_ci_runs_the_test_command():
    extraction_command = re.search(r'bash -c "\$\((.*)\)"', (REPOSITORY / ".ci/run").read_text())[1]
    assert (
        subprocess.check_output(["bash", "-c", extraction_command], cwd=REPOSITORY, text=True).strip() == TEST_COMMAND
    )
