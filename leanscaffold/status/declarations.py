"""Decide the status of each declaration."""

from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple, get_args

from leanscaffold.model.report import Declaration, Ref, Sorry, Status
from leanscaffold.status.constant_graph import ConstantGraph
from leanscaffold.status.defects import DefectKind, ProofDefect, select_defects
from leanscaffold.status.source_module import SourceDeclaration, SourceModule
from leanscaffold.util.graphs import find_reachable, merge_sets, propagate_labels

_STATUS_RANKS = {status: rank for rank, status in enumerate(get_args(Status))}  # the worst is 0


class _DefectSummary(NamedTuple):
    blocked_by: tuple[str, ...]
    axioms: tuple[str, ...]
    unchecked_reason: str | None


class StatusResolver:
    def __init__(self, graph: ConstantGraph) -> None:
        self._graph = graph
        self._defects = propagate_labels(graph.used_and_auxiliary_nodes, graph.defects, merge_sets)
        # This follows `used_nodes`, as `#print axioms` does: a derived instance adds no axiom to its type.
        self._allowed_axioms = propagate_labels(graph.used_nodes, graph.used_allowed_axioms, merge_sets)
        self._summarize_defects = cache(_summarize_defects)

    def list_declarations(self, module: str) -> list[Declaration]:
        """Return the declarations of `module` by line. Of two with the same name, the worse one is kept."""
        by_name: dict[str, Declaration] = {}
        for source_declaration in sorted(
            self._graph.modules[module].declarations, key=attrgetter("line", "start", "name")
        ):
            if not source_declaration.is_excluded_from_report:
                declaration = self._build_declaration(source_declaration, self._graph.first_node_by_module[module])
                same_name = by_name.setdefault(source_declaration.name, declaration)
                if _STATUS_RANKS[declaration.status] < _STATUS_RANKS[same_name.status]:
                    by_name[source_declaration.name] = declaration
        return sorted(by_name.values(), key=lambda declaration: declaration.line)

    def _build_declaration(self, source_declaration: SourceDeclaration, first_node: int) -> Declaration:
        common_fields, reason = (
            (source_declaration.name, source_declaration.kind, source_declaration.file, source_declaration.line),
            source_declaration.error or source_declaration.unchecked_reason,
        )
        if source_declaration.main_constant_index is None:
            return Declaration(*common_fields, "error" if source_declaration.error else "unchecked", reason=reason)
        node = first_node + source_declaration.main_constant_index
        defects = self._defects[node]
        blocked_by, disallowed_axioms, unchecked_reason = self._summarize_defects(defects)
        if (source_declaration.has_sorry or source_declaration.error) and not any(
            defect.name == source_declaration.name and defect.file not in ("", source_declaration.file)
            for defect in defects
        ):
            blocked_by = tuple(name for name in blocked_by if name != source_declaration.name)
        status: Status
        if source_declaration.error:
            status = "error"
        elif unchecked_reason:
            status, reason = "unchecked", reason or unchecked_reason
        elif source_declaration.has_sorry:
            status = "sorry"
        elif blocked_by:
            status = "depends-on-sorry"
        elif self._graph.constants[node].unsafe:
            status = "unsafe"
        else:
            status = "axiom" if defects else "proved"
        axioms = tuple(sorted(self._allowed_axioms[node].union(disallowed_axioms)))
        dependencies = self._find_unproved_dependencies(source_declaration, node) if defects else ()
        defines_proposition = self._graph.constants[node].defines_proposition
        return Declaration(*common_fields, status, blocked_by, axioms, reason, dependencies, defines_proposition)

    def _find_unproved_dependencies(self, source_declaration: SourceDeclaration, main_node: int) -> tuple[Ref, ...]:
        """Return the direct dependencies that have defects. A hidden one is replaced with its own dependencies."""
        graph = self._graph

        def is_own_or_excluded(node: int) -> bool:
            return (
                graph.declaration_by_node[node] is source_declaration
                or graph.declaration_by_node[node].is_excluded_from_report
            )

        def get_successors_with_defects(node: int) -> list[int]:
            return (
                [used for used in graph.used_and_auxiliary_nodes[node] if self._defects[used]]
                if is_own_or_excluded(node)
                else []
            )

        dependencies = set[Ref]()
        for node in find_reachable([main_node], get_successors_with_defects):
            if is_own_or_excluded(node):
                dependencies.update(defect.ref for defect in graph.defects[node] if defect.file)
            else:
                dependencies.add(Ref(graph.declaration_by_node[node].file, graph.declaration_by_node[node].name))
        return tuple(sorted(dependencies - {Ref(source_declaration.file, source_declaration.name)}))


def _summarize_defects(defects: frozenset[ProofDefect]) -> _DefectSummary:
    blocked_by = {defect.name for defect in defects if defect.kind in (DefectKind.SORRY, DefectKind.ERROR)}
    axioms = tuple(defect.name for defect in select_defects(defects, DefectKind.AXIOM))
    reason = None
    for defect in select_defects(defects, DefectKind.UNCHECKED)[:1]:
        reason = f"it rests on `{defect.name}`, which was not checked" + (f": {defect.reason}" if defect.reason else "")
    return _DefectSummary(tuple(sorted(blocked_by)), axioms, reason)


def list_sorry_tokens(module: SourceModule) -> Iterator[Sorry]:
    for token in module.outline.sorries:
        yield Sorry(module.file, token.line, token.column, module.find_declaration_name(token.offset))
