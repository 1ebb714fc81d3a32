"""Find the `sorry`, `admit` and `stop` tokens that are code.

`sorry` is a keyword. The other two are ordinary identifiers except at the start of a tactic, which depends on
indentation. In `masked_code`, comments and literals are replaced with filler of the same length.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

import msgspec

from leanscaffold.model.outline import Declaration, Sorry
from leanscaffold.syntax.masking import get_bracket_balance
from leanscaffold.syntax.names import IDENTIFIER, make_word_set
from leanscaffold.syntax.tokens import CLOSING_BRACKETS, OPENING_BRACKETS, scan_tokens

_SORRY = re.compile(r"sorry(?![A-Za-z0-9_])")
# No tactic is followed by an operator, but `(by admit : T)` has a colon.
_SORRY_TACTIC_PATTERNS = [
    re.compile(rf"{keyword}(?![\w'!?.])(?! *(?:{colon}|[=≤≥+*/^%]|[-<>] ))")
    for keyword, colon in (("admit", ":="), ("stop", ":"))
]
_TACTIC_BLOCK_START = re.compile(r"by\b|tactic|conv\b")
_BLOCK_KEYWORDS = frozenset({"by", "decreasing_by"})
_COMBINATORS = make_word_set(
    "· . try all_goals any_goals repeat repeat' repeat1' focus classical iterate stop fail_if_success unhygienic "
    "with_reducible with_reducible_and_instances with_unfolding_all with_unfolding_none show_term"
)
# For each separator, the tactics in which further tactics follow it.
_TACTICS_BY_SEPARATOR = {
    "=>": make_word_set("case case' next on_goal cases induction match intro fun_induction fun_cases conv tactic"),
    "|": frozenset({"first", "solve"}),
    "then": frozenset({"if"}),
    "else": frozenset({"if"}),
    "in": frozenset({"open", "set_option"}),
}
_MAX_BRANCH_DEPTH = 20
_TOKENS_NEEDING_CONTINUATION = frozenset(
    {":=", "=>", ",", ":", "with", "from", "<|", "$", "+", "-", "=", "first", "solve"}
)


class _TacticBlock(msgspec.Struct):
    """A sequence of tactics, or a bracketed term."""

    has_tactics: bool
    bracketed: bool = False
    column: int | None = None
    tactic: str = ""  # the keyword of the current tactic
    binding_count: int = 0  # its `let` and `have` terms, each of which consumes one `;`
    has_alternatives: bool = False  # that tactic has a `with |`


def _close_inner_blocks(blocks: list[_TacticBlock], lexeme: str, previous_lexeme: str) -> None:
    """Close the blocks between a mid-line `|` or `else` and the tactic that it belongs to."""
    blocks[-1].has_alternatives |= (previous_lexeme, lexeme) == ("with", "|")
    for depth, block in enumerate(reversed(blocks[-_MAX_BRANCH_DEPTH:])):
        if block.tactic in _TACTICS_BY_SEPARATOR[lexeme] or (lexeme == "|" and block.has_alternatives):
            del blocks[len(blocks) - depth :]
            return
        if block.bracketed:
            return


def _iter_tactic_starts(masked_code: str, start: int, end: int) -> Iterator[int]:
    """Yield the offset of each tactic within one command."""
    blocks = [_TacticBlock(has_tactics=False)]
    bracket_depth = 0
    expects_tactic = False
    previous_lexeme = ""
    line_start = masked_code.rfind("\n", max(start - 200, 0), start) + 1 or start
    for token in scan_tokens(masked_code, masked_code, start, end):
        lexeme = token.text
        newline_offset = masked_code.rfind("\n", start, token.offset)
        start = token.offset
        if newline_offset >= 0:
            line_start = newline_offset + 1
        column = token.offset - line_start
        block = blocks[-1]
        if newline_offset >= 0 and not expects_tactic and block.has_tactics:
            if previous_lexeme in _TOKENS_NEEDING_CONTINUATION:
                block.column = min(column, block.column or 0) if lexeme == "|" else block.column
            else:
                while block.has_tactics and not block.bracketed and column < (block.column or 0):
                    blocks.pop()
                    block = blocks[-1]
                expects_tactic = block.has_tactics and column == block.column and lexeme not in _TACTICS_BY_SEPARATOR
        if lexeme in ("|", "else") and newline_offset < 0:
            _close_inner_blocks(blocks, lexeme, previous_lexeme)
            block = blocks[-1]
        starts_tactic, expects_tactic = (
            expects_tactic and token.kind != "number",
            expects_tactic and token.kind == "number",
        )
        if starts_tactic:
            block.column = column if block.column is None else block.column
            block.tactic, block.binding_count, block.has_alternatives = lexeme, 0, False
            yield token.offset
        if lexeme in OPENING_BRACKETS:
            blocks.append(_TacticBlock(has_tactics=starts_tactic and lexeme in "({[", bracketed=True))
            bracket_depth += 1
            expects_tactic = blocks[-1].has_tactics
        elif lexeme in CLOSING_BRACKETS:
            while bracket_depth and not blocks.pop().bracketed:
                pass
            bracket_depth = max(bracket_depth - 1, 0)
        elif (
            lexeme in _BLOCK_KEYWORDS
            or (starts_tactic and lexeme in _COMBINATORS)
            or (lexeme == "|" and previous_lexeme in ("tactic", "tacticSeq", "conv"))
            or block.tactic in _TACTICS_BY_SEPARATOR.get(lexeme, ())
        ):
            blocks.append(_TacticBlock(has_tactics=True))
            expects_tactic = True
        elif lexeme in ("let", "have") and not starts_tactic:
            block.binding_count += 1
        elif lexeme == ";" and block.binding_count:
            block.binding_count -= 1
        elif lexeme in (";", "<;>"):
            expects_tactic = block.has_tactics
        previous_lexeme = lexeme


def _is_keyword(masked_code: str, offset: int) -> bool:
    """Return whether the `sorry` at `offset` is a complete token, and not a field or a name literal."""
    identifier = IDENTIFIER.match(masked_code, offset)
    if identifier is None or identifier[0] != "sorry":
        return False
    start = offset
    while start and (masked_code[start - 1] in "0123456789'!?" or masked_code[start - 1].isdigit()):
        start -= 1
    previous_character = masked_code[start - 1] if start else " "
    if start == offset and (
        previous_character in "`$" or (previous_character == "." and masked_code[start - 2 : start] != "..")
    ):
        return False
    return not IDENTIFIER.match(previous_character)


def _iter_constructor_offsets(masked_code: str, declaration: Declaration) -> Iterator[int]:
    """Yield the offset of each constructor of an inductive type whose name starts with `sorry`."""
    depth, start = 0, declaration.signature_end
    for bar in re.compile(r"\|\s*+(?=sorry)").finditer(masked_code, start, declaration.end):
        depth += get_bracket_balance(masked_code[start : bar.end()])
        start = bar.end()
        if depth <= 0:
            yield start


def find_sorries(
    text: str, masked_code: str, command_starts: list[int], declarations: list[Declaration]
) -> tuple[Sorry, ...]:
    """Return the sorries of `text`, in order.

    `masked_code` is its mask with syntax quotations kept, and `command_starts` has the sorted offsets of its commands.
    """
    keywords_by_offset = {
        match.start(): "sorry" for match in _SORRY.finditer(masked_code) if _is_keyword(masked_code, match.start())
    }
    if keywords_by_offset:
        for declaration in declarations:
            if declaration.keyword in ("inductive", "coinductive"):
                for offset in _iter_constructor_offsets(masked_code, declaration):
                    keywords_by_offset.pop(offset, None)
    candidates_by_command: dict[int, dict[int, str]] = {}
    for pattern in _SORRY_TACTIC_PATTERNS if "admit" in masked_code or "stop" in masked_code else ():
        for match in pattern.finditer(masked_code):
            candidates_by_command.setdefault(bisect_right(command_starts, match.start()), {})[match.start()] = match[0]
    for index, candidates in candidates_by_command.items():
        start, last_offset = command_starts[index - 1] if index else 0, max(candidates)
        if _TACTIC_BLOCK_START.search(masked_code, start, last_offset):
            tactic_offsets = _iter_tactic_starts(masked_code, start, last_offset + len(candidates[last_offset]))
            keywords_by_offset.update((offset, candidates[offset]) for offset in tactic_offsets if offset in candidates)
    sorries = []
    line, line_start, scanned_offset = 1, int(text.startswith("\ufeff")), 0
    for offset in sorted(keywords_by_offset):
        line += text.count("\n", scanned_offset, offset)
        line_start = text.rfind("\n", scanned_offset, offset) + 1 or line_start
        scanned_offset = offset
        sorries.append(Sorry(line, offset - line_start, offset, keywords_by_offset[offset]))
    return tuple(sorries)
