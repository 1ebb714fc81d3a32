"""Install an official Lean release into the user cache."""

import platform
import shutil
import sys
from functools import partial
from pathlib import Path

from leanscaffold.cache import entry
from leanscaffold.cache.paths import DOWNLOADS_SUBDIRECTORY, TOOLCHAINS_SUBDIRECTORY
from leanscaffold.config import Config, Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.toolchain.identity import identify_lean, is_toolchain
from leanscaffold.util.hashing import hash_values
from leanscaffold.vcs.remote import get_local_path
lazy from leanscaffold.lean.toolchain.archive import ArchiveError, unpack_archive, verify_checksum
lazy from leanscaffold.lean.toolchain.download import download_file, redact_url

MIRROR_VARIABLE = "LEANSCAFFOLD_LEAN_RELEASES"
CHECKSUM_VARIABLE = "LEANSCAFFOLD_LEAN_SHA256"
OFFICIAL_RELEASES_URL = "https://releases.lean-lang.org/lean4"

_PLATFORM_SUFFIXES = {
    ("linux", "x86_64"): "linux",
    ("linux", "aarch64"): "linux_aarch64",
    ("darwin", "x86_64"): "darwin",
    ("darwin", "arm64"): "darwin_aarch64",
    ("win32", "amd64"): "windows",
    ("win32", "arm64"): "windows",  # Windows emulates x86-64, and Lean has no native build.
}

# The SHA-256 of the archives for the Lean versions that Prove2Me uses.
_CHECKSUMS = {
    "lean-4.33.1-linux": "890afd185370f85666025b883914ab4f4b339136f8c96167b69cfb62aecaf235",
    "lean-4.33.1-linux_aarch64": "f7353a8b2a8741c84558523e450556f9a1c45e3cafcf54399ce68c6a24c55f07",
    "lean-4.33.1-darwin": "93c475c1600360df35471bf6ed1c7fe118d7fb42be6915ead67724f7ad58dfaf",
    "lean-4.33.1-darwin_aarch64": "88c45aad985b5d2a8d925fe10bd1296bd35f66f408480ab182d3facccd065a9d",
    "lean-4.33.1-windows": "f63029c0e1e6daed0f4807481b6fcd8f8b77fbce6d63f205c7f9191072387a7a",
    "lean-4.30.0-linux": "4dad74141c2c119ca1aa626656be83b8e14238afba97271fd7bf1eb3f081b319",
    "lean-4.29.0-rc3-linux": "6a8de92790c716de3083c4b5828f1dcc1c83f4cd9770b3dad7ad5c7c22db6012",
}


def get_platform_suffix(system: str, machine: str) -> str | None:
    """Return the suffix of the release for a `sys.platform` and a `platform.machine()`, if Lean has one."""
    return _PLATFORM_SUFFIXES.get((system, machine.lower()))


def get_release_prefix(version: str, config: Config) -> Path | None:
    """Return the cache directory for the release `version`, or None if Lean has no release for this machine."""
    platform_suffix = get_platform_suffix(sys.platform, platform.machine())
    return (
        config.cache_directory / TOOLCHAINS_SUBDIRECTORY / f"lean-{version}-{platform_suffix}"
        if platform_suffix
        else None
    )


def install_release(version: str, context: Context) -> Path:
    """Install the release `version`, as in "4.29.0-rc3", unless it is installed. Return its prefix."""
    prefix = get_release_prefix(version, context.config)
    if prefix is None:
        raise EnvironmentFailure(f"Lean has no official release for {sys.platform} on {platform.machine()}")
    staging_directory = prefix.with_name(f"{prefix.name}.partial")
    try:
        with entry.lock_entry(staging_directory, context.progress):
            if entry.is_complete(prefix):
                return prefix
            try:
                _stage_release(version, prefix.name, staging_directory, context)
                entry.mark_complete(staging_directory)
                shutil.rmtree(prefix, ignore_errors=True)
                staging_directory.rename(prefix)
            finally:
                shutil.rmtree(staging_directory, ignore_errors=True)
    except OSError as error:
        raise EnvironmentFailure(
            f"could not write Lean {version} to {context.config.cache_directory}: {error.strerror or error}",
            hint="It needs about 4 GB of disk space. Run `leanscaffold cache prune`, or set XDG_CACHE_HOME.",
        ) from error
    context.progress.report_notice(f"installed Lean {version}; to run `lake` yourself, add {prefix / 'bin'} to PATH")
    return prefix


def _stage_release(version: str, release_name: str, staging_directory: Path, context: Context) -> None:
    """Fill `staging_directory` with a verified Lean."""
    config = context.config
    base_url = config.environment.get(MIRROR_VARIABLE) or OFFICIAL_RELEASES_URL
    url = f"{base_url.rstrip('/')}/v{version}/{release_name}.tar.zst"
    checksum = config.environment.get(CHECKSUM_VARIABLE, "").lower() or _CHECKSUMS.get(release_name)

    def unpack_and_verify(archive: Path) -> None:
        shutil.rmtree(staging_directory, ignore_errors=True)
        if checksum:
            verify_checksum(archive, checksum)
        unpack_archive(archive, staging_directory, partial(context.progress.report_step, f"Unpacking Lean {version}"))
        if not is_toolchain(staging_directory):
            raise ArchiveError("has no bin/lean or no lib/lean/Init.olean")
        if (actual_version := identify_lean(staging_directory, config)[0]) != version:
            raise ArchiveError(f"contains Lean {actual_version}, not {version}")

    def download_and_unpack(archive: Path) -> None:
        try:
            download_file(url, archive, partial(context.progress.report_step, f"Downloading Lean {version} (once)"))
            unpack_and_verify(archive)
        except ArchiveError, OSError:  # After other failures the file is kept, so that the next run can resume.
            archive.unlink(missing_ok=True)
            raise
        archive.unlink()

    try:
        if local_archive := get_local_path(url):
            if not local_archive.is_file():
                raise ArchiveError("does not exist")
            return unpack_and_verify(local_archive)
        archive = config.cache_directory / DOWNLOADS_SUBDIRECTORY / f"{release_name}-{hash_values(url)[:12]}.part"
        is_resumed = archive.exists()
        try:
            download_and_unpack(archive)
        except ArchiveError:
            if not is_resumed:
                raise
            download_and_unpack(archive)  # The bytes of the earlier run can be damaged, or from another file.
    except ArchiveError as error:
        raise EnvironmentFailure(f"the archive {redact_url(url)} {error}") from error
