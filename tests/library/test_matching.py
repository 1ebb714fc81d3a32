"""`init` finds a mission's published theorems through the index."""

import shutil

import pytest

from leanscaffold.api.initialize import create_workspace
from leanscaffold.api.pull import pull_updates
from leanscaffold.config import Config, Context
from leanscaffold.model.sources import InMemorySource
from leanscaffold.syntax.metadata import read_metadata
from tests.library.workspaces import list_lean_files, make_definition, make_index, make_theorem
from tests.support import run_cli, write_files

CITED_SOURCE = (
    "Okafor & Lind, Counting Tilings of Narrow Grids, J. Comb. 3 (2021), arXiv:2101.00001v2, doi:10.1000/grid.7"
)
INDEX_ROWS = [
    ("Grids.Strip.main", "Theorem 2, p. 4 — domino tilings of a strip are Fibonacci numbers", CITED_SOURCE),
    ("Grids.Strip.step", "Lemma 1 — the recurrence for the last column", CITED_SOURCE),
    ("Grids.Strip.base", "Proof of Theorem 2 — the empty strip", CITED_SOURCE),
    ("Grids.Torus.main", "Theorem 5 — parity of tilings of a torus", CITED_SOURCE),
    ("Grids.Torus.step", "Lemma 1 — the recurrence for the last column", CITED_SOURCE),
    ("Other.main", "Theorem 2 — domino tilings of a strip are Fibonacci numbers", "Weber, Other Work, J. Comb. 3"),
]
MISSION_REFERENCE = "A. Okafor and B. Lind, *Counting Tilings of Narrow Grids*, J. Comb. 3, 2021."
EXPECTED_THEOREMS = ("Grids.Strip.main", "Grids.Strip.step", "Grids.Strip.base")


def make_mission(goal="Theorem 2", milestones="", reference=MISSION_REFERENCE):
    return (
        f"# Strips\n\n## Setting\n\nA strip has two rows, and may be empty.\n\n## Formalization targets\n\n"
        f"### Goal: {goal}\n\nThe domino tilings of a strip are counted by Fibonacci numbers.\n\n### Milestones\n\n"
        f"- Lemma 1: the recurrence for the last column.\n{milestones}\n## Selected references\n\n- {reference}\n"
    )


@pytest.fixture
def library(tmp_path):
    files = make_index(INDEX_ROWS) | make_definition("Grid")
    for name, *_ in INDEX_ROWS:
        files |= make_theorem(name, "Definitions.Def_Grid", status="Open")
    return write_files(tmp_path / "library/envs/0df444a", files)


def create_from_text(root, text, library, **options):
    source = InMemorySource("mission.md", text.encode())
    return create_workspace(root, source, Config.from_environment(offline=True), library=library, **options)


@pytest.mark.parametrize(
    "reference",
    [
        MISSION_REFERENCE,
        "Ada Okafor, Bo Lind (2021). Counting tilings of narrow grids. Journal of Combinatorics.",
        "The preprint, https://arxiv.org/abs/2101.00001.",
        "The article, [DOI](https://doi.org/10.1000/grid.7).",
    ],
)
def test_citation_and_goal_select_namespace(reference, library, tmp_path):
    root = tmp_path / "w"
    result = create_from_text(root, make_mission(reference=reference), library)
    # `drafts` lists the stubs that `init` generated from the mission's text, for targets that have no published
    # theorem.
    assert (result.matches[0].theorems, result.matches[0].goal, result.drafts) == (
        EXPECTED_THEOREMS,
        EXPECTED_THEOREMS[0],
        (),
    )
    assert len(list_lean_files(root)) == 4 and not result.missing
    assert read_metadata((root / "Theorems/Thm_Grids_Strip_main.lean").read_text()).role == "goal"


def test_unpublished_milestone_stays_draft(library, tmp_path):
    result = create_from_text(tmp_path / "w", make_mission(milestones="- Lemma 9: a closed form.\n"), library)
    assert (result.matches[0].theorems, result.drafts) == (EXPECTED_THEOREMS, ("Grids.Strip.lemma_9",))


@pytest.mark.parametrize("changes", [{"goal": "Theorem 7"}, {"reference": "C. Diaz, Unrelated Notes, J. Comb. 3."}])
def test_weak_evidence_selects_nothing(changes, library, tmp_path):
    result = create_from_text(tmp_path / "w", make_mission(**changes), library)
    assert result.matches[0].namespace is None and len(result.drafts) == 2


def test_tie_lists_candidates_and_namespace_option_resolves_it(library, tmp_path):
    write_files(library, make_index([(name.replace("Strip", "Duplicate"), *rest) for name, *rest in INDEX_ROWS[:3]], 1))
    write_files(tmp_path, {"mission.md": make_mission()})
    output = run_cli("init", "mission.md", "--dir", "a", "--library", library, "--offline").stdout
    assert "candidate Grids.Strip" in output and "candidate Grids.Duplicate" in output and "Thm_Grids" not in output
    result = create_from_text(tmp_path / "b", make_mission(), library, namespace="Grids.Strip")
    assert result.matches[0].theorems == EXPECTED_THEOREMS


def test_no_match_and_missing_index_generate_stubs(library, tmp_path):
    write_files(tmp_path, {"mission.md": make_mission()})
    assert "Thm_Strips_theorem_2" in run_cli("init", "mission.md", "-d", "a", "--library", library, "--no-match").stdout
    result = run_cli("init", "mission.md", "--dir", "b", "--offline")
    assert "Thm_Strips_theorem_2" in result.stdout and "index is unavailable" in result.stderr


def test_second_run_changes_nothing_even_without_index(library, tmp_path):
    create_from_text(tmp_path / "w", make_mission(), library)
    for _ in ("with the index", "without it"):
        result = create_from_text(tmp_path / "w", make_mission(), library)
        assert {file_result.outcome for file_result in result.files} == {"unchanged"}
        (library / "index-000.jsonl").unlink(missing_ok=True)
        shutil.rmtree(tmp_path / "cache")


def test_lean_code_in_mission_takes_precedence_over_index(library, tmp_path):
    code = "```lean\ntheorem Inline.goal : 1 = 1 := by sorry\n```\n\n### Milestones"
    result = create_from_text(tmp_path / "w", make_mission().replace("### Milestones", code), library)
    assert result.matches[0].namespace is None and "Theorems/Thm_Inline_goal.lean" in list_lean_files(tmp_path / "w")


def test_pull_fetches_theorem_added_to_matched_namespace(library, tmp_path):
    root = tmp_path / "w"
    create_from_text(root, make_mission(), library)
    write_files(
        library, make_index([("Grids.Strip.extra", "Lemma 3", CITED_SOURCE)], 1) | make_theorem("Grids.Strip.extra")
    )
    result = pull_updates(root, Context(Config.from_environment(offline=True)), library=library)
    assert [file_result.file for file_result in result.files] == ["Theorems/Thm_Grids_Strip_extra.lean"]
    assert read_metadata((root / result.files[0].file).read_text()).mission == "Strips"


def test_pull_keeps_placeholder_until_its_file_is_available(library, tmp_path):
    root, context = tmp_path / "w", Context(Config.from_environment(offline=True))
    file = "Theorems/Thm_Grids_Strip_main.lean"
    content = (library / file).read_text()
    (library / file).unlink()
    create_from_text(root, make_mission(), library)
    assert pull_updates(root, context, library=library).files == ()
    write_files(library, {file: content})
    assert [file_result.outcome for file_result in pull_updates(root, context, library=library).files] == ["updated"]
    metadata = read_metadata((root / file).read_text())
    assert (metadata.role, metadata.placeholder) == ("goal", False)


def test_goal_words_alone_do_not_choose_between_namespaces(library, tmp_path):
    text = make_mission(goal="Fibonacci tilings").replace("Lemma 1: the recurrence for the last column", "A bound")
    (match,) = create_from_text(tmp_path / "w", text, library).matches
    assert match.namespace is None and match.candidates[0].namespace == "Grids.Strip"
