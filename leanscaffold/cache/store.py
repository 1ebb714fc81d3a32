"""Small values cached on disk. A missing, corrupt or unwritable entry is a cache miss."""

import contextlib
import os
import time
import zlib
from functools import cache
from pathlib import Path

import msgspec

from leanscaffold.util.files import write_atomically
from leanscaffold.util.hashing import hash_values, stat_files

_HEADER_SIZE = 72


@cache
def get_code_version() -> str:
    """Return a cache key that changes with any source file of this package."""
    return hash_values(stat_files(str(Path(__file__).parent.parent), (".py", ".lean", ".c")))


class DiskCache:
    """A directory with one file for each key. Only its owner can read it, since downloads can be private."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def load_value[T](self, key: str, value_type: type[T], *, max_age: float | None = None) -> T | None:
        """Return the value saved under `key`, or None if it is missing, corrupt or older than `max_age` seconds."""
        return _read_value(self._get_path(key), key, value_type, max_age)

    def save_value(self, key: str, value: object) -> None:
        """Save `value`, which msgspec must be able to encode, under `key`."""
        _write_value(self._get_path(key), key, value)

    def _get_path(self, key: str) -> Path:
        return self.directory / _hash_key(key)[:32]


class WorkspaceCache:
    """The cached values of one workspace. They are in the user cache, so that no commit can supply them."""

    def __init__(self, root: Path, cache_directory: Path) -> None:
        """Open the cache of the workspace at `root`, and record the use for `cache prune`."""
        self.directory = cache_directory / "workspaces" / f"{root.name[:40]}-{hash_values(root)[:16]}"
        with contextlib.suppress(OSError):
            os.utime(self.directory)

    def load_value[T](self, name: str, key: str, value_type: type[T]) -> T | None:
        """Return the value in the file `name` if it is intact and was saved with `key`."""
        return _read_value(self.directory / name, key, value_type)

    def save_value(self, name: str, key: str, value: object) -> None:
        """Replace the file `name` with `value`."""
        _write_value(self.directory / name, key, value)


def _read_value[T](path: Path, key: str, value_type: type[T], max_age: float | None = None) -> T | None:
    try:
        if max_age is not None and time.time() - path.stat().st_mtime >= max_age:
            return None
        data = memoryview(path.read_bytes())
        header, body = data[:_HEADER_SIZE], data[_HEADER_SIZE:]
        return msgspec.msgpack.decode(body, type=value_type) if header == _make_header(key, body) else None
    except OSError, msgspec.DecodeError:
        return None


def _write_value(path: Path, key: str, value: object) -> None:
    body = msgspec.msgpack.encode(value)
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, _make_header(key, body) + body)


def _make_header(key: str, body: bytes | memoryview) -> bytes:
    return f"{_hash_key(key)}{zlib.crc32(body):08x}".encode()


def _hash_key(key: str) -> str:
    return hash_values(key.encode(errors="surrogatepass"))
