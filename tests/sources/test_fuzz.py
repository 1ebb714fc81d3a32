"""A mutated source is either read and scaffolded, or rejected with an `InputError`."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanscaffold.errors import InputError
from leanscaffold.scaffold.items import parse_item_file, render_item
from leanscaffold.scaffold.mission_files import generate_draft_items, render_mission_markdown
from leanscaffold.scaffold.missions import select_missions
from leanscaffold.sources.read import read_text
from leanscaffold.syntax.outline import read_outline
from tests.sources.samples import (
    FIXTURE_DIRECTORY,
    SAMPLE_MISSIONS,
    SAMPLE_PAGES,
    make_mission_description,
    remove_empty_lines,
    render_as_copied_text,
)
from tests.syntax.strategies import make_hypothesis_settings

TARGET_SECTIONS = re.split(r"\n=== .*", (FIXTURE_DIRECTORY / "targets.txt").read_text())[1:]
DESCRIPTIONS = [*SAMPLE_MISSIONS.values(), *map(make_mission_description, TARGET_SECTIONS)]
API_THEOREM = {"theorem_name": "A.b", "preamble": "import X", "formal_statement": "theorem A.b : True := by sorry"}
MISSION_PROPOSAL = {
    "proposal": {"name": "P", "description": "## Setting", "main_theorem": None, "env": "0df444a"},
    "items": [{**API_THEOREM, "goal": True}, {**API_THEOREM, "milestone": {"title": "T"}}, {"definition_name": "D"}],
    "milestones": [{"title": "M", "sort_order": 1, "theorem": {"id": "1", "theorem_name": "A.c"}}],
}
CORPUS = {
    "page": list(SAMPLE_PAGES.values()),
    "saved page": [path.read_text() for path in sorted(FIXTURE_DIRECTORY.glob("saved/*"))],
    "mission": [
        *DESCRIPTIONS,
        *map(render_as_copied_text, DESCRIPTIONS),
        *map(remove_empty_lines, map(render_as_copied_text, DESCRIPTIONS)),
    ],
    "mission with code": [
        make_mission_description(
            "### Goal\n\nIt holds.\n\n```lean\ndef A.c := 1\n\ntheorem A.b : A.c = 1 := by sorry\n```"
        ),
        make_mission_description("The goal is `b`.\n\nimport X\ntheorem A.b :\n    True := by sorry"),
    ],
    "other": [
        (FIXTURE_DIRECTORY / "scoped.lean").read_text(),
        json.dumps(MISSION_PROPOSAL, indent=1),
        "".join(render_item(item) for page in SAMPLE_PAGES.values() for item in read_text(page, "page").items),
    ],
}
SYNTAX_TOKENS = """$ $$ ``` ~~~ ` ** * _ # --- === | |---| ( ) [ ] : . ; /- -/ -- « » " \\ < <pre> </div> <table> :::
    end section mutual := sorry null [] {} \ue000 ¶ é İ ² 0
    Goal goal Milestones Motivation References Preamble Source Open"""
FRAGMENTS = [
    *SYNTAX_TOKENS.split(),
    *("\n", "\n\n", " ", "    ", "\t", "\r", "\x0c", "\u2028", "\xa0", "1. ", "- ", "• ", "## ", " in ", " and ", ", "),
    *("Theorem 1", "Formalization targets", "Formal statement", "View graph", "Definition", "by a · Mathlib 0df444a"),
]
SPLITTERS = [list, lambda text: text.splitlines(keepends=True), re.compile(r"(\W)").split]


@st.composite
def generate_mutation(draw, corpus):
    """Generate a text of `corpus` with some spans deleted, repeated or replaced."""
    text = draw(st.sampled_from(corpus))
    for _ in range(draw(st.sampled_from([1, 2, 4, 12]))):
        parts = draw(st.sampled_from(SPLITTERS))(text)
        start = draw(st.integers(0, len(parts)))
        end = start + draw(st.sampled_from([0, 1, 2, 8, len(parts) // 4]))
        other_lines = draw(st.sampled_from(corpus)).splitlines(keepends=True)
        other_lines = other_lines[draw(st.integers(0, len(other_lines))) :][:5]
        fragment = draw(st.sampled_from(FRAGMENTS))
        replacements = [[], [fragment], [f"\n{fragment}\n"], parts[start:end] * 3, other_lines]
        parts[start:end] = replacements[draw(st.integers(0, 4))]
        text = "".join(parts)
    return text


def scaffold_items(text):
    """Return the items of `text`, after checking that their files read back unchanged."""
    try:
        result = read_text(text, "fuzz.txt")
    except InputError as error:
        assert str(error).startswith("fuzz.txt")
        return []
    items = list(result.items)
    for namespaced_mission in select_missions(result.missions, [], None, None):
        assert render_mission_markdown(namespaced_mission)
        generated_items = generate_draft_items(namespaced_mission, has_mathlib=False)
        declared_names = [
            declaration.name for item in generated_items for declaration in read_outline(render_item(item)).declarations
        ]
        assert declared_names == [item.name for item in generated_items[1:]], "prose was written as code"
        items += generated_items
    for item in items:
        assert re.fullmatch(r"\w+/[\w'!?]+\.lean", item.file)
        assert item.kind == "solution" or parse_item_file(render_item(item), item.file).code == item.code
    return items


@pytest.mark.parametrize("kind", CORPUS)
def test_mutated_source_is_read_or_rejected(kind):
    outcomes = set()

    @make_hypothesis_settings(150)
    @given(generate_mutation(CORPUS[kind]))
    def check_mutation(text):
        outcomes.add(bool(scaffold_items(text)))

    check_mutation()
    assert outcomes == {True, False}
