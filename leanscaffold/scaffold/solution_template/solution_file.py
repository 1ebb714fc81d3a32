"""Create solution files without overwriting any existing file."""

from itertools import count
from pathlib import Path
from typing import Literal

import msgspec

from leanscaffold.layout import get_item_file
from leanscaffold.scaffold.solution_template.compose import compose_solution_template
from leanscaffold.scaffold.solution_template.target import find_target
from leanscaffold.syntax.metadata import read_header_comment
from leanscaffold.util.files import write_atomically


class SolutionFile(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold solve --format json`."""

    schema: Literal[1] = 1
    target: str
    disproof: bool
    file: str  # relative to the workspace root
    line: int  # the line of the `sorry` to replace
    code: str  # the complete file content
    notices: list[str]


def create_solution_file(
    root: Path,
    name: str,
    *,
    disprove: bool = False,
    keep_namespace: bool = False,
    lean_source_directory: Path | None = None,
) -> SolutionFile:
    """Write a solution of `name` with `sorry` as its proof. `lean_source_directory` is Lean's `src/lean`."""
    target = find_target(root, name)
    template = compose_solution_template(
        root, target, disprove=disprove, keep_namespace=keep_namespace, lean_source_directory=lean_source_directory
    )
    file, code = write_solution_file(root, target.name, template.code)
    return SolutionFile(
        target=target.name, disproof=disprove, file=file, line=code.count("\n"), code=code, notices=template.notices
    )


def write_solution_file(root: Path, target_name: str, code: str) -> tuple[str, str]:
    """Write `code` as a new solution of `target_name`, and return its relative path and its content.

    `target_name` is the target's full name. The file gets the first unused solution number, also under concurrent
    calls. Its first line names the target; if `code` has a solution header already, only that line is replaced.
    """
    file, number = _reserve_solution_file(root, target_name)
    code = code.removeprefix("\ufeff")
    header = read_header_comment(code)
    body = code.lstrip().partition("\n")[2] if header and header.solution_number is not None else f"\n{code}"
    content = f"-- Prove2me | solution {number} for {target_name}\n{body}"
    try:
        write_atomically(root / file, content)
    except BaseException:
        (root / file).unlink()
        raise
    return file, content


def _reserve_solution_file(root: Path, target_name: str) -> tuple[str, int]:
    """Create an empty file under the first unused solution number, and return its path and that number."""
    for number in count(1):
        numbered_name = target_name if number == 1 else f"{target_name}_{number}"
        # `Sol_a_2` would be attributed to a target `a_2`.
        if number > 1 and (root / get_item_file("theorem", numbered_name)).exists():
            continue
        file = get_item_file("solution", numbered_name)
        (root / file).parent.mkdir(exist_ok=True)
        try:
            (root / file).touch(exist_ok=False)
        except FileExistsError:
            continue
        return file, number
    raise AssertionError("unreachable")
