"""Explain a status: list the dependencies of a name down to each sorry, error and disallowed axiom.

`Solution.children` has the targets that a solution imports, and `rests_on` the direct dependencies that are not proved.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import replace
from math import inf

from leanscaffold.errors import InputError
from leanscaffold.model.explanation import Explanation, ExplanationNode, SorryGoal
from leanscaffold.model.facts import Diagnostic
from leanscaffold.model.report import (
    DEPENDENCY_PREFIX,
    Declaration,
    Ref,
    Report,
    Solution,
    Sorry,
    Target,
    get_verdict_ignoring_refusal,
)
from leanscaffold.util.text import suggest_names

type _Entity = Target | Solution | Declaration | Ref


def build_explanation(report: Report, name: str, allowed_axioms: Collection[str]) -> Explanation:
    """Return the explanation of `name`, without the goals that `attach_goals` adds."""
    report_index = _ReportIndex(report)
    roots = _find_entities(report, name)
    node_indexes = {entity: step_index for step_index, entity in enumerate(roots)}
    entities, nodes = list(roots), list[ExplanationNode]()
    for entity in entities:
        dependencies = list(dict.fromkeys(report_index.find_dependencies(entity)))
        for dependency in dependencies:
            if node_indexes.setdefault(dependency, len(entities)) == len(entities):
                entities.append(dependency)
        axioms: tuple[str, ...] = ()
        if isinstance(entity, Declaration) and entity.status != "unsafe":
            inherited = {axiom for other in dependencies if isinstance(other, Declaration) for axiom in other.axioms}
            axioms = tuple(axiom for axiom in entity.axioms if axiom not in allowed_axioms and axiom not in inherited)
        edges = tuple(node_indexes[dependency] for dependency in dependencies)
        nodes.append(replace(report_index.build_node(entity), axioms=axioms, rests_on=edges))
    return Explanation(name=name, roots=tuple(range(len(roots))), steps=tuple(nodes))


def _find_entities(report: Report, name: str) -> list[_Entity]:
    """Look `name` up as a full name or `FILE:NAME`, else as a file, else as the suffix of a name."""
    stubs = {Ref(target.file, target.name) for target in report.targets}
    named_entities: list[Target | Declaration] = [*report.targets]
    named_entities += [
        declaration for declaration in report.declarations if Ref(declaration.file, declaration.name) not in stubs
    ]
    file_entities: list[Target | Solution] = [*report.targets, *report.solutions]
    candidates: list[list[_Entity]] = [
        [target for target in report.targets if target.name == name],
        [entity for entity in named_entities if name in (entity.name, f"{entity.file}:{entity.name}")],
        [entity for entity in file_entities if entity.file == name.removeprefix("./")],
        [entity for entity in named_entities if entity.name.endswith(f".{name}")],
    ]
    if matches := next(filter(None, candidates), None):
        return matches
    suggestions = ", ".join(suggest_names(name, {entity.name for entity in named_entities})[:3])
    hint = f"The nearest: {suggestions}." if suggestions else "`leanscaffold status --all` lists the names."
    raise InputError(f"no declaration or target is called {name}", hint=hint)


class _ReportIndex:
    def __init__(self, report: Report) -> None:
        self._targets = {target.name: target for target in report.targets}
        self._proved_targets = {target.name for target in report.targets if target.state == "proved"}
        self._declarations = {
            Ref(declaration.file, declaration.name): declaration for declaration in report.declarations
        }
        self._declarations_by_file: dict[str, list[Declaration]] = defaultdict(list)
        for declaration in report.declarations:
            self._declarations_by_file[declaration.file].append(declaration)
        self._solutions: dict[str, list[Solution]] = defaultdict(list)
        for solution in report.solutions:
            self._solutions[solution.target].append(solution)
        self._sorries: dict[tuple[str, str | None], list[Sorry]] = defaultdict(list)
        for sorry in report.sorries:
            self._sorries[sorry.file, sorry.declaration].append(sorry)

    def find_dependencies(self, entity: _Entity) -> Iterator[_Entity]:
        """Yield the entities that directly determine the status of `entity`."""
        match entity:
            case Target():
                yield from self._find_target_dependencies(entity)
            case Solution():
                yield from self._find_solution_dependencies(entity)
            case Declaration():
                for ref in entity.rests_on:
                    target = self._targets.get(ref.name)
                    if target is None or target.file != ref.file:
                        yield self._declarations.get(ref, ref)
                    elif target.state != "proved" or entity.status != "sorry":  # else its own sorry is the cause
                        yield target

    def _find_target_dependencies(self, target: Target) -> Iterator[_Entity]:
        verdicts = {s: get_verdict_ignoring_refusal(s, self._proved_targets) for s in self._solutions[target.name]}
        if target.state in ("proved", "disproved"):
            yield from (solution for solution, verdict in verdicts.items() if verdict == "accepted")
            return
        yield from verdicts
        stub = self._declarations.get(Ref(target.file, target.name))
        is_attempted = any(verdict in ("sketch", "sorry") for verdict in verdicts.values())
        if stub and not (stub.status == "sorry" and is_attempted):
            yield stub

    def _find_solution_dependencies(self, solution: Solution) -> Iterator[_Entity]:
        if solution.verdict in ("sketch", "refused"):
            yield from (self._targets[name] for name in solution.children if name not in self._proved_targets)
        elif solution.verdict in ("sorry", "compile-error"):
            declarations = self._declarations_by_file[solution.file]
            unfinished = [
                declaration
                for declaration in declarations
                if declaration.status not in ("proved", "unsafe", "unchecked")
            ]
            used = {ref for declaration in unfinished for ref in declaration.rests_on}
            yield from [
                declaration for declaration in unfinished if Ref(declaration.file, declaration.name) not in used
            ] or unfinished

    def build_node(self, entity: _Entity) -> ExplanationNode:
        """Return the node of `entity`, without its edges and axioms."""
        match entity:
            case Target():
                return ExplanationNode(entity.name, "target", entity.file, entity.line, entity.state, entity.reason)
            case Solution():
                name, reason = entity.file.rpartition("/")[2], None if entity.verdict == "sketch" else entity.reason
                return ExplanationNode(name, "solution", entity.file, entity.line, entity.verdict, reason)
            case Ref() if entity.file.startswith(DEPENDENCY_PREFIX):
                return ExplanationNode(entity.name, "dependency", entity.file, 0, "sorry")
            case Ref():
                reason = "the policy ignores its file"
                return ExplanationNode(entity.name, "dependency", entity.file, 0, "unchecked", reason)
        tokens = () if entity.status == "proved" else self._sorries[entity.file, entity.name]
        sorries = tuple(SorryGoal(token.line, token.column) for token in tokens)
        return ExplanationNode(
            entity.name, entity.kind, entity.file, entity.line, entity.status, entity.reason, sorries=sorries
        )


def list_files_with_sorries(explanation: Explanation) -> list[str]:
    """Return the files in which `explanation` has sorries, nearest to its roots first."""
    return list(dict.fromkeys(node.file for node in explanation.steps if _has_sorries(node)))


def _has_sorries(node: ExplanationNode) -> bool:
    return node.kind not in ("target", "solution", "dependency") and (node.status == "sorry" or bool(node.sorries))


def attach_goals(explanation: Explanation, report: Report, goals: Mapping[str, Sequence[Diagnostic]]) -> Explanation:
    """Return `explanation` with `goals`, which are by file. A goal without a token belongs to a macro's sorry."""
    declaration_lines: dict[str, list[int]] = defaultdict(list)
    for declaration in report.declarations:
        declaration_lines[declaration.file].append(declaration.line)
    token_locations = {(sorry.file, sorry.line, sorry.column) for sorry in report.sorries}

    def attach_node_goals(node: ExplanationNode) -> ExplanationNode:
        lines = declaration_lines[node.file]
        next_index = bisect_right(lines, node.line)
        end_line = lines[next_index] if next_index < len(lines) else inf
        texts: dict[tuple[int, int], list[str]] = {(sorry.line, sorry.column): [] for sorry in node.sorries}
        for goal in goals.get(node.file, ()):
            if goal.at in texts or (
                node.line <= goal.at[0] < end_line and (node.file, *goal.at) not in token_locations
            ):
                texts.setdefault(goal.at, []).append(goal.text)
        sorries = (SorryGoal(*at, "\n\n".join(dict.fromkeys(texts[at])) or None) for at in sorted(texts))
        return replace(node, sorries=tuple(sorries))

    nodes = (attach_node_goals(node) if _has_sorries(node) else node for node in explanation.steps)
    return replace(explanation, steps=tuple(nodes))
