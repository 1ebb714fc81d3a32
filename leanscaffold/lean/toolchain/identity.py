"""Determine the version and the commit of an installed Lean."""

import re
import shutil
from pathlib import Path
lazy import subprocess

from leanscaffold.cache.paths import LEAN_VERSIONS_SUBDIRECTORY
from leanscaffold.cache.store import DiskCache
from leanscaffold.config import Config
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.util.hashing import stat_file


def find_program(directory: Path, name: str) -> Path | None:
    """Return the executable `name` in `directory`, with the extension that the platform gives it."""
    program = shutil.which(directory / name)
    return Path(program) if program else None


def is_toolchain(prefix: Path) -> bool:
    """Return whether `prefix` has the layout of a Lean installation."""
    return find_program(prefix / "bin", "lean") is not None and (prefix / "lib" / "lean" / "Init.olean").is_file()


def is_conda_build(prefix: Path) -> bool:
    """Return whether the Lean in `prefix` is conda-forge's build, whose commit differs from the official one."""
    return any(prefix.glob("conda-meta/lean4-*.json"))


def identify_lean(prefix: Path, config: Config) -> tuple[str, str]:
    """Return the version and the commit of the Lean in `prefix`. They are cached until its binaries change."""
    lean = find_program(prefix / "bin", "lean")
    if lean is None:
        raise EnvironmentFailure(f"{prefix} has no bin/lean")
    binaries = [lean, *sorted(prefix.glob("*/libleanshared.*")), *sorted(prefix.glob("lib/lean/libleanshared.*"))]
    cache, key = (
        DiskCache(config.cache_directory / LEAN_VERSIONS_SUBDIRECTORY),
        repr((prefix, list(map(stat_file, binaries)))),
    )
    if cached_identity := cache.load_value(key, tuple[str, str]):
        return cached_identity
    output = run_program(lean, "--version", directory=prefix, config=config)
    version, commit = re.search(r"version ([^\s,)]+)", output), re.search(r"commit (\w+)", output)
    if version is None:
        raise EnvironmentFailure(f"`{lean} --version` printed no version: {output!r}")
    identity = (version[1], commit[1] if commit else "")
    cache.save_value(key, identity)
    return identity


def run_program(program: Path, *arguments: str, directory: Path, config: Config) -> str:
    """Run `lean` or `elan` in `directory`, and return its standard output. It must exit with 0."""
    command = f"`{program} {' '.join(arguments)}`"
    try:
        result = subprocess.run(
            [program, *arguments],
            cwd=directory,
            env={name: value for name, value in config.environment.items() if not name.startswith("PROVE2ME_")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise EnvironmentFailure(f"{command} failed: {error.strerror}") from error
    if result.returncode:
        raise EnvironmentFailure(f"{command} failed: {result.stderr.strip()[-2000:]}")
    return result.stdout.strip()
