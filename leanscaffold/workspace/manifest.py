"""Read and write `lake-manifest.json`, in which Lake pins every dependency to a commit."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.layout import MANIFEST_FILE, OVERRIDES_FILE, PACKAGES_DIRECTORY
from leanscaffold.util.files import decode_text

MATHLIB = "mathlib"


class Package(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    name: str
    type: Literal["git", "path"] = "git"
    url: str = ""
    rev: str = ""
    input_rev: str | None = None  # the `rev` in the lakefile
    sub_dir: str | None = None
    dir: str = ""  # the directory of a path dependency
    scope: str = ""
    inherited: bool = False
    config_file: str = "lakefile"
    manifest_file: str | None = MANIFEST_FILE

    @property
    def directory_name(self) -> str:
        """The name of its checkout in the packages directory."""
        return self.name.replace("«", "").replace("»", "")


class Manifest(msgspec.Struct, frozen=True, rename="camel"):
    packages: tuple[Package, ...] = ()
    packages_dir: str | None = None

    @property
    def packages_directory(self) -> str:
        """The directory of the git checkouts, relative to the workspace."""
        return self.packages_dir or PACKAGES_DIRECTORY

    @property
    def mathlib(self) -> Package | None:
        return next((package for package in self.packages if package.name == MATHLIB), None)


def parse_manifest(data: bytes, file: str) -> Manifest:
    hint = "Restore it from git, or write it again with `lake update`."
    try:
        manifest = msgspec.json.decode(decode_text(data, file), type=Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"this is not a Lake manifest: {error}", file=file, hint=hint) from error
    if b"\\u0000" in data:
        raise InputError("this file contains a null character", file=file, hint=hint)
    for package in manifest.packages:
        if package.type == "git" and not re.fullmatch(r"[^./\\:][^/\\:]*", package.directory_name):
            raise InputError(f"{package.name!r} cannot be the name of a package directory", file=file, hint=hint)
    return manifest


def read_manifest(root: Path) -> Manifest | None:
    path = root / MANIFEST_FILE
    return parse_manifest(path.read_bytes(), MANIFEST_FILE) if path.is_file() else None


def read_effective_manifest(root: Path) -> Manifest | None:
    """Return the manifest that Lake uses, in which each entry of the overrides file replaces the original."""
    manifest = read_manifest(root)
    if manifest is None or not (root / OVERRIDES_FILE).is_file():
        return manifest
    overrides = parse_manifest((root / OVERRIDES_FILE).read_bytes(), OVERRIDES_FILE)
    packages = {package.name: package for package in (*manifest.packages, *overrides.packages)}
    return Manifest(tuple(packages.values()), manifest.packages_dir)


def format_manifest(name: str, packages: Iterable[Package]) -> str:
    """Return the manifest text for the root package `name` and its dependencies `packages`."""
    omitted_keys = {"git": ("dir",), "path": ("url", "rev", "inputRev", "subDir")}
    document = {
        "version": "1.2.0",
        "name": name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else f"«{name}»",
        "lakeDir": ".lake",
        "packagesDir": PACKAGES_DIRECTORY,
        "fixedToolchain": False,
        "packages": [
            {key: value for key, value in msgspec.to_builtins(package).items() if key not in omitted_keys[package.type]}
            for package in packages
        ],
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=1).decode() + "\n"
