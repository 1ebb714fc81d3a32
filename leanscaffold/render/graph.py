"""The dependency graph of a report: its targets, and the paths to each sorry, error or axiom."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from leanscaffold.model.report import DEPENDENCY_PREFIX, Ref, Report
from leanscaffold.render.labels import FINISHED_STATUSES
from leanscaffold.render.view_model import group_targets, list_declarations_except_stubs_and_solutions


class GraphNode(NamedTuple):
    name: str
    status: str  # a target's state, a declaration's status, or `external` for a declaration of a dependency
    file: str
    cluster_path: tuple[str, ...]  # the mission, namespaces or module path that groups the nodes of a large graph
    role: Literal["goal", "target", "declaration"]


class DependencyGraph(NamedTuple):
    """Nodes with their adjacency lists, which hold indices into `nodes`."""

    nodes: list[GraphNode]
    dependencies: list[list[int]]
    unused_milestones: dict[int, list[int]]  # for each goal, the milestones that no proof uses yet


def build_dependency_graph(report: Report) -> DependencyGraph:
    """Build the graph of the targets, which come first, and the unfinished declarations."""
    nodes = [
        GraphNode(
            target.name,
            target.state,
            target.file,
            (group.title,) if group.title else tuple(target.name.split(".")[:-1]),
            "goal" if target.name == group.goal else "target",
        )
        for group in group_targets(report)
        for target in group.targets
    ]
    target_indices = {node.name: index for index, node in enumerate(nodes)}
    nodes += [
        GraphNode(d.name, d.status, d.file, tuple(d.file.removesuffix(".lean").split("/")), "declaration")
        for d in list_declarations_except_stubs_and_solutions(report)
        if d.status not in FINISHED_STATUSES
    ]
    node_indices = {Ref(node.file, node.name): index for index, node in enumerate(nodes)}
    dependencies: list[set[int]] = [set() for _ in nodes]

    for declaration in report.declarations:
        # `rests_on` has the direct dependencies that are not `proved`.
        dependent = node_indices.get(Ref(declaration.file, declaration.name)) if declaration.rests_on else None
        if dependent is None:
            continue
        for ref in declaration.rests_on:
            if ref not in node_indices and ref.file.startswith(DEPENDENCY_PREFIX):
                cluster_path = ("Dependencies", *ref.file.removeprefix(DEPENDENCY_PREFIX).split("."))
                node_indices[ref] = len(nodes)
                nodes.append(GraphNode(ref.name, "external", ref.file, cluster_path, "declaration"))
                dependencies.append(set())
            if ref in node_indices:
                dependencies[dependent].add(node_indices[ref])

    for name, imported_target in _list_target_edges(report):
        if name in target_indices and imported_target in target_indices:
            dependencies[target_indices[name]].add(target_indices[imported_target])

    used_indices = {index for indices in dependencies for index in indices}
    unused_milestones = {
        target_indices[mission.goal]: [
            target_indices[name]
            for name in mission.targets
            if name != mission.goal and name in target_indices and target_indices[name] not in used_indices
        ]
        for mission in report.missions
        if mission.goal in target_indices
    }
    adjacency = [sorted(children - {index}) for index, children in enumerate(dependencies)]
    return DependencyGraph(nodes, adjacency, unused_milestones)


def _list_target_edges(report: Report) -> Iterator[tuple[str, str]]:
    """Yield (target, imported target) pairs. A finished target depends only on its complete solutions."""
    finished_names = {target.name for target in report.targets if target.state in FINISHED_STATUSES}
    for solution in report.solutions:
        if solution.target in finished_names:
            # A `refused` solution is a valid proof or sketch that Prove2Me's rules exclude; its imports tell which.
            # `children` has the names of the targets that a solution imports.
            is_used = solution.verdict == "accepted" or (
                solution.verdict == "refused" and finished_names.issuperset(solution.children)
            )
        else:
            is_used = solution.verdict in ("sketch", "refused")
        if is_used:
            yield from ((solution.target, imported_target) for imported_target in solution.children)
    yield from ((target.name, imported_target) for target in report.targets for imported_target in target.waiting_on)


def sort_topologically(adjacency: Sequence[Iterable[int]]) -> list[int]:
    """Return the indices in reverse postorder: only an edge that closes a cycle points to an earlier index."""
    visited = [False] * len(adjacency)
    postorder = []
    for start in range(len(adjacency)):
        stack = [] if visited[start] else [(start, iter(adjacency[start]))]
        visited[start] = True
        while stack:
            successor = next((successor for successor in stack[-1][1] if not visited[successor]), None)
            if successor is None:
                postorder.append(stack.pop()[0])
            else:
                visited[successor] = True
                stack.append((successor, iter(adjacency[successor])))
    return postorder[::-1]
