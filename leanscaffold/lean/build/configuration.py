"""Everything that a build depends on besides the workspace's own sources."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from leanscaffold.cache.paths import resolve_shared_checkout
from leanscaffold.cache.store import get_code_version
from leanscaffold.layout import MANIFEST_FILE, OVERRIDES_FILE, find_lakefile
from leanscaffold.lean.packages.readiness import are_packages_installed, verify_packages
from leanscaffold.lean.runner.artifacts import check_tracked_artifacts
from leanscaffold.lean.session import Session
from leanscaffold.util.files import decode_text
from leanscaffold.util.hashing import hash_values, stat_files
from leanscaffold.workspace.lakefile import Lakefile, get_lakefile_path, has_non_source_inputs, parse_lakefile
from leanscaffold.workspace.manifest import MATHLIB, Manifest, read_effective_manifest, read_manifest
lazy from leanscaffold.lean.packages.install import install_packages
lazy from leanscaffold.lean.runner.lake import Lake
lazy from leanscaffold.vcs.remote import list_changed_files, read_head


class DependencyPackage(msgspec.Struct, frozen=True):
    directory: str
    is_unedited_checkout: bool  # it is an unedited checkout of the commit in the manifest
    # None for the unedited Mathlib and its dependencies, whose compiled files come from a cache and are trusted.
    lakefile: Lakefile | None


class LakeConfiguration(msgspec.Struct, frozen=True):
    lakefile: Lakefile
    search_path: tuple[str, ...]  # the directories of compiled modules, the workspace's and Lean's own included
    dependencies: tuple[DependencyPackage, ...]
    trusted_source_path: tuple[str, ...]  # the source directories of the dependencies that have no `lakefile`
    lake_options: tuple[str, ...]
    key: str  # a hash that changes with the lakefile, the manifest, Lean, and any source of a dependency

    @property
    def has_non_source_inputs(self) -> bool:
        """Whether the workspace's lakefile names inputs that only Lake can check."""
        return self.lakefile.has_non_source_inputs


def load_configuration(session: Session) -> LakeConfiguration:
    """Return the configuration. Lake is asked only after a change, and then fetches what the manifest names."""
    session.check_package_overrides()
    if not are_packages_installed(session.root, session.toolchain, session.context):
        with session.lock_workspace():
            install_packages(make_prebuild_lake(session), session.progress, verify=False)
    cached_configuration = session.workspace_cache.load_value("configuration", get_code_version(), LakeConfiguration)
    if (
        cached_configuration
        and not (cached_configuration.has_non_source_inputs and get_lakefile_path(session.root).suffix == ".lean")
        and cached_configuration.key
        == _compute_configuration_key(session, (package.directory for package in cached_configuration.dependencies))
    ):
        return cached_configuration
    with session.lock_workspace():
        configuration = _query_lake(session)
    session.workspace_cache.save_value("configuration", get_code_version(), configuration)
    return configuration


def _query_lake(session: Session) -> LakeConfiguration:
    root, lake = session.root, make_prebuild_lake(session)
    verify_packages(lake, session.progress)
    lake_variables = dict(line.partition("=")[::2] for line in lake.read_output("env").splitlines())
    search_path = tuple(os.path.normpath(path_entry) for path_entry in lake_variables["LEAN_PATH"].split(os.pathsep))
    source_path = [
        os.path.normpath(root / path_entry) for path_entry in lake_variables["LEAN_SRC_PATH"].split(os.pathsep)
    ]
    directories = _find_package_directories(session, source_path)
    key = _compute_configuration_key(session, directories)
    pinned_checkouts, trusted_checkouts = _classify_checkouts(root)
    dependencies = tuple(
        DependencyPackage(
            directory,
            any(map(Path(directory).is_relative_to, pinned_checkouts)),
            None if any(map(Path(directory).is_relative_to, trusted_checkouts)) else _read_lakefile(session, directory),
        )
        for directory in directories
    )
    trusted_source_path = tuple(
        path_entry for path_entry in source_path if any(map(Path(path_entry).is_relative_to, trusted_checkouts))
    )
    return LakeConfiguration(
        _read_lakefile(session, str(root)), search_path, dependencies, trusted_source_path, lake.options, key
    )


def make_prebuild_lake(session: Session, writable_paths: Iterable[Path] = ()) -> Lake:
    """Return a Lake for the steps before the build, which install packages and read lakefiles."""
    root, sandbox = session.root, session.make_sandbox()
    manifest = read_effective_manifest(root) or Manifest()
    packages = [root, *((root / package.dir).resolve() for package in manifest.packages if package.type == "path")]
    options = ("--reconfigure",) if check_tracked_artifacts(root, packages) else ()
    return session.make_lake(
        sandbox.make_lake_command_prefix(writable_paths=writable_paths) if sandbox else (), options
    )


def _classify_checkouts(root: Path) -> tuple[list[Path], list[Path]]:
    """Return the git checkouts that are unedited at their pins, and among them Mathlib and its dependencies."""
    manifest = read_effective_manifest(root) or Manifest()
    pinned_checkouts = {}
    for package in manifest.packages:
        checkout = Path(os.path.normpath(root / manifest.packages_directory / package.directory_name))
        if package.type == "git" and (
            resolve_shared_checkout(checkout)  # an edit to one of these stops the build
            or (read_head(checkout) == package.rev and not list_changed_files(checkout, "*.lean", "*.toml", ":!.lake"))
        ):
            pinned_checkouts[package.name] = checkout.resolve()  # as Lake names it
    mathlib_manifest = (read_manifest(pinned_checkouts[MATHLIB]) or Manifest()) if MATHLIB in pinned_checkouts else None
    trusted_names = [MATHLIB, *(package.name for package in mathlib_manifest.packages)] if mathlib_manifest else []
    return list(pinned_checkouts.values()), [
        pinned_checkouts[name] for name in trusted_names if name in pinned_checkouts
    ]


def _find_package_directories(session: Session, source_directories: Iterable[str]) -> tuple[str, ...]:
    """Return the packages that `source_directories` belong to, except the workspace and Lake itself."""
    manifest = read_effective_manifest(session.root) or Manifest()
    packages = {
        Path(os.path.normpath(session.root / package.dir)) for package in manifest.packages if package.type == "path"
    }
    for directory in map(Path, source_directories):
        if not directory.is_relative_to(session.toolchain.prefix / "src"):
            packages.update([parent for parent in [directory, *directory.parents] if find_lakefile(parent)][:1])
    return tuple(sorted(str(package) for package in packages - {session.root} if find_lakefile(package)))


def _compute_configuration_key(session: Session, package_directories: Iterable[str]) -> str:
    root = session.root
    files = [get_lakefile_path(root), root / MANIFEST_FILE, root / OVERRIDES_FILE]
    return hash_values(
        [path.read_bytes() if path.is_file() else None for path in files],
        session.toolchain.prefix,
        session.toolchain.commit,
        [stat_files(package, get_input_suffixes(package), skip=str(root)) for package in package_directories],
    )


def get_input_suffixes(package_directory: str) -> tuple[str, ...]:
    """Return the suffixes of a package's inputs. If its lakefile names other inputs, any file may be one."""
    lakefile = get_lakefile_path(Path(package_directory))
    is_any_file_input = lakefile.is_file() and has_non_source_inputs(lakefile.read_text(errors="replace"))
    return ("",) if is_any_file_input else (".lean", ".toml")


def _read_lakefile(session: Session, package_directory: str) -> Lakefile:
    """Read the lakefile of a package. A `lakefile.lean` is a program, so Lake translates it to TOML first."""
    path = get_lakefile_path(Path(package_directory))
    file = os.path.relpath(path, session.root)
    text = decode_text(path.read_bytes(), file)
    if path.suffix == ".toml":
        return parse_lakefile(text, text, file)
    cache_name, cache_key = f"lakefile-{hash_values(file)[:8]}", hash_values(text, session.toolchain.commit)
    toml_text = None if has_non_source_inputs(text) else session.workspace_cache.load_value(cache_name, cache_key, str)
    if toml_text is None:
        with session.make_temp_directory() as directory:
            output = directory / "lakefile.toml"
            lake = make_prebuild_lake(session, [directory])
            lake.read_output("--dir", package_directory, "translate-config", "toml", str(output))
            toml_text = output.read_text(encoding="utf-8")
        session.workspace_cache.save_value(cache_name, cache_key, toml_text)
    return parse_lakefile(toml_text, text, file)
