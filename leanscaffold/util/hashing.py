"""Hashes of values and metadata of files, from which every cache key is made."""

import hashlib
import os
from collections import deque
from collections.abc import Iterator

import msgspec

FileStat = tuple[int, int, int, int]  # a plain tuple, since a run can make 100,000
SIZE_INDEX, MODIFICATION_TIME_INDEX, CHANGE_TIME_INDEX, INODE_INDEX = range(4)


def hash_values(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values, enc_hook=str, order="deterministic")).hexdigest()


def hash_file(path: str | os.PathLike[str]) -> str | None:
    """Return the SHA-256 of the file at `path`, or None if there is none."""
    try:
        with open(path, "rb") as stream:  # noqa: PTH123 (constructing a Path would cost more than a small file does)
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except FileNotFoundError, NotADirectoryError:
        return None


def stat_file(path: str | os.PathLike[str]) -> FileStat | None:
    """Return metadata that changes with every write: a program can restore size and time, but not the change time."""
    try:
        result = os.stat(path)  # noqa: PTH116 (constructing a Path would cost more than the call)
    except FileNotFoundError, NotADirectoryError:
        return None
    return (result.st_size, result.st_mtime_ns, result.st_ctime_ns, result.st_ino & (2**63 - 1))


def find_files(directory: str, suffixes: tuple[str, ...], *, skip: str = "") -> Iterator[str]:
    """Yield the files below `directory` that have one of `suffixes`, except hidden entries and the directory `skip`.

    Each directory is visited once. Symbolic links are followed last, so a directory keeps its own path if it has one.
    """
    pending = deque([(directory, os.path.realpath(directory))])
    visited = set()
    while pending:
        path, real_path = pending.popleft()
        if real_path in visited:
            continue
        visited.add(real_path)
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except FileNotFoundError, NotADirectoryError:
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.path == skip:
                continue
            if not entry.is_dir():
                if entry.name.endswith(suffixes) and entry.is_file():
                    yield entry.path
            elif entry.is_symlink():
                pending.append((entry.path, os.path.realpath(entry.path)))
            else:
                pending.appendleft((entry.path, real_path + os.sep + entry.name))


def stat_files(directory: str, suffixes: tuple[str, ...], *, skip: str = "") -> dict[str, FileStat | None]:
    return {path: stat_file(path) for path in find_files(directory, suffixes, skip=skip)}
