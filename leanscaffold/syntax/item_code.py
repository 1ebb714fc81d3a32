"""Validate and assemble the parts of an item that are written to paths and to Lean: its name and its code."""

import re
from collections.abc import Iterable

from leanscaffold.errors import InputError
from leanscaffold.layout import make_slug
from leanscaffold.model.outline import Command
from leanscaffold.model.sources import ItemKind
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.names import format_lean_name, split_name
lazy from leanscaffold.syntax.outline import read_outline

# File systems allow 255 bytes, and Lake appends as much as `.olean.private.hash`.
MAX_NAME_BYTES = 200

_NAME_COMPONENT = r"[^\W\d][\w'!?]*"
UNQUOTED_NAME_PATTERN = re.compile(rf"{_NAME_COMPONENT}(?:\.{_NAME_COMPONENT})*")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)  # an id on the platform
THEOREM_KEYWORDS = ("theorem", "lemma")
SECTION_KEYWORDS = ("namespace", "section", "end")
_LEADING_EMPTY_LINES = re.compile(r"\A\s*\n")
_DEFINITION_NAME = re.compile(r"[\w'!?]+")


def validate_name(kind: ItemKind, name: str, origin: str, line: int | None = None) -> str:
    """Return `name`, or raise `InputError` if it cannot be part of a file name and of an `import` line."""
    if len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        problem = f"is longer than the limit of {MAX_NAME_BYTES} bytes"
    elif not (_DEFINITION_NAME if kind == "definition" else UNQUOTED_NAME_PATTERN).fullmatch(name):
        problem = "is not a plain Lean name, so no file can be named after it"
    else:
        return name
    raise InputError(f"the {kind} name {name[:80]!r} {problem}", file=origin, line=line)


def normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def join_code(*parts: str) -> str:
    """Join `parts` with empty lines, and end the result with one newline."""
    trimmed = (_LEADING_EMPTY_LINES.sub("", normalize_newlines(part), count=1).rstrip() for part in parts)
    return "\n\n".join(filter(None, trimmed)) + "\n"


def get_closing_commands(scope: Iterable[Command]) -> list[str]:
    """Return the `end` commands that close the namespaces and sections of `scope`."""
    open_section_names: list[list[str]] = []
    for command in scope:
        if command.keyword == "end":  # it closed the last components of a dotted name
            del open_section_names[-1][-len(split_name(command.name)) :]
        elif command.keyword in SECTION_KEYWORDS:
            open_section_names.append(split_name(command.name))
    return [f"end {format_lean_name(parts)}".rstrip() for parts in reversed(open_section_names)]


def find_theorem_by_slug(code: str, name: str) -> str | None:
    """Return the full name of the declaration in `code` that equals `name`, with `_` for `.` in both."""
    return next(
        (
            declaration.name
            for declaration in read_outline(code).declarations
            if declaration.name and make_slug(declaration.name) == make_slug(name)
        ),
        None,
    )


def get_imports(code: str) -> tuple[str, ...]:
    return tuple(import_clause.module for import_clause in read_header(code).imports)
