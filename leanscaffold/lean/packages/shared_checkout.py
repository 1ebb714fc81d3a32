"""Populate a shared checkout of Mathlib, and link a workspace to it.

A shared checkout is a built Mathlib in the user cache, to which workspaces link. Plain `lake` in any workspace writes
through the links, so it is repaired before use if its completion key, a hash of its files' metadata, has changed. Any
step can be interrupted by SIGKILL, and is then repeated.
"""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable
from copy import replace
from pathlib import Path

lazy import tomlkit

from leanscaffold.cache import entry
from leanscaffold.cache.paths import make_temp_path, read_link_target
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.layout import MANIFEST_FILE, TOOLCHAIN_FILE
from leanscaffold.lean.packages import edits, mathlib_build
from leanscaffold.lean.packages.imports import find_module_source
from leanscaffold.lean.packages.links import SharedCheckout
from leanscaffold.lean.runner.lake import Lake
from leanscaffold.lean.runner.sandbox import make_download_command_prefix
from leanscaffold.progress import Progress
from leanscaffold.util.files import write_atomically
from leanscaffold.util.hashing import find_files, hash_values
from leanscaffold.vcs import remote
from leanscaffold.workspace import toolchain_file
from leanscaffold.workspace.manifest import MATHLIB, Package, format_manifest

FROM_SOURCE_MARKER = "compiled-on-request"
_DOWNLOAD_MARKER = "unpacking"
_EXTRA_MODULES_FILE = "extra-modules"  # the modules outside `Mathlib.lean` that Lake has built since the last repair
_REPAIR_TIMEOUT_SECONDS = 60  # for a checkout that was compiled from source


def supports_symlinks(directory: Path) -> bool:
    """Return whether links can be created in `directory`. Windows allows them only in developer mode."""
    directory.mkdir(parents=True, exist_ok=True)
    link = make_temp_path(directory)
    with contextlib.suppress(OSError):
        link.symlink_to(directory, target_is_directory=True)
        link.unlink()
        return True
    return False


def make_offline_error(packages: Iterable[Package]) -> EnvironmentFailure:
    names = ", ".join(package.directory_name for package in packages)
    return EnvironmentFailure(
        f"{names} would have to be downloaded, and --offline forbids that",
        hint="Run `leanscaffold setup` with a network.",
    )


class SharedCheckoutInstaller:
    def __init__(self, shared_checkout: SharedCheckout, lake: Lake, progress: Progress, *, from_source: bool) -> None:
        """Prepare to populate `shared_checkout` with the toolchain and the settings of a workspace's `lake`."""
        self._shared_checkout, self._workspace_lake, self._progress, self._from_source = (
            shared_checkout,
            lake,
            progress,
            from_source,
        )
        self._directory = shared_checkout.directory
        self._package_checkouts = [
            shared_checkout.packages_directory / package.directory_name for package in shared_checkout.packages
        ]

    def install_and_link(self, packages_directory: Path, imported_modules: Collection[str]) -> None:
        """Build Mathlib and the `imported_modules` of its packages, and link `packages_directory` to them."""
        with contextlib.ExitStack() as stack:
            if not self._is_checkout_valid() or self._list_unbuilt_modules(imported_modules):
                stack.enter_context(entry.lock_entry(self._directory, self._progress))
                if not self._is_checkout_valid():
                    self._populate_checkout()
                if modules := self._list_unbuilt_modules(imported_modules):
                    self._build_extra_modules(modules)
            workspace_reference_file = self._directory / "users" / hash_values(os.fsencode(packages_directory))[:16]
            if not workspace_reference_file.exists():
                write_atomically(workspace_reference_file, os.fsencode(packages_directory))
            for checkout in self._package_checkouts:
                _create_link(packages_directory / checkout.name, checkout)
        entry.touch_entry(self._directory)

    def _is_checkout_valid(self) -> bool:
        stored_key = entry.read_completion_key(self._directory)
        is_checked_out = stored_key is not None and all(
            map(self._shared_checkout.is_checked_out, self._shared_checkout.packages)
        )
        return is_checked_out and stored_key == self._compute_completion_key()

    def _compute_completion_key(self) -> str:
        return mathlib_build.hash_build_state(
            self._shared_checkout.packages_directory, self._shared_checkout.artifacts_directory
        )

    def _create_lake(self) -> Lake:
        """Return a Lake for the shared project. Under --sandbox it has network access, and sees only the checkout."""
        lake = self._workspace_lake
        config, sandbox_command = lake.context.config, lake.sandbox_command[:0]
        if config.sandbox and lake.sandbox_command:
            bubblewrap = Path(lake.sandbox_command[0])
            sandbox_command = make_download_command_prefix(
                bubblewrap, self._directory, lake.toolchain.prefix, config.environment
            )
        return replace(lake, root=self._directory, sandbox_command=sandbox_command)

    def _populate_checkout(self) -> None:
        entry.mark_incomplete(self._directory)
        (self._directory / _EXTRA_MODULES_FILE).unlink(missing_ok=True)
        shutil.rmtree(self._directory / "cloning", ignore_errors=True)
        for index, package in enumerate(self._shared_checkout.packages):
            self._progress.report_step("Checking out Mathlib and its dependencies", index, len(self._package_checkouts))
            checkout = self._package_checkouts[index]
            if head := remote.read_head(checkout):
                self._restore_package(package, checkout, head)
            else:
                self._clone_package(package, checkout)
        self._write_project_files()
        self._relocate_artifacts()
        self._build_mathlib(self._create_lake())
        self._relocate_artifacts()
        entry.mark_complete(self._directory, self._compute_completion_key())

    def _restore_package(self, package: Package, checkout: Path, head: str) -> None:
        if head == package.rev and not edits.list_changed_sources(checkout):
            return
        edits.reject_edits(checkout, edits.list_files_lost_on_reset(checkout))
        if head != package.rev:
            self._progress.report_notice(
                f"the shared {package.directory_name} was moved to {head[:7]}; resetting it to the pinned revision"
            )
        remote.reset_to_commit(checkout, package.rev)

    def _clone_package(self, package: Package, checkout: Path) -> None:
        if source := next(find_files(str(checkout), edits.SOURCE_SUFFIXES), None):
            raise EnvironmentFailure(
                "this file may have local modifications, since its shared checkout is no longer a git repository",
                file=source,
                hint=f"Move or delete {checkout}.",
            )
        if self._workspace_lake.offline and not remote.get_local_path(package.url):
            raise make_offline_error([package])
        temp_directory = make_temp_path(self._directory / "cloning")  # The git of a killed run can still be writing.
        # Mathlib's history has 1 GB. ProofWidgets needs its history to find the tag of its release.
        remote.clone_commit(package.url, package.rev, temp_directory, with_history=package.name != MATHLIB)
        shutil.rmtree(checkout, ignore_errors=True)
        checkout.parent.mkdir(parents=True, exist_ok=True)
        temp_directory.rename(checkout)

    def _write_project_files(self) -> None:
        mathlib, *dependencies = self._shared_checkout.packages
        lakefile = {"name": "shared", "require": [{"name": MATHLIB, "git": mathlib.url, "rev": mathlib.rev}]}
        manifest = format_manifest("shared", [replace(mathlib, input_rev=mathlib.rev), *dependencies])
        toolchain = self._workspace_lake.toolchain
        # The cache tool compares this text with Mathlib's own `lean-toolchain`.
        toolchain_name = toolchain_file.get_full_toolchain_name(toolchain.pinned_name or toolchain.version)
        write_atomically(self._directory / "lakefile.toml", tomlkit.dumps(lakefile))
        write_atomically(self._directory / MANIFEST_FILE, manifest)
        write_atomically(self._directory / TOOLCHAIN_FILE, toolchain_name + "\n")

    def _relocate_artifacts(self) -> None:
        """Move each subdirectory of a `.lake/build` to the artifacts directory, and leave a link."""
        for checkout in self._package_checkouts:
            source, destination = (
                checkout / ".lake" / "build",
                self._shared_checkout.artifacts_directory / checkout.name,
            )
            if not all(path.resolve().is_relative_to(self._directory.resolve()) for path in (source, destination)):
                raise EnvironmentFailure(
                    "this build directory is a symbolic link that resolves outside the cache directory",
                    file=str(source),
                )
            for name in {path.name for path in (*source.glob("[!.]*"), *destination.glob("[!.]*")) if path.is_dir()}:
                if not (destination / name).exists():
                    destination.mkdir(parents=True, exist_ok=True)
                    (source / name).rename(destination / name)
                elif (source / name).is_dir() and not (source / name).is_symlink():  # recreated after `lake clean`
                    shutil.rmtree(source / name)
                _create_link(source / name, destination / name)

    def _build_mathlib(self, lake: Lake) -> None:
        checkout = self._package_checkouts[0]
        modules = mathlib_build.list_root_modules(checkout)
        if (self._directory / _DOWNLOAD_MARKER).exists():  # Lake would accept a partly unpacked file.
            for package_directory in self._package_checkouts:
                shutil.rmtree(self._shared_checkout.artifacts_directory / package_directory.name, ignore_errors=True)
                shutil.rmtree(package_directory / ".lake" / "build", ignore_errors=True)
            (self._directory / _DOWNLOAD_MARKER).unlink()
        if mathlib_build.is_built(lake, checkout, modules):
            return
        if self._from_source:
            (self._directory / FROM_SOURCE_MARKER).touch()
            timeout, cache_miss_reason = mathlib_build.NO_TIMEOUT, ""
        elif (self._directory / FROM_SOURCE_MARKER).exists() and not self._is_cache_usable():
            timeout, cache_miss_reason = _REPAIR_TIMEOUT_SECONDS, "its cache is valid only for the official Lean"
        else:
            mathlib_build.check_cache_compatibility(lake, self._shared_checkout.packages[0])
            timeout = _REPAIR_TIMEOUT_SECONDS if (self._directory / FROM_SOURCE_MARKER).exists() else 0
            cache_miss_reason = self._download_artifacts(lake)
        mathlib_build.build_missing_modules(lake, checkout, modules, timeout, cache_miss_reason, self._progress)

    def _download_artifacts(self, lake: Lake, modules: Iterable[str] = ()) -> str:
        (self._directory / _DOWNLOAD_MARKER).touch()
        cache_miss_reason = mathlib_build.download_artifacts(lake, self._progress, list(modules))
        (self._directory / _DOWNLOAD_MARKER).unlink()
        return cache_miss_reason

    def _is_cache_usable(self) -> bool:
        return mathlib_build.is_cache_compatible(self._workspace_lake, self._shared_checkout.packages[0])

    def _has_artifact(self, module: str) -> bool:
        return any(mathlib_build.has_artifacts(checkout, [module]) for checkout in self._package_checkouts)

    def _read_extra_modules(self) -> list[str]:
        path = self._directory / _EXTRA_MODULES_FILE
        return path.read_text().splitlines() if path.is_file() else []

    def _list_unbuilt_modules(self, imported_modules: Collection[str]) -> list[str]:
        """Return the `imported_modules` of the shared packages that building Mathlib may not have covered."""
        return sorted(
            module
            for module in set(imported_modules).difference(self._read_extra_modules())
            if find_module_source(module, self._package_checkouts)
            and not (mathlib_build.is_mathlib_module(module) and self._has_artifact(module))
        )

    def _build_extra_modules(self, modules: list[str]) -> None:
        """Build `modules` now, since a sandboxed Lake in a workspace cannot write to the shared checkout."""
        entry.mark_incomplete(self._directory)
        lake = self._create_lake()
        missing_modules = [module for module in modules if not self._has_artifact(module)]
        # An interrupted download discards all artifacts, which is too costly for those compiled from source.
        is_from_source = self._from_source or (self._directory / FROM_SOURCE_MARKER).exists()
        if missing_modules and not (is_from_source or lake.offline) and self._is_cache_usable():
            self._download_artifacts(lake, missing_modules)
        built_modules = modules
        if not self._build_modules(lake, modules):  # Lake builds nothing if one target is in no library.
            built_modules = [module for module in modules if len(modules) > 1 and self._build_modules(lake, [module])]
        for module in sorted(set(modules).difference(built_modules)):
            self._progress.report_notice(
                f"the workspace imports {module}, which Lake cannot build in {self._directory}"
            )
        self._relocate_artifacts()
        write_atomically(
            self._directory / _EXTRA_MODULES_FILE, "\n".join([*self._read_extra_modules(), *built_modules])
        )
        entry.mark_complete(self._directory, self._compute_completion_key())

    def _build_modules(self, lake: Lake, modules: list[str]) -> bool:
        progress_label = "Compiling imported modules of Mathlib's packages"
        self._progress.report_step(progress_label)
        lake_targets = [f"+{module}" for module in modules]
        return lake.build_targets(
            lake_targets, lambda job: self._progress.report_step(progress_label, job.finished_count, job.total_count)
        ).succeeded


def _create_link(link: Path, target: Path) -> None:
    if read_link_target(link) != target:
        link.parent.mkdir(parents=True, exist_ok=True)
        temp_link = make_temp_path(link.parent)
        temp_link.symlink_to(target, target_is_directory=True)
        temp_link.replace(link)
