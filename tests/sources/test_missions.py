"""Mission descriptions are parsed in each text format and layout, and truncated ones are rejected."""

import re
from collections import Counter
from textwrap import fill, indent

import pytest
from msgspec.structs import replace

from leanscaffold.errors import InputError
from leanscaffold.sources.read import read_text
from leanscaffold.util.files import decode_text
from tests.sources.samples import FILE_TRANSFORMS, MISSION_FORMATTERS, SAMPLE_MISSIONS, render_as_copied_text

SECTION_ROLES = ["motivation", "setting", "targets", "significance", "difficulty", "scope", "references"]
# By the layout of the sample: a phrase from the title of each target, the goal first, and the number of references.
EXPECTED_BY_SAMPLE = {
    "bold_labels": (["Theorem 2", "Termination", "Theorem 1", "Rejections are final"], 1),
    "goal_last": (["Goal", "Witnesses", "Lower bounds"], 2),
    "headed_milestones": (["Theorem 4.2", "three-point identity", "Lemma 4.1", "Proposition 4.4"], 1),
    "heading_per_target": (["Fibonacci count", "explicit bijection", "Three rows"], 2),
    "bulleted_milestones": (["Theorem 3", "Lemma 1", "Lemma 2", "A shortest walk", "Corollary 4", "Corollary 5"], 1),
    "paragraph_per_target": (["critical fractile", "is convex", "derivative", "Lemma 3"], 1),
    "prose": (["Theorem 4.2", "balance equations", "Summability", "Irreducibility", "Uniqueness"], 1),
    "table": (["Goal", "No new triangle", "Upper bound", "Lower bound"], 1),
}


def read_missions(text):
    return [replace(mission, line=1) for mission in read_text(decode_text(text.encode(), "m.txt"), "m.txt").missions]


def assert_mission(mission, sample_name, roles=SECTION_ROLES):
    title_phrases, reference_count = EXPECTED_BY_SAMPLE[sample_name]
    actual_titles = [target.title for target in mission.targets]
    assert [section.role for section in mission.sections] == roles
    assert len(actual_titles) == len(title_phrases) and all(
        map(str.__contains__, actual_titles, title_phrases, strict=True)
    ), actual_titles
    assert len(mission.references) == (reference_count if "references" in roles else 0)


def count_words(text):
    return Counter(re.findall(r"[A-Za-z]+", text))


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize("sample_name", SAMPLE_MISSIONS)
def test_sections_targets_and_references_preserve_all_text(sample_name, text_format):
    text = MISSION_FORMATTERS[text_format](SAMPLE_MISSIONS[sample_name])
    (mission,) = read_missions(text)
    assert_mission(mission, sample_name)
    retained_text = " ".join([mission.title, *(f"{section.heading} {section.text}" for section in mission.sections)])
    assert not count_words(text) - count_words(retained_text)


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize("first_sample", SAMPLE_MISSIONS)
def test_any_mission_can_follow_any_other(first_sample, text_format):
    for second_sample in SAMPLE_MISSIONS:
        first_mission, second_mission = read_missions(
            MISSION_FORMATTERS[text_format](f"{SAMPLE_MISSIONS[first_sample]}\n{SAMPLE_MISSIONS[second_sample]}")
        )
        assert_mission(first_mission, first_sample)
        assert_mission(second_mission, second_sample)


@pytest.mark.parametrize("variant", FILE_TRANSFORMS)
@pytest.mark.parametrize("text_format", ["markdown", "pasted"])
def test_mission_is_independent_of_file_variant(text_format, variant):
    text = MISSION_FORMATTERS[text_format]("\n".join(SAMPLE_MISSIONS.values()))
    assert read_missions(FILE_TRANSFORMS[variant](text)) == read_missions(text)


@pytest.mark.parametrize("width", [50, 72, 80, 100])
def test_wrapped_lines_are_joined(width):
    text = render_as_copied_text(
        "\n".join(
            SAMPLE_MISSIONS[sample_name]
            for sample_name in SAMPLE_MISSIONS
            if sample_name not in ("table", "bold_labels")
        )
    )
    lines = (fill(line, width, break_long_words=False, break_on_hyphens=False) for line in text.split("\n"))
    assert read_missions("\n".join(lines)) == read_missions(text)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: indent(text, "    "),
        lambda text: re.sub(
            r"(?m)^(Motivation|Setting|Formalization \w+|Selected references)$", lambda match: match[0].upper(), text
        ),
        lambda text: re.sub(r"(?m)^(Motivation|Setting|Formalization \w+|Selected references)$", r"\1:", text),
        lambda text: re.sub(r"(?m)^• ", "    ", text),
        lambda text: text.replace("$$", ""),
    ],
    ids=["indented", "uppercase headings", "colons", "indents for bullets", "no math delimiters"],
)
@pytest.mark.parametrize("sample_name", ["heading_per_target", "bulleted_milestones", "prose", "paragraph_per_target"])
def test_paste_variants_are_parsed(sample_name, transform):
    (mission,) = read_missions(transform(render_as_copied_text(SAMPLE_MISSIONS[sample_name])))
    assert_mission(mission, sample_name)


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize("role", ["motivation", "setting", "significance", "difficulty", "scope", "references"])
def test_section_may_be_missing(role, text_format):
    parts = re.split(r"(?m)^(?=## )", SAMPLE_MISSIONS["bulleted_milestones"])[1:]
    del parts[SECTION_ROLES.index(role)]
    for mission in read_missions(MISSION_FORMATTERS[text_format]("\n".join(parts * 2))) or pytest.fail("no mission"):
        assert_mission(
            mission, "bulleted_milestones", [other_role for other_role in SECTION_ROLES if other_role != role]
        )


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize(
    "headings",
    [
        (
            "Cheap routes",
            "Graphs with weights",
            "What is to be proved",
            "Routing",
            "Infinite labels",
            "Formalization scope",
            "Sources",
        ),
        ("Background", "Definitions", "Targets", "Why it matters", "Why it is hard", "Scope", "Further reading"),
        ("1. Why paths matter", "2. The model", "3. Goals", "4. Impact", "5. Obstacles", "6. Scope", "7. Literature"),
    ],
)
def test_reworded_headings_are_parsed(headings, text_format):
    replacements = iter(headings)
    text = re.sub(r"(?m)^## .*", lambda _: f"## {next(replacements)}", SAMPLE_MISSIONS["bulleted_milestones"])
    first_mission, second_mission = read_missions(MISSION_FORMATTERS[text_format](f"{text}\n{text}"))
    assert_mission(first_mission, "bulleted_milestones")
    assert_mission(second_mission, "bulleted_milestones")


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
def test_titles_above_missions_are_parsed(text_format):
    text = (
        f"# Relaxing edges\n\n{SAMPLE_MISSIONS['bulleted_milestones']}\n"
        f"# The newsvendor\n\n{SAMPLE_MISSIONS['paragraph_per_target']}"
    )
    assert [mission.title for mission in read_missions(MISSION_FORMATTERS[text_format](text))] == [
        "Relaxing edges",
        "The newsvendor",
    ]


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
def test_extra_section_is_preserved(text_format):
    text = SAMPLE_MISSIONS["bulleted_milestones"].replace(
        "## Selected", "## Acknowledgements\n\nA reader found a slip.\n\n## Selected"
    )
    (mission,) = read_missions(MISSION_FORMATTERS[text_format](text))
    assert any("A reader found a slip." in section.text for section in mission.sections)
    assert [section.role for section in mission.sections if section.role != "other"] == SECTION_ROLES


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize(
    ("truncation_point", "message"),
    [("Write $d_k", "states no target"), ("e taken to be", "truncated"), ("d infinity", "truncated")],
)
def test_truncated_mission_is_rejected(truncation_point, message, text_format):
    text = MISSION_FORMATTERS[text_format](f"{SAMPLE_MISSIONS['prose']}\n{SAMPLE_MISSIONS['bulleted_milestones']}")
    with pytest.raises(InputError, match=rf"m\.txt:\d+: .*{message}"):
        read_missions(text[: text.index(truncation_point)])


@pytest.mark.parametrize(
    "text",
    [
        "# Soup\n\n## Motivation\n\nIt is cold.\n\n## Steps\n\n1. Boil.\n2. Serve.\n",
        "Dear all,\n\nThe goal is to meet on Monday.\n\nRegards\n",
        "name,count\npaths,3\n",
        "# Tool\n\n## Introduction\n\nIt sorts.\n\n## Setup\n\nRun it.\n\n## References\n\n- A. Author, 1999.\n",
    ],
)
def test_unrelated_document_has_no_mission(text):
    assert read_missions(text) == []


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize(
    ("section", "heading"),
    [
        ("Motivation", "Timeline"),
        ("Motivation", "Background and prior work"),
        ("Setting", "Notation"),
        ("Setting", "Why the graph is finite"),
        ("Significance", "The result itself"),
        ("Significance", "Why formalize it"),
        ("Difficulty", "Why the obvious argument fails"),
        ("Formalization scope", "Definitions"),
        ("Formalization scope", "Out of scope"),
        ("Formalization scope", "Contributions welcome"),
        ("Selected references", "Background reading"),
    ],
)
def test_subheading_starts_no_section(section, heading, text_format):
    text = re.sub(
        rf"(## {section}\n\n.*\n)",
        rf"\1\n### {heading}\n\nThere is more to say.\n",
        SAMPLE_MISSIONS["bulleted_milestones"],
    )
    for mission in read_missions(MISSION_FORMATTERS[text_format](f"{text}\n{text}")) or pytest.fail("no mission"):
        assert_mission(mission, "bulleted_milestones")


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
@pytest.mark.parametrize(
    "heading",
    [
        "Pricing one more edge",
        "Motivation and history",
        "Why stop at $n$ rounds?",
        "The Bellman–Ford setting",
        "A question from 1958",
    ],
)
def test_arbitrary_first_heading_starts_later_mission(heading, text_format):
    second_text = SAMPLE_MISSIONS["bulleted_milestones"].replace("## Motivation", f"## {heading}")
    first_mission, second_mission = read_missions(
        MISSION_FORMATTERS[text_format](f"{SAMPLE_MISSIONS['prose']}\n{second_text}")
    )
    assert_mission(first_mission, "prose")
    assert_mission(second_mission, "bulleted_milestones")


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
def test_later_mission_may_start_without_heading(text_format):
    first_mission, second_mission = read_missions(
        MISSION_FORMATTERS[text_format](
            SAMPLE_MISSIONS["prose"] + SAMPLE_MISSIONS["bulleted_milestones"].removeprefix("## Motivation")
        )
    )
    assert_mission(first_mission, "prose")
    assert second_mission.sections[0].text.startswith("Shortest paths are computed")


@pytest.mark.parametrize("text_format", MISSION_FORMATTERS)
def test_sections_out_of_order_are_parsed(text_format):
    parts = re.split(r"(?m)^(?=## )", SAMPLE_MISSIONS["bulleted_milestones"])[1:]
    order = [0, 1, 2, 4, 3, 5, 6]
    (mission,) = read_missions(MISSION_FORMATTERS[text_format]("\n".join(parts[index] for index in order)))
    assert_mission(mission, "bulleted_milestones", [SECTION_ROLES[index] for index in order])
