"""Import snapshots in the user cache, from which a root server of any workspace can start.

A snapshot is a saved import of modules of Lean itself, or of the unedited Mathlib and its dependencies. A root server
is a process that has loaded the first imports of a file, and forks a worker for each job. A completion key is a hash of
file metadata, stored when a cache directory is complete.
"""

import contextlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from leanscaffold.cache.entry import get_entry_lock, mark_complete, mark_incomplete, read_completion_key, touch_entry
from leanscaffold.util.files import write_atomically
from leanscaffold.util.hashing import CHANGE_TIME_INDEX, hash_values, stat_file

MIN_MODULES_FOR_SNAPSHOT = 1000  # a smaller import is about as fast as loading its snapshot
MAX_SNAPSHOTS = 6
_COMPILED_FILES_LIST = "files.json"  # the compiled files that a snapshot refers into
# `file-groups` has the same paths as `files.json`, grouped by module for Lean.
_SNAPSHOT_FILES = ("environment", "file-groups", _COMPILED_FILES_LIST)


@dataclass(frozen=True)
class ImportSnapshotCache:
    directory: Path
    worker_program: Path  # the program that root servers run; a snapshot has addresses of its code
    # The search path of the root servers. It has no links, or a workspace could save other modules under its key.
    trusted_directories: Sequence[str]

    def get_snapshot_directory(self, imports: tuple[str, ...], options: Mapping[str, object]) -> Path:
        key = hash_values(
            self.worker_program, stat_file(self.worker_program), self.trusted_directories, imports, dict(options)
        )
        return self.directory / f"imports-{key[:24]}"

    def is_valid(self, snapshot_directory: Path) -> bool:
        """Return whether `snapshot_directory` is complete, and neither it nor a compiled file has changed."""
        with contextlib.suppress(OSError, msgspec.DecodeError):
            if (key := read_completion_key(snapshot_directory)) and key == _compute_completion_key(snapshot_directory):
                touch_entry(snapshot_directory)
                return True
        return False

    def record_import_and_check_repeat(self, snapshot_directory: Path) -> bool:
        """Record an import, and return whether it occurred before. Only a repeated import is worth saving."""
        if snapshot_directory.is_dir():
            return True
        with contextlib.suppress(OSError):
            snapshot_directory.mkdir(parents=True)
        return False

    def save_snapshot(
        self, snapshot_directory: Path, make_files: Callable[[], Mapping[str, bytes] | None], start_time: int
    ) -> None:
        """Fill `snapshot_directory` for an import that began at `start_time` (in ns), unless it is locked."""
        with contextlib.suppress(OSError), get_entry_lock(snapshot_directory).acquire(blocking=False):
            if not (files := make_files()):
                return
            mark_incomplete(snapshot_directory)
            for name in _SNAPSHOT_FILES:
                write_atomically(snapshot_directory / name, files[name])
            key = _compute_completion_key(snapshot_directory)
            if all(
                stat and stat[CHANGE_TIME_INDEX] < start_time
                for stat in map(stat_file, _read_file_list(snapshot_directory))
            ):
                mark_complete(snapshot_directory, key)
            self._remove_unused_snapshots()

    def _remove_unused_snapshots(self) -> None:
        """Keep the most recently used snapshots. An empty directory only records an import, and does not count."""
        snapshot_directories = [
            snapshot_directory
            for snapshot_directory in self.directory.glob("imports-*")
            if any(snapshot_directory.iterdir())
        ]
        for snapshot_directory in sorted(snapshot_directories, key=_get_last_use_time)[:-MAX_SNAPSHOTS]:
            mark_incomplete(snapshot_directory)
            shutil.rmtree(snapshot_directory)


def _read_file_list(snapshot_directory: Path) -> list[str]:
    return msgspec.json.decode((snapshot_directory / _COMPILED_FILES_LIST).read_bytes(), type=list[str])


def _compute_completion_key(snapshot_directory: Path) -> str:
    return hash_values(
        [stat_file(snapshot_directory / name) for name in _SNAPSHOT_FILES],
        list(map(stat_file, _read_file_list(snapshot_directory))),
    )


def _get_last_use_time(snapshot_directory: Path) -> float:
    return max(path.stat().st_mtime for path in snapshot_directory.iterdir())
