"""`extract` on real Lean."""

import json

import pytest

from leanscaffold import Config, InputError, Workspace
from leanscaffold.api.extract import extract_sorries
from leanscaffold.config import Context
from leanscaffold.scaffold.writer import WorkspaceWriter
from tests.lean.packages.fake_mathlib import create_fake_mathlib
from tests.support import MISSION_LAKEFILE, create_prove2me_workspace, run_cli, write_files

SOLUTION_FILE = "Solutions/Sol_Demo_main.lean"
STATEMENT = "{α : Type u} [Inhabited α] (xs : List α) (n : Nat) : xs.length + n ≥ n"
TARGET_FILES = {"Theorems/Thm_Demo_main.lean": f"universe u\ntheorem Demo.main {STATEMENT} := by sorry\n"}
SOLUTION = f"""\
import Theorems.Thm_other -- unused
open Nat
universe u

/-- Twice `n`. -/
private def double (n : Nat) := 2 * n

def unfinished : Nat := sorry
theorem local_lemma (n : Nat) : n < n + 1 := Nat.lt_succ_self n
theorem solution {STATEMENT} := by
  let k := n + 1
  have with_let : (⟨0, by omega⟩ : Fin (n + 1)).val < k := sorry
  have nested : ∀ m : Int, m + 0 = m := by
    intro _
    admit
  have pair : 0 ≤ n ∧ n ≤ succ n := ⟨sorry, by sorry⟩
  have matched : (match n with | 0 => true | _ + 2 => true | 1 => true) = true := by sorry
  have with_local_definition : double n = n + n := by sorry -- a comment
  have with_lemma : (⟨n, local_lemma n⟩ : Fin (n + 1)).val = n := sorry
  cases xs <;> sorry
"""


def run_extract(root, **options):
    return extract_sorries(root, SOLUTION_FILE, Context(Config.from_environment(offline=True)), **options)


def read_lean_files(root):
    return {path: path.read_bytes() for path in root.glob("[!.]*/*.lean")}


def test_each_kind_of_sorry_is_extracted_or_refused(tmp_path):
    other_target_files = {"Theorems/Thm_other.lean": "theorem other : True := by sorry\n"}
    root = create_prove2me_workspace(
        tmp_path, {**TARGET_FILES, **other_target_files, SOLUTION_FILE: SOLUTION.replace("\n", "\r\n")}
    )
    result = json.loads(
        run_cli("extract", SOLUTION_FILE, "--dir", root, "--offline", "--format", "json", exit_code=1).stdout
    )

    assert [(refusal["line"], refusal["reason"]) for refusal in result["refused"]] == [
        (8, "it stands for data, not for a proof")
    ]
    assert [target["line"] for target in result["targets"]] == [12, 15, 16, 16, 17, 18, 19, 20, 20]
    assert ": Inhabited α]" in result["targets"][0]["statement"]
    assert "def double" in (root / "Definitions/Def_Demo_main_defs1.lean").read_text()
    assert not any("Thm_other" in (root / target["file"]).read_text() for target in result["targets"])
    content = (root / SOLUTION_FILE).read_bytes()
    assert content.count(b"\n") == content.count(b"\r\n")
    assert b"-- a comment" in content

    (root / SOLUTION_FILE).write_bytes(content.replace(b"def unfinished : Nat := sorry", b""))
    states = {target.name: target.state for target in Workspace(root).get_status().targets}
    assert states == {"Demo.main": "sketch", "other": "open"} | {target["name"]: "open" for target in result["targets"]}


def test_line_and_name_select_one_sorry_over_a_path_dependency(tmp_path):
    write_files(
        tmp_path / "shapes",
        {"lakefile.toml": 'name = "shapes"\n[[lean_lib]]\nname = "Shapes"\n', "Shapes.lean": "def side := 4\n"},
    )
    solution = f"import Shapes\ntheorem solution.{{u}} {STATEMENT} := by\n  have : side = 4 := sorry\n  sorry\n"
    lakefile = MISSION_LAKEFILE + '\n[[require]]\nname = "shapes"\npath = "../shapes"\n'
    root = create_prove2me_workspace(
        tmp_path / "mission", {**TARGET_FILES, SOLUTION_FILE: solution, "lakefile.toml": lakefile}
    )
    workspace_cache_directory = Config.from_environment().cache_directory / "workspaces"
    files_before, existing_cache_paths = read_lean_files(root), set(workspace_cache_directory.glob("leanscaffold-*"))

    dry_run_result = run_extract(root, line=3, name="Square.side_eq", dry_run=True)
    assert read_lean_files(root) == files_before
    assert "+  have : side = 4 := Square.side_eq α xs n\n" in dry_run_result.diff
    assert dry_run_result.verdict == "sorry"
    assert [file_result.file for file_result in dry_run_result.files] == [
        "Theorems/Thm_Square_side_eq.lean",
        SOLUTION_FILE,
    ]
    assert not any(
        path.is_dir() for path in set(workspace_cache_directory.glob("leanscaffold-*")) - existing_cache_paths
    )


def test_temporary_project_uses_the_shared_mathlib(tmp_path):
    mathlib = create_fake_mathlib(tmp_path / "upstream")
    files = {
        "lakefile.toml": mathlib.render_lakefile() + MISSION_LAKEFILE[MISSION_LAKEFILE.index("[[") :],
        "Theorems/Thm_Demo_main.lean": "import Mathlib\ntheorem Demo.main : answer = 42 := by sorry\n",
        SOLUTION_FILE: "import Mathlib\ntheorem solution : answer = 42 := Eq.symm sorry\n",
    }
    root = write_files(mathlib.create_workspace(tmp_path / "mission"), files)
    Workspace(root).install_dependencies(from_source=True)
    result = run_extract(root)
    assert (result.verdict, result.targets[0].statement) == ("sketch", "theorem Demo.main_step1 : 42 = answer")


@pytest.mark.parametrize(
    ("solution", "options", "message"),
    [
        ("theorem solution : True := trivial\n", {}, "Sol_Demo_main.lean: there is no sorry"),
        ("theorem solution : True := sorry\n", {"line": 7}, r"lean:7: there is no sorry"),
        ("theorem solution : True := sorry\n", {"name": "Demo.main"}, "is taken"),
        ("theorem solution : True := sorry\n", {"name": "../x"}, "not a plain Lean name"),
        ("theorem solution : True := sorry\n#check missing\n", {}, r"lean:2: Unknown identifier"),
        ("theorem solution : True := sorry\n", {}, "wrong-statement"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, solution, options, message):
    root = create_prove2me_workspace(tmp_path, {**TARGET_FILES, SOLUTION_FILE: solution})
    files_before = read_lean_files(root)
    with pytest.raises(InputError, match=message):
        run_extract(root, **options)
    assert read_lean_files(root) == files_before


def test_an_edit_during_the_run_rolls_back_every_file(tmp_path):
    writer = WorkspaceWriter(write_files(tmp_path, {SOLUTION_FILE: "old"}))
    changes = [writer.plan_creation("Theorems/Thm_new.lean", "new"), writer.plan_update(SOLUTION_FILE, b"old", b"new")]
    write_files(tmp_path, {SOLUTION_FILE: "edited"})
    with pytest.raises(InputError, match="modified during the run"):
        writer.apply_changes(changes, all_or_nothing=True)
    assert read_lean_files(tmp_path) == {tmp_path / SOLUTION_FILE: b"edited"}
