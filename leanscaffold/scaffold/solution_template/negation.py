"""Compute the parts of a disproof's statement, `¬ (∀ variables binders, claim)`.

Lean would bind section variables outside the `¬`, so they are written explicitly, following Lean's rules for which of
them a theorem includes.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from leanscaffold.model.outline import Command
from leanscaffold.scaffold.solution_template.target import VARIABLE_KEYWORDS, SolutionTarget
from leanscaffold.syntax.binders import Binder, iter_free_names, read_binders
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import make_word_set, split_name
from leanscaffold.syntax.tokens import CLOSING_BRACKETS, OPENING_BRACKETS, Token, read_tokens

_NOTATION_KEYWORDS = make_word_set("notation notation3 infix infixl infixr prefix postfix")
_AUTO_BOUND_NAME = re.compile(r"[a-zα-ω][0-9'₀-₉_]*")


@dataclass
class _SectionVariable:
    binder: Binder
    name: str  # empty for an anonymous instance
    dependencies: set[int]  # the indexes of the variables in its type
    is_included: bool = False
    is_omitted: bool = False


@dataclass
class SectionVariables:
    """The section variables in scope at a theorem."""

    text: str
    is_class: Callable[[str], bool]
    possibly_unneeded_classes: list[str] = field(
        default_factory=list
    )  # the classes of variables that may be unnecessary
    variables: list[_SectionVariable] = field(default_factory=list)
    index_by_name: dict[str, int] = field(default_factory=dict)
    # For the first atom of each notation, the indexes of the variables that it captures.
    captured_indexes_by_atom: dict[str, set[int]] = field(default_factory=dict)
    capturing_notations: list[Command] = field(default_factory=list)  # the notations that capture a variable

    def read_command(self, command: Command) -> None:
        tokens = read_tokens(self.text, command.start, command.end)
        if command.keyword in _NOTATION_KEYWORDS:
            self._read_notation(command, tokens)
        elif command.keyword in VARIABLE_KEYWORDS:
            for binder in read_binders(tokens[1 : -1 if command.ends_with_in else None])[0]:
                if command.keyword == "variable":
                    self._declare_binder(binder)
                    continue
                for variable in self._resolve_binder(binder):
                    variable.is_included, variable.is_omitted = command.keyword == "include", command.keyword == "omit"

    def _read_notation(self, command: Command, tokens: list[Token]) -> None:
        arrow_index = next((index for index, token in enumerate(tokens) if token.text == "=>"), len(tokens))
        parameters = {self.index_by_name.get(token.text) for token in tokens[:arrow_index]}
        atoms = [token.text[1:-1].strip() for token in tokens[:arrow_index] if token.kind == "literal"]
        if atoms and (captured_indexes := self._find_used_variables(tokens[arrow_index:]) - parameters):
            self.captured_indexes_by_atom[atoms[0]] = captured_indexes
            self.capturing_notations.append(command)

    def _declare_binder(self, binder: Binder) -> None:
        if binder.brackets == "[]" and len(binder.type) == 1 and binder.type[0].text in self.index_by_name:
            return  # `variable [x]` only changes the brackets of `x`
        dependencies = self._find_used_variables(binder.type)
        for name in binder.names or [""]:
            if binder.type or name not in self.index_by_name:
                self.index_by_name.update({name: len(self.variables)} if name and name != "_" else {})
                self.variables.append(_SectionVariable(binder, name, dependencies))

    def _resolve_binder(self, binder: Binder) -> list[_SectionVariable]:
        if binder.names:
            return [self.variables[self.index_by_name[name]] for name in binder.names if name in self.index_by_name]
        token_texts = [token.text for token in binder.type]
        return [
            variable
            for variable in self.variables
            if len(variable.binder.type) == len(token_texts)
            and all(
                token_text in ("_", token.text)
                for token_text, token in zip(token_texts, variable.binder.type, strict=True)
            )
        ]

    def _find_used_variables(self, tokens: list[Token], is_signature: bool = False) -> set[int]:
        names = {split_name(name)[0] for name in iter_free_names(self.text, tokens, signature=is_signature)}
        dependencies = {self.index_by_name[name] for name in names if name in self.index_by_name}
        code = (
            mask_non_code(self.text[tokens[0].offset : _get_end_offset(tokens)])
            if tokens and self.captured_indexes_by_atom
            else ""
        )
        for atom, captured_indexes in self.captured_indexes_by_atom.items():
            if re.search(rf"(?<!\w){re.escape(atom)}(?!\w)" if atom.isidentifier() else re.escape(atom), code):
                dependencies |= captured_indexes
        return dependencies

    def get_included_binders(self, signature: list[Token]) -> list[tuple[Binder, list[str]]]:
        """Return the binders that the theorem includes, each with its included names."""
        included_indexes = self._find_used_variables(signature, is_signature=True) | {
            index for index, variable in enumerate(self.variables) if variable.is_included
        }
        included_indexes |= self._find_generalized_variables(signature, included_indexes)
        for index in reversed(range(len(self.variables))):
            if index in included_indexes:
                included_indexes |= self.variables[index].dependencies
        included_indexes |= self._find_instance_variables(included_indexes)
        included_binders: list[tuple[Binder, list[str]]] = []
        for index, variable in enumerate(self.variables):
            if (
                variable.binder.brackets == "[]"
                and variable.dependencies <= included_indexes
                and not variable.is_omitted
            ):
                included_indexes.add(index)
            if index in included_indexes:
                if not included_binders or included_binders[-1][0] is not variable.binder:
                    included_binders.append((variable.binder, []))
                included_binders[-1][1].extend([variable.name] if variable.name else [])
        return included_binders

    def _find_generalized_variables(self, signature: list[Token], included_indexes: set[int]) -> set[int]:
        """Return the variables whose types mention a variable that `signature` matches on."""
        indexes = {
            self.index_by_name[name.text]
            for previous_token, name, next_token in zip(signature, signature[1:], signature[2:], strict=False)
            if previous_token.text == "match"
            and next_token.text in ("with", ",")
            and self.index_by_name.get(name.text) in included_indexes
        }
        for index, variable in enumerate(self.variables):
            if variable.binder.brackets != "[]" and not variable.dependencies.isdisjoint(indexes):
                indexes.add(index)
        return indexes

    def _find_instance_variables(self, included_indexes: set[int]) -> set[int]:
        """Return the variables such as `{m : MeasurableSpace α}` that instance search may use.

        It finds the last variable of each class type. Only elaboration shows whether the statement needs it.
        """
        last_index_by_type = {
            tuple(token.text for token in variable.binder.type): index for index, variable in enumerate(self.variables)
        }
        indexes = set()
        for token_texts, index in last_index_by_type.items():
            variable = self.variables[index]
            is_excluded = index not in included_indexes and variable.binder.brackets != "[]" and not variable.is_omitted
            if (
                is_excluded
                and variable.dependencies
                and variable.dependencies <= included_indexes
                and self.is_class(token_texts[0])
            ):
                indexes.add(index)
                self.possibly_unneeded_classes.append(token_texts[0])
        return indexes


def _get_end_offset(tokens: list[Token]) -> int:
    return tokens[-1].offset + len(tokens[-1].text)


def _find_universe_levels(tokens: list[Token], declared_levels: set[str]) -> list[tuple[str, Token]]:
    """Return each universe variable, `*` and `_` in a level, with its preceding `Type`, `Sort` or `.`."""
    levels = []
    for index, token in enumerate(tokens[:-1]):
        next_token = tokens[index + 1]
        if token.text not in ("Type", "Sort") and (token.text, next_token.text) != (".", "{"):
            continue
        if next_token.text == "*" and next_token.offset > _get_end_offset([token]):
            continue
        depth = 0
        for level_index in range(index + 1, len(tokens)):
            level_token = tokens[level_index]
            depth += (level_token.text in OPENING_BRACKETS) - (level_token.text in CLOSING_BRACKETS)
            is_level = (
                level_token.text in ("*", "_")
                or level_token.text in declared_levels
                or _AUTO_BOUND_NAME.fullmatch(level_token.text)
            )
            if is_level:
                levels.append((token.text, level_token))
            is_operand = is_level or level_token.kind == "number" or level_token.text in ("max", "imax", ")")
            if depth < 0 or (depth == 0 and not (next_token.text in ("max", "imax") and is_operand)):
                break
    return levels


class UniverseInstantiator:
    """Replaces each universe variable with the level of `Type 0`, since Prove2Me checks a disproof at one level."""

    def __init__(self, text: str, declared_levels: set[str], token_lists: list[list[Token]]) -> None:
        self._text, self._declared_levels = text, declared_levels
        self._sort_levels = {
            level.text
            for tokens in token_lists
            for keyword, level in _find_universe_levels(tokens, declared_levels)
            if keyword == "Sort"
        }

    def instantiate_text(self, tokens: list[Token], start: int, end: int, keep_columns: bool = False) -> str:
        """Return the text from `start` to `end`, whose tokens are `tokens`, with concrete universe levels."""
        pieces: list[str] = []
        for keyword, level in _find_universe_levels(tokens, self._declared_levels):
            if level.offset < start:
                continue
            is_sort = keyword == "Sort" if level.text in "*_" else level.text in self._sort_levels
            number = " " * (level.text == "*") + ("1" if is_sort else "0")
            pieces += self._text[start : level.offset], number.ljust(len(level.text) if keep_columns else 0)
            start = _get_end_offset([level])
        return "".join([*pieces, self._text[start:end]])

    def format_binder(self, binder: Binder, names: list[str]) -> str:
        parts = [
            " ".join(names),
            self.instantiate_text(binder.type, binder.type[0].offset, _get_end_offset(binder.type))
            if binder.type
            else "",
        ]
        return binder.brackets[:1] + " : ".join(filter(None, parts)) + binder.brackets[1:]


def enables_auto_implicit(target: SolutionTarget) -> bool:
    command_words = [
        target.text[command.start : command.end].split()
        for command in target.outline.get_scope_commands(target.theorem)
    ]
    return [words[2:3] for words in command_words if words[:2] == ["set_option", "autoImplicit"]][-1:] == [["true"]]


def find_auto_bound_implicits(text: str, signature: list[Token]) -> list[str]:
    """Return the free names of `signature` that become automatic implicits unless declared."""
    levels = {level.text for _, level in _find_universe_levels(signature, set())}
    names = dict.fromkeys(split_name(name)[0] for name in iter_free_names(text, signature, signature=True))
    return [name for name in names if _AUTO_BOUND_NAME.fullmatch(name) and name not in levels]
