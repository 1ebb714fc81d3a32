"""Read the metadata in the header comment of a workspace file.

The header is that of Formalpedia, Prove2Me's export, with more fields. An empty line ends it:

    -- Prove2me | Theorems.Thm_Ns_name        or: solution 2 for Ns.name
    -- status  : Open
    -- statement:
    --   Text, on any number of lines.
"""

import re
from typing import NamedTuple

import msgspec

from leanscaffold.model.sources import Role

# A placeholder replaces an item that was not found. Its code contains this; a file with any other code is not one.
PLACEHOLDER_MARK = "leanscaffold placeholder"
# The start of each page under `Missions/`.
GENERATED_MISSION_FILE_PREFIX = "<!-- leanscaffold mission page"

_HEADER = re.compile(r"[\ufeff\s]*--[ \xa0]*Prove2me[ \xa0]*\|(.*)\n?((?:--.*\n?)*+)", re.IGNORECASE)
_FIELD = re.compile(r"--[ \xa0]?([A-Za-z]+)[ \xa0]*:(.*)")
_INDENT = re.compile(r"--[ \xa0]{0,3}")
_SOLUTION_SUBJECT = re.compile(r"solution\s+(?:(\d{1,9})\s+)?for\s+(\S+)", re.IGNORECASE)
_ROLES: dict[str, Role] = {"goal": "goal", "milestone": "milestone"}


class FileMetadata(msgspec.Struct, frozen=True, omit_defaults=True):
    title: str | None = None
    text: str | None = None  # the informal statement, in Markdown
    platform_status: str | None = None  # Open, Proved, Disproved or Definition
    url: str | None = None
    mission: str | None = None  # the mission's title
    role: Role | None = None
    position: int = 0  # its index among the targets of its mission
    solution_for: str | None = None  # the target that a solution's header names
    placeholder: bool = False  # it replaces an item that `init` could not find


class HeaderComment(NamedTuple):
    """The parsed header comment of a file."""

    module_or_target_name: str  # the module, or for a solution its target
    solution_number: int | None  # the solution number, or None if the file is not a solution
    metadata_fields: dict[str, str]
    end: int  # the offset after the comment


def read_header_comment(text: str) -> HeaderComment | None:
    """Parse the header comment of `text`, or return None if it has none."""
    header = _HEADER.match(text)
    if header is None:
        return None
    fields: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in header[2].replace("\r\n", "\n").split("\n"):
        if field := _FIELD.fullmatch(line):
            lines = [field[2]]
            fields.setdefault(field[1].lower(), lines)
        else:
            lines.append(_INDENT.sub("", line, count=1))
    values = {key: value for key, parts in fields.items() if (value := "\n".join(parts).strip())}
    subject = header[1].strip()
    if solution := _SOLUTION_SUBJECT.match(subject):
        return HeaderComment(solution[2], int(solution[1] or 1), values, header.end())
    return HeaderComment(subject, None, values, header.end())


def read_metadata(text: str) -> FileMetadata:
    """Return the metadata of `text`, which is empty if it has no header comment. This never raises."""
    header_comment = read_header_comment(text)
    return FileMetadata() if header_comment is None else extract_metadata(header_comment, text)


def extract_metadata(header_comment: HeaderComment, text: str) -> FileMetadata:
    """Convert the fields of `header_comment`, which was read from `text`."""
    fields = header_comment.metadata_fields
    position = fields.get("position", "")
    return FileMetadata(
        title=fields.get("title"),
        text=fields.get("statement"),
        platform_status=fields["status"].split()[0] if "status" in fields else None,
        url=fields.get("url"),
        mission=fields.get("mission"),
        role=_ROLES.get(fields.get("role", "")),
        position=int(position) if position.isdecimal() and len(position) < 10 else 0,
        solution_for=None if header_comment.solution_number is None else header_comment.module_or_target_name,
        placeholder="placeholder" in fields and _is_placeholder_code(text[header_comment.end :]),
    )


def _is_placeholder_code(code: str) -> bool:
    code_lines = (line for line in map(str.strip, code.split("\n")) if line and not line.startswith("--"))
    return PLACEHOLDER_MARK in code and all("(sorry : Prop)" in line for line in code_lines)
