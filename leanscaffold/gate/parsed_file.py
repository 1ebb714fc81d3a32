"""The parsed declarations of one file, and hashes of their tokens without proofs.

`check` records these hashes and `lint` compares them, which detects a changed statement without Lean.
"""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from leanscaffold.model.outline import Command, Declaration, Import, Outline, Sorry, Span
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.tokens import (
    CLOSING_BRACKETS,
    OPENING_BRACKETS,
    Token,
    find_identifiers,
    read_tokens,
    split_tokens_without_masking,
)
lazy from leanscaffold.syntax.outline import read_outline

# These keywords begin a proof, or a clause that does not change the definition.
_PROOF_KEYWORDS = frozenset({"by", "termination_by", "decreasing_by", "deriving"})
_SORRY_SUBSTRING = re.compile(r"sorry|admit|stop\b")
_SORRY_AXIOM = re.compile(r"(?<![\w.`])sorryAx\b")


class _Binder(NamedTuple):
    bracket: str
    names: list[str]
    type: list[str]


class ParsedFile:
    def __init__(self, text: str, outline: Outline | None = None) -> None:
        self.text = text
        self._outline = outline
        self._signature_hashes: dict[Span, str] = {}
        self._binders: dict[int, list[_Binder]] = {}

    @property
    def outline(self) -> Outline:
        self._outline = self._outline or read_outline(self.text)
        return self._outline

    @property
    def imports(self) -> tuple[Import, ...]:
        """The import clauses. Only the header is read for them, unless the file is already parsed."""
        return (self._outline or read_header(self.text)).imports

    @cached_property
    def declarations(self) -> dict[str, list[Declaration]]:
        """The declarations by name, or by a hash of the signature if anonymous. An `example` is omitted."""
        by_name_or_hash = defaultdict(list)
        for declaration in self.outline.declarations:
            if declaration.keyword != "example":
                by_name_or_hash[self.get_name_or_instance_hash(declaration)].append(declaration)
        return dict(by_name_or_hash)

    def get_name_or_instance_hash(self, declaration: Declaration) -> str:
        """Return the name of `declaration`, or for an anonymous instance a hash of its signature."""
        if declaration.name:
            return declaration.name
        return _hash_tokens(
            [declaration.namespace, *self._read_statement_tokens(declaration.name_span[1], declaration.signature_end)]
        )

    def find_declaration(self, name: str, line: int) -> Declaration | None:
        """Return the declaration that Lean reports as `name` at `line`, or None if it was generated."""
        if named := self.declarations.get(name):
            return named[0]
        position = bisect_right(self.outline.declarations, line, key=lambda d: d.line)
        candidate = self.outline.declarations[position - 1] if position else None
        is_anonymous_instance = candidate and candidate.keyword == "instance" and not candidate.name
        return candidate if candidate and is_anonymous_instance and candidate.line == line else None

    @cached_property
    def sorry_tokens(self) -> Sequence[Sorry]:
        """Every sorry token and every use of `sorryAx`. A file without these substrings is not parsed."""
        if not _SORRY_SUBSTRING.search(self.text):
            return ()
        tokens, line, counted_offset = list(self.outline.sorries), 1, 0
        for match in _SORRY_AXIOM.finditer(mask_non_code(self.text) if "sorryAx" in self.text else ""):
            line, counted_offset = line + self.text.count("\n", counted_offset, match.start()), match.start()
            tokens.append(Sorry(line, 0, match.start(), match[0]))
        return sorted(tokens, key=lambda token: token.offset)

    def get_sorries(self, declaration: Declaration) -> Sequence[Sorry]:
        boundaries = (declaration.start, declaration.end)
        first, last = (
            bisect_left(self.sorry_tokens, boundary, key=lambda token: token.offset) for boundary in boundaries
        )
        return self.sorry_tokens[first:last]

    def get_referenced_names(self, declaration: Declaration) -> set[str]:
        """Return every full name that an identifier in `declaration` could resolve to in its namespace."""
        parts = declaration.namespace.split(".") if declaration.namespace else []
        prefixes = ["".join(f"{part}." for part in parts[:length]) for length in range(len(parts) + 1)]
        identifiers = find_identifiers(self.text, declaration.name_span[1], declaration.end)
        return {prefix + identifier for prefix in prefixes for identifier in identifiers}

    def compute_token_hash(self, declaration: Declaration) -> str:
        """Hash the statement of a theorem or all of a definition, with the `variable`s that it includes."""
        if declaration.keyword in THEOREM_KEYWORDS:
            return self.hash_signature(declaration)
        # Lean compiles the definitions of a mutual block into one another.
        block = self._mutual_blocks[declaration.mutual_block_span] if declaration.mutual_block_span else [declaration]
        tokens = [text for d in block for text in self._read_statement_tokens(d.name_span[1], d.end, d.signature_end)]
        return _hash_tokens([*self._get_included_variables(declaration, tokens), *tokens])

    def hash_signature(self, declaration: Declaration) -> str:
        """Hash the binders and the type of `declaration`, without its keyword, name and namespace."""
        if declaration.name_span not in self._signature_hashes:
            tokens = self.get_signature_tokens(declaration)
            variables = self._get_included_variables(declaration, tokens)
            self._signature_hashes[declaration.name_span] = _hash_tokens([*variables, *tokens])
        return self._signature_hashes[declaration.name_span]

    def get_signature_tokens(self, declaration: Declaration) -> list[str]:
        return self._read_statement_tokens(declaration.name_span[1], declaration.signature_end)

    @cached_property
    def _mutual_blocks(self) -> dict[Span, list[Declaration]]:
        blocks = defaultdict(list)
        for declaration in self.outline.declarations:
            if declaration.mutual_block_span and declaration.keyword not in THEOREM_KEYWORDS:
                blocks[declaration.mutual_block_span].append(declaration)
        return blocks

    def _read_statement_tokens(self, start: int, end: int, body_offset: int = -1) -> list[str]:
        """Return the tokens from `start` to `end` without tactic proofs. A `by` right after `body_offset` is kept."""
        plain_tokens = split_tokens_without_masking(self.text[start:end])
        if plain_tokens is not None and _PROOF_KEYWORDS.isdisjoint(plain_tokens):
            return plain_tokens
        tokens: list[str] = []
        brackets: list[str] = []
        current_proof: tuple[int, int] | None = None  # the depth at which a proof began, and the indent of that line
        indent, previous = 0, Token("symbol", "", start)
        for token in read_tokens(self.text, start, end):
            text = token.text
            line_break = self.text.rfind("\n", previous.offset + len(previous.text), token.offset)
            if line_break >= 0:
                indent = token.offset - line_break - 1
            if current_proof and current_proof[0] == len(brackets):
                innermost_bracket = brackets[-1] if brackets else ""
                outdented = line_break >= 0 and indent <= current_proof[1] and innermost_bracket in ("", "{")
                if text in CLOSING_BRACKETS or (text == "," and innermost_bracket not in ("", "(")) or outdented:
                    current_proof = None
            if not current_proof and text in _PROOF_KEYWORDS and previous.offset != body_offset:
                current_proof = len(brackets), indent
            if not current_proof:
                tokens.append(text.replace("\r\n", "\n"))
            if text in OPENING_BRACKETS:
                brackets.append(text)
            elif text in CLOSING_BRACKETS and brackets:
                brackets.pop()
            previous = token
        return tokens

    def _get_included_variables(self, declaration: Declaration, tokens: list[str]) -> Iterator[str]:
        if declaration.scope_command_index < 0:
            return
        scope = self.outline.get_scope_commands(declaration)
        binders = [
            binder
            for command in scope
            if command.keyword == "variable"
            for binder in self._get_command_binders(command)
        ]
        if not binders:
            return
        referenced = _get_first_name_components(tokens).difference(
            name for binder in _parse_binders(tokens) for name in binder.names
        )
        for command in scope:
            if command.keyword == "include":
                referenced |= find_identifiers(self.text, command.start, command.end)
        included = set()
        for binder in reversed(binders):
            if names := referenced.intersection(binder.names):
                included |= names
                if binder.type:  # `variable {x}` only changes the brackets of an earlier one
                    referenced = referenced - names | _get_first_name_components(binder.type)
                yield from (binder.bracket, *(name for name in binder.names if name in names), *binder.type)
        declared = {name for binder in binders for name in binder.names}
        for binder in binders:
            if (
                binder.bracket == "["
                and (mentioned := _get_first_name_components(binder.type) & declared)
                and mentioned <= included
            ):
                yield from binder.type

    def _get_command_binders(self, command: Command) -> list[_Binder]:
        if command.start not in self._binders:
            self._binders[command.start] = list(_parse_binders(self._read_statement_tokens(command.start, command.end)))
        return self._binders[command.start]


def _parse_binders(tokens: list[str]) -> Iterator[_Binder]:
    """Yield the bracketed groups of `tokens` that precede the first top-level colon."""
    depth = start = 0
    for position, text in enumerate(tokens):
        if text in OPENING_BRACKETS:
            start, depth = start if depth else position, depth + 1
        elif text in CLOSING_BRACKETS:
            depth -= 1
            if not depth:
                bracket, contents = tokens[start], tokens[start + 1 : position]
                colon = contents.index(":") if ":" in contents else len(contents)
                colon = 0 if bracket == "[" and contents[1:2] != [":"] else colon
                yield _Binder(bracket, contents[:colon], contents[colon:])
        elif text in (":", ":=") and not depth:
            return


def _get_first_name_components(tokens: list[str]) -> set[str]:
    return {text.partition(".")[0] for text in tokens}


def _hash_tokens(tokens: list[str]) -> str:
    return hashlib.sha256("\0".join(tokens).encode()).hexdigest()[:16]
