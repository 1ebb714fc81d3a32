"""Read-only queries on the shared checkouts of Mathlib in the user cache, and on the links to them.

A shared checkout is a Lake project that requires only Mathlib:

    .lake/packages/NAME     the git checkouts, to which a workspace's `.lake/packages/NAME` links
    built/NAME              the content of their `.lake/build`, behind links that `lake clean` does not follow
    users/                  one file for each workspace that was linked to it
"""

import os
from collections.abc import Iterable
from copy import replace
from pathlib import Path

from leanscaffold.cache import entry
from leanscaffold.cache.paths import PACKAGES_SUBDIRECTORY, resolve_shared_checkout
from leanscaffold.layout import MANIFEST_FILE, PACKAGES_DIRECTORY
from leanscaffold.lean.toolchain.discovery import Toolchain
from leanscaffold.util.hashing import hash_values
from leanscaffold.vcs import remote
from leanscaffold.workspace.manifest import MATHLIB, Manifest, Package

_LAYOUT_VERSION = 1


def list_git_packages(manifest: Manifest, root: Path) -> list[Package]:
    """Return the git dependencies of the workspace at `root`, with absolute URLs."""
    return [resolve_package_url(package, root) for package in manifest.packages if package.type == "git"]


def resolve_package_url(package: Package, root: Path) -> Package:
    """Return `package` with a URL that is a relative path resolved against `root`."""
    path = remote.get_local_path(package.url)
    return replace(package, url=os.path.normpath(root / path)) if path and not path.is_absolute() else package


def list_linked_packages(packages: Iterable[Package], packages_directory: Path) -> list[Package]:
    """Return the `packages` that are links into a shared checkout."""
    return [package for package in packages if resolve_shared_checkout(packages_directory / package.directory_name)]


def list_linked_directories(shared_directory: Path) -> list[Path]:
    """Return the packages directories that still link to the shared checkout in `shared_directory`."""
    directories = (
        Path(os.fsdecode(reference_file.read_bytes())) for reference_file in shared_directory.glob("users/[!.]*")
    )
    return sorted(path for path in directories if resolve_shared_checkout(path / MATHLIB) == shared_directory)


class SharedCheckout:
    """The cache entry for one toolchain and one set of `packages`: Mathlib and its dependencies."""

    def __init__(self, cache_directory: Path, toolchain: Toolchain, packages: Iterable[Package]) -> None:
        self.packages = sorted(packages, key=lambda package: (package.name != MATHLIB, package.name))
        # The spelling of a URL is part of the key, because `lake update` can delete a checkout that has another.
        pins = [(p.name, p.url, p.rev, p.sub_dir, p.config_file) for p in self.packages]
        key = hash_values(_LAYOUT_VERSION, toolchain.version, toolchain.commit, pins)
        name = f"mathlib-{self.packages[0].rev[:7]}-lean-{toolchain.version}-{key[:12]}"
        self.directory = cache_directory / PACKAGES_SUBDIRECTORY / name
        self.packages_directory = self.directory / PACKAGES_DIRECTORY
        self.artifacts_directory = self.directory / "built"

    def is_initialized(self) -> bool:
        """Return whether this was ever checked out, which shows that `packages` has every dependency of Mathlib."""
        return (self.directory / MANIFEST_FILE).is_file()

    def is_linked_from(self, packages_directory: Path) -> bool:
        """Return whether it is complete and linked. This detects `lake update` and `lake clean`, but no edit."""
        return entry.is_complete(self.directory) and all(
            resolve_shared_checkout(packages_directory / package.directory_name) == self.directory
            and self.is_checked_out(package)
            for package in self.packages
        )

    def is_checked_out(self, package: Package) -> bool:
        """Return whether `package` is at its pinned commit, and still links to its artifacts."""
        checkout = self.packages_directory / package.directory_name
        has_artifacts = (self.artifacts_directory / package.directory_name / "lib").is_dir()
        was_cleaned = has_artifacts and not (checkout / ".lake/build/lib").is_symlink()
        return not was_cleaned and remote.read_head(checkout) == package.rev
