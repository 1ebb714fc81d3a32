"""Decide whether a proof is valid under the assumption that the targets it imports are true."""

from collections.abc import Iterable

import msgspec

from leanscaffold.model.facts import StatementComparison
from leanscaffold.status import rejections
from leanscaffold.status.constant_graph import ConstantGraph, get_used_nodes
from leanscaffold.status.defects import DefectKind, ProofDefect, get_package_defects, select_defects
from leanscaffold.status.rejections import Rejection
from leanscaffold.status.targets import TargetDeclaration
from leanscaffold.syntax.platform_rules import Refusal
from leanscaffold.util.graphs import EMPTY_SET, merge_sets, propagate_labels


class ValidationResult(msgspec.Struct, frozen=True):
    file: str
    target: str
    line: int
    imported_targets: tuple[str, ...]
    used_targets: frozenset[str]
    is_disproof: bool
    rejection: Rejection | None  # why it is invalid; None if it is valid
    submission_rule_violations: tuple[Refusal, ...]  # the submission rules of Prove2Me that it breaks; empty if invalid
    compile_seconds: float | None


class SolutionValidator:
    """Propagates defects through a graph in which each target depends only on its statement, not on its proof."""

    def __init__(self, graph: ConstantGraph, targets: Iterable[TargetDeclaration]) -> None:
        self._graph = graph
        edges, defects = list(graph.used_and_auxiliary_nodes), list(graph.defects)
        for target in targets:
            if target.node is not None and (statement := graph.constants[target.node].type_dependencies) is not None:
                edges[target.node] = get_used_nodes(statement, target.module, graph.first_node_by_module)
                own_defects = {ProofDefect(DefectKind.ASSUMED_TARGET, target.name)}
                if graph.constants[target.node].has_sorry_in_type:
                    own_defects.add(ProofDefect(DefectKind.SORRY, target.name, target.file))
                defects[target.node] = get_package_defects(statement, graph.allowed_axioms) | own_defects
        self._defects = propagate_labels(edges, defects, merge_sets)

    def find_statement_error(self, target: TargetDeclaration) -> str | None:
        """Return a reason if the statement of `target` depends on a constant that the kernel has not accepted."""
        reachable = EMPTY_SET if target.node is None else self._defects[target.node]
        if defects := select_defects(reachable, DefectKind.ERROR, DefectKind.UNCHECKED):
            return f"its statement rests on {rejections.format_defects(defects)}, which the kernel has not accepted"
        return None

    def validate_inline_proof(self, target: TargetDeclaration) -> tuple[str, ...] | None:
        """Return the other targets that the proof in the file of `target` uses, or None if that proof is invalid."""
        graph, node = self._graph, target.node
        if node is None or graph.constants[node].kind != "theorem" or graph.constants[node].unsafe:
            return None
        defects = merge_sets(
            [graph.defects[node], *(self._defects[used] for used in graph.used_and_auxiliary_nodes[node])]
        )
        if any(defect.kind != DefectKind.ASSUMED_TARGET for defect in defects):
            return None
        return tuple(sorted({defect.name for defect in defects} - {target.name}))

    def validate_solution(
        self,
        module_name: str,
        target: TargetDeclaration,
        imported_targets: frozenset[str],
        comparison: StatementComparison | None,
    ) -> ValidationResult:
        """Validate a solution of `target` that imports `imported_targets`."""
        module, first_node = self._graph.modules[module_name], self._graph.first_node_by_module[module_name]
        constants = module.facts.constants
        solution_index = next((i for i, c in enumerate(constants) if c.name == "solution" and not c.private), None)
        line = next(
            (declaration.line for declaration in module.declarations if declaration.short_name == "solution"), 1
        )
        file_defects = merge_sets([EMPTY_SET, *self._defects[first_node : first_node + len(constants)]])
        solution_defects = EMPTY_SET if solution_index is None else self._defects[first_node + solution_index]
        is_disproof = comparison is not None and comparison.outcome == "disproof"

        mismatch = (
            rejections.explain_missing_solution(module, line)
            if solution_index is None
            else rejections.find_statement_mismatch(target, comparison, line)
        )
        rejection = (
            rejections.find_build_failure(module)
            or rejections.find_sorry_rejection(module, file_defects, line, mismatch)
            or mismatch
        )
        if rejection is None and solution_index is not None:
            import_violation = rejections.find_import_violation(target, imported_targets, is_disproof=is_disproof)
            violation = import_violation or rejections.find_proof_violation(
                solution_defects, file_defects, is_unsafe=constants[solution_index].unsafe
            )
            unchecked = rejections.find_unchecked_rejection(file_defects, line)
            rejection = Rejection("failed", violation, line) if violation else unchecked
        is_valid = rejection is None
        submission_rule_violations = (
            rejections.find_server_refusals(module, target.name, comparison, line) if is_valid and comparison else ()
        )
        used_targets = frozenset(defect.name for defect in solution_defects if defect.kind == DefectKind.ASSUMED_TARGET)
        return ValidationResult(
            file=module.file,
            target=target.name,
            line=line,
            imported_targets=tuple(sorted(imported_targets | used_targets)),
            used_targets=used_targets,
            is_disproof=is_disproof,
            rejection=rejection,
            submission_rule_violations=tuple(submission_rule_violations),
            compile_seconds=module.facts.compile_seconds,
        )
