"""The templates that `solve` writes, on real Lean.

Each builds, has the verdict `sorry`, and is accepted once its proof is filled in.
"""

import re
import shutil
from pathlib import Path

import pytest

from leanscaffold.scaffold.solution_template.solution_file import create_solution_file
from tests.support import REPOSITORY, create_prove2me_workspace, find_lean_program, get_status, write_files

_PATHS_AND_CONTENTS = re.split(r"(?m)^-- FILE (\S+)\n", Path(__file__).with_name("targets.txt").read_text())
EDGE_CASE_FILES = dict(zip(_PATHS_AND_CONTENTS[1::2], _PATHS_AND_CONTENTS[2::2], strict=True))
TARGET_FILES = [file for file in EDGE_CASE_FILES if file.startswith("Theorems/")]
# With this axiom allowed, one proof fits every statement and its negation, so only the statement is tested.
PROVE_ANYTHING_AXIOM_FILES = {
    "Definitions/Def_prove_anything.lean": "axiom prove_anything {p : Prop} : p\n",
    "leanscaffold.toml": 'allowed-axioms = ["propext", "Classical.choice", "Quot.sound", "prove_anything"]\n',
}


def create_template(root, name, **options):
    lean_source_directory = find_lean_program(root, "lean").parent.parent / "src/lean"
    return create_solution_file(root, name, lean_source_directory=lean_source_directory, **options)


def get_solutions_by_file(root):
    report = get_status(root)
    assert report["errors"] == []
    return {solution["file"]: solution for solution in report["solutions"]}


@pytest.fixture(scope="module")
def proved_templates(tmp_path_factory):
    root = create_prove2me_workspace(
        tmp_path_factory.mktemp("edge-cases"), EDGE_CASE_FILES | PROVE_ANYTHING_AXIOM_FILES
    )
    templates = {
        (file, disprove): create_template(root, file, disprove=disprove)
        for file in TARGET_FILES
        for disprove in (False, True)
    }
    for template in templates.values():
        assert template.code.endswith(" by sorry\n")
        proof = template.code.removesuffix("sorry\n") + "exact prove_anything\n"
        write_files(root, {template.file: proof.replace("\n\n", "\n\nimport Definitions.Def_prove_anything\n", 1)})
    solutions = get_solutions_by_file(root)
    return {key: (template, solutions[template.file]) for key, template in templates.items()}


@pytest.mark.parametrize("disprove", [False, True])
@pytest.mark.parametrize("file", TARGET_FILES)
def test_proved_template_is_accepted(proved_templates, file, disprove):
    template, solution = proved_templates[file, disprove]
    # The `α` of `root_auto_implicit` has an implicit universe.
    verdict = "refused" if disprove and "root_auto_implicit" in file else "accepted"
    assert (solution["verdict"], solution["target"]) == (verdict, template.target), solution["reason"]
    assert ("theorem _root_.solution" in template.code) == ("shadows" in file)


def test_templates_of_mission_fixture_get_expected_verdicts(tmp_path):
    root = tmp_path / "missions"
    shutil.copytree(REPOSITORY / "tests/cases/missions", root, ignore=shutil.ignore_patterns("Solutions", ".lake"))
    expected_verdicts = {
        create_template(root, file.name).file: "sorry" for file in sorted(root.glob("Theorems/*.lean"))
    }
    expected_verdicts[create_template(root, "Lists.rev_length", disprove=True).file] = "sorry"
    for name, disprove, proof in [
        ("with_match", False, "cases b <;> rfl"),
        ("false_statement", True, "exact fun h => absurd (h 0) (by decide)"),
    ]:
        template = create_template(root, name, disprove=disprove)
        write_files(root, {template.file: template.code.replace("sorry", proof)})
        expected_verdicts[template.file] = "accepted"
    assert {file: solution["verdict"] for file, solution in get_solutions_by_file(root).items()} == expected_verdicts
