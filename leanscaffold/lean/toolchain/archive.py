"""Verify and unpack the `.tar.zst` archive of a Lean release."""

import hashlib
import tarfile
from collections.abc import Callable
from compression import zstd
from pathlib import Path, PurePosixPath
from typing import BinaryIO

_BUFFER_SIZE = 2**20


class ArchiveError(Exception):
    """The content of an archive is invalid. The message completes a sentence that starts with the archive's name."""


def verify_checksum(archive: Path, expected_sha256: str) -> None:
    with archive.open("rb") as stream:
        actual_sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    if actual_sha256 != expected_sha256:
        raise ArchiveError(f"has the SHA-256 checksum {actual_sha256}, but {expected_sha256} is expected")


def unpack_archive(archive: Path, destination: Path, on_progress: Callable[[int, int], None]) -> None:
    """Unpack the content of the top directory of `archive` into `destination`, and write nothing outside it."""
    archive_size = archive.stat().st_size
    try:
        with (
            archive.open("rb") as compressed,
            zstd.open(compressed) as stream,
            tarfile.TarFile(fileobj=stream, copybufsize=_BUFFER_SIZE) as tar,
        ):
            for member in tar:
                tar.extract(member, destination, filter=_filter_member)
                on_progress(compressed.tell(), archive_size)
            _check_end_marker(stream)
    except tarfile.FilterError as error:
        raise ArchiveError(f"has an unsafe member: {error}") from error
    except (tarfile.TarError, zstd.ZstdError, EOFError, KeyError) as error:  # KeyError: a hard link has no target
        raise ArchiveError(f"is truncated or damaged ({error})") from error


def _filter_member(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
    """Remove the top directory from the paths of `member`, and reject whatever would leave `destination`."""
    if not (name := _strip_top_directory(member.name)):
        return None
    link_target = _strip_top_directory(member.linkname) if member.islnk() else member.linkname
    return tarfile.data_filter(member.replace(name=name, linkname=link_target, deep=False), destination)


def _strip_top_directory(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise tarfile.FilterError(f"{name!r} is outside the top directory")
    return "/".join(path.parts[1:])


def _check_end_marker(stream: BinaryIO | zstd.ZstdFile) -> None:
    """Read the zero blocks that end a tar file. `tarfile` alone accepts a file that stops between two members."""
    padding = stream.read(_BUFFER_SIZE)
    if not padding or any(padding):
        raise EOFError("the end-of-archive marker is missing")
    stream.seek(0, 2)  # Decompressing to the end verifies the checksum of the last frame.
