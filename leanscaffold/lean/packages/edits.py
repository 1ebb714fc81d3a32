"""Detect uncommitted edits in the checkout of a dependency."""

from collections.abc import Iterable
from pathlib import Path

from leanscaffold.errors import EnvironmentFailure
from leanscaffold.vcs import remote

SOURCE_SUFFIXES = (".lean", ".toml")
_EXCLUDE_LAKE_OUTPUT = (":!.lake", ":!*.hash", ":!*.trace")


def list_changed_sources(checkout: Path) -> dict[str, bool]:
    """Map each source file that differs from the checked-out commit to whether it was deleted."""
    return remote.list_changed_files(checkout, *(f"*{suffix}" for suffix in SOURCE_SUFFIXES), *_EXCLUDE_LAKE_OUTPUT)


def list_files_lost_on_reset(checkout: Path) -> list[str]:
    """Return the files, of any type, whose content would be lost if `checkout` were reset or deleted."""
    changes = remote.list_changed_files(checkout, *_EXCLUDE_LAKE_OUTPUT)
    return [file for file, is_deleted in changes.items() if not is_deleted]


def reject_edits(checkout: Path, files: Iterable[str]) -> None:
    """Raise `EnvironmentFailure` for the first of `files`, if there is any."""
    if first_file := min(files, default=None):
        raise EnvironmentFailure(
            f"{checkout.name} differs from its pinned commit: this file has an uncommitted change",
            file=str(checkout / first_file),
            hint=f"Save the change with `git stash --include-untracked` in {checkout}.",
        )
