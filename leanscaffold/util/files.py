"""Read and write files, so that a kill or a full disk never leaves a partial file."""

import os
from pathlib import Path

from leanscaffold.errors import InputError


def decode_text(data: bytes, file: str) -> str:
    """Decode UTF-8, without its byte order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text", file=file, line=line, hint="Save the file as UTF-8.") from error


def read_regular_file(path: str) -> bytes | None:
    """Return the content of `path`, or None if it is not a regular file. Making a `Path` would be slower."""
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        return stream.read()


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, creating its directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        temp_path.write_bytes(content.encode() if isinstance(content, str) else content)
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)
