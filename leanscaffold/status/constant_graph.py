"""The dependency graph of all constants in the workspace, with the sorries, errors and other defects of each."""

from collections.abc import Mapping
from itertools import accumulate

import msgspec

from leanscaffold.layout import get_file_slug
from leanscaffold.model.facts import ConstantFacts, Facts, TermDependencies
from leanscaffold.status.attribution import build_source_module
from leanscaffold.status.defects import DefectKind, ProofDefect, find_constant_defects, get_package_defects
from leanscaffold.status.diagnostics import attach_diagnostics
from leanscaffold.status.source_module import SourceDeclaration, SourceModule
from leanscaffold.util.graphs import EMPTY_SET


class ConstantGraph(msgspec.Struct, frozen=True):
    """A node is an integer: the constants of all modules are numbered consecutively. Nodes index the tuples."""

    modules: frozendict[str, SourceModule]
    first_node_by_module: frozendict[str, int]
    constants: tuple[ConstantFacts, ...]
    declaration_by_node: tuple[SourceDeclaration, ...]
    used_nodes: tuple[list[int], ...]  # the constants in its term
    used_and_auxiliary_nodes: tuple[list[int], ...]  # `used_nodes`, and for a main constant also its auxiliaries
    defects: tuple[frozenset[ProofDefect], ...]  # its own, and those in dependencies
    used_allowed_axioms: tuple[frozenset[str], ...]
    allowed_axioms: frozenset[str]


def get_used_nodes(term: TermDependencies, module: str, first_node_by_module: Mapping[str, int]) -> list[int]:
    """Convert the references of a term in `module` to nodes."""
    first_node = first_node_by_module[module]
    return [first_node + index for index in term.local_constant_indexes] + [
        first_node_by_module[other] + index for other, index in term.imported_constants
    ]


def build_constant_graph(facts: Facts, texts: Mapping[str, str], allowed_axioms: frozenset[str]) -> ConstantGraph:
    """Build the graph of `facts`. `texts` has the source of each file."""
    modules = {
        name: attach_diagnostics(build_source_module(name, facts.files[name], texts[facts.files[name]], module))
        for name, module in facts.modules.items()
    }
    solutions = {name for name, file in facts.files.items() if get_file_slug("solution", file) is not None}
    direct_defects = find_constant_defects(modules, allowed_axioms, solutions.union(facts.target_module_by_solution))
    constant_counts = (len(module.constants) for module in facts.modules.values())
    first_node_by_module = frozendict(zip(modules, accumulate(constant_counts, initial=0), strict=False))
    constants = tuple(constant for module in facts.modules.values() for constant in module.constants)
    declaration_by_node = tuple(
        module.declarations[declaration_index]
        for module in direct_defects.modules.values()
        for declaration_index in module.declaration_indexes
    )
    uses = tuple(
        get_used_nodes(constant, name, first_node_by_module)
        for name, module in facts.modules.items()
        for constant in module.constants
    )

    defects = [get_package_defects(constant, allowed_axioms) for constant in constants]
    for (name, index), constant_defects in direct_defects.defects.items():
        defects[first_node_by_module[name] + index] |= constant_defects
    axioms = [allowed_axioms.intersection(constant.axioms) if constant.axioms else EMPTY_SET for constant in constants]
    for (name, index), axiom in direct_defects.allowed_axiom_by_constant.items():
        axioms[first_node_by_module[name] + index] |= {axiom}

    edges = list(uses)
    for name, module in direct_defects.modules.items():
        first_node = first_node_by_module[name]
        for declaration in module.declarations:
            if declaration.main_constant_index is None:
                continue
            main_node, auxiliaries = (
                first_node + declaration.main_constant_index,
                [first_node + index for index in declaration.auxiliary_indexes],
            )
            # A user of a declaration depends on its auxiliaries too, except for lemmas that Lean derives on demand.
            if required_auxiliaries := [
                n for n in auxiliaries if defects[n] or constants[n].span or constants[n].kind != "theorem"
            ]:
                edges[main_node] = uses[main_node] + required_auxiliaries
            if declaration.has_sorry:
                defects[main_node] |= {ProofDefect(DefectKind.SORRY, declaration.name, declaration.file)}
            if declaration.error:
                for node in (main_node, *(node for node in auxiliaries if constants[node].span)):
                    defects[node] |= {ProofDefect(DefectKind.ERROR, declaration.name, declaration.file)}
    return ConstantGraph(
        direct_defects.modules,
        first_node_by_module,
        constants,
        declaration_by_node,
        uses,
        tuple(edges),
        tuple(defects),
        tuple(axioms),
        allowed_axioms,
    )
