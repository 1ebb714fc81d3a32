"""Read a saved JSON document: a response of the Prove2Me API, or a mission proposal.

An item that the document refers to without its code goes into `ParseResult.references_to_fetch`, by name or id.
"""

from copy import replace
from typing import Any

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.model.sources import ParseResult
from leanscaffold.sources import api_rows
from leanscaffold.sources.limits import MAX_JSON_DEPTH
from leanscaffold.sources.mission_code import extract_mission_code

JsonObject = dict[str, Any]

_WRAPPER_KEYS = ("missions", "mission", "theorems", "theorem", "definitions", "items", "problems", "data")


def read_json_document(text: str, origin: str) -> ParseResult:
    """Read the missions, items and lookups in `text`. The result is empty for unrelated JSON."""
    result = ParseResult()
    _collect_value(_decode_json(text, origin), origin, result, 0)
    return result


def _make_depth_error(origin: str) -> InputError:
    return InputError(f"this JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels", file=origin)


def _decode_json(text: str, origin: str) -> object:
    data = text.encode()
    try:
        return msgspec.json.decode(data)
    except RecursionError as error:
        raise _make_depth_error(origin) from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause, _, byte = str(error).removesuffix(")").partition(" (byte ")
        line = data.rstrip().count(b"\n", 0, int(byte) if byte.isdecimal() else None) + 1
        message = "this JSON is truncated" if "truncated" in cause else cause
        raise InputError(message, file=origin, line=line) from error


def _has_code(row: JsonObject) -> bool:
    return bool(row.get("formal_statement")) or isinstance(row.get("definition"), str)


def _collect_value(value: object, origin: str, result: ParseResult, depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise _make_depth_error(origin)
    if isinstance(value, list):
        for element in value:
            _collect_value(element, origin, result, depth + 1)
    elif not isinstance(value, dict):
        return
    elif _has_code(value):
        result.items.append(api_rows.read_item(value, origin))
    elif mission_row := _get_mission_row(value):
        result.extend(_read_mission(mission_row, origin))
    elif name_or_id := _get_name_or_id(value):
        result.references_to_fetch.append(name_or_id)
    else:
        for key in (*_WRAPPER_KEYS, "milestones", "definition"):
            _collect_value(value.get(key), origin, result, depth + 1)


def _get_name_or_id(row: JsonObject) -> str | None:
    """Return the name or id to look up, for a row that refers to an item without its code."""
    values = (row.get(key) for key in ("theorem_name", "definition_name", "theorem_id", "definition_id"))
    return next((value for value in values if value and isinstance(value, str)), None)


def _get_mission_row(row: JsonObject) -> JsonObject | None:
    """Return the mission or proposal in `row`, merged with its sibling fields, or None."""
    for key in ("proposal", "mission"):
        if isinstance(row.get(key), dict):
            row = {**row, **row[key]}
    is_mission = any(key in row for key in ("main_theorem", "mission_type", "proposal", "mission", "milestones"))
    has_sections = "## " in str(row.get("description"))
    return row if "name" in row and (is_mission or has_sections or ("items" in row and "description" in row)) else None


def _read_mission(row: JsonObject, origin: str) -> ParseResult:
    """Read a mission with its items. Each item of a proposal states whether it is the goal or a milestone."""
    item_rows = api_rows.convert_json(row.get("items") or [], list[JsonObject], origin)
    milestone_rows = api_rows.convert_json(row.get("milestones") or [], list[JsonObject], origin)
    goal_row = row.get("main_theorem")
    for item_row in item_rows:
        if item_row.get("goal") is True or (row.get("main_item_id") and item_row.get("id") == row["main_item_id"]):
            goal_row = item_row
        elif item_row.get("milestone"):
            milestone = api_rows.convert_json(
                {} if item_row["milestone"] is True else item_row["milestone"], JsonObject, origin
            )
            text = milestone.get("description") or milestone.get("milestone_description")
            milestone_rows.append({"title": milestone.get("title"), "milestone_description": text, "theorem": item_row})
    mission = api_rows.read_mission({**row, "main_theorem": goal_row}, milestone_rows, origin)
    result = extract_mission_code(mission)
    # The goal's row in a mission lacks the preamble, without which its statement does not compile.
    theorem_rows = (
        item_row
        for item_row in (
            row.get("main_theorem"),
            *(milestone.get("theorem") for milestone in row.get("milestones") or ()),
        )
    )
    for item_row in (*item_rows, *(item_row for item_row in theorem_rows if item_row and "preamble" in item_row)):
        if _has_code(item_row):
            item = api_rows.read_item(item_row, origin)
            result.items.append(replace(item, mathlib=item.mathlib or mission.mathlib))
        elif name_or_id := _get_name_or_id(item_row):
            result.references_to_fetch.append(name_or_id)
    return result
