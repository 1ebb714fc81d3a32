"""Split Lean code into the coarse tokens of `grammars/lean_outline.lark`: about four per command.

In `masked_code`, comments and literals are replaced with filler of the same length.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from leanscaffold.syntax.boundaries import DECLARATION_KEYWORDS, iter_command_heads, match_command_head
from leanscaffold.syntax.masking import find_outside_brackets
from leanscaffold.syntax.names import IDENTIFIER, make_word_set
from leanscaffold.syntax.signature import find_signature_end

_SCOPE_DELIMITER_KEYWORDS = frozenset({"namespace", "section", "end"})
_PREFIX_KEYWORDS = make_word_set("open set_option variable include omit universe attribute seal unseal #guard_msgs")
_BEFORE_NAME = re.compile(r"\s*+(?:\(\s*+priority\s*+:=(?>(?:[^()]++|\([^()]*+\))*)\)\s*+)?")
_IN_KEYWORD = re.compile(r"in(?<=[\s)\]}\"]in)(?![\w'!?.])\s*+")
_WHITESPACE = re.compile(r"\s*+")


class OutlineToken(msgspec.Struct, gc=False):
    """A token for lark, which reads only its `type`. A `lark.Token` takes ten times as long to create."""

    type: str
    start: int
    end: int


def _skip_pattern(pattern: re.Pattern[str], masked_code: str, start: int, end: int) -> int:
    match = pattern.match(masked_code, start, end)
    return match.end() if match else start


def _find_prefix_separator(masked_code: str, keyword: str, start: int, end: int) -> re.Match[str] | None:
    """Find the `in` that makes a command a prefix of the next one."""
    # In `open private x in Module` and in unknown commands, only a trailing `in` is a separator.
    if keyword not in _PREFIX_KEYWORDS or masked_code.startswith(" private ", start):
        return _IN_KEYWORD.match(masked_code, end - 2, end) if end - 2 > start else None
    return next(find_outside_brackets(_IN_KEYWORD, masked_code, start, end), None)


def lex_code(masked_code: str, start: int) -> Iterator[OutlineToken]:
    """Yield the tokens from `start` on, in a sequence that the grammar always accepts."""
    in_mutual = False
    for head, next_head in pairwise(
        [*iter_command_heads(masked_code, start), match_command_head(masked_code, len(masked_code))]
    ):
        command_end = head.start() + len(masked_code[head.start() : next_head.start()].rstrip())
        while True:
            docstring, attributes, modifiers, keyword = head.groups()
            if docstring:
                yield OutlineToken("DOCSTRING", *head.span(1))
            if attributes:
                yield OutlineToken("ATTRIBUTES", *head.span(2))
            if modifiers:
                yield OutlineToken("MODIFIERS", *head.span(3))
            start, position = head.span(4)
            start, position, head_end = (
                min(start, command_end),
                min(position, command_end),
                min(head.end(), command_end),
            )
            if keyword in DECLARATION_KEYWORDS:
                yield OutlineToken("DECLARATION", start, position)
                kind = "inductive" if masked_code.endswith("inductive", start, head_end) else keyword
                name = IDENTIFIER.match(
                    masked_code, _skip_pattern(_BEFORE_NAME, masked_code, head_end, command_end), command_end
                )
                if name and keyword != "example":
                    head_end = name.end()
                    yield OutlineToken("NAME", name.start(), head_end)
                body_start = find_signature_end(masked_code, kind, head_end, command_end)
                yield OutlineToken("SIGNATURE", head_end, body_start)
                if body_start < command_end:
                    yield OutlineToken("BODY", body_start, command_end)
                break
            if keyword == ("end" if in_mutual else "mutual") and not (in_mutual and start > head.start()):
                yield OutlineToken("END_MUTUAL" if in_mutual else "MUTUAL", start, position)
                in_mutual = not in_mutual
            elif keyword in _SCOPE_DELIMITER_KEYWORDS:
                yield OutlineToken("SCOPE_KEYWORD", start, position)
                if name := IDENTIFIER.match(
                    masked_code, _skip_pattern(_WHITESPACE, masked_code, position, command_end), command_end
                ):
                    position = name.end()
                    yield OutlineToken("NAME", name.start(), position)
            else:
                yield OutlineToken("KEYWORD", start, position)
                separator = _find_prefix_separator(masked_code, keyword, head_end, command_end)
                yield OutlineToken("TEXT", position, separator.start() if separator else command_end)
                if separator is None:
                    break
                position = separator.start() + 2
                yield OutlineToken("IN", separator.start(), position)
            position = _skip_pattern(_WHITESPACE, masked_code, position, command_end)
            if position == command_end:
                break
            head = match_command_head(masked_code, position)
