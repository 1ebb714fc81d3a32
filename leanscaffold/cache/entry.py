"""Large entries of the user cache. One process at a time writes an entry, and a marker file records completion."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

lazy import filelock

from leanscaffold.progress import Progress
from leanscaffold.util.files import write_atomically

_COMPLETION_MARKER = ".leanscaffold-complete"


def is_complete(entry_directory: Path) -> bool:
    return (entry_directory / _COMPLETION_MARKER).is_file()


def touch_entry(entry_directory: Path) -> None:
    """Record a use of `entry_directory` for `cache prune`. An incomplete entry is left unchanged."""
    with contextlib.suppress(OSError):
        os.utime(entry_directory / _COMPLETION_MARKER)


def mark_complete(entry_directory: Path, completion_key: str = "") -> None:
    """Make `entry_directory` usable. `completion_key` can describe its content, to detect later changes."""
    write_atomically(entry_directory / _COMPLETION_MARKER, completion_key)


def mark_incomplete(entry_directory: Path) -> None:
    (entry_directory / _COMPLETION_MARKER).unlink(missing_ok=True)


def read_completion_key(entry_directory: Path) -> str | None:
    """Return the key that was passed to `mark_complete`, or None if `entry_directory` is incomplete."""
    try:
        return (entry_directory / _COMPLETION_MARKER).read_text(errors="replace")
    except FileNotFoundError, NotADirectoryError:
        return None


def get_entry_lock(entry_directory: Path) -> filelock.BaseFileLock:
    """Return the lock of `entry_directory`. The operating system releases it when its holder is killed."""
    return filelock.FileLock(entry_directory.with_name(f".{entry_directory.name}.lock"))


@contextlib.contextmanager
def lock_entry(entry_directory: Path, progress: Progress) -> Iterator[None]:
    """Hold the lock of `entry_directory`, which excludes other processes and other threads."""
    entry_directory.parent.mkdir(parents=True, exist_ok=True)
    lock = get_entry_lock(entry_directory)
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        progress.report_step(f"Waiting for another run that is preparing {entry_directory.name}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
