"""Split a Lean file with proofs into definitions, stubs and solutions.

A block is a command with its prefixes, such as `open X in`, or a `mutual` block.

A solution normally imports the stubs of the lemmas that it uses. But a stub is not always a substitute: `dsimp` uses
only lemmas that are proved by `rfl`, and an attribute can generate declarations from a proof. `InliningLevel` and
`find_retained_theorems` handle those cases.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import IntEnum

from leanscaffold.layout import make_slug
from leanscaffold.model.outline import Declaration
from leanscaffold.model.sources import Item
from leanscaffold.scaffold.rewrite.dependencies import CommandDependencyGraph
from leanscaffold.scaffold.rewrite.imports import format_imports
from leanscaffold.scaffold.rewrite.source import LeanSource
from leanscaffold.scaffold.solution_template.context import get_name_components
from leanscaffold.sources.lean_file import LeanFileSplitter, Stub, derive_definition_name
from leanscaffold.syntax.item_code import (
    MAX_NAME_BYTES,
    THEOREM_KEYWORDS,
    UNQUOTED_NAME_PATTERN,
    get_imports,
    join_code,
)
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import format_lean_name, split_name
from leanscaffold.util.graphs import find_reachable

_RFL_PROOF = re.compile(r":=\s*\(?(?:by\s+)?(?:\w+\.)?rfl\b")


class InliningLevel(IntEnum):
    """The lemmas that a solution proves itself instead of importing their stubs."""

    NONE = 0
    INSUFFICIENT_STUBS = 1  # those whose stubs lack something that their proofs provide
    ALL = 2


def find_theorems_with_unusable_slugs(source: LeanSource) -> set[str]:
    """Return the theorems that cannot have a file of their own, because of their name or a clash of file names."""
    names = [
        declaration.name
        for declaration in source.outline.declarations
        if declaration.name and declaration.keyword in THEOREM_KEYWORDS
    ]
    slug_counts = Counter(make_slug(name) for name in names)
    return {
        name
        for name in names
        if not UNQUOTED_NAME_PATTERN.fullmatch(name)
        or len(name.encode()) > MAX_NAME_BYTES
        or slug_counts[make_slug(name)] > 1
    }


class ProofFileSplit:
    def __init__(
        self, command_graph: CommandDependencyGraph, source_file: str, retained_theorems: Collection[str]
    ) -> None:
        """Split `source_file`, which `command_graph` describes. `retained_theorems` stay in the definition files."""
        self._command_graph, self._source = command_graph, command_graph.source
        text, outline = self._source.text, self._source.outline
        self._splitter = LeanFileSplitter(
            text, outline, source_file, derive_definition_name(outline, source_file), retained_theorems
        )
        self.items = self._splitter.split_items()
        self.stubs = {stub.item.name: stub for stub in self._splitter.stubs}
        self._imports = {item.module: item.imports for item in self.items}
        self._stubs_by_block: dict[int, list[Stub]] = {}
        for stub in self.stubs.values():
            self._stubs_by_block.setdefault(self._get_block_index(stub), []).append(stub)

    def _get_block_index(self, stub: Stub) -> int:
        return self._source.find_block(stub.theorem.start)

    def has_sorry(self, name: str) -> bool:
        return self._get_block_index(self.stubs[name]) in self._command_graph.sorry_blocks

    def depends_on_axiom_or_sorry(self, name: str) -> bool:
        """Return whether the proof of `name` depends on an axiom of the file, or on a sorry outside the stubs."""
        command_graph, index = self._command_graph, self._get_block_index(self.stubs[name])
        used_blocks = find_reachable(
            command_graph.edges[index],
            lambda block: () if block in self._stubs_by_block else command_graph.edges[block],
        )
        proof_blocks = {index, *used_blocks.difference(self._stubs_by_block)}
        return not proof_blocks.isdisjoint(command_graph.axiom_blocks | command_graph.sorry_blocks)

    def _is_stub_insufficient(self, index: int) -> bool:
        """Return whether the stubs of the block `index` lack something that its proofs provide."""
        stubs = self._stubs_by_block[index]
        is_rfl = _RFL_PROOF.match(self._splitter.masked_text, stubs[0].theorem.signature_end) is not None
        return is_rfl or len(self._command_graph.declared_names[index]) > len(stubs)

    def _list_blocks_with_attributes(self, end: int) -> list[int]:
        return [index for index, stubs in self._stubs_by_block.items() if index < end and stubs[0].theorem.attributes]

    def _find_used_stub_blocks(self, index: int) -> set[int]:
        source = self._source
        scope_blocks = (
            source.find_block(command.start)
            for command in source.outline.get_scope_commands(source.blocks[index].commands[0])
        )
        return {
            used_block
            for block in (index, *scope_blocks)
            for used_block in self._command_graph.edges[block]
            if used_block in self._stubs_by_block
        }

    def make_solution(self, name: str, inlining: InliningLevel) -> Item:
        """Return the solution of the theorem `name`."""
        stub, imports = self.stubs[name], self._imports
        index = self._get_block_index(stub)
        base_imports = [module for module in stub.item.imports if module not in imports or module.startswith("Def")]
        transitive_imports = find_reachable(base_imports, lambda module: imports.get(module, ()))

        def is_inlined(block: int) -> bool:
            if (
                block in self._command_graph.sorry_blocks
                or self._stubs_by_block[block][0].item.module in transitive_imports
            ):
                return False
            return inlining == InliningLevel.ALL or (
                inlining > InliningLevel.NONE and self._is_stub_insufficient(block)
            )

        roots = [index, *filter(is_inlined, self._list_blocks_with_attributes(index))]
        needed_blocks = find_reachable(
            roots, lambda block: self._find_used_stub_blocks(block) if block == index or is_inlined(block) else ()
        )
        lemma_blocks = sorted(needed_blocks - {index})
        lemma_imports = [
            lemma_stub.item.module
            for block in lemma_blocks
            if not is_inlined(block)
            for lemma_stub in self._stubs_by_block[block]
        ]
        if inlining == InliningLevel.NONE and self._can_rename(stub.theorem):
            body = self._format_as_solution(stub)
        else:
            copied_theorems = map(self._format_block_in_scope, (*filter(is_inlined, lemma_blocks), index))
            body = join_code(*copied_theorems, f"theorem solution : type_of% @{name} := @{name}")
        namespace_declarations = self._splitter.namespaces.format_namespace_declarations(
            mask_non_code(body), before_offset=stub.theorem.start
        )
        code = join_code(format_imports([*base_imports, *lemma_imports]), namespace_declarations, body)
        origin = stub.item.origin
        return Item(
            kind="solution", name=name, code=code, imports=get_imports(code), origin=origin, line=stub.item.line
        )

    def _can_rename(self, theorem: Declaration) -> bool:
        """Return whether the proof of `theorem` cannot refer to its own name, and its scope can be reproduced."""
        has_prefix = any(command.ends_with_in for command in self._source.outline.get_scope_commands(theorem))
        if has_prefix and "." in self._source.text[slice(*theorem.name_span)]:
            return False
        mentioned_names = get_name_components(self._source.text, theorem.signature_end, theorem.end)
        return theorem.mutual_block_span is None and split_name(theorem.name or "")[-1] not in mentioned_names

    def _format_as_solution(self, stub: Stub) -> str:
        text, theorem = self._source.text, stub.theorem
        name_parts = split_name(text[slice(*theorem.name_span)])
        # The statement of `theorem A.b` is elaborated in the namespace `A`.
        inner_namespace = "" if name_parts[0] == "_root_" else format_lean_name(name_parts[:-1])
        name = "_root_.solution" if theorem.namespace or inner_namespace else "solution"
        command = self._splitter.prepend_prefix_commands(
            theorem, f"theorem {name}{text[theorem.name_span[1] : theorem.end]}"
        )
        opening, closing = (f"{keyword} {inner_namespace}" * bool(inner_namespace) for keyword in ("namespace", "end"))
        return join_code(stub.opening_code, opening, command, closing, stub.closing_code)

    def _format_block_in_scope(self, index: int) -> str:
        """Return the block `index` between the commands that open and close its scope."""
        stubs = self._stubs_by_block[index]
        theorems = [self._splitter.format_command(stub.theorem) for stub in stubs]
        command = "\n".join(["mutual", *theorems, "end"] if stubs[0].theorem.mutual_block_span else theorems)
        parts = [
            stubs[0].opening_code,
            self._splitter.prepend_prefix_commands(stubs[0].theorem, command),
            stubs[0].closing_code,
        ]
        needs_section = parts[0] and not parts[0].startswith(("namespace", "section"))
        return join_code(*(["section", *parts, "end"] if needs_section else parts))

    def find_retained_theorems(self, failed_items: Iterable[Item]) -> set[str]:
        """Return more theorems to keep in the definition files, so that `failed_items` may compile.

        The result is the first nonempty one of: the lemmas that they may use and whose stubs are insufficient; all
        lemmas that they may use, with the failed theorems; and every theorem before them.
        """
        command_graph, source, roots = self._command_graph, self._source, set[int]()
        start_blocks = [source.find_block(source.get_offset(item.line + 1, 0) - 1) for item in self.items]
        end_by_start_block = dict(zip(start_blocks, [*start_blocks[1:], len(source.blocks)], strict=True))
        for item in failed_items:
            start = source.find_block(source.get_offset(item.line + 1, 0) - 1)
            roots.update(
                range(start, end_by_start_block.get(start, start + 1)), self._list_blocks_with_attributes(start)
            )
        last_root = max(roots, default=-1)
        preceding_blocks = {index for index in self._stubs_by_block if index <= last_root} - command_graph.sorry_blocks
        used_blocks = command_graph.get_closure(roots) & preceding_blocks
        retained_blocks = set(filter(self._is_stub_insufficient, used_blocks)) or used_blocks or preceding_blocks
        return {stub.item.name for index in retained_blocks for stub in self._stubs_by_block[index]}
