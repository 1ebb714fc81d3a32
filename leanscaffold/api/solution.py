"""`solve`: write a solution file with the target's statement, and `sorry` for its proof."""

from copy import replace
from pathlib import Path

from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.toolchain.discovery import ensure_toolchain
from leanscaffold.scaffold.solution_template.solution_file import SolutionFile, create_solution_file


def create_solution(root: Path, name: str, context: Context, *, disprove: bool, keep_namespace: bool) -> SolutionFile:
    """Write a solution file that states the target `name` and has `sorry` for its proof."""
    lean_source_directory = find_lean_sources(root, context)
    return create_solution_file(
        root, name, disprove=disprove, keep_namespace=keep_namespace, lean_source_directory=lean_source_directory
    )


def find_lean_sources(root: Path, context: Context) -> Path | None:
    """Return the source directory of the pinned Lean if it is installed. This never downloads a toolchain."""
    try:
        return ensure_toolchain(root, Context(replace(context.config, offline=True))).prefix / "src" / "lean"
    except EnvironmentFailure:
        return None
