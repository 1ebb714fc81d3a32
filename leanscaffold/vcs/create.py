"""Create a git repository."""

import tempfile
from pathlib import Path

from leanscaffold.errors import EnvironmentFailure
from leanscaffold.vcs.command import run_git


def create_repository(root: Path, temp_parent: Path) -> None:
    """Create `root/.git`. It is initialized under `temp_parent` and then moved, so a kill leaves no partial one."""
    with tempfile.TemporaryDirectory(dir=temp_parent) as temp_directory:
        result = run_git(Path(temp_directory), "init", "--quiet")
        if result.returncode:
            raise EnvironmentFailure(f"`git init` failed: {result.stderr.decode(errors='replace').strip()}")
        Path(temp_directory, ".git").rename(root / ".git")
