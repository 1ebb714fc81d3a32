"""`cache`: list the entries of the user cache, and remove those that are no longer needed."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from leanscaffold.cache.entry import get_entry_lock, is_complete, mark_incomplete
from leanscaffold.cache.paths import (
    DOWNLOADS_SUBDIRECTORY,
    LEAN_VERSIONS_SUBDIRECTORY,
    PACKAGES_SUBDIRECTORY,
    SNAPSHOTS_SUBDIRECTORY,
    TOOLCHAINS_SUBDIRECTORY,
    TOOLS_SUBDIRECTORY,
    make_temp_path,
)
from leanscaffold.config import Context
from leanscaffold.layout import PACKAGES_DIRECTORY
from leanscaffold.lean.packages.edits import list_files_lost_on_reset
from leanscaffold.lean.packages.links import list_linked_directories
from leanscaffold.vcs import remote

# No other subdirectory of the cache is listed or removed.
CACHE_SUBDIRECTORIES = (
    PACKAGES_SUBDIRECTORY,
    TOOLCHAINS_SUBDIRECTORY,
    TOOLS_SUBDIRECTORY,
    SNAPSHOTS_SUBDIRECTORY,
    "probe",
    "workspaces",
    DOWNLOADS_SUBDIRECTORY,
    LEAN_VERSIONS_SUBDIRECTORY,
)

_KINDS_WITH_FILE_LOCK = (PACKAGES_SUBDIRECTORY, TOOLCHAINS_SUBDIRECTORY, TOOLS_SUBDIRECTORY, "probe")
_SECONDS_PER_DAY = 86400


class CacheEntry(msgspec.Struct, frozen=True):
    """The file or directory `KIND/NAME` in the user cache."""

    kind: str
    name: str
    size_bytes: int = msgspec.field(name="bytes")
    days_unused: int = msgspec.field(name="idle_days")
    used_by: tuple[str, ...] = ()  # the workspaces that link to a shared checkout


def list_cache_entries(context: Context) -> list[CacheEntry]:
    """Return every entry of the user cache, ordered by kind and name."""
    paths = (
        path for kind in CACHE_SUBDIRECTORIES for path in sorted((context.config.cache_directory / kind).glob("[!.]*"))
    )
    return list(filter(None, map(_measure_entry, paths)))


def prune_cache(
    context: Context, *, older_than_days: int = 30, remove_all: bool = False, dry_run: bool = False
) -> list[CacheEntry]:
    """Remove unneeded entries, or with `remove_all` every entry, and return them. `dry_run` removes nothing.

    An entry is kept if another run is filling it, or if it contains a user's uncommitted work.
    """
    cache_directory, removed_entries = context.config.cache_directory, []
    for entry in list_cache_entries(context):
        path = cache_directory / entry.kind / entry.name
        if not (remove_all or _is_unneeded(entry, path, older_than_days)):
            continue
        if reason := _find_uncommitted_work(path) if dry_run else _remove_entry(path, cache_directory):
            context.progress.report_notice(f"kept {entry.name}, because {reason}")
        else:
            removed_entries.append(entry)
    if not dry_run:
        for path in (cache_directory / "trash").glob("*"):  # This includes what a killed run left.
            shutil.rmtree(path, ignore_errors=True)
    return removed_entries


def _measure_entry(path: Path) -> CacheEntry | None:
    """Return the entry at `path`, or None if another run has removed it."""
    try:
        last_use_time = path.lstat().st_mtime
    except FileNotFoundError:
        return None
    sizes_by_inode = {}
    for stat_result in _stat_entry_files(path):
        sizes_by_inode[stat_result.st_ino] = stat_result.st_size
        last_use_time = max(last_use_time, stat_result.st_mtime)  # Each use touches the completion marker.
    linked_directories = list_linked_directories(path) if path.parent.name == PACKAGES_SUBDIRECTORY else []
    suffix = os.sep + str(Path(PACKAGES_DIRECTORY))
    workspaces = tuple(str(directory).removesuffix(suffix) for directory in linked_directories)
    days_unused = max(0, int((time.time() - last_use_time) // _SECONDS_PER_DAY))
    return CacheEntry(path.parent.name, path.name, sum(sizes_by_inode.values()), days_unused, workspaces)


def _stat_entry_files(path: Path) -> Iterator[os.stat_result]:
    for directory, _, file_names in os.walk(path) if path.is_dir() else [(str(path.parent), [], [path.name])]:
        for file_name in file_names:
            try:
                yield os.lstat(f"{directory}{os.sep}{file_name}")
            except FileNotFoundError:
                continue


def _is_unneeded(entry: CacheEntry, path: Path, older_than_days: int) -> bool:
    if entry.kind == PACKAGES_SUBDIRECTORY:
        return not entry.used_by
    was_interrupted = entry.kind in (TOOLCHAINS_SUBDIRECTORY, TOOLS_SUBDIRECTORY) and not is_complete(path)
    return was_interrupted or entry.days_unused >= older_than_days


def _remove_entry(path: Path, cache_directory: Path) -> str | None:
    """Move the entry at `path` to the trash. Return the reason if it has to be kept."""
    if path.parent.name not in _KINDS_WITH_FILE_LOCK:
        _move_to_trash(path, cache_directory)
        return None
    try:
        with get_entry_lock(path).acquire(blocking=False):
            if reason := _find_uncommitted_work(path):
                return reason
            if path.is_dir(follow_symlinks=False):
                mark_incomplete(path)
            _move_to_trash(path, cache_directory)
    except TimeoutError:
        return "another run is preparing it"
    return None


def _find_uncommitted_work(path: Path) -> str | None:
    """Describe the first edit or git stash in the checkouts of the entry at `path`."""
    for checkout in filter(remote.read_head, path.glob(f"{PACKAGES_DIRECTORY}/*")):
        if edited_files := list_files_lost_on_reset(checkout):
            return f"{checkout / edited_files[0]} has been edited"
        if remote.has_stash(checkout):
            return f"{checkout} has a git stash"
    return None


def _move_to_trash(path: Path, cache_directory: Path) -> None:
    """Move `path` atomically, so that a kill leaves no partly deleted entry that looks complete."""
    trash_directory = make_temp_path(cache_directory / "trash")
    with contextlib.suppress(FileNotFoundError):  # Another run is pruning too.
        trash_directory.mkdir(parents=True)
        path.rename(trash_directory / path.name)
