"""Lean code and versions in a mission's own text."""

import json

import pytest

from leanscaffold.sources.read import read_text
from tests.sources.samples import render_as_copied_text

GOAL_STUB = "theorem Tally.le_twice (n : Nat) :\n    n ≤ n + n := by sorry\n"
MILESTONE_STUB = "theorem Tally.zero_le (n : Nat) : 0 ≤ n := by sorry\n"


def make_fence(code):
    return f"```lean\n{code}```"


def make_mission(*, setting="", goal="", milestone="", scope=""):
    return f"""## Motivation

Doubling is monotone.

## Setting

Numbers are natural.

{setting}

## Formalization targets

### Goal

Doubling does not decrease a number.

{goal}

### Lemma 2

No number is negative.

{milestone}

## Formalization scope

Only addition is needed.

{scope}

## Selected references

- A. Author, *Notes on doubling*, 2020.
"""


def read_target_names_and_items(text):
    result = read_text(text, "mission.md")
    (mission,) = result.missions
    return [target.name for target in mission.targets], {item.name: item for item in result.items}


@pytest.mark.parametrize(
    "sections",
    [
        {"goal": make_fence(GOAL_STUB), "milestone": make_fence(MILESTONE_STUB)},
        {"goal": GOAL_STUB, "milestone": MILESTONE_STUB},
        {"goal": f"~~~\n{GOAL_STUB}~~~", "milestone": make_fence(MILESTONE_STUB.replace(" := by sorry", ""))},
        {
            "goal": "See `le_twice`.",
            "milestone": "See `Tally.zero_le`.",
            "scope": make_fence(MILESTONE_STUB + GOAL_STUB),
        },
        {"scope": f"Lemma 2 is:\n\n{make_fence(MILESTONE_STUB)}\n\nThe goal is:\n\n{make_fence(GOAL_STUB)}"},
        {"scope": make_fence(f"/-- Lemma 2. -/\n{MILESTONE_STUB}{GOAL_STUB}")},
    ],
    ids=["under each target", "no fence", "no proof", "by name", "by introduction", "by docstring"],
)
def test_theorems_are_matched_to_targets(sections):
    names, items = read_target_names_and_items(make_mission(**sections))
    assert names == ["Tally.le_twice", "Tally.zero_le"]
    assert items["Tally.le_twice"].code == GOAL_STUB
    assert items["Tally.zero_le"].code.endswith(MILESTONE_STUB)


def test_ambiguous_theorems_match_no_target():
    names, items = read_target_names_and_items(make_mission(scope=make_fence(GOAL_STUB + MILESTONE_STUB)))
    assert (names, len(items)) == ([None, None], 2)


def test_pasted_mission_keeps_code_indentation():
    names, items = read_target_names_and_items(
        render_as_copied_text(make_mission(scope="CODE")).replace("CODE", GOAL_STUB)
    )
    assert names == ["Tally.le_twice", None]
    assert items["Tally.le_twice"].code == GOAL_STUB


def test_statement_imports_definitions_of_earlier_block():
    statement = "theorem Tally.le_twice (n : ℕ) : n ≤ twice n := by sorry\n"
    text = make_mission(setting=make_fence("def Tally.twice (n : ℕ) := n + n\n"), goal=make_fence(statement))
    definition, theorem = read_target_names_and_items(text)[1].values()
    assert theorem.imports == ("Mathlib", definition.module)


def test_statement_with_preamble_stays_verbatim():
    code = f"import Definitions.Def_Tally\n\n/-- Doubling. -/\n{GOAL_STUB}"
    assert read_target_names_and_items(make_mission(scope=make_fence(code)))[1]["Tally.le_twice"].code == code


@pytest.mark.parametrize(
    "sections",
    [
        {"setting": make_fence("theorem Nat.le_self (n : Nat) : n ≤ n := Nat.le_refl n\n")},
        {"goal": make_fence("theorem Tally.le_twice : ...\n")},
        {"goal": make_fence("∀ n, n ≤ n + n\n")},
        {"scope": "```python\ndef twice(n):\n    return n + n\n```"},
    ],
    ids=["quoted proof", "ellipsis", "term", "other language"],
)
def test_code_that_is_not_a_statement_gives_no_item(sections):
    assert read_target_names_and_items(make_mission(**sections)) == ([None, None], {})


@pytest.mark.parametrize(
    "phrase",
    [
        "Mathlib c5ea003 (Lean v4.30.0)",
        "Mathlib at commit `c5ea003`, with `leanprover/lean4:v4.30.0`",
        "Lean 4.30.0 and commit c5ea003 of Mathlib",
    ],
)
def test_versions_are_read_without_code(phrase):
    (mission,) = read_text(make_mission(scope=f"Use {phrase}."), "mission.md").missions
    assert (mission.mathlib, mission.toolchain) == ("c5ea003", "leanprover/lean4:v4.30.0")


def test_code_is_read_from_description_in_json():
    document = {"name": "Doubling", "description": make_mission(goal=make_fence(GOAL_STUB)), "env": "0df444a"}
    names, items = read_target_names_and_items(json.dumps(document))
    assert names == ["Tally.le_twice", None]
    assert items["Tally.le_twice"].mathlib == "0df444a"
