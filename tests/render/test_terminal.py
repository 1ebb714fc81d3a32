import io
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from leanscaffold.model.report import Leaf, Message, Sorry
from leanscaffold.render.labels import STATUS_STYLES
from leanscaffold.render.report.changes import render_changes
from leanscaffold.render.report.text import render_report_text
from leanscaffold.render.terminal_style import TerminalStyle
from leanscaffold.status.filters import STATUS_NAMES, filter_by_status
from tests.render.reports import (
    make_all_statuses_report,
    make_missions_report,
    make_report,
    make_report_with_stubs,
    make_solution,
    make_special_characters_report,
    make_target,
    make_theorem,
)


class FakeTerminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True


def render_text(report, style=None, **options):
    return render_report_text(report, style or TerminalStyle(), **options)


def test_mission_lists_goal_before_unfinished_targets():
    assert (
        "Sums of powers: 1 of 3 proved\n"
        "  ◐ sketch  Sums.main (goal)  Theorems/Thm_Sums_main.lean:1\n"
        "      Nicomachus\n"
        "      waits on Sums.cubes\n"
        "      ◐ sketch  Solutions/Sol_Sums_main.lean:1\n"
        "  ○ open    Sums.cubes  Theorems/Thm_Sums_cubes.lean:1\n"
        "      The sum of $k^3$\n"
        "      ≠ wrong-statement  Solutions/Sol_Sums_cubes.lean:1\n"
        "        it has another type\n"
        "          expected: n ≤ m\n"
        "          actual:   n < m\n"
        "  ✓ proved  Sums.gauss  Theorems/Thm_Sums_gauss.lean:1\n"
    ) in render_text(make_missions_report())
    assert "Prove these next\n  Sums.cubes  unblocks 1\n" in render_text(make_missions_report())


def test_lake_project_lists_unfinished_declarations_first_with_their_causes():
    text = render_text(make_all_statuses_report())
    rows = re.findall(r"^  \S (\S+)  (\w+)  Demo", text, re.MULTILINE)
    assert [name for _, name in rows] == [
        "broken",
        "after_exit",
        "has_sorry",
        "direct_dependent",
        "indirect_dependent",
        "uses_axiom",
        "done",
        "unsafe_def",
    ]
    for detail in (
        "blocks 2 declarations",
        "blocked by dependency_sorry, has_sorry",
        "axioms: disallowed_axiom\n",
        "after #exit",
        "Base.lean:9",
    ):
        assert detail in text


def test_lake_project_frontier_ranks_sorries():
    assert "Prove these next\n  has_sorry  unblocks 2\n\n" in render_text(make_all_statuses_report())


def test_unstated_target_is_in_the_frontier_only_if_it_unblocks_another():
    targets = [make_target(name, "unstated") for name in "abc"]
    # A report's `frontier` is its "Prove these next" list, and a `Leaf` is a target in it with the number of sketched
    # targets that depend on it.
    text = render_text(make_report_with_stubs(targets, frontier=(Leaf("b", 1), Leaf("a", 0), Leaf("c", 0))))
    assert "Prove these next\n  b  unblocks 1, once stated\n  2 targets must first be stated in Lean.\n" in text


def test_command_is_not_wrapped():
    command = "`leanscaffold init --solutions first_lemma second_lemma`"
    assert f"\n      {command}\n" in render_text(
        make_report_with_stubs([make_target("a", "sketch", reason=f"{'text ' * 9}{command}")])
    )


def test_each_sorry_has_a_location():
    sorries = (Sorry("Demo.lean", 4, 2, "long"), Sorry("Demo.lean", 9, 2, "long"))
    assert "sorry at Demo.lean:4, Demo.lean:9\n" in render_text(
        make_report([make_theorem("long", "sorry")], sorries=sorries)
    )


def test_stub_is_not_listed_as_unfinished_declaration():
    report = make_report_with_stubs([make_target("a", "proved")], [make_solution("a", "accepted")])
    assert "Unfinished" not in render_text(report)
    assert "the stub of a target whose state is proved" in render_text(report, show_all=True)


def test_lists_and_messages_are_truncated_without_show_all():
    message = "\n".join(f"line {i}" for i in range(40))
    report = make_report([make_theorem(f"fact_{i}") for i in range(30)], errors=(Message("Demo.lean", 1, 0, message),))
    truncated, complete = render_text(report), render_text(report, show_all=True)
    assert "--all lists 30 finished" in truncated and "28 more lines" in truncated
    assert "fact_29" not in truncated and "line 39" not in truncated
    assert "fact_29" in complete and "line 39" in complete


def test_status_filter_does_not_change_the_totals():
    report = make_report_with_stubs(
        [make_target("a", "proved")], [make_solution("a", "accepted")], [make_theorem("helper", "sorry")]
    )
    for status in ("proved", "sorry", "axiom"):
        text = render_text(report, filtered=filter_by_status(report, [status]))
        assert "1 of 1 target proved, but 1 unfinished declaration" in text
        assert ("Nothing has that status." in text) == (status == "axiom")


def test_skipped_replay_is_reported():
    assert "replay was skipped" in render_text(make_all_statuses_report(replayed=False))
    assert "replay" not in render_text(make_all_statuses_report())


@pytest.mark.parametrize("width", [40, 80])
def test_only_an_unbreakable_name_or_location_exceeds_the_width(width):
    name = "Long." + "namespace." * 12 + "result"
    report = make_report_with_stubs(
        [make_target(name, "sketch", waiting_on=tuple(f"child_number_{i}" for i in range(9)), title="a " * 99)]
    )
    text = render_text(report, TerminalStyle(width=width))
    assert f"{name}\n      Theorems/Thm_{name.replace('.', '_')}.lean:1\n" in text
    assert [line for line in text.splitlines() if len(line) > width and "Long" not in line] == []


def test_symbols_are_ascii_without_unicode():
    assert render_text(make_all_statuses_report(), TerminalStyle(unicode=False)).isascii()


def test_control_characters_are_escaped():
    report = make_special_characters_report()[0]
    for text in (render_text(report, show_all=True), render_changes(make_report(), report, TerminalStyle())):
        assert "\\x1b[2J" in text
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("stream", "variables", "has_color"),
    [
        (FakeTerminal(), {}, True),
        (FakeTerminal(), {"NO_COLOR": "1"}, False),
        (FakeTerminal(), {"TERM": "dumb"}, False),
        (io.TextIOWrapper(io.BytesIO(), "utf-8"), {}, False),
        (io.TextIOWrapper(io.BytesIO(), "utf-8"), {"FORCE_COLOR": "1"}, True),
    ],
)
def test_color_depends_on_the_stream_and_the_environment_variables(stream, variables, has_color):
    style = TerminalStyle.from_stream(stream, variables, 80, None, Path("/"))
    assert ("\x1b[" in render_text(make_all_statuses_report(), style)) == has_color


def test_terminal_locations_are_relative_to_current_directory(tmp_path):
    style = TerminalStyle.from_stream(FakeTerminal(), {}, 80, tmp_path / "work", tmp_path)
    assert style.format_location("Demo.lean", 3) == "work/Demo.lean:3"


def test_changes_list_status_transitions():
    def make_sample_report(leaf_state, waiting_on, helper_status):
        targets = [make_target("goal", "sketch", waiting_on=waiting_on), make_target("leaf", leaf_state)]
        return make_report_with_stubs(targets, declarations=[make_theorem("foo", helper_status)])

    before, after = (
        make_sample_report("open", ("leaf", "other"), "sorry"),
        make_sample_report("proved", ("other",), "proved"),
    )
    assert render_changes(before, after, TerminalStyle()).splitlines() == [
        "goal now waits on 1: other",
        "leaf: open → proved",
        "foo: sorry → proved",
        "1 of 2 targets proved (50%)",
    ]


def test_moved_error_is_not_reported_as_change():
    before = make_all_statuses_report()
    moved = replace(before, errors=(replace(before.errors[0], line=30),))
    assert render_changes(before, moved, TerminalStyle()).startswith("No status changed.")
    assert render_changes(before, replace(before, errors=()), TerminalStyle()).startswith(
        "Demo/Base.lean: no more errors"
    )


def test_refused_solution_shows_its_reason_and_with_show_all_its_compile_time():
    refused = make_solution("a", "refused", reason="it uses native_decide", compile_seconds=12.34)
    report = make_report_with_stubs([make_target("a", "proved")], [refused])
    assert "⊘ refused  Solutions/Sol_a.lean:1\n        it uses native_decide\n" in render_text(report)
    assert "compiled in" not in render_text(report)
    assert "compiled in 12.3 s" in render_text(report, show_all=True)


def test_every_status_state_and_verdict_has_a_style():
    assert set(STATUS_NAMES) <= STATUS_STYLES.keys()
