"""Ensure that the pinned Mathlib is checked out and built, before Lake would start to compile it.

This runs before every report, so the installer is imported only when something is missing.
"""

from pathlib import Path

from leanscaffold.cache.entry import touch_entry
from leanscaffold.config import Context
from leanscaffold.lean.toolchain.discovery import Toolchain
from leanscaffold.progress import Progress
from leanscaffold.workspace.manifest import MATHLIB, Manifest, read_effective_manifest
lazy from leanscaffold.cache.paths import resolve_shared_checkout
lazy from leanscaffold.lean.packages.install import install_packages
lazy from leanscaffold.lean.packages.links import SharedCheckout, list_git_packages, list_linked_packages
lazy from leanscaffold.lean.runner.lake import Lake
lazy from leanscaffold.vcs.remote import read_head

_MATHLIB_OLEAN = f"{MATHLIB}/.lake/build/lib/lean/Mathlib.olean"


def get_mathlib_commit(root: Path) -> str | None:
    manifest = read_effective_manifest(root)
    return (manifest.mathlib.rev or None) if manifest and manifest.mathlib else None


def get_mathlib_directory(root: Path) -> Path:
    """Return the real path of the Mathlib checkout of the workspace at `root`."""
    return (root / (read_effective_manifest(root) or Manifest()).packages_directory / MATHLIB).resolve()


def are_packages_installed(root: Path, toolchain: Toolchain, context: Context) -> bool:
    """Return whether no package is missing. This reads a few small files, and detects no edit to Mathlib."""
    manifest = read_effective_manifest(root)
    if manifest is None or (manifest.packages and not _is_installed(root, manifest, toolchain, context)):
        return False
    if manifest.mathlib and (shared_directory := resolve_shared_checkout(root / manifest.packages_directory / MATHLIB)):
        touch_entry(shared_directory)
    return True


def verify_packages(lake: Lake, progress: Progress) -> None:
    """Check every file of Mathlib against the manifest, and install what the workspace imports but lacks."""
    install_packages(lake, progress, verify=True)


def _is_installed(root: Path, manifest: Manifest, toolchain: Toolchain, context: Context) -> bool:
    directory, packages = root / manifest.packages_directory, list_git_packages(manifest, root)
    shared_packages = list_linked_packages(packages, directory)
    local_packages = [package for package in packages if package not in shared_packages]
    if any(package.name == MATHLIB for package in local_packages) and not (directory / _MATHLIB_OLEAN).is_file():
        return False
    if any(read_head(directory / package.directory_name) != package.rev for package in local_packages):
        return False
    cache_directory = context.config.cache_directory
    return not shared_packages or SharedCheckout(cache_directory, toolchain, shared_packages).is_linked_from(directory)
