"""`bundle` on real Lean."""

import json

import pytest

from tests.support import MISSION_LAKEFILE, create_prove2me_workspace, run_cli, write_files

SOLUTION_FILE = "Solutions/Sol_main.lean"
WORKSPACE_FILES = {
    "lakefile.toml": MISSION_LAKEFILE.replace("leanOptions = { autoImplicit = false }\n", "")
    + 'leanOptions = { autoImplicit = false }\n\n[[lean_lib]]\nname = "Helpers"\n',
    "Definitions/Def_double.lean": "def double (n : Nat) := n + n\n",
    "Theorems/Thm_main.lean": "import Definitions.Def_double\ntheorem main (n : Nat) : n ≤ double n := by sorry\n",
    "Theorems/Thm_needed.lean": "theorem needed (n : Nat) : n ≤ n + n := by sorry\n",
    "Theorems/Thm_UnusedTarget_fact.lean": (
        "import Definitions.Def_double\ntheorem UnusedTarget.fact : double 0 = 0 := by sorry\n"
    ),
    "Helpers/First.lean": """\
import Theorems.Thm_UnusedTarget_fact
namespace First
private def step (n : Nat) := n + n
variable (n : Nat)
local notation "⟦" x "⟧" => step x
-- Unfolds `double`.
theorem double_eq : double n = ⟦n⟧ := rfl
attribute [simp] double_eq
@[simp] theorem step_eq : First.step n = n + n := rfl
theorem unused_lemma : double 0 = 0 := UnusedTarget.fact
theorem unfinished : False := sorry
theorem keep_first (a : α) : a = a := rfl
""",
    "Helpers/Counter.lean": "initialize counter : IO.Ref Nat ← IO.mkRef 0\n",
    "Helpers/Second.lean": """\
import Theorems.Thm_needed
import Helpers.Counter
#eval counter.get
macro "unused_tactic" : tactic => `(tactic| rfl)
def Unused.value := 1
namespace First
private theorem step (n : Nat) : n ≤ n + n := needed n
theorem le_add (n : Nat) : n ≤ n + n := step n
end First
#eval 1
""",
    SOLUTION_FILE: """\
-- Prove2me | solution 1 for main

import Helpers.First
import Helpers.Second
open UnusedTarget Unused

theorem solution (n : Nat) : n ≤ double n := by
  have := First.keep_first n
  dsimp
  exact First.le_add n
""",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return create_prove2me_workspace(tmp_path_factory.mktemp("bundle"), WORKSPACE_FILES)


def test_the_bundle_has_only_what_the_solution_needs(root):
    result = json.loads(run_cli("bundle", SOLUTION_FILE, "--dir", root, "--offline", "--format", "json").stdout)
    code = result["code"]
    assert result["verdict"] == "sketch"
    assert result["removed_imports"] == ["Theorems.Thm_UnusedTarget_fact"]
    assert set(result["removed_declarations"]) == {"First.unused_lemma", "First.unfinished", "Unused.value"}
    assert code.startswith("-- Prove2me | solution 1 for main\n\nimport Definitions.Def_double\n")
    assert "-- Unfolds `double`." in code
    assert not any(text in code for text in ("import Helpers", "macro", "#eval"))
    assert (root / SOLUTION_FILE).read_text() == WORKSPACE_FILES[SOLUTION_FILE]


def test_output_gets_a_solution_without_a_header_comment(root):
    write_files(root, {"Solutions/Sol_main_3.lean": WORKSPACE_FILES[SOLUTION_FILE].partition("\n\n")[2]})
    run_cli("bundle", "Solutions/Sol_main_3.lean", "--offline", "--output", root.parent / "upload.lean", cwd=root)
    assert (root.parent / "upload.lean").read_text().startswith("import Definitions.Def_double\n")


def test_a_needed_sorry_is_reported_in_its_own_file(root):
    solution = "import Helpers.First\ntheorem solution (n : Nat) : n ≤ double n := First.unfinished.elim\n"
    write_files(root, {"Solutions/Sol_main_2.lean": solution})
    output = root / "upload.lean"
    process = run_cli("bundle", "Solutions/Sol_main_2.lean", "--dir", root, "--offline", "-o", output, exit_code=2)
    assert "Helpers/First.lean:11: `solution` depends on this sorry" in process.stderr
    assert not output.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Helpers/First.lean"], "not a solution"),
        (["Solutions/Sol_absent.lean"], "no such file"),
        ([SOLUTION_FILE, "--output", "Helpers/First.lean"], "exists"),
    ],
)
def test_bad_input_changes_nothing(root, arguments, message):
    assert message in run_cli("bundle", *arguments, "--offline", cwd=root, exit_code=2).stderr
    assert (root / "Helpers/First.lean").read_text() == WORKSPACE_FILES["Helpers/First.lean"]
