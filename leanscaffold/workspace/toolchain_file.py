"""Read the `lean-toolchain` file, and parse the forms of a toolchain name that elan accepts."""

import re
from pathlib import Path

from leanscaffold.errors import InputError
from leanscaffold.layout import TOOLCHAIN_FILE
from leanscaffold.util.files import decode_text

TESTED_VERSION = "4.33.0"  # also the default for a project without a pin
MIN_VERSION = (4, 29)
_DEFAULT_ORIGIN = "leanprover/lean4"


def parse_toolchain_file(data: bytes, file: str) -> str:
    """Return the toolchain that a `lean-toolchain` file names."""
    tokens = decode_text(data, file).split()
    if not tokens:
        raise InputError(
            "this file names no toolchain", file=file, hint=f"Example: {get_full_toolchain_name(TESTED_VERSION)}"
        )
    return tokens[0]


def read_pinned_toolchain(directory: Path) -> str | None:
    path = directory / TOOLCHAIN_FILE
    return parse_toolchain_file(path.read_bytes(), TOOLCHAIN_FILE) if path.is_file() else None


def get_full_toolchain_name(pin: str) -> str:
    """Expand `4.33.0` or `v4.33.0` to `leanprover/lean4:v4.33.0`. Paths and linked toolchains are unchanged."""
    origin, _, release = pin.rpartition(":")
    if not origin and not re.match(r"v?\d+\.\d|nightly|stable$|beta$", release):
        return pin
    origin = origin or _DEFAULT_ORIGIN
    if release.startswith("nightly") and not origin.endswith("-nightly"):
        origin += "-nightly"
    return f"{origin}:{'v' if release[:1].isdigit() else ''}{release}"


def get_release(pin: str) -> str | None:
    """Return the official release that `pin` names, as in "4.29.0-rc3" or "nightly-2026-07-01", or None."""
    match = re.fullmatch(
        rf"{_DEFAULT_ORIGIN}(?::v(\d[\w.-]*)|-nightly:(nightly-[\w.-]+))", get_full_toolchain_name(pin)
    )
    return match and (match[1] or match[2])


def is_channel(pin: str) -> bool:
    """Return whether `pin` names the latest release of a channel instead of a fixed one."""
    return pin.rpartition(":")[2] in ("stable", "beta", "nightly", "lean-toolchain")


def is_below_minimum_version(version: str) -> bool:
    match = re.match(r"(\d+)\.(\d+)\.", version)
    return match is not None and (int(match[1]), int(match[2])) < MIN_VERSION
