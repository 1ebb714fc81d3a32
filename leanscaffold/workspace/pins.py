"""The Lean and Mathlib versions that a workspace or a Mathlib commit pins."""

import re
from copy import replace
from pathlib import Path

import msgspec

from leanscaffold.cache.paths import DOWNLOADS_SUBDIRECTORY
from leanscaffold.cache.store import DiskCache
from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.layout import LAKEFILES, MANIFEST_FILE, PACKAGES_DIRECTORY, TOOLCHAIN_FILE, find_lakefile
from leanscaffold.vcs import remote
from leanscaffold.workspace import toolchain_file
from leanscaffold.workspace.environments import (
    DEFAULT_MATHLIB,
    DEFAULT_PACKAGES,
    MATHLIB_URL,
    TOOLCHAIN_BY_MATHLIB_COMMIT,
    find_prove2me_mathlib_commit,
)
from leanscaffold.workspace.manifest import MATHLIB, Package, format_manifest, parse_manifest, read_manifest
from leanscaffold.workspace.requirements import read_requirements


class Pins(msgspec.Struct, frozen=True):
    toolchain: str  # as in `lean-toolchain`
    mathlib: str | None = None  # 40 hex digits; the `rev` in the lakefile
    mathlib_url: str = MATHLIB_URL  # the `git` in the lakefile
    packages: tuple[Package, ...] = ()  # Mathlib and its dependencies; empty if its repository was unreachable

    def render_manifest(self, package_name: str) -> str | None:
        """Return the text of `lake-manifest.json`, or None if Mathlib's dependencies are unknown."""
        return None if self.mathlib and not self.packages else format_manifest(package_name, self.packages)


def is_same_commit(first: str, second: str) -> bool:
    """Return whether two hashes, each full or abbreviated, can name the same commit."""
    return first.lower().startswith(second.lower()) or second.lower().startswith(first.lower())


def is_remote_package(package: Package) -> bool:
    """Return whether cloning `package` needs the network."""
    return package.type == "git" and not (package.url and remote.get_local_path(package.url))


def validate_toolchain_name(name: str) -> str:
    """Return the full form of the toolchain `name`, or raise `InputError` if it is malformed."""
    if not re.fullmatch(r"([\w-]+/[\w-]+:)?[A-Za-z0-9][A-Za-z0-9.-]*", name, re.ASCII):
        example = toolchain_file.get_full_toolchain_name(toolchain_file.TESTED_VERSION)
        raise InputError(f"{name!r} is not the name of a toolchain", hint=f"Example: {example}")
    return toolchain_file.get_full_toolchain_name(name)


def read_mathlib_pins(
    url: str, revision: str, toolchain: str | None, context: Context, *, require_packages: bool = False
) -> Pins | None:
    """Return the pins of the Mathlib at `url` and `revision`, or None if it has no such commit.

    `toolchain` is the default for a commit without `lean-toolchain`. If the repository is unreachable and
    `require_packages` is false, the result has no `packages`.
    """
    revision = revision.lower() if remote.is_hash(revision.lower()) else revision
    if normalize_repository_url(url) == normalize_repository_url(MATHLIB_URL) and (
        prove2me_commit := find_prove2me_mathlib_commit(revision)
    ):
        if prove2me_commit == DEFAULT_MATHLIB:
            mathlib, *inherited_packages = DEFAULT_PACKAGES
            return Pins(
                TOOLCHAIN_BY_MATHLIB_COMMIT[prove2me_commit],
                prove2me_commit,
                url,
                (replace(mathlib, url=url), *inherited_packages),
            )
        revision, toolchain = prove2me_commit, TOOLCHAIN_BY_MATHLIB_COMMIT[prove2me_commit]
    try:
        commit = _read_commit(url, revision, context)
    except EnvironmentFailure:
        if toolchain and remote.is_full_hash(revision) and not require_packages:
            return Pins(toolchain, revision, url)
        raise
    return _parse_pins(commit, url, toolchain) if commit else None


def _read_commit(url: str, revision: str, context: Context) -> remote.Commit | None:
    file_names = (TOOLCHAIN_FILE, MANIFEST_FILE, *LAKEFILES)
    if remote.get_local_path(url):
        return remote.read_commit(url, revision, file_names)
    offline = context.config.offline
    cache, key = DiskCache(context.config.cache_directory / DOWNLOADS_SUBDIRECTORY / "commits"), f"{url} {revision}"
    # A branch can move, so its cached commit is used only offline.
    if (offline or remote.is_hash(revision)) and (cached_commit := cache.load_value(key, remote.Commit)):
        return cached_commit
    if offline:
        raise EnvironmentFailure(
            f"Mathlib {revision} has to be looked up in {url}, and --offline forbids that",
            hint="Run this with a network, or pass --toolchain and all 40 digits with --mathlib.",
        )
    context.progress.report_step(f"Looking up Mathlib {revision[:12]}")
    if commit := remote.read_commit(url, revision, file_names):
        cache.save_value(key, commit)
    return commit


def _parse_pins(commit: remote.Commit, url: str, toolchain: str | None) -> Pins:
    location = f"{url} at {commit.id[:7]}"
    config_file = next((name for name in LAKEFILES if name in commit.files), None)
    if config_file is None:
        raise InputError(f"{location} has no lakefile, so it is not a Mathlib for Lean 4")
    if TOOLCHAIN_FILE in commit.files:
        toolchain = validate_toolchain_name(
            toolchain_file.parse_toolchain_file(commit.files[TOOLCHAIN_FILE], f"{location}: {TOOLCHAIN_FILE}")
        )
    if toolchain is None:
        raise InputError(f"{location} has no {TOOLCHAIN_FILE}", hint="Name its Lean with --toolchain.")
    packages = [Package(name=MATHLIB, url=url, rev=commit.id, input_rev=commit.id, config_file=config_file)]
    if MANIFEST_FILE in commit.files:
        for package in parse_manifest(commit.files[MANIFEST_FILE], f"{location}: {MANIFEST_FILE}").packages:
            directory = package.dir and Path(PACKAGES_DIRECTORY, MATHLIB, package.dir).as_posix()
            packages.append(replace(package, inherited=True, dir=directory))
    return Pins(toolchain, commit.id, url, tuple(packages))


def normalize_repository_url(url: str) -> str:
    """Return a form of `url` that is equal for different spellings of one repository."""
    directory = remote.get_local_path(url)
    return str(directory.expanduser().resolve()) if directory else url.rstrip("/").removesuffix(".git")


def read_pins(root: Path) -> Pins | None:
    """Return the pins of the workspace at `root`, or None if there is no workspace yet."""
    if not find_lakefile(root):
        return None
    manifest = read_manifest(root)
    mathlib = manifest.mathlib if manifest else find_required_mathlib(root)
    commit = mathlib.rev if mathlib and remote.is_full_hash(mathlib.rev) else None
    toolchain = (
        toolchain_file.read_pinned_toolchain(root)
        or TOOLCHAIN_BY_MATHLIB_COMMIT.get(commit or "")
        or toolchain_file.get_full_toolchain_name(toolchain_file.TESTED_VERSION)
    )
    url = (mathlib and mathlib.url) or MATHLIB_URL
    return Pins(toolchain, commit, url, manifest.packages if manifest else ())


def find_required_mathlib(root: Path) -> Package | None:
    """Return the lakefile's requirement of Mathlib. Its `rev` can be a branch, or empty."""
    mathlib = next((package for package in read_requirements(root).packages if package.name == MATHLIB), None)
    if mathlib and not mathlib.url and mathlib.scope == "leanprover-community":
        return replace(mathlib, url=MATHLIB_URL.removesuffix(".git"))  # Reservoir's spelling
    return mathlib
