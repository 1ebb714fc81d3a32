"""Build the data of the HTML page's table, which has a row for each target and declaration."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from copy import replace

import msgspec

from leanscaffold.model.report import Declaration, Ref, Report, Solution, Target
from leanscaffold.render.escape import escape_control_characters
from leanscaffold.render.graph import DependencyGraph
from leanscaffold.render.html.excerpts import SourceFile
from leanscaffold.render.html.markdown import render_description, render_title
from leanscaffold.render.labels import FINISHED_STATUSES
from leanscaffold.render.view_model import group_solutions_by_target, index_sorry_lines

MAX_ROWS_WITH_EXCERPTS = 20_000  # in a larger report, finished declarations get no docstring and code, except targets
_MAX_ROOT_CAUSES = 20  # for each row; complete lists would grow quadratically with the length of a chain
_PLATFORM_URL = re.compile(r"https://(?:beta\.)?prove2\.me/[\w/%-]*", re.ASCII)

type RowIndexOrName = int | str  # the index of a row, or the name of something that is not on the page


class DeclarationRow(msgspec.Struct, omit_defaults=True, gc=False, rename="camel"):
    """One row of the page's table."""

    name: str
    status: str  # a target's state, a solution's verdict, or a declaration's status
    kind: str
    file: int  # an index into `DeclarationTable.files`
    line: int = 0
    title: str | None = None
    title_html: int | None = None  # an index into `DeclarationTable.html_fragments`
    description_html: int | None = None  # likewise, for the informal statement or else the docstring
    code: str | None = None
    reason: str | None = None
    mission: str | None = None
    platform_status: str | None = None
    platform_url: str | None = None
    sorry_lines: tuple[int, ...] = ()
    dependencies: tuple[int, ...] = ()
    waiting_on: tuple[RowIndexOrName, ...] = ()
    root_causes: tuple[RowIndexOrName, ...] = ()  # the `sorry` and `error` declarations that it depends on
    omitted_root_cause_count: int = 0
    axioms: int | None = None  # an index into `DeclarationTable.axiom_lists`
    solutions: tuple[Solution, ...] = ()  # for a target, its solutions; for a solution, itself
    target: RowIndexOrName | None = None  # for a solution


class DeclarationTable(msgspec.Struct):
    """The rows of a page: the graph's nodes in their order, then all other declarations.

    `files`, `html_fragments` and `axiom_lists` map each distinct value to its index, so the page holds it once.
    """

    rows: list[DeclarationRow] = []
    row_indices: dict[Ref, int] = {}
    target_indices: dict[str, int] = {}
    files: dict[str, int] = {}
    html_fragments: dict[str, int] = {}
    axiom_lists: dict[tuple[str, ...], int] = {}


def build_declaration_table(
    report: Report, unfiltered_report: Report, graph: DependencyGraph, sources: Mapping[str, str]
) -> DeclarationTable:
    """Build the rows of `report`. `unfiltered_report` is the report before the status filter."""
    table = DeclarationTable()
    for node, dependencies in zip(graph.nodes, graph.dependencies, strict=True):
        file_index = _intern_value(table.files, node.file)
        table.row_indices[Ref(node.file, node.name)] = len(table.rows)
        table.rows.append(
            DeclarationRow(node.name, node.status, "declaration", file_index, dependencies=tuple(dependencies))
        )
    table.target_indices = {target.name: table.row_indices[Ref(target.file, target.name)] for target in report.targets}
    _add_declarations(table, report.declarations)
    solutions = group_solutions_by_target(unfiltered_report)
    for target in report.targets:
        _add_target_fields(table, target, solutions.get(target.name, []))
    proved_names = {target.name for target in unfiltered_report.targets if target.state == "proved"}
    missions = {target.name: target.mission for target in unfiltered_report.targets}
    for solution in unfiltered_report.solutions:
        _add_solution_fields(table, solution, missions.get(solution.target), proved_names)
    for ref, lines in index_sorry_lines(report).items():
        if table.row_indices.get(ref, -1) >= len(table.target_indices):  # the `sorry` of a stub is permanent
            table.rows[table.row_indices[ref]].sorry_lines = tuple(lines)
    _add_excerpts(table, sources)
    return table


def _intern_value[T](indices: dict[T, int], value: T) -> int:
    return indices.setdefault(value, len(indices))


def _escape_reason(reason: str | None) -> str | None:
    return reason and escape_control_characters(reason)


def _summarize_solution(solution: Solution) -> Solution:
    # `children` has the names of the targets that a solution imports.
    return replace(solution, children=(), reason=_escape_reason(solution.reason))


def _add_declarations(table: DeclarationTable, declarations: tuple[Declaration, ...]) -> None:
    root_cause_rows: dict[str, RowIndexOrName] = {}
    for declaration in declarations:
        name = declaration.name
        index = table.row_indices.setdefault(Ref(declaration.file, name), len(table.rows))
        if index == len(table.rows):
            file_index = _intern_value(table.files, declaration.file)
            table.rows.append(DeclarationRow(name, declaration.status, declaration.kind, file_index))
        if declaration.status in ("sorry", "error"):
            root_cause_rows[name] = name if name in root_cause_rows else index  # an ambiguous name gets no link
    for declaration in declarations:
        row = table.rows[table.row_indices[Ref(declaration.file, declaration.name)]]
        row.kind, row.line, row.reason = declaration.kind, declaration.line, _escape_reason(declaration.reason)
        row.root_causes = tuple(root_cause_rows.get(name, name) for name in declaration.blocked_by[:_MAX_ROOT_CAUSES])
        row.omitted_root_cause_count = len(declaration.blocked_by) - len(row.root_causes)
        if declaration.axioms:
            row.axioms = _intern_value(table.axiom_lists, declaration.axioms)


def _add_target_fields(table: DeclarationTable, target: Target, solutions: list[Solution]) -> None:
    row = table.rows[table.target_indices[target.name]]
    row.kind, row.line, row.mission = target.role or "target", target.line, target.mission
    row.reason, row.platform_status = _escape_reason(target.reason), target.platform_status
    row.waiting_on = tuple(table.target_indices.get(name, name) for name in target.waiting_on)
    row.solutions = tuple(map(_summarize_solution, solutions))
    if solutions:  # the axioms of a stub are unrelated to those of its solutions
        row.axioms = None
    if target.title and target.title != target.name:
        row.title, row.title_html = target.title, _intern_value(table.html_fragments, render_title(target.title))
    if target.url and _PLATFORM_URL.fullmatch(target.url):
        row.platform_url = target.url


def _add_solution_fields(
    table: DeclarationTable, solution: Solution, mission: str | None, proved_names: Set[str]
) -> None:
    """Give the `solution` declaration its verdict as its status, because a wrong solution can be `proved`."""
    index = table.row_indices.get(Ref(solution.file, "solution"))
    if index is None:
        return
    row = table.rows[index]
    row.status, row.kind, row.mission = solution.verdict, "solution", mission
    row.solutions = (_summarize_solution(solution),)
    row.target = table.target_indices.get(solution.target, solution.target)
    row.reason, row.root_causes, row.omitted_root_cause_count = None, (), 0
    if solution.verdict in ("sketch", "refused"):
        unproved_names = (name for name in solution.children if name not in proved_names)
        row.waiting_on = tuple(table.target_indices.get(name, name) for name in unproved_names)


def _add_excerpts(table: DeclarationTable, sources: Mapping[str, str]) -> None:
    """Copy the Lean statement and the description of each row from `sources`."""
    target_count, include_all_excerpts = len(table.target_indices), len(table.rows) <= MAX_ROWS_WITH_EXCERPTS
    indices_by_file = defaultdict(list)
    for index, row in enumerate(table.rows):
        if include_all_excerpts or row.status not in FINISHED_STATUSES or index < target_count:
            indices_by_file[row.file].append(index)
    for file, file_index in table.files.items():
        if file_index not in indices_by_file or file not in sources:
            continue
        source = SourceFile(sources[file])
        for index in indices_by_file[file_index]:
            row = table.rows[index]
            excerpt = source.find_excerpt(row.name, row.line)
            row.code = escape_control_characters(excerpt.code) or None
            if text := (index < target_count and source.read_informal_statement()) or excerpt.docstring:
                row.description_html = _intern_value(table.html_fragments, render_description(text))
