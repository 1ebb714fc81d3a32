"""Locations in the user cache."""

import os
import re
from pathlib import Path

from leanscaffold.layout import PACKAGES_DIRECTORY

# Subdirectories of the user cache.
DOWNLOADS_SUBDIRECTORY = "downloads"
PACKAGES_SUBDIRECTORY = "packages"
TOOLCHAINS_SUBDIRECTORY = "toolchains"
SNAPSHOTS_SUBDIRECTORY = "snapshots"
TOOLS_SUBDIRECTORY = "tools"
LEAN_VERSIONS_SUBDIRECTORY = "versions"

_SHARED_PACKAGE_SUFFIX = (
    rf"/{PACKAGES_SUBDIRECTORY}/mathlib-[0-9a-f]{{7}}-lean-[^/]+-[0-9a-f]{{12}}/{re.escape(PACKAGES_DIRECTORY)}$"
)


def read_link_target(link: Path) -> Path | None:
    """Return the target of `link` as it was given on creation, or None if `link` is not a symbolic link."""
    try:
        return Path(strip_extended_prefix(str(link.readlink())))
    except OSError:
        return None


def strip_extended_prefix(path: str) -> str:
    r"""Remove the `\\?\` prefix that Windows adds to the target of a symbolic link."""
    unc_prefix = "\\\\?\\UNC\\"
    return "\\\\" + path.removeprefix(unc_prefix) if path.startswith(unc_prefix) else path.removeprefix("\\\\?\\")


def resolve_shared_checkout(link: Path) -> Path | None:
    """Return the shared checkout that `link` points into, if any. It can be deleted, or in another user cache."""
    target = read_link_target(link)
    if target and target.name == link.name and re.search(_SHARED_PACKAGE_SUFFIX, target.parent.as_posix()):
        return target.parents[2]
    return None


def make_temp_path(directory: Path) -> Path:
    """Return an unused, hidden path in `directory`."""
    return directory / f".{os.urandom(6).hex()}.tmp"
