"""What a module reads while it is elaborated, besides its source and its imports.

A fingerprint is a hash of a file's content or of a directory's listing.
"""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

import msgspec

from leanscaffold.config import Config
from leanscaffold.util.hashing import hash_file, hash_values
lazy from leanscaffold.lean.runner.process import is_passed_to_lean

_SYSTEM_DIRECTORIES = ("/dev", "/etc", "/lib", "/lib64", "/nix", "/proc", "/sys", "/usr")
# The C library and Lean read these for every module.
_RUNTIME_VARIABLES = ("LEAN_", "LC_", "LANG", "TZ", "TMP", "TEMP")


class ExternalInputs(msgspec.Struct, frozen=True, omit_defaults=True):
    """The fingerprint of each file and environment variable that was read."""

    files: dict[str, str] = {}  # by absolute path
    variables: dict[str, str] = {}
    sandboxed: bool | None = None  # if it read files: the sandbox setting, which decides what it could see
    has_unknown_inputs: bool = False  # what it read is not known, so its result is never reused

    def __bool__(self) -> bool:
        return bool(self.files or self.variables or self.has_unknown_inputs)

    def are_unchanged(self, config: Config) -> bool:
        return (
            not self.has_unknown_inputs
            and (not self.files or self.sandboxed == config.sandbox)
            and all(config.environment.get(name, "") == value for name, value in self.variables.items())
            and all(fingerprint_path(path) == fingerprint for path, fingerprint in self.files.items())
        )


def merge_inputs(module_inputs: Iterable[ExternalInputs]) -> ExternalInputs:
    files, variables, sandboxed, has_unknown_inputs = dict[str, str](), dict[str, str](), None, False
    for inputs in filter(None, module_inputs):
        has_unknown_inputs |= inputs.has_unknown_inputs or any(
            files.get(path, value) != value for path, value in inputs.files.items()
        )
        sandboxed = inputs.sandboxed if inputs.files else sandboxed
        files |= inputs.files
        variables |= inputs.variables
    return ExternalInputs(files, variables, sandboxed, has_unknown_inputs)


def fingerprint_path(path: str | Path) -> str:
    """Return a hash of the content of a file or of the names in a directory, and "" if `path` does not exist."""
    try:
        mode = Path(path).stat().st_mode
        if stat.S_ISDIR(mode):
            return hash_values(sorted(set(map(os.fsencode, os.listdir(path))) - {b".lake"}))  # noqa: PTH208
        return (hash_file(path) or "") if stat.S_ISREG(mode) else "special"
    except OSError:
        return ""


def parse_access_log(
    access_log: bytes,
    root: Path,
    config: Config,
    *,
    ignored_paths: Iterable[str | Path],
    start_time: int,
    is_sandboxed: bool,
) -> ExternalInputs:
    """Return the inputs in `access_log`, for a process that started in `root` at `start_time` (in ns).

    `ignored_paths` are the files and directories whose changes are detected separately, such as the toolchain.
    `access_log.c` writes the log: F is a path, V an environment variable, X a program, and D a change of directory.
    """
    ignored_prefixes = tuple(
        f"{path}{os.sep}" for path in (*ignored_paths, *_SYSTEM_DIRECTORIES) if not root.is_relative_to(path)
    )
    files, variables, has_unknown_inputs = {}, {}, False
    for record in set(access_log.split(b"\0")) - {b""}:
        access_kind, name = record[:1], os.fsdecode(record[1:])
        path = str(root / name)
        if access_kind == b"V":
            if is_passed_to_lean(name) and not name.startswith(_RUNTIME_VARIABLES):
                variables[name] = config.environment.get(name, "")
        elif access_kind != b"F":
            # A program may read anything. The SAT solver of `bv_decide` is known not to.
            has_unknown_inputs |= access_kind != b"X" or Path(name).name != "cadical"
        elif is_sandboxed and path == "/tmp":  # private to the module, and empty at its start
            continue
        elif not (os.path.normpath(path) + os.sep).startswith(ignored_prefixes):
            files[path] = fingerprint_path(path)
            has_unknown_inputs |= _has_changed_since(path, start_time)
    return ExternalInputs(files, variables, config.sandbox if files else None, has_unknown_inputs)


def _has_changed_since(path: str, start_time: int) -> bool:
    """Return whether the module may have seen another state of `path`. A removal changes the parent directory."""
    for existing_path in (Path(path), Path(path).parent):
        try:
            return existing_path.stat().st_ctime_ns >= start_time and str(existing_path) != "/tmp"
        except OSError:
            continue
    return False
