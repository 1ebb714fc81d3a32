"""Turn the shared command-line options into a `Context` or a `Workspace`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from leanscaffold.api.workspace import Workspace
from leanscaffold.cli.output import StderrProgress
from leanscaffold.config import Config, Context
from leanscaffold.layout import find_workspace


def find_root(directory: Path | None) -> Path:
    """Return the workspace that `--dir` names, or else the nearest one at or above the current directory."""
    return find_workspace(directory or Path.cwd(), search_parents=directory is None)


@contextlib.contextmanager
def open_context(**settings: object) -> Iterator[Context]:
    """Yield a context that shows progress on standard error. `settings` are fields of `Config`."""
    with StderrProgress() as progress:
        yield Context(Config.from_environment(**settings), progress)


@contextlib.contextmanager
def open_workspace(directory: Path | None, **settings: object) -> Iterator[Workspace]:
    """Yield the workspace of `--dir`, with progress on standard error. `settings` are fields of `Config`."""
    with open_context(**settings) as context:
        yield Workspace(find_root(directory), context.config, progress=context.progress)
