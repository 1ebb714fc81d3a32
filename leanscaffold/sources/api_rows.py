"""Convert the JSON objects (rows) of the Prove2Me API and of mission proposals to items and missions.

Each reader takes decoded JSON, ignores unknown fields, and raises `InputError` for a field of the wrong type.
"""

from collections.abc import Sequence
from copy import replace

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.model.sources import Item, ItemKind, Mission, Target
from leanscaffold.syntax.item_code import get_imports, join_code, normalize_newlines, validate_name
lazy from leanscaffold.sources.mission import read_description

PLATFORM_URL = "https://prove2.me"


class _ItemRow(msgspec.Struct):
    """A theorem or a definition. Older replies give a definition a theorem's field names."""

    id: str | None = None
    theorem_id: str | None = None
    definition_id: str | None = None
    theorem_name: str | None = None
    definition_name: str | None = None
    theorem_title: str | None = None
    definition_title: str | None = None
    status: str | None = None
    preamble: str | None = None
    formal_statement: str | None = None
    definition: str | None = None
    natural_language_statement: str | None = None
    source: str | None = None
    tags: list[str] | None = None
    mathlib_rev: str | None = None
    env: str | None = None  # the Mathlib commit
    created_by_username: str | None = None
    created_at: str | None = None


class _SubmissionRow(msgspec.Struct):
    id: str | None = None
    status: str | None = None
    proof_type: str | None = None
    username: str | None = None
    accepted_at: str | None = None


class _MilestoneRow(msgspec.Struct):
    title: str | None = None
    milestone_description: str | None = None
    sort_order: float | None = None
    theorem: _ItemRow | None = None


class _MissionRow(msgspec.Struct):
    name: str
    id: str | None = None
    description: str | None = None
    env: str | None = None  # the Mathlib commit
    main_theorem: _ItemRow | None = None


def convert_json[Row](row: object, row_type: type[Row], origin: str) -> Row:
    """Convert the decoded JSON `row` to `row_type`, or raise `InputError` about `origin`."""
    try:
        return msgspec.convert(row, row_type)
    except msgspec.ValidationError as error:
        raise InputError(f"unexpected JSON: {error}", file=origin) from error


def _normalize_text(text: str | None) -> str | None:
    return normalize_newlines(text or "").strip() or None


def _normalize_line(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None


def read_item(row: object, origin: str) -> Item:
    """Convert `row` to a theorem or a definition."""
    fields = convert_json(row, _ItemRow, origin)
    kind: ItemKind = "definition" if fields.definition or fields.definition_name else "theorem"
    name = fields.definition_name or fields.theorem_name
    if not name:
        raise InputError("an item has neither `theorem_name` nor `definition_name`", file=origin)
    validate_name(kind, name, origin)
    code_field, body = (
        ("definition", fields.definition) if kind == "definition" else ("formal_statement", fields.formal_statement)
    )
    if not body or not body.strip():
        raise InputError(f"the {kind} {name} has no `{code_field}`", file=origin)
    code = join_code(body) if kind == "definition" else join_code(fields.preamble or "", body)
    platform_id = _normalize_line(fields.definition_id or fields.theorem_id)
    return Item(
        kind=kind,
        name=name,
        title=_normalize_text(fields.definition_title or fields.theorem_title),
        platform_status=_normalize_line(fields.status),
        author=_normalize_line(fields.created_by_username),
        mathlib=_normalize_line(fields.mathlib_rev or fields.env),
        imports=get_imports(code),
        code=code,
        text=_normalize_text(fields.natural_language_statement),
        source=_normalize_text(fields.source),
        tags=_normalize_line(", ".join(fields.tags or ())),
        created=_normalize_line(fields.created_at),
        url=platform_id and f"{PLATFORM_URL}/theorems/{platform_id}",
        id=platform_id,
        origin=origin,
    )


def read_submission(row: object, content: str, target: Item, number: int, origin: str) -> Item:
    """Convert a row of `/theorems/:id/submissions` and its code, `content`. `number` starts at 1."""
    fields = convert_json(row, _SubmissionRow, origin)
    code = join_code(content)
    return Item(
        kind="solution",
        name=target.name,
        platform_status=_normalize_line(fields.status),
        author=_normalize_line(fields.username),
        mathlib=target.mathlib,
        imports=get_imports(code),
        code=code,
        created=_normalize_line(fields.accepted_at),
        url=_normalize_line(fields.id and f"{PLATFORM_URL}/submissions/{fields.id}"),
        id=_normalize_line(fields.id),
        number=number,
        disproof=fields.proof_type == "disprove",
        origin=origin,
    )


def read_mission(row: object, milestone_rows: Sequence[object], origin: str) -> Mission:
    """Convert a row of `/missions` and its milestone rows.

    A target that links to a theorem has its `name` and `id`. These rows lack the preamble, so the caller must still
    fetch that theorem.
    """
    fields = convert_json(row, _MissionRow, origin)
    title = _normalize_line(fields.name) or "Untitled mission"
    description_mission = read_description(normalize_newlines(fields.description or ""), title, origin)
    targets = []
    if goal := fields.main_theorem:
        targets.append(
            _link_target(Target("goal", goal.theorem_title or "", goal.natural_language_statement or ""), goal)
        )
    for milestone in sorted(
        convert_json(list(milestone_rows), list[_MilestoneRow], origin), key=lambda milestone: milestone.sort_order or 0
    ):
        targets.append(
            _link_target(
                Target("milestone", milestone.title or "", milestone.milestone_description or ""), milestone.theorem
            )
        )
    for target in targets:
        if target.name:
            validate_name("theorem", target.name, origin)
    return replace(
        description_mission,
        targets=tuple(targets) or description_mission.targets,
        mathlib=_normalize_line(fields.env),
        url=_normalize_line(fields.id and f"{PLATFORM_URL}/missions/{fields.id}") if goal and goal.theorem_id else None,
        id=_normalize_line(fields.id),
    )


def _link_target(target: Target, theorem: _ItemRow | None) -> Target:
    name = theorem.theorem_name if theorem else None
    return Target(
        role=target.role,
        title=_normalize_line(target.title) or name or target.role.capitalize(),
        text=_normalize_text(target.text) or "",
        name=name,
        id=_normalize_line(theorem.theorem_id or theorem.id) if theorem else None,
    )
