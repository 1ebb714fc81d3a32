"""Read the binders of a statement, and find its free names.

This covers the binding forms of core Lean and Mathlib's big operators. A name that a user-defined notation binds counts
as free.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from leanscaffold.syntax.names import make_word_set, split_name
from leanscaffold.syntax.tokens import CLOSING_BRACKETS, OPENING_BRACKETS, Token

_BIG_OPERATORS = make_word_set("∑ ∏ ∫ ⨍ ⨆ ⨅ ⋃ ⋂")
_LET_KEYWORDS = make_word_set("let have letI haveI")
_BINDING_KEYWORDS = make_word_set("∀ ∃ Π Σ λ fun forall exists") | _BIG_OPERATORS | _LET_KEYWORDS
_RELATIONS = make_word_set("= ≠ < > ≤ ≥ ∧ ∨ → ↔")
_OPERATOR_WITH_LETTER = re.compile(r"\s(?:[~→≃↪][A-Za-z][\s\[]|=[oOΘ]\[)")  # as in `E →L[𝕜] F`


class Binder(NamedTuple):
    """A bracketed group such as `(a b : Nat)` or `[Add α]`, or one bare name."""

    brackets: str  # the opening and the closing bracket, or "" for a bare name
    names: list[str]  # as written
    type: list[Token]  # including any default value


def _match_brackets(tokens: list[Token]) -> dict[int, int]:
    """Map the index of each opening bracket to the index of its closing bracket."""
    pairs, open_indexes = {}, []
    for index, token in enumerate(tokens):
        if token.text in OPENING_BRACKETS:
            open_indexes.append(index)
        elif token.text in CLOSING_BRACKETS and open_indexes:
            pairs[open_indexes.pop()] = index
    return pairs


def _skip_names(tokens: list[Token], index: int) -> int:
    while index < len(tokens) and tokens[index].kind == "name":
        index += 1
    return index


def _get_token_text(tokens: list[Token], index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def read_binders(tokens: list[Token]) -> tuple[list[Binder], int]:
    """Return the binders at the start of `tokens`, and the index of the first token after them."""
    closing_indexes = _match_brackets(tokens)
    binders = []
    index = 0
    while index in closing_indexes or (index < len(tokens) and tokens[index].kind == "name"):
        last_index = closing_indexes.get(index, index)
        if last_index == index:
            binders.append(Binder("", [tokens[index].text], []))
        else:
            brackets, inner_tokens = tokens[index].text + tokens[last_index].text, tokens[index + 1 : last_index]
            if _get_token_text(inner_tokens, 0) == "{" and brackets == "{}":
                brackets, inner_tokens = "⦃⦄", inner_tokens[1:-1]
            colon_index = _skip_names(inner_tokens, 0)
            if brackets == "[]" and _get_token_text(inner_tokens, colon_index) != ":":
                binders.append(Binder(brackets, [], inner_tokens))
            else:
                binders.append(
                    Binder(
                        brackets, [name.text for name in inner_tokens[:colon_index]], inner_tokens[colon_index + 1 :]
                    )
                )
        index = last_index + 1
    return binders, index


@dataclass
class _BracketFrame:
    """The binding state inside one pair of brackets."""

    is_binder: bool = False
    binder_names: list[str] = field(default_factory=list)  # the names that stay bound after a binder closes
    is_binding: bool = False  # the next name is a binding occurrence
    terminators: tuple[str, ...] = ()  # the tokens that bring `pending_names` into scope
    pending_names: list[str] = field(default_factory=list)
    let_names: list[str] = field(default_factory=list)  # the names of a `let`, while its value is read
    bound_names: list[str] = field(default_factory=list)
    bound_count_at_match: int | None = None  # the length of `bound_names` before the `match`
    bound_count_at_operator: int | None = None  # the length of `bound_names` before the big operator


class _BindingScopes:
    def __init__(self) -> None:
        self.frames = [_BracketFrame()]
        self.binding_counts: Counter[str] = Counter()

    def bind_names(self, names: list[str]) -> None:
        self.frames[-1].bound_names += names
        self.binding_counts.update(names)
        names.clear()

    def unbind_names(self, retained_count: int) -> None:
        self.binding_counts.subtract(self.frames[-1].bound_names[retained_count:])
        del self.frames[-1].bound_names[retained_count:]

    def open_bracket(self, tokens: list[Token], index: int, closing_index: int) -> None:
        names_end = _skip_names(tokens, index + 1)
        bracket, next_text = tokens[index].text, _get_token_text(tokens, names_end) if names_end > index + 1 else ""
        if self.frames[-1].is_binding or (
            next_text == ":" and _get_token_text(tokens, closing_index + 1) in ("→", "->", "×")
        ):
            self.frames.append(_BracketFrame(is_binder=True, is_binding=bracket != "[" or next_text == ":"))
        elif bracket == "{" and next_text in (":", "|", "/", "∈"):
            self.frames.append(_BracketFrame(is_binding=True, terminators=("|", "/")))
        else:
            self.frames.append(_BracketFrame())

    def close_bracket(self) -> None:
        frame = self.frames[-1]
        # Include a pattern's nested brackets.
        names = frame.binder_names + frame.bound_names if frame.is_binding else frame.binder_names
        self.unbind_names(0)
        self.frames.pop()
        self.bind_names(names)

    def read_token(self, lexeme: str, precedes_space: bool) -> None:
        """Update the state for a keyword, or for a symbol other than a bracket."""
        frame = self.frames[-1]
        if lexeme in frame.terminators:
            if lexeme == ":=":
                frame.let_names, frame.pending_names = frame.pending_names, []
            self.bind_names(frame.pending_names)
            frame.is_binding, frame.terminators = False, ()
        elif lexeme in _BINDING_KEYWORDS:
            self.bind_names(frame.pending_names)
            frame.is_binding = True
            frame.terminators = (
                (":=",) if lexeme in _LET_KEYWORDS else ("=>", "↦") if lexeme in ("fun", "λ") else (",",)
            )
            if lexeme in _BIG_OPERATORS and frame.bound_count_at_operator is None:
                frame.bound_count_at_operator = len(frame.bound_names)
        elif lexeme == "match" or (lexeme == "|" and frame.is_binding and not frame.pending_names):
            frame.bound_count_at_match = len(frame.bound_names)
        elif lexeme == "|" and precedes_space and frame.bound_count_at_match is not None:
            self.unbind_names(frame.bound_count_at_match)
            frame.is_binding, frame.terminators = True, ("=>", "↦")
        elif frame.is_binding:
            is_pattern = not frame.terminators or "=>" in frame.terminators
            frame.is_binding = lexeme != ":" and (is_pattern or not frame.pending_names)
        elif lexeme in _RELATIONS and frame.bound_count_at_operator is not None and not frame.terminators:
            self.unbind_names(frame.bound_count_at_operator)
            frame.bound_count_at_operator = None


def iter_free_names(text: str, tokens: list[Token], *, signature: bool = False) -> Iterator[str]:
    """Yield the names and keywords that a term uses and does not bind. A `signature` starts with binders."""
    closing_indexes = _match_brackets(tokens)
    scopes = _BindingScopes()
    if signature:
        scopes.frames[0] = _BracketFrame(is_binding=True, terminators=(":",))
    token_end = 0
    for index, token in enumerate(tokens):
        lexeme, frame, previous_lexeme = token.text, scopes.frames[-1], _get_token_text(tokens, index - 1)
        if lexeme == ";" or (index and previous_lexeme != ":=" and text.find("\n", token_end, token.offset) >= 0):
            scopes.bind_names(frame.let_names)
        is_field = (previous_lexeme == "." and token_end == token.offset) or (
            _get_token_text(tokens, index + 1) == ":=" and not frame.terminators and not frame.is_binder
        )
        is_field |= _OPERATOR_WITH_LETTER.match(text, max(token.offset - 2, 0)) is not None
        token_end = token.offset + len(lexeme)
        if index in closing_indexes:
            scopes.open_bracket(tokens, index, closing_indexes[index])
        elif lexeme in CLOSING_BRACKETS and len(scopes.frames) > 1:
            scopes.close_bracket()
        elif lexeme == "if" and _get_token_text(tokens, index + 2) == ":":
            frame.is_binding, frame.terminators = True, ("then",)
        elif token.kind != "name" or lexeme in _BINDING_KEYWORDS or lexeme in ("match", "in", "then"):
            scopes.read_token(lexeme, text[token_end : token_end + 1].isspace())
        elif frame.is_binding:
            (frame.binder_names if frame.is_binder and not frame.terminators else frame.pending_names).append(
                split_name(lexeme)[0]
            )
        elif not is_field and scopes.binding_counts[split_name(lexeme)[0]] <= 0:
            yield lexeme
