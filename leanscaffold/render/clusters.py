"""Divide a graph of any size into nested clusters, each of which can be drawn as a small graph.

A cluster is a group of nodes that is drawn as one box. Its view is the graph of its nodes or subclusters.
"""

import re
from collections import Counter
from math import ceil
from typing import NamedTuple

from leanscaffold.render.graph import DependencyGraph, sort_topologically

MAX_NODES = 200  # in a view without clusters
MAX_CLUSTERS = 48
MAX_EDGES = 450  # Mermaid rejects more than 500


class Cluster(NamedTuple):
    """Nodes that are drawn as one box. A cluster of one node is drawn as that node."""

    label: str  # without the prefix that the enclosing clusters show
    members: list[int]  # node indices in topological order
    depth: int = 0  # the length of the `cluster_path` prefix that the members are known to share


class Edge(NamedTuple):
    """An edge between two boxes of a view, as indices into its `clusters`."""

    dependent: int
    dependency: int
    is_unused_milestone: bool  # from a goal to a milestone that no proof uses yet


class GraphView(NamedTuple):
    """The boxes and edges that show the content of one cluster."""

    clusters: list[Cluster]
    edges: list[Edge]
    omits_edges: bool


def make_root_cluster(graph: DependencyGraph) -> Cluster:
    return Cluster("", sort_topologically(graph.dependencies))


def expand_cluster(graph: DependencyGraph, cluster: Cluster) -> GraphView:
    """Return the view of `cluster`: its nodes if they are few enough, else its subclusters."""
    if len(cluster.members) <= MAX_NODES:
        view = _build_view(graph, [Cluster(graph.nodes[member].name, [member]) for member in sorted(cluster.members)])
        if len(view.edges) <= MAX_EDGES or len(cluster.members) <= MAX_CLUSTERS:
            return _truncate_edges(view)
    return _truncate_edges(_build_view(graph, _split_cluster(graph, cluster)))


def _truncate_edges(view: GraphView) -> GraphView:
    return view._replace(edges=view.edges[:MAX_EDGES], omits_edges=True) if len(view.edges) > MAX_EDGES else view


def _split_cluster(graph: DependencyGraph, cluster: Cluster) -> list[Cluster]:
    """Split `cluster` at the first path component that differs, and merge neighbors past `MAX_CLUSTERS`."""
    paths = [graph.nodes[member].cluster_path for member in cluster.members]
    depth = cluster.depth
    while all(len(path) > depth and path[depth] == paths[0][depth] for path in paths):
        depth += 1
    members_by_name: dict[str, list[int]] = {}
    children = []
    for member, path in zip(cluster.members, paths, strict=True):
        if len(path) > depth:
            members_by_name.setdefault(path[depth], []).append(member)
        else:
            children.append(Cluster(graph.nodes[member].name.rpartition(".")[2], [member]))
    names = sorted(members_by_name, key=_get_natural_sort_key)
    children += [Cluster(name, members_by_name[name], depth + 1) for name in names]
    if len(children) > MAX_CLUSTERS:
        size = ceil(len(children) / min(MAX_CLUSTERS, ceil(len(children) / MAX_CLUSTERS)))
        children = [_merge_clusters(children[start : start + size], depth) for start in range(0, len(children), size)]
    common_prefix = paths[0][cluster.depth : depth]
    return [child._replace(label=".".join([*common_prefix, child.label])) for child in children]


def _get_natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Return a key that sorts `Chapter2` before `Chapter10`."""
    return [(len(token) * (index % 2), token) for index, token in enumerate(re.split(r"(\d+)", name))]


def _merge_clusters(clusters: list[Cluster], depth: int) -> Cluster:
    if len(clusters) == 1:
        return clusters[0]
    members = [member for cluster in clusters for member in cluster.members]
    return Cluster(f"{clusters[0].label} … {clusters[-1].label}", members, depth)


def _build_view(graph: DependencyGraph, clusters: list[Cluster]) -> GraphView:
    """Connect `clusters`. The edges that represent the most node edges come first."""
    cluster_indices = {member: index for index, cluster in enumerate(clusters) for member in cluster.members}
    edge_counts = Counter(
        (dependent, dependency)
        for member, dependent in cluster_indices.items()
        for child in graph.dependencies[member]
        if (dependency := cluster_indices.get(child, dependent)) != dependent
    )
    edge_pairs = [pair for pair, _ in edge_counts.most_common()]
    if len(edge_pairs) > 2 * len(clusters):
        edge_pairs = _remove_transitive_edges(len(clusters), edge_pairs)
    unused_milestone_pairs = {
        (dependent, dependency)
        for goal, dependent in cluster_indices.items()
        for milestone in graph.unused_milestones.get(goal, ())
        if (dependency := cluster_indices.get(milestone, dependent)) != dependent
    }
    edges = [Edge(*pair, is_unused_milestone=False) for pair in edge_pairs]
    edges += [Edge(*pair, is_unused_milestone=True) for pair in sorted(unused_milestone_pairs - edge_counts.keys())]
    return GraphView(clusters, edges, len(edge_pairs) < len(edge_counts))


def get_topological_positions(vertex_count: int, edge_pairs: list[tuple[int, int]]) -> list[int]:
    """Return each vertex's position in a topological order of the edges `edge_pairs`."""
    adjacency: list[list[int]] = [[] for _ in range(vertex_count)]
    for source, destination in edge_pairs:
        adjacency[source].append(destination)
    return sorted(range(vertex_count), key=sort_topologically(adjacency).__getitem__)


def _remove_transitive_edges(vertex_count: int, edge_pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Remove each edge whose ends are also joined by a longer path."""
    topological_positions = get_topological_positions(vertex_count, edge_pairs)
    reachable = [0] * vertex_count  # bit sets
    transitive_pairs = set()
    for source, destination in sorted(
        edge_pairs, key=lambda pair: (-topological_positions[pair[0]], topological_positions[pair[1]])
    ):
        if reachable[source] >> destination & 1:
            transitive_pairs.add((source, destination))
        elif topological_positions[source] < topological_positions[destination]:
            reachable[source] |= reachable[destination] | 1 << destination
    return [pair for pair in edge_pairs if pair not in transitive_pairs]
