"""Format the statement of `solution`: the target's statement verbatim, or its negation."""

from collections.abc import Callable

from leanscaffold.errors import InputError
from leanscaffold.scaffold.solution_template.negation import (
    SectionVariables,
    UniverseInstantiator,
    enables_auto_implicit,
    find_auto_bound_implicits,
)
from leanscaffold.scaffold.solution_template.target import SolutionTarget
from leanscaffold.syntax.binders import read_binders
from leanscaffold.syntax.masking import get_bracket_balance, mask_non_code
from leanscaffold.syntax.names import make_word_set
from leanscaffold.syntax.tokens import Token, find_identifiers, read_tokens

# Lean compares the indentation of later lines with the column of these keywords.
_COLUMN_SENSITIVE_KEYWORDS = make_word_set("let letI have haveI match by do calc")
_MAX_LINE_WIDTH = 100


def get_column(text: str, offset: int) -> int:
    return offset - text.rfind("\n", 0, offset) - 1


def _append_wrapped(preceding_text: str, continuation: str) -> str:
    fits_on_line = (
        get_column(preceding_text, len(preceding_text)) + len(continuation.partition("\n")[0]) < _MAX_LINE_WIDTH
    )
    return preceding_text + (" " if fits_on_line else "\n    ") + continuation


class SolutionStatement:
    def __init__(self, target: SolutionTarget) -> None:
        self._target = target
        theorem = target.theorem
        tokens = read_tokens(target.text, theorem.name_span[1], theorem.signature_end)
        token_texts = [token.text for token in tokens]
        self.tokens = (
            tokens[token_texts.index("}") + 1 :] if token_texts[:2] == [".", "{"] and "}" in token_texts else tokens
        )
        self._colon_index = read_binders(self.tokens)[1]
        if [token.text for token in self.tokens[self._colon_index : -1][:1]] != [":"]:
            raise InputError(f"`{target.name}` has no `:` and claim", file=target.file, line=theorem.line)
        for sorry in target.outline.sorries:
            if theorem.start <= sorry.offset < theorem.signature_end:
                message = f"`{target.name}` is not stated yet: its statement has a `sorry`"
                raise InputError(message, file=target.file, line=sorry.line, hint="Write the statement first.")
        self._end = self.tokens[-1].offset + len(self.tokens[-1].text)

    def _is_column_sensitive(self, tokens: list[Token]) -> bool:
        """Return whether changing the column of the first line could change how the rest is parsed."""
        text = self._target.text
        line_end = text.find("\n", tokens[0].offset, self._end)
        token_texts = [token.text for token in tokens if token.offset < line_end]
        has_fields = ":=" in token_texts and get_bracket_balance("".join(token_texts)) > 0
        return (
            has_fields
            or not _COLUMN_SENSITIVE_KEYWORDS.isdisjoint(token_texts)
            or ("|" in token_texts and "=>" in token_texts)
        )

    def _append_body(self, preceding_text: str, tokens: list[Token], body: str, may_wrap: bool = False) -> str:
        """Append `body`, which starts with `tokens`, to `preceding_text`. A column-sensitive one keeps its column."""
        text, offset = self._target.text, tokens[0].offset
        column = get_column(text, offset)
        if self._is_column_sensitive(tokens) or not text[offset - column : offset].strip():
            return f"{preceding_text}\n{' ' * column}{body}"
        return _append_wrapped(preceding_text, body) if may_wrap else f"{preceding_text} {body}"

    def format_theorem(self, name: str) -> str:
        text, start = self._target.text, self.tokens[0].offset
        universe_parameters = text[self._target.theorem.name_span[1] : start].rstrip()
        universe_parameters = universe_parameters[: len(mask_non_code(universe_parameters).rstrip())]
        return (
            self._append_body(f"theorem {name}{universe_parameters}", self.tokens, text[start : self._end])
            + self._format_sorry_proof()
        )

    def format_disproof(self, name: str, variables: SectionVariables, is_declared: Callable[[str], bool]) -> str:
        target, tokens = self._target, self.tokens
        included_binders = variables.get_included_binders(tokens)
        scope = target.outline.get_scope_commands(target.theorem)
        spans = [(command.start, command.end) for command in scope if command.keyword == "universe"]
        spans.append((target.theorem.name_span[1], tokens[0].offset))
        declared_levels = {name for span in spans for name in find_identifiers(target.text, *span)} - {"universe", "in"}
        instantiator = UniverseInstantiator(
            target.text, declared_levels, [tokens, *(binder.type for binder, _ in included_binders)]
        )
        binders = [instantiator.format_binder(binder, names) for binder, names in included_binders]
        implicit_names = find_auto_bound_implicits(target.text, tokens) if enables_auto_implicit(target) else []
        binders += [
            f"{{{name}}}" for name in implicit_names if name not in variables.index_by_name and not is_declared(name)
        ]
        keep_columns = (
            any(token.text in _COLUMN_SENSITIVE_KEYWORDS for token in tokens)
            and "\n" in target.text[tokens[0].offset : self._end]
        )
        claim_tokens = tokens[self._colon_index + 1 :]
        body = instantiator.instantiate_text(claim_tokens, claim_tokens[0].offset, self._end, keep_columns)
        preceding_text = f"theorem {name} : ¬ ("
        if binders or self._colon_index:
            preceding_text += "∀"
            for binder in binders:
                preceding_text = _append_wrapped(preceding_text, binder)
            if binder_tokens := tokens[: self._colon_index]:
                binder_text = instantiator.instantiate_text(
                    binder_tokens,
                    binder_tokens[0].offset,
                    binder_tokens[-1].offset + len(binder_tokens[-1].text),
                    keep_columns,
                )
                preceding_text = self._append_body(preceding_text, binder_tokens, binder_text, may_wrap=True)
            return self._append_body(preceding_text + ",", claim_tokens, body, may_wrap=True) + ") := by sorry"
        return (
            self._append_body(preceding_text, claim_tokens, body).replace(preceding_text + " ", preceding_text, 1)
            + ") := by sorry"
        )

    def _format_sorry_proof(self) -> str:
        """Return `:= by sorry`, on its own line if the original was, since that may end a tactic block."""
        text, proof_offset = self._target.text, self._target.theorem.signature_end
        on_own_line = "\n" in text[self._end : proof_offset] and text.startswith(":=", proof_offset)
        return ("\n" + " " * get_column(text, proof_offset) if on_own_line else " ") + ":= by sorry"
