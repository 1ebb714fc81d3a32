"""Decide whether artifacts that a plain `lake build` left came from the present source text.

Lake hashes a source when a build starts, and Lean reads it later. If the file changes in between, the artifacts of one
text get the trace of another. So the trace is trusted only if nothing has changed since the module's first compilation.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

from leanscaffold.lean.build.graph import BuildModule

# Lean takes longer than this to start, and a recursive copy of a build directory does not.
_MIN_COMPILE_NS = 50_000_000
_AT_FDCWD, _STATX_BIRTH_TIME = -100, 0x800


def can_reuse_lake_artifacts(module: BuildModule, imports: Iterable[BuildModule]) -> bool:
    """Return whether the timestamps show that Lean compiled `module` from its present source and `imports`."""
    setup_file, artifact_prefix = module.ir_prefix + ".setup.json", module.artifact_prefix
    try:
        # Lake writes the setup file just before it starts Lean. Later builds overwrite it, which keeps its birth time.
        first_start_time = _get_birth_time(setup_file)
        input_times = [path.lstat().st_ctime_ns for path in _list_path_components(module)]
        input_times += [time for imported in imports for time in _list_artifact_times(imported)]
        if not first_start_time or max(input_times) >= first_start_time:
            return False
        last_start_time, c_file_time, trace_time = map(
            _get_change_time, (setup_file, module.ir_prefix + ".c", artifact_prefix + ".trace")
        )
        artifact_times = _list_artifact_times(module)
    except OSError:
        return False
    # Lean writes these files in this order. A replaced or restored file violates the order.
    return (
        bool(artifact_times)
        and last_start_time + _MIN_COMPILE_NS <= min(artifact_times)
        and max(artifact_times) <= c_file_time <= trace_time
    )


def _list_path_components(module: BuildModule) -> list[Path]:
    """Return the source and its directories in the package. Swapping a directory changes no file in it."""
    path, package = Path(module.source.location.path), module.package.directory
    paths = {path, path.resolve()}
    directories = {parent for source_path in paths for parent in source_path.parents}
    return [*paths, *directories - {package, *package.parents}]


def _list_artifact_times(module: BuildModule) -> list[int]:
    paths = (module.artifact_prefix + suffix for suffix in (".olean", ".olean.server", ".olean.private", ".ir"))
    return [os.lstat(path).st_ctime_ns for path in paths if os.path.lexists(path)]


def _get_change_time(path: str | Path) -> int:
    return Path(path).stat().st_ctime_ns


def _get_birth_time(path: str) -> int | None:
    """Return when `path` was created, or None on a system without both birth times and change times."""
    if sys.platform == "linux":  # many builds of Python lack `os.statx`
        result, statx = ctypes.create_string_buffer(256), getattr(ctypes.CDLL(None), "statx", None)
        if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BIRTH_TIME, result):
            return None
        mask, seconds, nanoseconds = struct.unpack_from("I76xqI", result)
        return seconds * 10**9 + nanoseconds if mask & _STATX_BIRTH_TIME else None
    if sys.platform == "darwin":
        return int(Path(path).stat().st_birthtime * 10**9)
    return None
