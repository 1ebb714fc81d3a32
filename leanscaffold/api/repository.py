"""The location of a workspace in its git repository."""

from pathlib import Path

lazy from leanscaffold.vcs.repository import get_workspace_prefix


def get_repository_prefix(root: Path) -> str:
    """Return the prefix that makes a workspace path relative to the repository root: empty, or ending in `/`."""
    return get_workspace_prefix(root)
