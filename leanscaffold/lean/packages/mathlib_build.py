"""Obtain Mathlib's compiled files: from its cache, and from source only on request."""

import math
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from leanscaffold.errors import EnvironmentFailure
from leanscaffold.layout import get_module_file
from leanscaffold.lean.packages.edits import SOURCE_SUFFIXES
from leanscaffold.lean.runner.lake import Lake, LakeJob, make_lake_error
from leanscaffold.lean.toolchain.identity import is_conda_build
from leanscaffold.progress import Progress
from leanscaffold.util.hashing import find_files, hash_values, stat_files
from leanscaffold.workspace.manifest import Package
from leanscaffold.workspace.pins import is_remote_package

NO_TIMEOUT = math.inf
_FROM_SOURCE_HINT = "Or compile Mathlib with `leanscaffold setup --from-source`, which takes hours."
_OFFICIAL_LEAN_HINT = (
    "Remove conda-forge's Lean from PATH, and run `leanscaffold setup` with a network to install the official one."
)


class _CompilationTimeout(Exception):
    """Lake compiled modules of Mathlib for longer than allowed."""


def is_mathlib_module(module: str) -> bool:
    return re.match(r"Mathlib($|\.)", module) is not None


def list_root_modules(checkout: Path) -> list[str]:
    """Return modules that together import all of the Mathlib in `checkout`."""
    if (checkout / "Mathlib.lean").is_file():
        return ["Mathlib"]
    files = find_files(str(checkout / "Mathlib"), (".lean",))
    return sorted(os.path.relpath(file, checkout).removesuffix(".lean").replace(os.sep, ".") for file in files)


def has_artifacts(checkout: Path, modules: Sequence[str]) -> bool:
    """Return whether each of `modules` has an `.olean` file in `checkout`, up to date or not."""
    directory = checkout / ".lake" / "build" / "lib" / "lean"
    return all((directory / get_module_file(module)).with_suffix(".olean").is_file() for module in modules)


def hash_build_state(source_directory: Path, artifact_directory: Path) -> str:
    """Return a hash that changes with any source, compiled file or trace below these directories."""
    return hash_values(
        stat_files(str(source_directory), SOURCE_SUFFIXES), stat_files(str(artifact_directory), (".olean", ".trace"))
    )


def is_built(lake: Lake, checkout: Path, modules: Sequence[str]) -> bool:
    """Return whether Lake considers `modules` up to date."""
    if not has_artifacts(checkout, modules):
        return False
    return not modules or lake.run_command("build", "--no-build", *(f"+{module}" for module in modules)).returncode == 0


def is_cache_compatible(lake: Lake, mathlib: Package) -> bool:
    """Return whether Lake can accept the files in the cache of `mathlib`, whose traces contain Lean's commit.

    A Mathlib in a local repository can have a cache for any build of Lean.
    """
    return not (is_remote_package(mathlib) and is_conda_build(lake.toolchain.prefix))


def check_cache_compatibility(lake: Lake, mathlib: Package) -> None:
    """Raise `EnvironmentFailure` if downloading the cache of `mathlib` would be useless."""
    if not lake.offline and not is_cache_compatible(lake, mathlib):
        raise EnvironmentFailure(
            f"Mathlib's cache is valid only for the official Lean, and {lake.toolchain.prefix} is conda-forge's build",
            hint=f"{_OFFICIAL_LEAN_HINT} {_FROM_SOURCE_HINT}",
        )


def download_artifacts(lake: Lake, progress: Progress, modules: Sequence[str] = ()) -> str:
    """Run Mathlib's cache tool for `modules`, or for all of Mathlib. It exits with 0 after a cache miss too.

    Return the explanation to show if compiled files turn out to be missing.
    """
    if lake.offline:
        return "--offline forbids downloading them"
    progress.report_step("Downloading the compiled Mathlib (`lake exe cache get`)")
    result = lake.run_command("exe", "cache", "get", *modules)
    # The tool redraws its progress with carriage returns and escape codes.
    lines = (line.rpartition("\r")[2].replace("\x1b[K", "") for line in (result.stdout + result.stderr).split("\n"))
    last_lines = "".join([f"\n  {line[:300]}" for line in lines if line.strip() and line[0] != "✔"][-12:])
    outcome = "failed" if result.returncode else "did not have them all"
    return f"`lake exe cache get` {outcome}:{last_lines}".removesuffix(":")


def build_missing_modules(
    lake: Lake, checkout: Path, modules: Sequence[str], timeout: float, cache_miss_reason: str, progress: Progress
) -> None:
    """Build what `modules` still lack, and stop if Lake compiles Mathlib itself after `timeout` seconds.

    `cache_miss_reason` is the result of `download_artifacts`.
    """
    deadline = time.monotonic() + timeout

    def report_job(job: LakeJob) -> None:
        if is_mathlib_module(job.name) and time.monotonic() >= deadline:
            raise _CompilationTimeout
        progress.report_step("Compiling Mathlib", job.finished_count, job.total_count)

    if not timeout and not has_artifacts(checkout, modules):
        raise _make_cache_miss_error(lake, cache_miss_reason, is_outdated=False)
    progress.report_step("Compiling Mathlib" if timeout else "Checking the compiled Mathlib")
    try:
        result = lake.build_targets([f"+{module}" for module in modules], report_job)
    except _CompilationTimeout:
        raise _make_cache_miss_error(lake, cache_miss_reason, is_outdated=True) from None
    if not result.succeeded:
        log = [line for name, lines in result.failures.items() for line in (f"{name}:", *lines)]
        raise make_lake_error("\n".join(log or result.other_output))


def _make_cache_miss_error(lake: Lake, cache_miss_reason: str, *, is_outdated: bool) -> EnvironmentFailure:
    if lake.offline:
        hint = "Run `leanscaffold setup` with a network."
    elif is_outdated and is_conda_build(lake.toolchain.prefix):
        hint = f"They can be for another build of Lean. {_OFFICIAL_LEAN_HINT}"
    else:
        hint = "Run `leanscaffold setup` to try again."
    message = f"Mathlib's compiled files are missing, and {cache_miss_reason}"
    return EnvironmentFailure(message, hint=f"{hint} {_FROM_SOURCE_HINT}")
