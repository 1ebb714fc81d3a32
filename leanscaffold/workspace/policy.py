"""Parse `leanscaffold.toml`, the optional, hand-edited policy of a workspace."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any
lazy import shlex

import msgspec
lazy import tomli

from leanscaffold.errors import InputError
from leanscaffold.layout import POLICY_FILE
from leanscaffold.model.policy import Policy, normalize_policy_path
from leanscaffold.util.files import decode_text
from leanscaffold.util.text import suggest_names

_STRING_LIST_DESCRIPTION = 'a list of strings, as in ["one", "two"]'
_EXPECTED_TYPES = {
    "require-update": "true or false",
    "solutions": 'a table from quoted file paths to target names, as in "Solutions/First.lean" = "Paper.main"',
}


def load_policy(root: Path) -> Policy:
    """Read the policy of the workspace at `root`, or return the default if it has no policy file."""
    path = root / POLICY_FILE
    return parse_policy(path.read_bytes()) if path.exists() else Policy()


def parse_policy(data: bytes, file: str = POLICY_FILE) -> Policy:
    """Parse and validate `data`. Errors name `file` and the line."""
    text = decode_text(data, file).replace("\xa0", " ")
    table = _parse_toml(text, file)
    for key, value in table.items():
        _validate_setting(key, value, text, file)
    if solutions := table.pop("solutions", None):
        table["solutions"] = {normalize_policy_path(path): target for path, target in solutions.items()}
    policy = msgspec.convert(table, Policy)
    if problem := next(_find_invalid_values(policy), None):
        key, message = problem
        raise InputError(message, file=file, line=_find_key_line(key, text))
    return policy


def _parse_toml(text: str, file: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except RecursionError as error:
        raise InputError("this is not valid TOML: it is nested too deeply", file=file) from error
    except tomli.TOMLDecodeError as error:
        message = f"this is not valid TOML: {error.msg}"
        if character := text[error.pos : error.pos + 1]:
            is_ascii = character.isascii()
            message += f", at {character!r}" if is_ascii else f", at a {unicodedata.name(character, ascii(character))}"
        raise InputError(message, file=file, line=error.lineno) from error


def _validate_setting(key: str, value: object, text: str, file: str) -> None:
    keys = Policy.__struct_encode_fields__
    if key not in keys:
        message = f"unknown key `{key}`" + "".join(
            f"; the nearest is `{name}`" for name in suggest_names(key, keys)[:1]
        )
        hint = f"The keys are {', '.join(keys)}, all at the top level."
        raise InputError(message, file=file, line=_find_key_line(key, text), hint=hint)
    if key == "solutions" and isinstance(value, dict) and (nested_key := next((k for k in keys if k in value), None)):
        message = f"`{nested_key}` is inside the `[solutions]` table; move it above that table"
        raise InputError(message, file=file, line=_find_key_line(nested_key, text))
    try:
        msgspec.convert({key: value}, Policy)
    except msgspec.ValidationError as error:
        message = f"`{key}` must be {_EXPECTED_TYPES.get(key, _STRING_LIST_DESCRIPTION)}"
        raise InputError(message, file=file, line=_find_key_line(key, text)) from error


def _find_invalid_values(policy: Policy) -> Iterator[tuple[str, str]]:
    """Yield the key and an error message for each value that has the right type and cannot be used."""
    if "sorryAx" in policy.allowed_axioms:
        yield "allowed-axioms", "`sorryAx` cannot be allowed: it is `sorry`"
    for command in policy.checkers:
        try:
            if not shlex.split(command):
                yield "checkers", "`checkers` contains an empty command"
        except ValueError as error:
            yield "checkers", f"the checker command {command!r} is invalid: {error}"
    for path in policy.target_by_solution_file:
        if not path.endswith(".lean"):
            yield path, f"`{path}` in `[solutions]` is not the path of a .lean file"


def _find_key_line(key: str, text: str) -> int | None:
    match = re.search(rf"""^[ \t\["']*{re.escape(key)}["' \t]*[=.\]]""", text, re.MULTILINE)
    return text.count("\n", 0, match.start()) + 1 if match else None
