"""Shell completion of target names."""

from pathlib import Path

import typer

from leanscaffold.cli.invocation import find_root
from leanscaffold.errors import InputError
lazy from leanscaffold.api.completion import TargetName, find_target_names


def complete_target_names(context: typer.Context, incomplete: str) -> list[str]:
    """Return the names that start with `incomplete` among the targets of the command line's workspace."""
    return [target.name for target in _find_targets(context, incomplete)]


def complete_goal_names(context: typer.Context, incomplete: str) -> list[str]:
    """Return the matching mission goals. A goal identifies its mission, and unlike a title needs no shell quoting."""
    return [target.name for target in _find_targets(context, incomplete) if target.role == "goal"]


def _find_targets(context: typer.Context, prefix: str) -> list[TargetName]:
    """Return the targets with `prefix`, or none outside a workspace: an error would corrupt the command line."""
    directory = next(
        (context.params.get(parameter.name or "") for parameter in context.command.params if "--dir" in parameter.opts),
        None,
    )
    try:
        root = find_root(Path(directory).expanduser() if directory else None)
    except InputError:
        return []
    return list(find_target_names(root, prefix))
