"""Markdown, Mermaid, DOT and the badge."""

import re
from functools import partial
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from leanscaffold.model.report import Message, Sorry
from leanscaffold.render.html.page import render_html
from leanscaffold.render.report.badge import render_badge
from leanscaffold.render.report.diagrams import render_dot, render_mermaid
from leanscaffold.render.report.markdown import render_report_markdown
from leanscaffold.render.report.text import render_report_text
from leanscaffold.render.terminal_style import TerminalStyle
from leanscaffold.status.filters import filter_by_path, filter_by_status
from tests.render.reports import (
    make_all_statuses_report,
    make_chain_report,
    make_missions_report,
    make_report,
    make_report_with_stubs,
    make_solution,
    make_special_characters_report,
    make_target,
    make_theorem,
    make_wrong_solution_report,
)

PROGRESS_RENDERERS = {
    "badge": render_badge,
    "markdown": lambda report: render_report_markdown(report).split("\n\n")[1],
    "terminal": lambda report: render_report_text(report, TerminalStyle()),
    "html": lambda report: re.search('<p class="progress-summary">.*', render_html(report, {}))[0],
}
ALMOST_FINISHED_REPORTS = {
    "one in 500": make_report([*(make_theorem(f"t{i}") for i in range(499)), make_theorem("last", "sorry")]),
    "an error": make_report([make_theorem("t")], errors=(Message("Demo.lean", 2, 0, "unexpected token"),)),
    "an example": make_report([make_theorem("t")], sorries=(Sorry("Demo.lean", 2, 0, None),)),
    "a helper": make_report_with_stubs([make_target("a", "proved")], declarations=[make_theorem("helper", "sorry")]),
    "a solution": filter_by_path(make_wrong_solution_report(), ["Solutions"]),
}


@pytest.mark.parametrize("format_name", PROGRESS_RENDERERS)
def test_100_percent_means_that_nothing_is_open(format_name):
    assert "100%" in PROGRESS_RENDERERS[format_name](
        make_report([make_theorem("t"), make_theorem("unsafe_def", "unsafe")])
    )
    assert [
        case for case, report in ALMOST_FINISHED_REPORTS.items() if "100%" in PROGRESS_RENDERERS[format_name](report)
    ] == []
    assert "%" not in PROGRESS_RENDERERS[format_name](make_report())


@pytest.mark.parametrize(
    "render", [render_badge, render_report_markdown, render_mermaid, render_dot, lambda report: render_html(report, {})]
)
def test_skipped_replay_is_reported(render):
    assert re.search("replay was skipped|no replay", render(make_all_statuses_report(replayed=False)))


@pytest.mark.parametrize(
    "render", [render_badge, render_report_markdown, render_mermaid, render_dot, partial(render_html, sources={})]
)
def test_partial_report_is_labelled_and_omits_100_percent(render):
    text = render(make_report([make_theorem("t")]), selected_paths=["Demo<i>"])
    assert "only the part for Demo" in text and "(100%)" not in text
    assert "<i>" not in text or render is render_dot


def test_proved_wrong_solution_shows_its_verdict():
    report = make_wrong_solution_report()
    filtered = filter_by_status(report, ["proved"])
    for text in (
        render_report_text(report, TerminalStyle(), filtered=filtered),
        render_report_markdown(report, filtered=filtered),
    ):
        assert "as a solution of a: wrong-statement" in text


def test_badge_is_valid_svg():
    texts = ElementTree.fromstring(render_badge(make_missions_report())).iter("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in texts] == ["proved", "1/6 (16%)"]


def test_markdown_has_mission_target_solution_and_declaration_rows():
    text = render_report_markdown(make_missions_report())
    assert "| Sums of powers | 1 of 3 proved | 1 proved, 1 sketch, 1 open |" in text
    assert "| `Sums.main` **(goal)** Nicomachus | ◐ sketch | `Sums.cubes` |" in text
    assert "| `Solutions/Sol_Sums_cubes.lean:1` | ≠ wrong-statement | it has another type |" in text
    assert (
        "| `indirect_dependent` | ◐ depends-on-sorry | `Demo.lean:2` | `dependency_sorry`, `has_sorry` |"
        in render_report_markdown(make_all_statuses_report())
    )


def test_markdown_is_truncated_without_show_all():
    assert "And 50 more rows" in render_report_markdown(make_chain_report(150))
    assert "| `Chain.step_149` | ○ open" in render_report_markdown(make_chain_report(150), show_all=True)


def test_markdown_escapes_user_text():
    html = MarkdownIt("commonmark").enable("table").render(render_report_markdown(make_special_characters_report()[0]))
    tags = set(re.findall(r"<(\w+)", html))
    assert tags == {"h2", "h3", "p", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert "<td>◐ sketch</td>\n<td><code>leaf</code></td>" in html  # no `|` has moved a cell


def parse_edges(text, node_pattern, edge_pattern):
    names = dict(re.findall(node_pattern, text))
    return {(names[dependency], names[dependent]) for dependency, dependent in re.findall(edge_pattern, text)}


@pytest.mark.parametrize(
    ("render", "node_pattern", "edge_pattern"),
    [
        (render_mermaid, r'(n\d+)[({]+"(.*?)<br/>', r"(n\d+) --> (n\d+)"),
        (render_dot, r'(n\d+) \[label="(.*?)\\n', r"(n\d+) -> (n\d+);"),
    ],
)
def test_edge_points_from_dependency_to_dependent(render, node_pattern, edge_pattern):
    assert parse_edges(render(make_missions_report()), node_pattern, edge_pattern) == {
        ("Sums.cubes", "Sums.main"),
        ("Sums.gauss", "Sums.main"),
    }
    assert parse_edges(render(make_all_statuses_report()), node_pattern, edge_pattern) == {
        ("has_sorry", "direct_dependent"),
        ("direct_dependent", "indirect_dependent"),
        ("dependency_sorry", "indirect_dependent"),
    }


def test_diagram_labels_escape_user_text():
    report = make_special_characters_report()[0]
    labels = re.findall(r'^  n\d+[({]+"(.*)"[)}]+:::\w+$', render_mermaid(report), re.MULTILINE)
    assert len(labels) == 3 and not re.search('[<>"`]', "".join(labels).replace("<br/>", ""))
    assert len(re.findall(r'^  n\d+ \[label="(?:[^"\\]|\\[\\"n])*", color="#', render_dot(report), re.MULTILINE)) == 3


def test_long_chain_is_complete_in_dot_and_within_mermaid_limits():
    report = make_chain_report(5000)
    assert render_dot(report).count(" -> ") == 4999
    mermaid = render_mermaid(report)
    assert len(mermaid) < 50_000 and 0 < mermaid.count("-->") <= 500


def test_refused_proof_has_edges_and_refused_sketch_of_a_proved_target_has_none():
    targets = [make_target("a", "proved"), make_target("b", "proved"), make_target("c")]
    # `children` has the names of the targets that a solution imports.
    solutions = [make_solution("a", "refused", children=("b",)), make_solution("b", "refused", children=("c",))]
    assert re.findall(r"n\d -> n\d", render_dot(make_report_with_stubs(targets, solutions))) == ["n1 -> n0"]
