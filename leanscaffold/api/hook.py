"""`hook`: install and remove the git pre-commit hook."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leanscaffold.vcs.hook import PreCommitHook


@dataclass(frozen=True)
class HookResult:
    """The effect of installing or removing the hook."""

    outcome: Literal["installed", "unchanged", "removed", "absent"]
    path: Path
    previous_hook: Path | None = None
    """The repository's own hook, which was renamed and runs first."""


def install_hook(root: Path) -> HookResult:
    """Make git lint the staged files of the workspace at `root` before each commit."""
    hook = PreCommitHook(root)
    is_changed = hook.add_workspace()
    previous_hook = hook.previous_path if hook.previous_path.exists() else None
    return HookResult("installed" if is_changed else "unchanged", hook.path, previous_hook)


def uninstall_hook(root: Path) -> HookResult:
    """Remove the workspace at `root` from the hook. After the last one, restore the repository's own hook."""
    hook = PreCommitHook(root)
    return HookResult("removed" if hook.remove_workspace() else "absent", hook.path)
