"""Install the pinned packages of a workspace: links to a shared checkout of Mathlib, or else local checkouts."""

import os
import shutil
from collections.abc import Sequence
from copy import replace
from pathlib import Path

from leanscaffold.cache.paths import PACKAGES_SUBDIRECTORY, make_temp_path, resolve_shared_checkout
from leanscaffold.cache.store import WorkspaceCache
from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.layout import MANIFEST_FILE, PACKAGES_DIRECTORY
from leanscaffold.lean.packages import edits, mathlib_build
from leanscaffold.lean.packages.imports import find_external_imports, find_module_source
from leanscaffold.lean.packages.links import (
    SharedCheckout,
    list_git_packages,
    list_linked_packages,
    resolve_package_url,
)
from leanscaffold.lean.packages.shared_checkout import (
    FROM_SOURCE_MARKER,
    SharedCheckoutInstaller,
    make_offline_error,
    supports_symlinks,
)
from leanscaffold.lean.runner.lake import Lake
from leanscaffold.progress import Progress
from leanscaffold.util.files import write_atomically
from leanscaffold.util.hashing import hash_values
from leanscaffold.vcs import remote
from leanscaffold.workspace.manifest import MATHLIB, Manifest, Package, format_manifest, read_effective_manifest
from leanscaffold.workspace.pins import find_required_mathlib, is_remote_package, read_mathlib_pins
from leanscaffold.workspace.requirements import read_requirements

_FETCH_LABEL = "Fetching the workspace's dependencies"


def set_up_packages(lake: Lake, progress: Progress, *, from_source: bool) -> None:
    """Install and verify every dependency, so that later runs need no network."""
    install_packages(lake, progress, verify=True, from_source=from_source)
    manifest = read_effective_manifest(lake.root) or Manifest()
    directory, packages = lake.root / manifest.packages_directory, list_git_packages(manifest, lake.root)
    if any(remote.read_head(directory / package.directory_name) != package.rev for package in packages):
        progress.report_step(_FETCH_LABEL)
        # `lake env` is run for its side effect: Lake clones each package at its pinned commit.
        lake.read_output("env")


def install_packages(lake: Lake, progress: Progress, *, verify: bool, from_source: bool = False) -> None:
    """Install missing packages. Only with `verify` does this detect an edit to Mathlib or outdated artifacts."""
    manifest = read_effective_manifest(lake.root)
    if not from_source:
        _check_mathlib_cache_usable(lake, manifest)
    if manifest := manifest or _write_manifest(lake, progress):
        _PackageInstaller(lake, manifest, progress, verify=verify, from_source=from_source).install_all()


def _check_mathlib_cache_usable(lake: Lake, manifest: Manifest | None) -> None:
    """Reject a Lean that cannot use Mathlib's cache before any download, unless Mathlib was compiled with it."""
    mathlib = manifest.mathlib if manifest else find_required_mathlib(lake.root)
    if mathlib is None or mathlib_build.is_cache_compatible(lake, mathlib):
        return
    checkout = lake.root / (manifest or Manifest()).packages_directory / MATHLIB
    revision = mathlib.rev[:7] if remote.is_hash(mathlib.rev) else ""
    pattern = f"{PACKAGES_SUBDIRECTORY}/mathlib-{revision}*-lean-{lake.toolchain.version}-*/{FROM_SOURCE_MARKER}"
    if not checkout.exists() and not any(lake.context.config.cache_directory.glob(pattern)):
        mathlib_build.check_cache_compatibility(lake, mathlib)


def _write_manifest(lake: Lake, progress: Progress) -> Manifest | None:
    """Write the missing manifest. Where possible this avoids `lake update`, which clones Mathlib locally."""
    requirements = read_requirements(lake.root)
    if not requirements.packages:
        return None
    remote_packages = list(filter(is_remote_package, requirements.packages))
    mathlib = find_required_mathlib(lake.root)
    if mathlib and mathlib.url and len(requirements.packages) == 1 and remote.is_revision(mathlib.rev or "HEAD"):
        url, revision = resolve_package_url(mathlib, lake.root).url, mathlib.rev or "HEAD"
        pins = read_mathlib_pins(url, revision, lake.toolchain.version, lake.context, require_packages=True)
        if pins is None:
            raise InputError(f"the lakefile requires Mathlib {revision}, but {url} has no such commit")
        pinned_mathlib, *dependencies = pins.packages
        pinned_mathlib = replace(pinned_mathlib, url=mathlib.url, input_rev=mathlib.input_rev, scope=mathlib.scope)
        write_atomically(lake.root / MANIFEST_FILE, format_manifest(requirements.name, [pinned_mathlib, *dependencies]))
        progress.report_notice(f"wrote {MANIFEST_FILE}, which pins Mathlib {pinned_mathlib.rev[:7]}")
    elif lake.offline and remote_packages:
        raise make_offline_error(remote_packages)
    else:
        for checkout in (lake.root / PACKAGES_DIRECTORY).glob("[!.]*"):
            if remote.read_head(checkout):  # `lake update` can clean or delete it.
                edits.reject_edits(checkout, edits.list_files_lost_on_reset(checkout))
        progress.report_step(f"Writing {MANIFEST_FILE} (`lake update`)")
        lake.read_output("update", extra_variables={"MATHLIB_NO_CACHE_ON_UPDATE": "1"})
    return read_effective_manifest(lake.root)


def _require_full_hashes(packages: Sequence[Package]) -> None:
    for package in packages:
        if not remote.is_full_hash(package.rev):
            message = f"the `rev` of {package.name} is not 40 hex digits"
            raise InputError(message, file=MANIFEST_FILE, hint="Run `lake update`.")


class _PackageInstaller:
    def __init__(self, lake: Lake, manifest: Manifest, progress: Progress, *, verify: bool, from_source: bool) -> None:
        self._lake, self._manifest, self._progress = lake, manifest, progress
        self._should_verify, self._from_source = verify, from_source
        self._packages_directory = lake.root / manifest.packages_directory
        self._packages = list_git_packages(manifest, lake.root)

    def install_all(self) -> None:
        mathlib = next((package for package in self._packages if package.name == MATHLIB), None)
        shared_checkout = self._select_shared_checkout(mathlib) if mathlib else None
        local_packages = [
            package for package in self._packages if not (shared_checkout and package in shared_checkout.packages)
        ]
        self._remove_links(local_packages)
        if self._lake.sandbox_command and self._packages_directory == self._lake.root / PACKAGES_DIRECTORY:
            self._clone_packages(
                [package for package in local_packages if not os.path.lexists(self._get_checkout(package))]
            )
        if shared_checkout and (self._should_verify or not shared_checkout.is_linked_from(self._packages_directory)):
            self._remove_links(shared_checkout.packages, keep_links_to=shared_checkout.directory)
            installer = SharedCheckoutInstaller(
                shared_checkout, self._lake, self._progress, from_source=self._from_source
            )
            installer.install_and_link(self._packages_directory, self._find_imports(local_packages))
        if mathlib in local_packages:
            self._check_local_mathlib(mathlib)
        self._check_unpinned_checkouts(local_packages)
        if mathlib in local_packages:
            self._build_local_mathlib(mathlib)

    def _get_checkout(self, package: Package) -> Path:
        return self._packages_directory / package.directory_name

    def _has_local_checkout(self, package: Package) -> bool:
        checkout = self._get_checkout(package)
        return os.path.lexists(checkout) and not resolve_shared_checkout(checkout)

    def _is_packages_directory_in_workspace(self) -> bool:
        return self._packages_directory.resolve().is_relative_to(self._lake.root.resolve())

    def _remove_links(self, packages: Sequence[Package], *, keep_links_to: Path | None = None) -> None:
        """Remove the links of `packages` into shared checkouts, which Lake would otherwise move to other commits."""
        for link in map(self._get_checkout, packages):
            if resolve_shared_checkout(link) in (None, keep_links_to):
                continue
            if not self._is_packages_directory_in_workspace():
                message = f"`packagesDir` is outside the workspace, and {link} is a link for other pins"
                raise InputError(message, file=MANIFEST_FILE, hint="Give this workspace its own packages directory.")
            link.unlink(missing_ok=True)

    def _select_shared_checkout(self, mathlib: Package) -> SharedCheckout | None:
        """Return the shared checkout for `mathlib` and its dependencies, or None if they must stay local."""
        toolchain, cache_directory = self._lake.toolchain, self._lake.context.config.cache_directory
        _require_full_hashes([mathlib])
        packages = list_linked_packages(self._packages, self._packages_directory)
        if (
            mathlib in packages
            and (shared_checkout := SharedCheckout(cache_directory, toolchain, packages)).is_initialized()
        ):
            return shared_checkout
        if self._has_local_checkout(mathlib) or mathlib.sub_dir or not self._is_packages_directory_in_workspace():
            return None
        names = self._read_mathlib_package_names(mathlib)
        packages = [package for package in self._packages if package.name in names]
        if any(map(self._has_local_checkout, packages)) or not supports_symlinks(self._packages_directory):
            return None
        _require_full_hashes(packages)
        return SharedCheckout(cache_directory, toolchain, packages)

    def _find_imports(self, local_packages: Sequence[Package]) -> set[str]:
        """Return the modules that the workspace imports, directly or through `local_packages` and path packages."""
        root = self._lake.root
        directories = [self._get_checkout(package) / (package.sub_dir or "") for package in local_packages]
        directories += [root / package.dir for package in self._manifest.packages if package.type == "path"]
        return find_external_imports(root, directories, skipped_directory=str(self._packages_directory))

    def _read_mathlib_package_names(self, mathlib: Package) -> set[str]:
        lake = self._lake
        try:
            pins = read_mathlib_pins(
                mathlib.url, mathlib.rev, lake.toolchain.version, lake.context, require_packages=True
            )
        except EnvironmentFailure as error:
            if lake.offline:
                raise make_offline_error([mathlib]) from error
            raise
        if pins is None:
            raise InputError(f"{mathlib.url} has no commit {mathlib.rev}", file=MANIFEST_FILE)
        return {package.name for package in pins.packages}

    def _clone_packages(self, packages: Sequence[Package]) -> None:
        """Clone `packages` for a sandboxed Lake, which has no network. Cloning runs none of their code."""
        _require_full_hashes(packages)
        if self._lake.offline:  # `_check_unpinned_checkouts` reports the remote packages that Lake needs
            packages = [package for package in packages if not is_remote_package(package)]
        for index, package in enumerate(packages):
            self._progress.report_step(_FETCH_LABEL, index, len(packages))
            temp_directory = make_temp_path(self._packages_directory)
            try:
                remote.clone_commit(package.url, package.rev, temp_directory, with_history=True)
                temp_directory.rename(self._get_checkout(package))
            finally:
                shutil.rmtree(temp_directory, ignore_errors=True)

    def _check_unpinned_checkouts(self, local_packages: Sequence[Package]) -> None:
        """Stop if moving a checkout to its pinned commit would lose an edit, or need a forbidden download."""
        heads = {package: remote.read_head(self._get_checkout(package)) for package in local_packages}
        unpinned_packages = [package for package, head in heads.items() if head != package.rev]
        for package in unpinned_packages:
            if heads[package]:  # Lake runs `git clean` after it switches commits.
                edits.reject_edits(
                    self._get_checkout(package), edits.list_files_lost_on_reset(self._get_checkout(package))
                )
        # A manifest can list a package that the lakefile does not require, so only Lake knows what it would fetch.
        remote_packages = list(filter(is_remote_package, unpinned_packages))
        if self._lake.offline and remote_packages and "not allowed" in self._lake.run_command("env").stderr:
            raise make_offline_error(remote_packages)

    def _check_local_mathlib(self, mathlib: Package) -> None:
        checkout = self._get_checkout(mathlib)
        if not checkout.exists():
            return
        if (head := remote.read_head(checkout)) != mathlib.rev:
            actual_revision = head[:7] if head else "not a git checkout"
            raise EnvironmentFailure(
                f"{MANIFEST_FILE} pins Mathlib {mathlib.rev[:7]}, but this is {actual_revision}",
                file=os.path.relpath(checkout, self._lake.root),
                hint="Run `lake exe cache get`, or delete the packages directory to use the shared checkout.",
            )
        if self._should_verify:
            edits.reject_edits(checkout, edits.list_changed_sources(checkout))

    def _build_local_mathlib(self, mathlib: Package) -> None:
        """Build the part of Mathlib that the workspace imports. The checkout may have only that part compiled."""
        lake, progress = self._lake, self._progress
        if not self._get_checkout(mathlib).exists():
            progress.report_step("Cloning Mathlib into the workspace")
            lake.read_output("env")
        checkout = self._get_checkout(mathlib) / (mathlib.sub_dir or "")
        if not self._should_verify and mathlib_build.has_artifacts(checkout, ["Mathlib"]):
            return
        if mathlib.inherited:
            modules = mathlib_build.list_root_modules(checkout)
        else:
            imports = filter(mathlib_build.is_mathlib_module, self._find_imports([]))
            modules = sorted(module for module in imports if find_module_source(module, [checkout]))
        if mathlib_build.has_artifacts(checkout, modules) and (
            not self._should_verify or self._is_built(checkout, modules)
        ):
            return
        if self._from_source:
            timeout, cache_miss_reason = mathlib_build.NO_TIMEOUT, ""
        else:
            mathlib_build.check_cache_compatibility(lake, mathlib)
            timeout, cache_miss_reason = 0, mathlib_build.download_artifacts(lake, progress)
        mathlib_build.build_missing_modules(lake, checkout, modules, timeout, cache_miss_reason, progress)

    def _is_built(self, checkout: Path, modules: Sequence[str]) -> bool:
        """Return whether `modules` are up to date. Lake takes seconds for that, so it is asked only after a change."""
        lake = self._lake
        workspace_cache = WorkspaceCache(lake.root, lake.context.config.cache_directory)
        checkouts = map(self._get_checkout, self._packages)
        state_hashes = [mathlib_build.hash_build_state(path, path / ".lake" / "build" / "lib") for path in checkouts]
        key = hash_values(lake.toolchain.commit, modules, state_hashes)
        if workspace_cache.load_value("built-mathlib", key, bool):
            return True
        if is_built := mathlib_build.is_built(lake, checkout, modules):
            workspace_cache.save_value("built-mathlib", key, True)
        return is_built
