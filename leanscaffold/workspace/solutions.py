"""Decide which files are solutions, and which target each one belongs to."""

from collections.abc import Container

from leanscaffold.layout import get_file_slug, get_item_file, get_target_slugs
from leanscaffold.model.policy import Policy
from leanscaffold.syntax.metadata import read_header_comment


def find_solution_target(file: str, text: str, theorem_files: Container[str], policy: Policy) -> str | None:
    """Return the member of `theorem_files` that `file` is a solution of, or None.

    The policy's `[solutions]` table decides, else the Prove2Me header in `text`, else the `Sol_` file name.
    """
    candidate_files = (get_item_file("theorem", slug) for slug in list_possible_target_slugs(file, text, policy))
    return next((candidate_file for candidate_file in candidate_files if candidate_file in theorem_files), None)


def list_possible_target_slugs(file: str, text: str, policy: Policy) -> list[str]:
    """Return the slugs of the targets that `file` may belong to, best first. The list is empty for a non-solution."""
    if get_file_slug("theorem", file) is not None or get_file_slug("definition", file) is not None:
        return []
    target_name, slug = policy.target_by_solution_file.get(file), get_file_slug("solution", file)
    if not target_name and (header := read_header_comment(text)) and header.solution_number is not None:
        target_name = header.module_or_target_name
    return get_target_slugs(slug or "", target_name) if target_name or slug is not None else []
