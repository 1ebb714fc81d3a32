"""Run the stages that turn facts into a report and locks."""

from collections.abc import Iterator, Mapping
from copy import replace

from leanscaffold.model.facts import Facts
from leanscaffold.model.outline import Outline
from leanscaffold.model.policy import Policy
from leanscaffold.model.report import Declaration, Lock, Message, Notice, Ref, Report, Toolchain
from leanscaffold.status import notices
from leanscaffold.status.constant_graph import build_constant_graph
from leanscaffold.status.declarations import StatusResolver, list_sorry_tokens
from leanscaffold.status.locks import LockHasher
from leanscaffold.status.summary import build_summary
from leanscaffold.status.target_states import resolve_target_states
from leanscaffold.status.targets import TargetDeclaration, describe_missing_definitions, find_target
from leanscaffold.status.verdicts import SolutionValidator, ValidationResult
from leanscaffold.util.graphs import EMPTY_SET, merge_sets, propagate_labels


class ReportBuilder:
    def __init__(self, facts: Facts, texts: Mapping[str, str], policy: Policy) -> None:
        """Build the constant graph that `build_report` and `build_locks` share. `texts` has the source of each file."""
        self._facts, self._policy = facts, policy
        self._graph = graph = build_constant_graph(facts, texts, frozenset(policy.allowed_axioms))
        self._module_names = sorted(facts.modules, key=facts.files.__getitem__)
        self._missing_definition_files = self._propagate_over_imports(
            {name: module.file for name, module in graph.modules.items() if notices.is_missing_definition_file(module)}
        )
        targets = (find_target(graph, name, self._missing_definition_files[name]) for name in self._module_names)
        self._targets = {target.module: target for target in targets if target}

    def build_report(self) -> Report:
        """Build the report."""
        facts, modules = self._facts, self._graph.modules
        reported = [name for name in self._module_names if name in facts.reported_modules]
        declarations = tuple(self._list_declarations(reported))
        targets, results, inline_proofs = self._validate_proofs()
        states = resolve_target_states(targets, list(results.values()), inline_proofs)
        errors = {
            Message(module.file, *error.at, error.text) for module in modules.values() for error in module.facts.errors
        }
        return Report(
            toolchain=Toolchain(facts.pinned_toolchain, facts.lean_version),
            mathlib=facts.mathlib_commit,
            replayed=facts.replayed,
            summary=build_summary(declarations, states.targets, states.solutions),
            missions=states.missions,
            targets=states.targets,
            frontier=states.frontier,
            solutions=states.solutions,
            declarations=declarations,
            sorries=tuple(sorry for name in reported for sorry in list_sorry_tokens(modules[name])),
            errors=tuple(sorted(errors, key=lambda error: (error.file, error.line, error.column, error.message))),
            notices=tuple(self._list_notices(results)),
        )

    def build_locks(self) -> dict[Ref, Lock]:
        """Build the locks of the targets and of the policy's locked names."""
        names = self._policy.non_target_locked_names
        nodes = {target.node for target in self._targets.values() if target.node is not None}
        nodes |= {node for node, constant in enumerate(self._graph.constants) if constant.name in names}
        return LockHasher(self._graph).build_locks(sorted(nodes)) if nodes else {}

    def get_outlines(self) -> frozendict[str, Outline]:
        """Return the outline of each module, by file."""
        return frozendict({module.file: module.outline for module in self._graph.modules.values()})

    def _propagate_over_imports(self, labels: Mapping[str, str]) -> dict[str, frozenset[str]]:
        """Return, for each module, its label in `labels` and those of its transitive imports."""
        modules = self._facts.modules
        indexes = {name: index for index, name in enumerate(modules)}
        edges = [[indexes[name] for name in module.imports if name in indexes] for module in modules.values()]
        own_labels = [frozenset([labels[name]]) if name in labels else EMPTY_SET for name in modules]
        return dict(zip(modules, propagate_labels(edges, own_labels, merge_sets), strict=True))

    def _list_declarations(self, module_names: list[str]) -> Iterator[Declaration]:
        resolver = StatusResolver(self._graph)
        for name in module_names:
            placeholder_reason = describe_missing_definitions(self._missing_definition_files[name])
            for declaration in resolver.list_declarations(name):
                if placeholder_reason and declaration.reason:
                    declaration = replace(declaration, reason=f"{placeholder_reason}\n{declaration.reason}")
                yield declaration

    def _validate_proofs(
        self,
    ) -> tuple[list[TargetDeclaration], dict[str, ValidationResult], dict[str, tuple[str, ...]]]:
        """Return the validated targets, the solutions by module, and the valid inline proofs by target name.

        An inline proof is one in the target's own file, and is given as the other targets that it uses.
        """
        facts = self._facts
        if not self._targets:
            return [], {}, {}
        validator = SolutionValidator(self._graph, self._targets.values())
        targets = dict(self._targets)
        for name, target in self._targets.items():
            if target.state_override != "error" and (error := validator.find_statement_error(target)):
                targets[name] = replace(target, state_override="error", reason=error)
        imported_targets = self._propagate_over_imports({name: target.name for name, target in targets.items()})
        results = {
            name: validator.validate_solution(
                name,
                targets[facts.target_module_by_solution[name]],
                imported_targets[name],
                facts.comparisons.get(name),
            )
            for name in self._module_names
            if facts.target_module_by_solution.get(name) in targets and not self._policy.is_ignored(facts.files[name])
        }
        inline_proofs = {
            target.name: used_targets
            for target in targets.values()
            if not target.state_override and (used_targets := validator.validate_inline_proof(target)) is not None
        }
        return list(targets.values()), results, inline_proofs

    def _list_notices(self, results: Mapping[str, ValidationResult]) -> Iterator[Notice]:
        for name in self._module_names:
            module = self._graph.modules[name]
            yield from notices.find_placeholder_notices(module)
            if name in self._facts.reported_modules:
                yield from notices.find_module_notices(module, self._targets, results.get(name), self._policy)
        yield from notices.report_files_outside_lake_targets(self._facts, self._policy)
