"""Assign each constant of a module to the declaration that it was generated for.

A declaration has one main constant, and the auxiliary constants that Lean generated for it.
"""

from collections import defaultdict
from copy import replace

from leanscaffold.model.facts import ModuleFacts
from leanscaffold.model.outline import Declaration as ParsedDeclaration
from leanscaffold.model.outline import Outline
from leanscaffold.status.source_module import LineIndex, RangeIndex, SourceDeclaration, SourceModule
from leanscaffold.syntax.outline import read_outline
from leanscaffold.util.graphs import find_reachable

# `[anonymous]` is Lean's name for a declaration whose name it could not parse.
_HIDDEN_PREFIXES = ("[anonymous]", "Lean.Parser.Category.")


def build_source_module(name: str, file: str, text: str, facts: ModuleFacts) -> SourceModule:
    """Group the constants in `facts` by the declarations of `text`."""
    outline, lines = read_outline(text), LineIndex(text)
    declarations, declaration_indexes = _DeclarationBuilder(file, facts, lines).build_declarations(outline)
    return SourceModule(
        name, file, text, facts, outline, declarations, declaration_indexes, lines, RangeIndex(declarations)
    )


class _DeclarationBuilder:
    def __init__(self, file: str, facts: ModuleFacts, lines: LineIndex) -> None:
        self._file, self._constants = file, facts.constants
        # By constant: the offsets of its start, its end and its name.
        self._spans = {
            index: tuple(map(lines.get_offset, constant.span))
            for index, constant in enumerate(facts.constants)
            if constant.span
        }
        self._declarations: list[SourceDeclaration] = []
        self._declaration_indexes: dict[int, int] = {}
        self._auxiliaries: dict[int, list[int]] = defaultdict(list)

    def build_declarations(self, outline: Outline) -> tuple[tuple[SourceDeclaration, ...], tuple[int, ...]]:
        """Return the declarations, and the index of each constant's declaration."""
        self._add_parsed_declarations(outline)
        self._assign_constants_with_ranges()
        declaration_indexes = tuple(self._assign_by_name(index) for index in range(len(self._constants)))
        for index, auxiliaries in self._auxiliaries.items():
            self._declarations[index] = replace(self._declarations[index], auxiliary_indexes=tuple(auxiliaries))
        return tuple(self._declarations), declaration_indexes

    def _add_parsed_declarations(self, outline: Outline) -> None:
        """Add the declarations of `outline`. Constants are matched by position, since a macro can change a name."""
        by_name_offset: dict[int, list[int]] = defaultdict(list)
        for constant_index, (_, _, name_offset) in self._spans.items():
            by_name_offset[name_offset].append(constant_index)
        without_range = {
            constant.name: constant_index
            for constant_index, constant in enumerate(self._constants)
            if not constant.span
        }
        for syntax in outline.declarations:
            if syntax.keyword == "example":
                continue
            candidates = by_name_offset.get(syntax.name_span[0] if syntax.name else syntax.keyword_offset, [])
            main_constant_index = self._select_main_constant(
                syntax,
                [constant_index for constant_index in candidates if constant_index not in self._declaration_indexes],
            )
            if main_constant_index is None:
                main_constant_index = without_range.pop(syntax.name or "", None)
            name = syntax.name if main_constant_index is None else self._constants[main_constant_index].name
            if name is not None:
                start, end, _ = self._spans.get(
                    -1 if main_constant_index is None else main_constant_index, (syntax.start, syntax.end, 0)
                )
                start = min(start, syntax.start)
                self._add_declaration(
                    SourceDeclaration(
                        name,
                        syntax.keyword,
                        self._file,
                        syntax.line,
                        start,
                        end,
                        main_constant_index,
                        parsed_declaration=syntax,
                    )
                )

    def _select_main_constant(self, syntax: ParsedDeclaration, candidates: list[int]) -> int | None:
        for index in candidates:
            if self._constants[index].name == syntax.name:
                return index
        non_internal = (index for index in candidates if not self._constants[index].internal)
        return min(non_internal, key=lambda index: len(self._constants[index].name), default=None)

    def _assign_constants_with_ranges(self) -> None:
        """Add each remaining constant to an enclosing declaration, or else treat it as a declaration from a macro."""

        def get_source_order(constant_index: int) -> tuple[int, int, bool, int]:
            start, end, _ = self._spans[constant_index]
            return (
                start,
                -end,
                constant_index not in self._declaration_indexes,
                len(self._constants[constant_index].name),
            )

        enclosing_declarations: list[int] = []
        for constant_index in sorted(self._spans, key=get_source_order):
            start, end, _ = self._spans[constant_index]
            enclosing_declarations = [index for index in enclosing_declarations if self._declarations[index].end >= end]
            if constant_index in self._declaration_indexes:
                enclosing_declarations.append(self._declaration_indexes[constant_index])
            elif (
                declaration_index := self._find_enclosing_declaration(constant_index, start, enclosing_declarations)
            ) is not None:
                self._add_auxiliary(constant_index, declaration_index)
            else:
                enclosing_declarations.append(self._add_generated_declaration(constant_index, start, end))

    def _find_enclosing_declaration(
        self, constant_index: int, start: int, enclosing_declarations: list[int]
    ) -> int | None:
        constant = self._constants[constant_index]
        parent = constant.name_prefix_index
        while parent is not None and parent not in self._declaration_indexes:
            parent = self._constants[parent].name_prefix_index
        if parent is not None and self._declaration_indexes[parent] in enclosing_declarations:
            declaration_index = self._declaration_indexes[parent]
            if (
                self._declarations[declaration_index].parsed_declaration
                or constant.internal
                or self._is_auxiliary_of(constant_index, parent)
            ):
                return declaration_index
        for declaration_index in reversed(enclosing_declarations):
            # An attribute such as `to_additive` generates a separate declaration. `deriving` does not.
            syntax = self._declarations[declaration_index].parsed_declaration
            if constant.internal or (syntax and start > syntax.keyword_offset):
                return declaration_index
        return None

    def _is_auxiliary_of(self, constant_index: int, parent: int) -> bool:
        """Return whether `constant_index` is an auxiliary of the constant `parent`, and not a separate declaration.

        All constants of one macro call have the same range, so only use distinguishes a `where` helper from a lemma.
        """
        constants = self._constants
        if constants[parent].kind not in ("def", "theorem") or constants[constant_index].mutual_block_indexes:
            return True
        prefix = constants[parent].name
        return constant_index in find_reachable(
            [parent],
            lambda user: (
                used for used in constants[user].local_constant_indexes if constants[used].name.startswith(prefix)
            ),
        )

    def _assign_by_name(self, constant_index: int) -> int:
        """Return the index of a constant's declaration. Without a range, that is the one of its name's prefix."""
        if constant_index not in self._declaration_indexes:
            parent = self._constants[constant_index].name_prefix_index
            if parent is None:
                return self._add_generated_declaration(constant_index, -1, -1)
            self._add_auxiliary(constant_index, self._assign_by_name(parent))
        return self._declaration_indexes[constant_index]

    def _add_auxiliary(self, constant_index: int, declaration_index: int) -> None:
        self._declaration_indexes[constant_index] = declaration_index
        self._auxiliaries[declaration_index].append(constant_index)

    def _add_generated_declaration(self, constant_index: int, start: int, end: int) -> int:
        constant = self._constants[constant_index]
        kind, line = constant.kind.replace("kernel-generated", "def"), constant.span[2][0] if constant.span else 1
        is_excluded_from_report = constant.internal or constant.name.startswith(_HIDDEN_PREFIXES)
        return self._add_declaration(
            SourceDeclaration(
                constant.name,
                kind,
                self._file,
                line,
                start,
                end,
                constant_index,
                is_excluded_from_report=is_excluded_from_report,
            )
        )

    def _add_declaration(self, declaration: SourceDeclaration) -> int:
        if declaration.main_constant_index is not None:
            self._declaration_indexes[declaration.main_constant_index] = len(self._declarations)
        self._declarations.append(declaration)
        return len(self._declarations) - 1
