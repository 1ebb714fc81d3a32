"""Properties of clustering and of the graph layout."""

import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from leanscaffold.render.clusters import (
    MAX_EDGES,
    MAX_NODES,
    Cluster,
    Edge,
    GraphView,
    expand_cluster,
    make_root_cluster,
)
from leanscaffold.render.graph import DependencyGraph, GraphNode
from leanscaffold.render.html.graph_layout import BOX_HEIGHT, BOX_WIDTH, lay_out_components


def make_graph(cluster_paths, dependencies):
    nodes = [GraphNode(f"t{index}", "open", "Demo.lean", path, "target") for index, path in enumerate(cluster_paths)]
    return DependencyGraph(nodes, dependencies, {})


@st.composite
def generate_graphs(draw):
    """Generate graphs on both sides of the limits. Drawing each edge would exceed Hypothesis's data size."""
    node_count = draw(st.sampled_from([1, 49, MAX_NODES, MAX_NODES + 1, 900]))
    name_count, max_depth = draw(st.sampled_from([1, 4, 300])), draw(st.integers(0, 3))
    degree = min(draw(st.sampled_from([0, 1, 12])), node_count)
    rng = draw(st.randoms(use_true_random=True))
    paths = [tuple(str(rng.randrange(name_count)) for _ in range(rng.randint(0, max_depth))) for _ in range(node_count)]
    return make_graph(paths, [rng.sample(range(node_count), degree) for _ in range(node_count)])


@st.composite
def generate_views(draw):
    box_count = draw(st.integers(2, 40))
    pair = st.lists(st.integers(0, box_count - 1), min_size=2, max_size=2, unique=True).map(tuple)
    pairs = draw(st.sets(pair, min_size=box_count // 2, max_size=2 * box_count))
    clusters = [Cluster("", [index]) for index in range(box_count)]
    return GraphView(clusters, [Edge(*pair, is_unused_milestone=False) for pair in sorted(pairs)], omits_edges=False)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(generate_graphs())
def test_every_node_is_in_exactly_one_view_within_the_limits(graph):
    drawn_nodes, stack = [], [make_root_cluster(graph)]
    while stack:
        view = expand_cluster(graph, stack.pop())
        assert len(view.clusters) <= MAX_NODES and len(view.edges) <= MAX_EDGES
        drawn_nodes += [cluster.members[0] for cluster in view.clusters if len(cluster.members) == 1]
        stack += [cluster for cluster in view.clusters if len(cluster.members) > 1]
    assert sorted(drawn_nodes) == list(range(len(graph.nodes)))


def test_clusters_are_labelled_by_module_in_natural_order():
    graph = make_graph([("Book", f"Chapter{index % 11}") for index in range(300)], [[]] * 300)
    labels = [cluster.label for cluster in expand_cluster(graph, make_root_cluster(graph)).clusters]
    assert labels == [f"Book.Chapter{index}" for index in range(11)]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(generate_views())
def test_layout_is_deterministic_connects_every_edge_and_overlaps_no_boxes(view):
    components = lay_out_components(view)
    assert components == lay_out_components(view)
    assert sorted(Edge(*edge[:3]) for component in components for edge in component.edges) == view.edges
    attachment_points = {(0, BOX_HEIGHT // 2), (BOX_WIDTH, BOX_HEIGHT // 2)}
    for component in components:
        positions = {box: (x, y) for box, x, y in component.positions}
        assert all(x1 < x2 or y1 + BOX_HEIGHT <= y2 for (x1, y1), (x2, y2) in pairwise(sorted(positions.values())))
        for edge in component.edges:
            coordinates = [int(number) for number in re.findall(r"\d+", edge.path)]
            for box, (x, y) in ((edge.dependency, coordinates[:2]), (edge.dependent, coordinates[-2:])):
                assert (x - positions[box][0], y - positions[box][1]) in attachment_points
