"""`pull`: update a workspace from the platform."""

import os
from pathlib import Path

from leanscaffold.config import Context
from leanscaffold.model.library import PullResult
from leanscaffold.scaffold.pull import pull_workspace


def pull_updates(
    root: Path, context: Context, *, library: str | os.PathLike[str] | None = None, solutions: bool = False
) -> PullResult:
    """Refresh each target's platform status, and fetch new items, and with `solutions` the accepted solutions.

    No Lean code in an existing file changes, except that an unedited placeholder is replaced.
    """
    return pull_workspace(root, None if library is None else os.fspath(library), context, include_solutions=solutions)
