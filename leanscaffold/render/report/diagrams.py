"""Render the dependency graph as Mermaid and as DOT. An arrow points from a dependency to its dependent."""

import re
from collections import Counter
from collections.abc import Sequence

from leanscaffold.model.report import Report
from leanscaffold.render.clusters import Cluster, expand_cluster, make_root_cluster
from leanscaffold.render.escape import to_single_line
from leanscaffold.render.graph import DependencyGraph, GraphNode, build_dependency_graph
from leanscaffold.render.labels import (
    STATUS_STYLES,
    STROKE_AND_FILL_COLORS,
    format_status_counts,
    get_worst_status,
    list_warnings,
)

_MAX_MERMAID_LABEL_LENGTH = 100  # Mermaid rejects a diagram of more than 50,000 characters
_MERMAID_PUNCTUATION = re.compile(r"[!-'*+/:-@\[-^`{-~]|(?<![^\W_])_|_(?![^\W_])")


def render_mermaid(report: Report, selected_paths: Sequence[str] = ()) -> str:
    """Render the graph. If it is too large for Mermaid, each cluster of nodes is drawn as one box."""
    graph = build_dependency_graph(report)
    view = expand_cluster(graph, make_root_cluster(graph))
    notes = _list_notes(report, graph, selected_paths)
    lines = ["flowchart RL"]
    lines += [_format_mermaid_box(graph, cluster, index) for index, cluster in enumerate(view.clusters)]
    lines += [
        f"  n{edge.dependency} {'-.->' if edge.is_unused_milestone else '-->'} n{edge.dependent}" for edge in view.edges
    ]
    lines += [f'  note{index}["{_escape_mermaid(note)}"]' for index, note in enumerate(notes)]
    for semantic_color, (stroke, fill) in STROKE_AND_FILL_COLORS.items():
        lines.append(f"  classDef {semantic_color} fill:{fill},stroke:{stroke},color:#1d2025")
    return "\n".join(lines) + "\n"


def _format_mermaid_box(graph: DependencyGraph, cluster: Cluster, index: int) -> str:
    counts = Counter(graph.nodes[member].status for member in cluster.members)
    if len(cluster.members) == 1:
        node = graph.nodes[cluster.members[0]]
        name, caption, shape = node.name, _format_caption(node), "{{%s}}" if node.role == "goal" else "(%s)"
    else:
        name, caption, shape = cluster.label, format_status_counts(counts), "[[%s]]"
    if len(name) > _MAX_MERMAID_LABEL_LENGTH:
        name = "…" + name[-_MAX_MERMAID_LABEL_LENGTH:]
    label = f'"{_escape_mermaid(name)}<br/>{_escape_mermaid(caption)}"'
    return f"  n{index}{shape % label}:::{STATUS_STYLES[get_worst_status(counts)].semantic_color}"


def _escape_mermaid(text: str) -> str:
    """Replace ASCII punctuation with entity codes, because Mermaid parses a label as Markdown and as HTML."""
    return _MERMAID_PUNCTUATION.sub(lambda match: f"#{ord(match[0])};", to_single_line(text))


def render_dot(report: Report, selected_paths: Sequence[str] = ()) -> str:
    """Render every node and edge, without clustering."""
    graph = build_dependency_graph(report)
    graph_label = _escape_dot(" ".join(_list_notes(report, graph, selected_paths)))
    lines = [
        "digraph proofs {",
        f'  graph [rankdir=RL, fontname=Helvetica, label="{graph_label}"];',
        '  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11];',
        '  edge [color="#646a73"];',
    ]
    for index, node in enumerate(graph.nodes):
        stroke, fill = STROKE_AND_FILL_COLORS[STATUS_STYLES[node.status].semantic_color]
        label = f"{_escape_dot(node.name)}\\n{_format_caption(node)}"
        border = ", peripheries=2" if node.role == "goal" else ""
        lines.append(f'  n{index} [label="{label}", color="{stroke}", fillcolor="{fill}"{border}];')
    for dependent, dependencies in enumerate(graph.dependencies):
        lines += [f"  n{dependency} -> n{dependent};" for dependency in dependencies]
    for goal, milestones in graph.unused_milestones.items():
        lines += [f"  n{milestone} -> n{goal} [style=dotted];" for milestone in milestones]
    return "\n".join([*lines, "}\n"])


def _escape_dot(text: str) -> str:
    return to_single_line(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _format_caption(node: GraphNode) -> str:
    return f"{STATUS_STYLES[node.status].symbol} {node.status}{' (goal)' if node.role == 'goal' else ''}"


def _list_notes(report: Report, graph: DependencyGraph, selected_paths: Sequence[str]) -> list[str]:
    notes = [] if graph.nodes else ["No target or unfinished declaration to draw."]
    return notes + list_warnings(report.replayed, selected_paths)
