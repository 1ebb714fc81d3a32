"""Shorten results so that they fit an agent's context."""

from typing import Any

import msgspec

MAX_STRING_LENGTH = 1500
MAX_RESULT_LENGTH = 12_000


def truncate_text(text: str, max_length: int) -> str:
    """Omit the middle of a longer `text`. The end is kept, because a goal has its conclusion there."""
    if len(text) <= max_length:
        return text
    half_length = max_length // 2
    return f"{text[:half_length]}\n[{len(text) - 2 * half_length} characters omitted]\n{text[-half_length:]}"


def encode_summary(value: object, max_items: int) -> str:
    """Encode `value` as JSON without empty fields, with at most `max_items` items in each list.

    A truncated list `name` gets a sibling `name_omitted` with the number of omitted items. The limit is halved until
    the result has at most `MAX_RESULT_LENGTH` characters, or each list has one item.
    """
    plain_value = msgspec.to_builtins(value)
    while True:
        text = msgspec.json.encode(_truncate_value(plain_value, max_items)).decode()
        if len(text) <= MAX_RESULT_LENGTH or max_items == 1:
            return text
        max_items //= 2


def _truncate_value(value: Any, max_items: int) -> Any:
    if isinstance(value, str):
        return truncate_text(value, MAX_STRING_LENGTH)
    if isinstance(value, list | tuple):
        return [_truncate_value(item, max_items) for item in value[:max_items]]
    if not isinstance(value, dict):
        return value
    fields = {}
    for name, item in value.items():
        if item not in (None, "", (), [], {}):
            fields[name] = _truncate_value(item, max_items)
        if isinstance(item, list | tuple) and len(item) > max_items:
            fields[f"{name}_omitted"] = len(item) - max_items
    return fields
