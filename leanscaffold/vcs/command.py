"""Start git through GitPython."""

import subprocess
from pathlib import Path

lazy import git

from leanscaffold.config import API_KEY_VARIABLE
from leanscaffold.errors import EnvironmentFailure

# Git sets these for a hook. They must not reach a git process that works on another repository.
_REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
)


def open_git(directory: Path) -> git.Git:
    """Return a git runner for the user's repository. In a hook, it reads the index that is being committed."""
    try:
        runner = git.Git(directory)
    except ImportError as error:  # GitPython fails to import if there is no git executable.
        raise EnvironmentFailure("git was not found", hint="Install git and put it on PATH.") from error
    runner.update_environment(**{API_KEY_VARIABLE: ""})
    return runner


def run_git(directory: Path, *arguments: str, timeout: float | None = None) -> subprocess.CompletedProcess[bytes]:
    """Run git on the repository at `directory`, even inside a hook of another. Raise `subprocess.TimeoutExpired`."""
    # GitPython removes a variable whose value is None, and kills git when `handle` is released.
    variables = {**dict.fromkeys((*_REPOSITORY_VARIABLES, API_KEY_VARIABLE)), "GIT_TERMINAL_PROMPT": "0"}
    # `-C` is needed because GitPython replaces a missing working directory with the current one.
    command = ["git", "-C", str(directory.absolute()), *arguments]
    handle = open_git(directory).execute(command, as_process=True, env=variables)
    assert handle.proc is not None
    stdout, stderr = handle.proc.communicate(timeout=timeout)
    return subprocess.CompletedProcess(arguments, handle.proc.returncode, stdout, stderr)
