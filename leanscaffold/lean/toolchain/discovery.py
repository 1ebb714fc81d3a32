"""Find the Lean that a workspace pins, and install it if it is missing.

This runs before every report, so finding a Lean that was seen before starts no process.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from leanscaffold.cache import entry
from leanscaffold.cache.paths import TOOLCHAINS_SUBDIRECTORY
from leanscaffold.config import Config, Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.toolchain.elan import (
    find_active_toolchain,
    find_elan_for_proxy,
    find_installed_toolchain,
    get_elan_home,
    get_fixed_toolchain_name,
    install_with_elan,
)
from leanscaffold.lean.toolchain.identity import find_program, identify_lean, is_toolchain, run_program
from leanscaffold.workspace import toolchain_file
lazy from leanscaffold.lean.toolchain.conda import install_conda_package
lazy from leanscaffold.lean.toolchain.releases import MIRROR_VARIABLE, get_release_prefix, install_release
lazy from leanscaffold.vcs.remote import get_local_path
lazy from leanscaffold.workspace.manifest import read_effective_manifest
lazy from leanscaffold.workspace.pins import find_required_mathlib, is_remote_package

_ELAN_URL = "https://lean-lang.org/install/"


@dataclass(frozen=True)
class Toolchain:
    """An installed Lean."""

    pinned_name: str | None  # the content of `lean-toolchain`
    version: str  # as in "4.33.0" or "4.29.0-rc3"
    commit: str
    prefix: Path  # contains bin/lean, bin/lake and lib/lean


class ToolchainRequest:
    """The Lean that the workspace at `root` requires, and the sources that can provide it."""

    def __init__(self, root: Path, config: Config) -> None:
        self.root, self.config = root, config
        # Like elan, use the nearest `lean-toolchain` at or above `root`.
        self.pin = next(filter(None, map(toolchain_file.read_pinned_toolchain, [root, *root.parents])), None)
        self.accepts_any_version = self.pin is None or toolchain_file.is_channel(self.pin)
        self.release = toolchain_file.get_release(self.pin) if self.pin else None

    @property
    def installable_version(self) -> str | None:
        """The version to install without elan. A fork has none, and a nightly's archive has an unknown name."""
        if self.accepts_any_version:
            return toolchain_file.TESTED_VERSION
        return self.release if self.release and self.release[0].isdigit() else None

    @cached_property
    def lakes_on_path(self) -> list[Path]:
        directories = dict.fromkeys(filter(None, self.config.environment.get("PATH", "").split(os.pathsep)))
        return [lake for directory in directories if (lake := find_program(Path(directory).absolute(), "lake"))]

    @cached_property
    def elan(self) -> Path | None:
        """The elan that resolves and installs the pin. One that is not on PATH installs no official release."""
        elan = next(filter(None, map(find_elan_for_proxy, self.lakes_on_path)), None)
        if elan is None and not (self.release and self.installable_version) and (home := get_elan_home(self.config)):
            return find_program(home / "bin", "elan")
        return elan

    @cached_property
    def needs_official_build(self) -> bool:
        """Whether Mathlib comes from a remote repository, whose cache is valid only for the official Lean."""
        manifest = read_effective_manifest(self.root)
        mathlib = manifest.mathlib if manifest else find_required_mathlib(self.root)
        return mathlib is not None and is_remote_package(mathlib)

    def load_toolchain(self, prefix: Path, *, selected_by_elan: bool = False) -> Toolchain:
        """Return the Lean in `prefix`. Raise `EnvironmentFailure` if it is broken or does not match the pin."""
        version, commit = identify_lean(prefix, self.config)
        if self.release:  # The version of a nightly starts with the next release, as in "4.34.0-nightly-2026-07-01".
            matches_pin = version == self.release or version.endswith(f"-{self.release}")
        else:  # Only elan can identify the release of a fork, or a linked toolchain.
            matches_pin = selected_by_elan or self.accepts_any_version
        if not matches_pin:
            raise EnvironmentFailure(f"the Lean in {prefix} is {version}")
        _check_supported_version(version)
        return Toolchain(self.pin, version, commit, prefix)


def ensure_toolchain(root: Path, context: Context) -> Toolchain:
    """Return the Lean that the workspace at `root` pins. Install it if it is missing."""
    request = ToolchainRequest(root, context.config)
    if request.release:
        _check_supported_version(request.release)
    rejection_reasons: list[str] = []
    toolchain = find_toolchain(request, rejection_reasons.append) or install_toolchain(
        request, context, rejection_reasons
    )
    entry.touch_entry(toolchain.prefix)
    return toolchain


def find_toolchain(request: ToolchainRequest, on_rejection: Callable[[str], None]) -> Toolchain | None:
    """Return the first matching Lean on PATH, in elan's directory or in the user cache. This downloads nothing.

    `on_rejection` receives the reason for each Lean that is skipped.
    """
    for lake in request.lakes_on_path:
        if find_elan_for_proxy(lake):
            break  # Elan hides the rest of PATH from the user's own `lake` commands.
        try:
            return request.load_toolchain(_get_lake_prefix(lake, request))
        except EnvironmentFailure as error:
            on_rejection(str(error))
    for prefix in _list_installed_prefixes(request):
        try:
            return request.load_toolchain(prefix, selected_by_elan=True)
        except EnvironmentFailure as error:
            on_rejection(str(error))
    return None


def install_toolchain(request: ToolchainRequest, context: Context, rejection_reasons: list[str]) -> Toolchain:
    """Install the requested Lean from the first source that has it. `rejection_reasons` are included in the error."""
    reasons, hint = list(rejection_reasons), ""
    installers = list(list_installers(request, context))
    for install in installers:
        try:
            return request.load_toolchain(install(), selected_by_elan=True)
        except EnvironmentFailure as error:
            reasons.append(str(error))
            hint = error.hint
    name = request.pin or "Lean"
    if not (request.installable_version or request.elan):
        message, hint = f"only elan can install {name}", f"Install elan: {_ELAN_URL}"
    elif not installers:
        message = f"{name} is not installed, and --offline forbids downloading it"
        hint = "Run `leanscaffold setup` with a network."
    else:
        message = f"could not install {name}"
        hint = hint or (
            f"Check lean-toolchain and the network. {MIRROR_VARIABLE} can name a mirror, "
            f"and a Lean that elan has installed is used too: {_ELAN_URL}"
        )
    raise EnvironmentFailure("\n  ".join([message + (":" if reasons else ""), *dict.fromkeys(reasons)]), hint=hint)


def _get_lake_prefix(lake: Path, request: ToolchainRequest) -> Path:
    prefix = lake.resolve().parent.parent
    if is_toolchain(prefix):
        return prefix
    # A wrapper script can select its Lean by directory or variables, so its output is not cached.
    lean = find_program(lake.parent, "lean")
    if lean is None:
        raise EnvironmentFailure(f"there is no `lean` beside {lake}")
    return Path(run_program(lean, "--print-prefix", directory=request.root, config=request.config))


def _list_installed_prefixes(request: ToolchainRequest) -> Iterator[Path]:
    """Yield the candidates in elan's directory, and then those in the user cache."""
    config, version = request.config, request.installable_version
    if name := get_fixed_toolchain_name(request.pin):
        if request.elan or not Path(name).is_absolute():  # Without elan, a pin cannot name a program to run.
            yield from filter(None, [find_installed_toolchain(name, config)])
    elif request.elan and config.offline:
        yield from filter(None, [find_active_toolchain(request.elan, request.root, request.pin, config)])
    elif request.elan:
        return  # Elan resolves a channel over the network, which is part of installing.
    if version is None:
        return
    if (prefix := get_release_prefix(version, config)) and entry.is_complete(prefix):
        yield prefix
    conda_prefix = _get_conda_prefix(version, config)
    if entry.is_complete(conda_prefix) and (config.offline or not (request.elan or request.needs_official_build)):
        yield conda_prefix


def list_installers(request: ToolchainRequest, context: Context) -> Iterator[partial[Path]]:
    """Yield a function for each source, in order of preference. Each installs Lean and returns its prefix."""
    version, mirror = request.installable_version, context.config.environment.get(MIRROR_VARIABLE)
    if context.config.offline:
        if version and mirror and get_local_path(mirror):
            yield partial(install_release, version, context)
        return
    # With elan on PATH, the editor and plain `lake` would otherwise download the same release again.
    if request.elan and not (mirror and request.release and version):
        yield partial(install_with_elan, request.elan, request.root, request.pin, context)
    if version is None:
        return
    # Some networks allow package indexes only. Conda-forge has no release candidates.
    if not mirror and not request.needs_official_build and re.fullmatch(r"[\d.]+", version):
        yield partial(install_conda_lean, version, context)
    yield partial(install_release, version, context)


def _get_conda_prefix(version: str, config: Config) -> Path:
    return config.cache_directory / TOOLCHAINS_SUBDIRECTORY / f"lean-{version}"


def install_conda_lean(version: str, context: Context) -> Path:
    prefix = _get_conda_prefix(version, context.config)
    if not entry.is_complete(prefix):
        install_conda_package(f"lean4 =={version}", prefix, f"Lean {version}", context.progress)
        context.progress.report_notice(
            f"installed Lean {version}; to run `lake` yourself, add {prefix / 'bin'} to PATH"
        )
    return prefix


def _check_supported_version(version: str) -> None:
    if toolchain_file.is_below_minimum_version(version):
        oldest_version = ".".join(map(str, toolchain_file.MIN_VERSION))
        raise EnvironmentFailure(
            f"Lean {version} is too old: leanscaffold needs v{oldest_version} or newer",
            hint="Pin a newer Lean in lean-toolchain.",
        )
