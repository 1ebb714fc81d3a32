"""Compare generated files with a workspace, and write them without overwriting an edit or leaving the workspace."""

import contextlib
import errno
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
lazy from filelock import FileLock

from leanscaffold.config import Config
from leanscaffold.errors import InputError
from leanscaffold.model.library import FileOutcome
from leanscaffold.util.files import read_regular_file

STAGING_DIRECTORY = ".leanscaffold-init"

_CONFLICT_MESSAGE = "this file was modified during the run, so nothing was written"
_STAGED_NAME = re.compile(r"\d+(?:\.old)?|tmp\w{8}")


class FileChange(msgspec.Struct):
    file: str
    outcome: FileOutcome
    content: bytes = b""  # of a file that is created or updated
    previous_content: bytes | None = None


def decode_file(content: bytes) -> str:
    """Decode `content` for comparison. Git and editors convert line endings, so those are normalized."""
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


class WorkspaceWriter:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._validated_directories: set[str] = set()
        if os.path.lexists(root) and not self.root.is_dir():
            raise InputError("the workspace must be a directory", file=str(root))

    def read_file(self, file: str) -> bytes | None:
        """Return the content of `file`: None if it does not exist, and empty if it is not a regular file."""
        path = os.path.join(self.root, file)  # noqa: PTH118 (called twice for each of up to 100,000 files)
        return (read_regular_file(path) or b"") if os.path.lexists(path) else None

    def plan_creation(self, file: str, text: str) -> FileChange:
        """Return the change that creates `file`, or that reports whether the existing file equals `text`."""
        content = self.read_file(file)
        if content is None:
            return FileChange(file, "created", text.encode())
        return FileChange(file, "unchanged" if decode_file(content) == text else "conflict", previous_content=content)

    def plan_update(self, file: str, previous_content: bytes, content: bytes) -> FileChange:
        """Return the change that replaces `file`. A symbolic link is a conflict, since it may point anywhere."""
        if content == previous_content:
            return FileChange(file, "unchanged")
        if (self.root / file).is_symlink() or not (self.root / file).is_file():
            return FileChange(file, "conflict")
        return FileChange(file, "updated", content, previous_content)

    @contextlib.contextmanager
    def open_staging_directory(self) -> Iterator[Path]:
        """Yield a temporary directory in the workspace, cleared of the files of a killed run."""
        directory = self.root / STAGING_DIRECTORY
        if directory.is_symlink():
            raise InputError("the staging directory must not be a symbolic link", file=str(directory))
        directory.mkdir(parents=True, exist_ok=True)
        _remove_staged_files(directory)
        try:
            yield directory
        finally:
            with contextlib.suppress(OSError):
                _remove_staged_files(directory)
                directory.rmdir()

    def apply_changes(self, changes: Sequence[FileChange], *, all_or_nothing: bool = False) -> None:
        """Stage all files, then rename them in order. An error or an interrupt rolls back those already renamed.

        A file that was modified after its change was planned is skipped, and its outcome becomes `conflict`. With
        `all_or_nothing`, any conflict raises `InputError` instead.
        """
        if all_or_nothing and (conflict := next((change for change in changes if change.outcome == "conflict"), None)):
            raise InputError(_CONFLICT_MESSAGE, file=conflict.file)
        pending_changes = [change for change in changes if change.outcome in ("created", "updated")]
        directories = dict.fromkeys(change.file.rpartition("/")[0] for change in pending_changes)
        for directory in directories:
            self._validate_directory(directory)
            if (self.root / directory).exists() and not os.access(self.root / directory, os.W_OK):
                raise OSError(errno.EACCES, "the directory is read-only", str(self.root / directory))
        if not pending_changes and not (self.root / STAGING_DIRECTORY).exists():
            return
        with self.open_staging_directory() as staging_directory, contextlib.ExitStack() as rollback:
            for index, change in enumerate(pending_changes):
                self._stage_file(staging_directory / str(index), change, change.content)
                if change.previous_content is not None:
                    self._stage_file(staging_directory / f"{index}.old", change, change.previous_content)
            for directory in directories:
                (self.root / directory).mkdir(parents=True, exist_ok=True)
            for index, change in enumerate(pending_changes):
                if self.read_file(change.file) != change.previous_content:
                    if all_or_nothing:
                        raise InputError(_CONFLICT_MESSAGE, file=change.file)
                    change.outcome = "conflict"
                    continue
                rollback.callback(self._revert_change, change, staging_directory / f"{index}.old")
                (staging_directory / str(index)).replace(self.root / change.file)
            rollback.pop_all()

    def _stage_file(self, path: Path, change: FileChange, content: bytes) -> None:
        try:
            path.write_bytes(content)
            if change.previous_content is not None and (self.root / change.file).exists():
                shutil.copymode(self.root / change.file, path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.root / change.file)) from error

    def _revert_change(self, change: FileChange, backup_path: Path) -> None:
        """Undo `change`, unless its file no longer has the content that was written."""
        if self.read_file(change.file) != change.content:
            return
        if change.previous_content is None:
            (self.root / change.file).unlink()
        else:
            backup_path.replace(self.root / change.file)

    def _validate_directory(self, directory: str) -> None:
        if directory and directory not in self._validated_directories:
            self._validate_directory(directory.rpartition("/")[0])
            path = self.root / directory
            if os.path.lexists(path) and not path.is_dir():
                raise InputError("this path must be a directory", file=str(path))
            if not path.resolve().is_relative_to(self.root):
                hint = "Replace the link with a directory."
                raise InputError("this symbolic link points outside the workspace", file=str(path), hint=hint)
            self._validated_directories.add(directory)


def _remove_staged_files(directory: Path) -> None:
    """Delete the files and directories in `directory` that have the names of staged files, and no others."""
    for path in directory.iterdir():
        if not _STAGED_NAME.fullmatch(path.name):
            continue
        if path.is_dir(follow_symlinks=False):
            shutil.rmtree(path)
        else:
            path.unlink()


@contextlib.contextmanager
def acquire_write_lock(config: Config) -> Iterator[None]:
    """Serialize `init` and `pull`, so that concurrent runs do not lose each other's edits to the policy."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Without a writable cache, `apply_changes` still overwrites no edit.
            config.cache_directory.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(config.cache_directory / "init.lock"))
        yield
