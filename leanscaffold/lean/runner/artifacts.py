"""The files that Lake builds for a module."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from leanscaffold.errors import InputError
from leanscaffold.layout import OVERRIDES_FILE, PACKAGES_DIRECTORY
from leanscaffold.syntax.names import split_name
from leanscaffold.util.hashing import FileStat, hash_file, hash_values, stat_file
lazy from leanscaffold.vcs.tracked import find_repository_root, list_tracked_files

IMPORTED_SUFFIXES = (".olean", ".olean.server", ".olean.private", ".ir", ".ir.sig")
TRACE_INDEX, ILEAN_INDEX = 0, 1  # in the result of `stat_artifacts`
_NATIVE_SUFFIXES = (".o", ".export", ".noexport", ".a", ".so", ".dylib", ".dll")


def get_artifact_prefix(directory: Path | str, module: str) -> str:
    """Return the path of the artifacts of `module` in `directory`, without a suffix."""
    return os.sep.join([str(directory), *split_name(module)])  # noqa: PTH118 (called up to 100,000 times)


def stat_artifacts(artifact_prefix: str) -> tuple[FileStat | None, ...]:
    """Return the metadata of Lake's trace, then of the `.ilean` file, then of the files in `IMPORTED_SUFFIXES`."""
    return tuple(stat_file(artifact_prefix + suffix) for suffix in (".trace", ".ilean", *IMPORTED_SUFFIXES))


def hash_artifacts(artifact_prefix: str, hash_artifact_file: Callable[[str], str | None] = hash_file) -> str:
    """Return a hash of everything that an importer of the module reads."""
    return hash_values([hash_artifact_file(artifact_prefix + suffix) for suffix in IMPORTED_SUFFIXES])


def invalidate_artifacts(artifact_prefix: str) -> None:
    """Make Lake compile the module again, by blanking the hash of its inputs. Lake then replaces the artifacts."""
    trace_file = Path(artifact_prefix + ".trace")
    if trace_file.is_file() and not trace_file.is_symlink():
        trace_file.write_text('{"schemaVersion": "2025-09-10", "depHash": "0000000000000000", "synthetic": false}')


def check_tracked_artifacts(root: Path, package_directories: Sequence[Path]) -> bool:
    """Return whether git tracks a compiled lakefile in `package_directories`. Lake would prefer it to the source.

    Raises `InputError` if git tracks anything else in their `.lake` directories that would change a build unnoticed.
    Tracked artifacts of modules are harmless: there is no record of their compilation, so they are compiled again.
    """
    repository = find_repository_root(root)
    has_compiled_lakefile = False
    for path, is_file in list_tracked_files(repository, ".lake", []) if repository else ():
        package = next((package for package in package_directories if path.is_relative_to(package / ".lake")), None)
        if package is None:
            continue
        is_in_packages_directory = path.is_relative_to(package / PACKAGES_DIRECTORY)
        is_submodule = is_in_packages_directory and not is_file and not path.is_symlink()
        is_unsafe = (
            not is_file
            or is_in_packages_directory
            or path.name.endswith(_NATIVE_SUFFIXES)
            or path == root / OVERRIDES_FILE
        )
        if is_unsafe and not is_submodule:
            raise InputError(
                "git tracks this, so the build would start from artifacts or packages that came with a commit",
                file=os.path.relpath(path, root),
                hint="Remove it with `git rm --cached`, delete it, and list .lake in .gitignore.",
            )
        has_compiled_lakefile |= path.name.startswith("lakefile.olean")
    return has_compiled_lakefile
