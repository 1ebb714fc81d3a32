"""Read the pins of a workspace: its toolchain, and the dependencies that Lake will use."""

import hashlib
import os
import posixpath
from pathlib import Path

from leanscaffold.gate.file_tree import FileTree
from leanscaffold.layout import LAKEFILES, MANIFEST_FILE, OVERRIDES_FILE, PACKAGES_DIRECTORY, TOOLCHAIN_FILE
from leanscaffold.util.files import decode_text
from leanscaffold.util.hashing import find_files
from leanscaffold.workspace.manifest import Package, parse_manifest

TOOLCHAIN_PIN = "toolchain"
SOURCE_HASH_PIN_SUFFIX = "/sources"  # follows the name of a path dependency, which has no commit


def read_pins(tree: FileTree, *, root: Path | None = None) -> dict[str, str]:
    """Return each pin by the name that approves a change to it. With `root`, also hash each path dependency."""
    pins = {}
    if (data := tree.read_bytes(TOOLCHAIN_FILE)) is not None:
        pins[TOOLCHAIN_PIN] = decode_text(data, TOOLCHAIN_FILE).strip()
    for file in (MANIFEST_FILE, OVERRIDES_FILE):
        if (data := tree.read_bytes(file)) is None:
            continue
        manifest = parse_manifest(data, file)
        for package in manifest.packages:
            # Duplicate names are concatenated, so that a change to either entry changes the pin.
            earlier_pin = f"{pins[package.name]}, then " if package.name in pins else ""
            pins[package.name] = earlier_pin + _describe_source(package)
            if (
                root
                and package.type == "path"
                and not _is_inside_git_dependency(package.dir, manifest.packages_directory)
            ):
                pins[package.name + SOURCE_HASH_PIN_SUFFIX] = _hash_sources(
                    os.path.realpath(root / package.dir), str(root)
                )
        packages_directory = posixpath.normpath(manifest.packages_directory)
        if manifest.packages and packages_directory != PACKAGES_DIRECTORY:
            pins["packages folder"] = packages_directory
    return pins


def _describe_source(package: Package) -> str:
    if package.type == "path":
        source = f"the folder {package.dir}"
    else:
        source = f"{package.rev} of {package.url}" + (f", in {package.sub_dir}" if package.sub_dir else "")
    # Another configuration can give the same module names to other files of the same commit.
    return source + ("" if package.config_file in ("lakefile", *LAKEFILES) else f", with {package.config_file}")


def _is_inside_git_dependency(directory: str, packages_directory: str) -> bool:
    return posixpath.normpath(directory).startswith(posixpath.normpath(packages_directory) + "/")


def _hash_sources(directory: str, workspace_root: str) -> str:
    """Hash the Lean files and lakefiles in `directory`, ignoring line endings."""
    paths = find_files(directory, (".lean", *LAKEFILES), skip=workspace_root)
    hasher = hashlib.sha256()
    for name, path in sorted((path[len(directory) :].replace(os.sep, "/"), path) for path in paths):
        content = Path(path).read_bytes().replace(b"\r\n", b"\n")
        hasher.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
    return hasher.hexdigest()
