"""The locations of the files of a workspace, and how Prove2Me names them. Paths are relative, with `/`."""

import re
from pathlib import Path

from leanscaffold.errors import InputError

LAKEFILES = ("lakefile.lean", "lakefile.toml")  # in Lake's order of preference
TOOLCHAIN_FILE = "lean-toolchain"
MANIFEST_FILE = "lake-manifest.json"
POLICY_FILE = "leanscaffold.toml"
BASELINE_FILE = "proof-status.json"
PROJECT_FILES = (*LAKEFILES, TOOLCHAIN_FILE, MANIFEST_FILE, POLICY_FILE, BASELINE_FILE)
OVERRIDES_FILE = ".lake/package-overrides.json"  # Lake prefers its entries to the manifest's
MAX_SHARDS = 256  # the size of a GitHub Actions matrix

_ITEM_PATH_PREFIXES = {"theorem": "Theorems/Thm_", "definition": "Definitions/Def_", "solution": "Solutions/Sol_"}


def find_lakefile(directory: Path) -> Path | None:
    return next((directory / name for name in LAKEFILES if (directory / name).is_file()), None)


def find_workspace(start_directory: Path, *, search_parents: bool = False) -> Path:
    """Return the Lake project at `start_directory`, or with `search_parents` the nearest one at or above it."""
    absolute_directory = start_directory.resolve()
    for directory in [absolute_directory, *absolute_directory.parents] if search_parents else [absolute_directory]:
        if find_lakefile(directory):
            return directory
    for directory in [absolute_directory, *absolute_directory.parents] if search_parents else [absolute_directory]:
        if (directory / "Theorems").is_dir():  # a clone of Prove2Me's workspace, which does not track its lakefile
            return directory
    raise InputError(
        f"no lakefile.toml or lakefile.lean in {start_directory}" + (" or above it" if search_parents else ""),
        hint="Pass --dir with a Lake project, or create one with `leanscaffold init`.",
    )


def make_slug(name: str) -> str:
    """Return a theorem's full name as it appears in file names: its slug. Two names can share one slug."""
    return name.replace(".", "_")


def get_item_file(kind: str, name: str) -> str:
    """Return the file of a `theorem`, `definition` or `solution`."""
    return f"{_ITEM_PATH_PREFIXES[kind]}{make_slug(name)}.lean"


def get_file_slug(kind: str, file: str) -> str | None:
    """Return the slug of `file`, or None if `file` is not of that kind."""
    prefix = _ITEM_PATH_PREFIXES[kind]
    if file.startswith(prefix) and file.endswith(".lean") and "/" not in file[len(prefix) :]:
        return file[len(prefix) : -len(".lean")]
    return None


def list_theorem_slugs(root: Path) -> list[str]:
    """Return the sorted slugs of the theorem files on disk."""
    return sorted(
        filter(None, (get_file_slug("theorem", f"Theorems/{path.name}") for path in root.glob("Theorems/*.lean")))
    )


def get_target_slugs(solution_slug: str, declared_target_name: str | None) -> list[str]:
    """Return the slugs of the targets that a solution file may belong to, best first.

    `declared_target_name` is the target that its header comment or the policy names, if any.
    """
    if declared_target_name:
        return [make_slug(declared_target_name)]
    return [solution_slug, re.sub(r"_\d+$", "", solution_slug)]


def get_module_file(module: str) -> str:
    """Return the file of a module in a workspace whose sources start at its root."""
    return module.replace(".", "/") + ".lean"


PACKAGES_DIRECTORY = ".lake/packages"
