"""`verify` gives the verdict of `status`, whatever a candidate does."""

import json
import shutil

import psutil
import pytest

from leanscaffold import Config, EnvironmentFailure, InputError, Workspace
from tests.support import REPOSITORY, create_prove2me_workspace, get_status, run_cli, wait_until, write_files

FILES = {
    "Definitions/Def_size.lean": "def size : Nat := 2\n",
    "Theorems/Thm_even.lean": "import Definitions.Def_size\ntheorem even : size % 2 = 0 := by sorry\n",
    "Theorems/Thm_child.lean": "import Definitions.Def_size\ntheorem child : size = 2 := by sorry\n",
}
HEADER = "import Definitions.Def_size\n"
PROOF = "theorem solution : size % 2 = 0 := by decide\n"
SKETCH = "import Theorems.Thm_child\ntheorem solution : size % 2 = 0 := by rw [child]\n"


def open_verifier(root, max_memory=None, **settings):
    return Workspace(root, Config.from_environment(offline=True, **settings)).open_verifier(max_memory=max_memory)


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    with open_verifier(
        create_prove2me_workspace(tmp_path_factory.mktemp("verify"), FILES), max_memory=2**29
    ) as verifier:
        yield verifier


def test_verdicts_equal_those_of_status(tmp_path):
    root = shutil.copytree(REPOSITORY / "tests/cases/missions", tmp_path / "missions")
    solutions = get_status(root)["solutions"]
    with open_verifier(root) as verifier:
        results = [verifier.verify_candidate(row["target"], (root / row["file"]).read_text()) for row in solutions]
    assert len(solutions) > 30
    assert [(result.verdict, result.line, result.disproof) for result in results] == [
        (solution["verdict"], solution["line"], solution["disproof"]) for solution in solutions
    ]


@pytest.mark.parametrize(
    ("code", "verdict", "reason"),
    [
        ("#exit\n" + PROOF, "wrong-statement", "no `solution`"),
        ("#eval IO.sleep 600000\n" + PROOF, "unchecked", "time ran out"),
        (PROOF + "#eval (IO.Process.exit 0 : IO Unit)\n", "unchecked", "Lean"),
        ("#eval (Array.range 300000000).size\n" + PROOF, "unchecked", "memory"),
        ('#eval IO.FS.writeFile "Definitions/Def_size.lean" ""\n' + PROOF, "compile-error", "read-only"),
        ('#eval IO.FS.writeFile ".lake/note" ""\n' + PROOF, "compile-error", "read-only"),
        ("theorem solution : size % 2 = 0 := by native_decide\n", "failed", "axiom"),
    ],
    ids=["exit-command", "timeout", "process-exit", "memory", "write-source", "write-lake", "axiom"],
)
def test_fault_affects_only_its_candidate(verifier, code, verdict, reason):
    result = verifier.verify_candidate("even", HEADER + code, timeout=1 if "sleep" in code else 60)
    assert (result.verdict, result.timed_out) == (verdict, "sleep" in code)
    assert reason in result.reason
    assert verifier.verify_candidate("even", HEADER + PROOF).verdict == "accepted"


def test_result_has_messages_goals_and_unproved_imports(verifier):
    sketch, unfinished = verifier.verify_candidates("even", [SKETCH, HEADER + PROOF.replace("decide", "sorry")])
    assert (sketch.verdict, sketch.waiting_on) == ("sketch", ("child",))
    assert [(goal.line, goal.goal) for goal in unfinished.goals] == [(2, "⊢ size % 2 = 0")]
    assert [message.severity for message in unfinished.messages] == ["warning"]


def test_library_options_and_imports_are_those_of_the_candidate(verifier):
    assert verifier.verify_candidate(None, "theorem same (a : α) : a = a := rfl\n").verdict == "compile-error"
    assert verifier.verify_candidate("even", PROOF).verdict == "compile-error"


def test_unchanged_prefix_is_elaborated_once(verifier):
    prefix = HEADER + "".join(f"theorem lemma{n} : {n} + size = size + {n} := by omega\n" for n in range(8))
    prefix = prefix.replace("theorem lemma1", "#eval IO.sleep 200 *> IO.monoNanosNow\ntheorem lemma1")
    proofs = ["rfl", "by decide", "by sorry", "lemma1", "by simp [size]"]
    results = [
        verifier.verify_candidate("even", f"{prefix}theorem solution : size % 2 = 0 := {proof}\n") for proof in proofs
    ]
    assert [result.verdict for result in results] == ["accepted", "accepted", "sorry", "compile-error", "accepted"]
    assert len({result.messages[0].text for result in results[1:]}) == 1  # the clock was read once


def test_earlier_replay_is_not_reused_after_a_definition_changed(verifier):
    text = "def number := 2\nset_option debug.skipKernelTC true in\ntheorem two : number = 2 := by decide +kernel\n"
    assert verifier.verify_candidate(None, text).verdict == "accepted"
    assert verifier.verify_candidate(None, text.replace(":= 2", ":= 3")).verdict != "accepted"


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("set_option warn.sorry false\nexample : False := sorryAx _ false\n", "sorry"),
        ("#guard_msgs (drop all) in\nexample : False := trivial\n", "failed"),
        ("example : 10 * 10 = 100 := by native_decide\n", "failed"),
        ("axiom wrong : False\nexample : 0 = 1 := wrong.elim\n", "failed"),
        ('example (n : Nat) : n = n := by\n  rfl\nexample : String := "example" -- example\n', "accepted"),
        ("#guard_msgs in\nexample : 1 = 1 := rfl\n", "accepted"),
        ("#check Nat\n", "accepted"),
    ],
)
def test_example_in_a_snippet_is_checked_like_a_declaration(verifier, code, verdict):
    assert verifier.verify_candidate(None, code).verdict == verdict


def test_closed_verifier_starts_no_process(verifier):
    closed_verifier = open_verifier(verifier._root)
    closed_verifier.close()
    with pytest.raises(EnvironmentFailure, match="closed"):
        closed_verifier.verify_candidate("even", HEADER + PROOF)


def test_unknown_target_is_an_input_error(verifier):
    with pytest.raises(InputError, match="no target"):
        verifier.verify_candidate("odd", PROOF)


@pytest.mark.parametrize("environment_variables", [{}, {"LEANSCAFFOLD_NO_SNAPSHOTS": "1"}], ids=["fork", "no-fork"])
def test_edit_takes_effect_for_the_next_candidate(tmp_path, monkeypatch, environment_variables):
    for name, value in environment_variables.items():
        monkeypatch.setenv(name, value)
    root, initial_processes = create_prove2me_workspace(tmp_path, FILES), set(psutil.Process().children(recursive=True))
    with open_verifier(root) as verifier:
        assert [result.verdict for result in verifier.verify_candidates("even", [HEADER + PROOF, SKETCH])] == [
            "accepted",
            "sketch",
        ]
        assert get_status(root)["errors"] == []  # the verifier holds no file lock
        verifier.verify_candidate("child", HEADER + "theorem solution : size = 2 := rfl\n", save=True)
        assert verifier.verify_candidate("even", SKETCH).verdict == "accepted"
        write_files(root, {"Definitions/Def_size.lean": "def size : Nat := 3\n"})
        assert verifier.verify_candidate("even", HEADER + PROOF).verdict == "compile-error"
    wait_until(lambda: set(psutil.Process().children(recursive=True)) <= initial_processes, timeout=10)


def test_command_reads_files_and_standard_input_and_saves(tmp_path):
    root = create_prove2me_workspace(tmp_path / "mission", FILES)
    wrong_file = write_files(tmp_path, {"wrong.lean": "theorem solution : True := trivial\n"}) / "wrong.lean"
    arguments = ["verify", "even", wrong_file, "-", "--dir", root, "--offline"]
    results = json.loads(run_cli(*arguments, "--save", "--format", "json", input=HEADER + PROOF, exit_code=1).stdout)[
        "results"
    ]
    assert [(row["file"], row["verdict"], row["saved_as"]) for row in results] == [
        (str(wrong_file), "wrong-statement", None),
        ("-", "accepted", "Solutions/Sol_even.lean"),
    ]
    assert "sketch" in run_cli("verify", "even", "-", "--dir", root, "--offline", input=SKETCH).stdout
    assert "absent.lean" in run_cli("verify", "even", "absent.lean", "--dir", root, exit_code=2).stderr
