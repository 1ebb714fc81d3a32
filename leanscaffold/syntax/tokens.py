"""Split Lean code into tokens, without comments, docstrings or whitespace.

Users define their own symbols, so each symbol character is a token, except in a few core symbols. That makes `a+-b` and
`a + -b` equal. A literal is one verbatim token. An interpolated string is its prefix (`s!`), then fragments such as `"a
{` and `} b"` with the tokens of its code between them.
"""

import re
from collections.abc import Iterator
from typing import Literal, cast

import msgspec

from leanscaffold.syntax.masking import DOCSTRING_MARKER, MASK_FILLER, MODULE_DOC_MARKER, mask_non_code
from leanscaffold.syntax.names import IDENTIFIER, normalize_name

TokenKind = Literal["name", "number", "literal", "symbol"]
OPENING_BRACKETS = frozenset("([{⟨⦃")
CLOSING_BRACKETS = frozenset(")]}⟩⦄")

_TOKEN = re.compile(
    rf"""(?P<name>{IDENTIFIER.pattern})
    | (?P<number>0[xX][0-9a-fA-F_]+|0[bBoO][0-7_]+|[0-9][0-9_]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)
    | (?P<literal>"{MASK_FILLER}*+")
    | (?P<doc>[{DOCSTRING_MARKER}{MODULE_DOC_MARKER}]{MASK_FILLER}*+)
    | (?P<symbol>:=|=>|->|<-|<;>|<\|>|<\||\|>|\|\||\S)""".replace("«[^»]*+»", "«_*+»"),
    re.VERBOSE,
)
# What may open a comment, a literal or a quoted name, and the characters that have a meaning in a mask.
_NEEDS_MASK = re.compile(rf"""--|/-|["'«\ufeff{DOCSTRING_MARKER}{MODULE_DOC_MARKER}{MASK_FILLER}]""")


class Token(msgspec.Struct, frozen=True, gc=False):
    kind: TokenKind  # keywords and complete dotted names have the kind `name`
    text: str  # as written
    offset: int


def scan_tokens(text: str, masked_code: str, start: int, end: int) -> Iterator[Token]:
    """Yield the tokens of `text[start:end]`. `masked_code` is the mask of `text`."""
    for match in _TOKEN.finditer(masked_code, start, end):
        if match.lastgroup != "doc":
            yield Token(cast(TokenKind, match.lastgroup), text[match.start() : match.end()], match.start())


def read_tokens(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    """Return the tokens of `text[start:end]`, with offsets into `text`. `start` must be an offset of code."""
    span = text[start:end]
    tokens = scan_tokens(span, mask_non_code(span), 0, len(span))
    return [Token(token.kind, token.text, token.offset + start) for token in tokens] if start else list(tokens)


def split_tokens_without_masking(text: str) -> list[str] | None:
    """Return the texts that `read_tokens` would give, several times faster, or None if `text` needs masking."""
    return None if _NEEDS_MASK.search(text) else [match[0] for match in _TOKEN.finditer(text)]


def find_identifiers(text: str, start: int = 0, end: int | None = None) -> set[str]:
    """Return the names and keywords in `text[start:end]`, as Lean prints them."""
    return {normalize_name(token.text) for token in read_tokens(text, start, end) if token.kind == "name"}
