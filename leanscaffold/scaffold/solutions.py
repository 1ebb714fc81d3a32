"""Choose the files of downloaded solutions, next to those that the workspace already has."""

import itertools
import re
from collections.abc import Container, Sequence
from copy import replace

from leanscaffold.layout import get_item_file, get_target_slugs, make_slug
from leanscaffold.model.sources import Item
from leanscaffold.scaffold.header_edits import set_header_status
from leanscaffold.scaffold.items import render_item
from leanscaffold.scaffold.writer import FileChange, WorkspaceWriter, decode_file
from leanscaffold.syntax.item_code import join_code
from leanscaffold.syntax.metadata import read_header_comment
from leanscaffold.util.hashing import hash_values


def plan_solution_changes(
    writer: WorkspaceWriter, solutions: Sequence[Item], new_theorem_files: Container[str]
) -> list[FileChange]:
    """Plan a file for each solution that the workspace lacks: its own number if unused, or else the next unused one."""
    if not solutions:
        return []

    def has_theorem(name: str) -> bool:
        file = get_item_file("theorem", name)
        return file in new_theorem_files or (writer.root / file).exists()

    existing_files = _index_existing_solutions(writer)
    used_files = {f"solutions/{path.name.casefold()}" for path in writer.root.glob("Solutions/*")}
    changes: dict[str, FileChange] = {}
    colliding_solutions: list[Item] = []

    def create_file(solution: Item) -> None:
        used_files.add(solution.file.casefold())
        changes[solution.file] = writer.plan_creation(solution.file, render_item(solution))

    unique_solutions: dict[tuple[str, str], Item] = {}
    for solution in solutions:
        # Without a `-- Prove2me |` header comment, the name is the file's slug, which may end in a solution number.
        match = re.fullmatch(r"(.+)_([2-9]|[1-9]\d{1,8})", solution.name)
        if match and not (solution.platform_status or has_theorem(solution.name)) and has_theorem(match[1]):
            solution = replace(solution, name=match[1], number=int(match[2]))
        unique_solutions.setdefault((make_slug(solution.name), _hash_code(solution.code)), solution)
    for (slug, code_hash), solution in unique_solutions.items():
        if file := existing_files.get((slug, code_hash)):
            changes[file] = _plan_status_update(writer, file, solution)
        elif solution.url and (file := existing_files.get((slug, solution.url))):  # The user edited this download.
            changes.setdefault(file, FileChange(file, "conflict"))
        elif solution.file.casefold() in used_files:
            colliding_solutions.append(solution)
        else:
            create_file(solution)
    for solution in colliding_solutions:
        for number in itertools.count(2):
            candidate = replace(solution, number=number)
            # `Sol_a_2` is reserved for a target `a_2`.
            if candidate.file.casefold() not in used_files and not has_theorem(f"{solution.name}_{number}"):
                create_file(candidate)
                break
    return list(changes.values())


def _hash_code(code: str) -> str:
    return hash_values(join_code(code))


def _index_existing_solutions(writer: WorkspaceWriter) -> dict[tuple[str, str], str]:
    """Map `(target slug, code hash)` and `(target slug, URL)` of each solution in the workspace to its file."""
    files: dict[tuple[str, str], str] = {}
    for path in sorted(writer.root.glob("Solutions/Sol_*.lean")):
        file = f"Solutions/{path.name}"
        text = decode_file(writer.read_file(file) or b"")
        header_comment = read_header_comment(text)
        target_name = (
            header_comment.module_or_target_name
            if header_comment and header_comment.solution_number is not None
            else None
        )
        keys = (
            [_hash_code(text[header_comment.end :]), header_comment.metadata_fields.get("url", "")]
            if header_comment
            else [_hash_code(text)]
        )
        for key in itertools.product(get_target_slugs(path.stem.removeprefix("Sol_"), target_name), keys):
            files.setdefault(key, file)
    return files


def _plan_status_update(writer: WorkspaceWriter, file: str, solution: Item) -> FileChange:
    """Record the verdict of `solution` in `file`, which has the same code, if that file is a download."""
    content = writer.read_file(file) or b""
    header_comment = read_header_comment(decode_file(content))
    if solution.platform_status and header_comment and "status" in header_comment.metadata_fields:
        return writer.plan_update(file, content, set_header_status(content, solution))
    return FileChange(file, "unchanged")
