"""`setup`: install the pinned Lean and the built dependencies."""

from dataclasses import dataclass
from pathlib import Path

from leanscaffold.config import Context
from leanscaffold.lean.build.configuration import make_prebuild_lake
from leanscaffold.lean.packages.install import set_up_packages
from leanscaffold.lean.packages.readiness import get_mathlib_commit, get_mathlib_directory
from leanscaffold.lean.session import Session


@dataclass(frozen=True)
class SetupResult:
    """The toolchain and the Mathlib that a workspace uses."""

    pinned_toolchain: str | None
    lean_version: str
    lean_directory: Path
    mathlib_commit: str | None
    mathlib_directory: Path | None


def install_dependencies(root: Path, context: Context, *, from_source: bool) -> SetupResult:
    """Install whatever is missing of Lean, Mathlib and the other dependencies."""
    with Session(root, context) as session, session.lock_workspace():
        set_up_packages(make_prebuild_lake(session), context.progress, from_source=from_source)
    toolchain = session.toolchain
    commit = get_mathlib_commit(root)
    directory = get_mathlib_directory(root) if commit else None
    return SetupResult(toolchain.pinned_name, toolchain.version, toolchain.prefix, commit, directory)
