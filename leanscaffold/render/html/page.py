"""Render a report as one self-contained HTML page."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files

import msgspec
from markupsafe import Markup

from leanscaffold.model.report import DEPENDENCY_PREFIX, Report
from leanscaffold.render.clusters import expand_cluster, make_root_cluster
from leanscaffold.render.escape import to_single_line
from leanscaffold.render.graph import DependencyGraph, build_dependency_graph
from leanscaffold.render.html.graph_layout import BOX_HEIGHT, BOX_WIDTH, ConnectedComponent, lay_out_components
from leanscaffold.render.html.table import MAX_ROWS_WITH_EXCERPTS, DeclarationTable, build_declaration_table
from leanscaffold.render.labels import (
    FINISHED_STATUSES,
    STATUS_MEANINGS,
    STATUS_STYLES,
    format_count,
    get_worst_status,
    list_warnings,
    sort_status_counts,
)
from leanscaffold.render.view_model import build_frontier, count_statuses_by_file, group_targets, summarize_progress
from leanscaffold.util.graphs import propagate_labels
from leanscaffold.util.templates import render_template

_SCRIPTS = ("common.js", "state.js", "scrolling.js", "graph.js", "navigation.js", "details.js", "table.js", "main.js")
_STYLESHEETS = ("page.css", "graph.css", "table.css", "details.css", "touch.css")
_MAX_NAMES_PER_LIST = 4  # in the overview's lists of what a goal waits on


class _ClusterBox(msgspec.Struct):
    """A group of graph nodes that is drawn as one box."""

    view: int  # the index of the view that shows its content
    status: str
    counts: list[tuple[str, int]]


class _GraphViewLayout(msgspec.Struct, rename="camel"):
    """The drawing of the nodes or subclusters of one cluster."""

    label: str
    parent: int | None
    boxes: list[int | _ClusterBox]  # an integer is the index of a table row
    components: list[ConnectedComponent]
    omits_edges: bool


def render_html(
    report: Report,
    sources: Mapping[str, str],
    source_url: str = "",
    *,
    filtered: Report | None = None,
    selected_paths: Sequence[str] = (),
) -> str:
    """Render `report`, or its status-`filtered` part with the totals of `report`.

    `source_url` is the URL of the workspace's root as seen from the page. It is empty or ends in `/`.
    """
    unfiltered_report, report = report, filtered or report
    summary = report.summary
    graph = build_dependency_graph(report)
    table = build_declaration_table(report, unfiltered_report, graph, sources)
    data = {
        "declarations": table.rows,
        "files": list(table.files),
        "axiomLists": list(table.axiom_lists),
        "graphViews": _lay_out_views(graph),
        "boxSize": (BOX_WIDTH, BOX_HEIGHT),
        "statusStyles": {
            status: {"colorClass": style.semantic_color, "symbol": style.symbol, "meaning": STATUS_MEANINGS.get(status)}
            for status, style in STATUS_STYLES.items()
        },
        "dependencyPrefix": DEPENDENCY_PREFIX,
        "sourceUrl": source_url,
    }
    script, stylesheet = _concatenate_assets(_SCRIPTS), _concatenate_assets(_STYLESHEETS)
    return render_template(
        "report/page.html.jinja",
        report=report,
        title=_choose_title(report),
        progress_summary=summarize_progress(unfiltered_report, selected_paths),
        totals=sort_status_counts(summary.targets)
        or sort_status_counts(summary.solutions)
        or sort_status_counts(summary.declarations),
        warnings=list(map(to_single_line, list_warnings(report.replayed, selected_paths))),
        groups=group_targets(report),
        file_counts=[] if report.targets or report.solutions else _rank_files(report),
        # The frontier is the ranked list of the targets and declarations to prove next.
        frontier=build_frontier(report, unfiltered_report),
        declarations=table.rows,
        declaration_indices=table.row_indices,
        target_indices=table.target_indices,
        leaf_targets=_sample_leaf_targets(table),
        max_names_per_list=_MAX_NAMES_PER_LIST,
        html_fragments=[Markup(fragment) for fragment in table.html_fragments],
        legend_statuses=[status for status, _ in sort_status_counts(Counter(node.status for node in graph.nodes))],
        has_edges=any(graph.dependencies),
        has_unused_milestones=any(graph.unused_milestones.values()),
        status_counts=sort_status_counts(Counter(row.status for row in table.rows)),
        omits_excerpts=len(table.rows) > MAX_ROWS_WITH_EXCERPTS,
        status_styles=STATUS_STYLES,
        status_meanings=STATUS_MEANINGS,
        sort_status_counts=sort_status_counts,
        format_count=format_count,
        # User text in the fragments is already escaped, so only their own end tags could close the script element.
        fragments_json=Markup(msgspec.json.encode(list(table.html_fragments)).decode().replace("</", "<\\/")),
        data_json=Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c")),
        script=Markup(script),
        stylesheet=Markup(stylesheet),
        script_hash=_compute_csp_hash(script),
        stylesheet_hash=_compute_csp_hash(stylesheet),
    )


def _concatenate_assets(names: tuple[str, ...]) -> str:
    directory = files("leanscaffold.templates") / "report"
    return "\n".join((directory / name).read_text(encoding="utf-8") for name in names)


def _compute_csp_hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _choose_title(report: Report) -> str:
    """Return the mission's title, else the namespaces of the targets, else the names of the libraries."""
    if report.missions:
        return report.missions[0].title if len(report.missions) == 1 else format_count(len(report.missions), "mission")
    names = {target.name.rpartition(".")[0] for target in report.targets} or {
        declaration.file.split("/")[0].removesuffix(".lean") for declaration in report.declarations
    }
    return ", ".join(sorted(names)) if 0 < len(names) <= 3 and all(names) else "Lean workspace"


def _lay_out_views(graph: DependencyGraph) -> list[_GraphViewLayout]:
    """Lay out the view of every cluster, breadth first from the root."""
    layouts = []
    queue = [(make_root_cluster(graph), -1)]
    for view_index, (cluster, parent) in enumerate(queue):  # the loop appends to `queue`
        view = expand_cluster(graph, cluster)
        boxes: list[int | _ClusterBox] = []
        for child in view.clusters:
            if len(child.members) == 1:
                boxes.append(child.members[0])
            else:
                counts = Counter(graph.nodes[member].status for member in child.members)
                boxes.append(_ClusterBox(len(queue), get_worst_status(counts), sort_status_counts(counts)))
                queue.append((child, view_index))
        components = lay_out_components(view)
        layouts.append(
            _GraphViewLayout(cluster.label, parent if view_index else None, boxes, components, view.omits_edges)
        )
    return layouts


def _sample_leaf_targets(table: DeclarationTable) -> list[tuple[int, ...]]:
    """Return, for each target, the first targets that it transitively waits on and that wait on nothing.

    A sample has at most `_MAX_NAMES_PER_LIST` + 1 indices, which keeps the cost linear in the size of the graph.
    """
    targets = table.rows[: max(table.target_indices.values(), default=-1) + 1]
    edges = [[child for child in target.waiting_on if isinstance(child, int)] for target in targets]
    labels: list[tuple[int, ...]] = [() if target.waiting_on else (index,) for index, target in enumerate(targets)]
    return propagate_labels(
        edges, labels, lambda samples: tuple(sorted(set().union(*samples))[: _MAX_NAMES_PER_LIST + 1])
    )


def _rank_files(report: Report) -> list[tuple[str, Counter[str]]]:
    """Return each file's status counts, by the number of unfinished declarations and then by size, descending."""

    def get_sort_key(item: tuple[str, Counter[str]]) -> tuple[int, int]:
        counts = item[1]
        return -sum(count for status, count in counts.items() if status not in FINISHED_STATUSES), -counts.total()

    return sorted(count_statuses_by_file(report.declarations).items(), key=get_sort_key)
