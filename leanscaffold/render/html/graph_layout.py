"""Compute the positions of the boxes and edges of a graph view. Dependencies are to the right of their dependents.

Each box shows one cluster: a single declaration, or several that the view has merged.
"""

from typing import NamedTuple

from fast_sugiyama import from_edges

from leanscaffold.render.clusters import GraphView, get_topological_positions

# In CSS pixels.
BOX_WIDTH, BOX_HEIGHT = 200, 60
_COLUMN_WIDTH, _ROW_HEIGHT = BOX_WIDTH + 46, BOX_HEIGHT + 10


class RoutedEdge(NamedTuple):
    dependent: int
    dependency: int
    is_unused_milestone: bool  # from a mission's goal to a milestone that no proof of it uses yet
    path: str  # SVG path data, from the dependency to the dependent


class ConnectedComponent(NamedTuple):
    """The layout of one connected component of a view."""

    width: int
    height: int
    positions: list[tuple[int, int, int]]  # the index, left and top of each box
    edges: list[RoutedEdge]


def lay_out_components(view: GraphView) -> list[ConnectedComponent]:
    """Lay out each connected component of `view`. A box without edges belongs to no component."""
    if not view.edges:
        return []
    topological_positions = get_topological_positions(
        len(view.clusters), [(edge.dependent, edge.dependency) for edge in view.edges]
    )
    # The layout library reverses edges of cycles without reporting which, so it gets an acyclic graph.
    acyclic_pairs = {edge: tuple(sorted(edge[:2], key=topological_positions.__getitem__)) for edge in view.edges}
    boxes = sorted({box for pair in acyclic_pairs.values() for box in pair})
    vertex_ids = {box: index for index, box in enumerate(boxes)}
    vertex_pairs = sorted({(vertex_ids[start], vertex_ids[end]) for start, end in acyclic_pairs.values()})
    # The library can reuse the highest vertex id for a dummy vertex, so that id must not belong to a box.
    padding_edge = (len(boxes), len(boxes) + 1)
    layout = from_edges([*vertex_pairs, padding_edge], vertex_spacing=_ROW_HEIGHT, dummy_vertices=True, dummy_size=0.2)
    components = []
    for coordinates, _, _, segments in layout:
        if all(int(vertex) >= len(boxes) for vertex, _ in coordinates):
            continue
        max_x, max_y = max(x for _, (x, _) in coordinates), max(y for _, (_, y) in coordinates)
        points = {
            int(vertex): (round((max_y - y) / _ROW_HEIGHT) * _COLUMN_WIDTH, round(max_x - x))
            for vertex, (x, y) in coordinates
        }
        routes: dict[tuple[int, ...], list[tuple[int, int]]] = {
            (boxes[route[0]], boxes[route[-1]]): [points[vertex] for vertex in route]
            for route in _join_segments([(int(start), int(end)) for start, end in segments or ()], len(boxes))
        }
        components.append(
            ConnectedComponent(
                max(x for x, _ in points.values()) + BOX_WIDTH,
                max(y for _, y in points.values()) + BOX_HEIGHT,
                sorted((boxes[vertex], x, y) for vertex, (x, y) in points.items() if vertex < len(boxes)),
                [
                    RoutedEdge(*edge, _format_svg_path(routes[pair], reverse=pair[0] == edge.dependent))
                    for edge, pair in acyclic_pairs.items()
                    if pair in routes
                ],
            )
        )
    return sorted(components, key=lambda component: component.positions[0])


def _join_segments(segments: list[tuple[int, int]], box_count: int) -> list[list[int]]:
    """Join `segments` into one route for each edge. Vertices from `box_count` up are dummy vertices of long edges."""
    successors = dict(segments)
    routes = [[start, end] for start, end in segments if start < box_count]
    for route in routes:
        while route[-1] >= box_count:
            route.append(successors[route[-1]])
    return routes


def _format_svg_path(route: list[tuple[int, int]], *, reverse: bool) -> str:
    """Return path data that is straight within a column and curved between columns."""
    points = [(x + offset, y + BOX_HEIGHT // 2) for x, y in route for offset in (0, BOX_WIDTH)][1:-1]
    if reverse:
        points.reverse()
    curves = [
        f"{x1} {y1}C{(x1 + x2) // 2} {y1} {(x1 + x2) // 2} {y2} {x2} {y2}"
        for (x1, y1), (x2, y2) in zip(points[::2], points[1::2], strict=True)
    ]
    return "M" + "L".join(curves)
