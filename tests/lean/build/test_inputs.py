"""A change to a file that a module read invalidates its cached result, whether or not the lakefile names the file."""

import shutil

import pytest

from tests.support import (
    LIBRARY_LAKEFILE,
    create_lake_project,
    get_declaration_statuses,
    get_status,
    make_path_dependency,
    run_cli,
    run_lake,
    write_files,
)

INPUT_FILE_CONFIGURATION = 'needs = ["note"]\n\n[[input_file]]\nname = "note"\npath = "note.txt"\n'
FILE_READING_THEOREM = 'theorem claim : (include_str "note.txt") = "yes" := by first | decide | sorry\n'


def test_changed_input_file_of_a_dependency_updates_the_status(tmp_path):
    files = {
        "lakefile.toml": LIBRARY_LAKEFILE + '\n[[require]]\nname = "outside"\npath = "outside"\n',
        "Demo.lean": "import Outside\ntheorem user : True := have := claim; trivial\n",
        "outside/lakefile.toml": f'name = "outside"\n\n[[lean_lib]]\nname = "Outside"\n{INPUT_FILE_CONFIGURATION}',
        "outside/Outside.lean": FILE_READING_THEOREM,
        "outside/note.txt": "yes",
    }
    root = create_lake_project(tmp_path, files)
    assert get_declaration_statuses(get_status(root)) == {"user": "proved"}
    write_files(root, {"outside/note.txt": "no"})
    assert get_declaration_statuses(get_status(root)) == {"user": "depends-on-sorry"}


@pytest.mark.parametrize(
    ("input_configuration", "code"),
    [
        (INPUT_FILE_CONFIGURATION, FILE_READING_THEOREM.replace('include_str "note.txt"', "note%")),
        ("", FILE_READING_THEOREM),
    ],
    ids=["named", "unnamed"],
)
def test_changed_input_file_of_a_failing_module_updates_the_status(tmp_path, input_configuration, code):
    files = {
        "lakefile.toml": LIBRARY_LAKEFILE + input_configuration,
        "Demo/Note.lean": 'macro "note%" : term => `(include_str "note.txt")\n',
        "Demo.lean": f"import Demo.Note\n{code}theorem wrong : 1 = 2 := rfl\n",
        "note.txt": "yes",
    }
    root = create_lake_project(tmp_path, files)
    assert get_declaration_statuses(get_status(root)) == {"claim": "proved", "wrong": "error"}
    write_files(root, {"note.txt": "no"})
    assert get_declaration_statuses(get_status(root)) == {"claim": "sorry", "wrong": "error"}


@pytest.mark.parametrize("options", [[], ["--no-sandbox"]], ids=["sandbox", "no-sandbox"])
def test_changed_undeclared_input_file_rebuilds_only_its_reader(tmp_path, options):
    files = {
        "Demo/Reader.lean": FILE_READING_THEOREM,
        "Demo/note.txt": "yes",
        "Demo/Plain.lean": "theorem plain : True := trivial\n",
    }
    root = create_lake_project(tmp_path, files)
    assert get_declaration_statuses(get_status(root, *options))["claim"] == "proved"
    assert run_cli("status", "--dir", root, "--offline", *options).stderr == ""  # nothing is built again
    olean_stat = (root / ".lake/build/lib/lean/Demo/Plain.olean").stat()
    write_files(root, {"Demo/note.txt": "no"})
    assert get_declaration_statuses(get_status(root, *options)) == {"claim": "sorry", "plain": "proved"}
    assert (root / ".lake/build/lib/lean/Demo/Plain.olean").stat().st_ctime_ns == olean_stat.st_ctime_ns


@pytest.mark.parametrize(
    ("condition", "changed_files"),
    [
        ('System.FilePath.pathExists "data/flag"', {"data/flag": ""}),
        ('(fun entries => decide (entries.size > 1)) <$> System.FilePath.readDir "data"', {"data/second": ""}),
        ('(· == "b") <$> IO.Process.run { cmd := "cat", args := #["data/first"] }', {"data/first": "b"}),
    ],
    ids=["existence", "listing", "program"],
)
def test_errors_update_when_a_file_read_by_dependency_code_changes(tmp_path, condition, changed_files):
    code = f'def requireUnchanged : IO Unit := do if ← ({condition}) then throw (.userError "changed")\n'
    lakefile = make_path_dependency(tmp_path, {"Dep.lean": code})
    files = {"lakefile.toml": lakefile, "Demo.lean": "import Dep\n#eval requireUnchanged\n", "data/first": "a"}
    root = create_lake_project(tmp_path, files)
    assert get_status(root)["errors"] == []
    write_files(root, changed_files)
    assert [error["message"] for error in get_status(root)["errors"]] == ["changed"]
    shutil.rmtree(root / "data")
    write_files(root, {"data/first": "a"})
    assert get_status(root)["errors"] == []


def test_goal_updates_when_a_file_read_by_the_module_changes(tmp_path):
    root = create_lake_project(tmp_path, {"Demo.lean": FILE_READING_THEOREM, "note.txt": "first"})
    assert '"first"' in run_cli("why", "claim", "--dir", root, "--offline").stdout
    write_files(root, {"note.txt": "second"})
    assert '"second"' in run_cli("why", "claim", "--dir", root, "--offline").stdout


def test_merge_rejects_shards_after_an_input_or_a_path_dependency_changed(tmp_path):
    lakefile = make_path_dependency(tmp_path / "demo", {"Dep.lean": "theorem upstream : True := trivial\n"})
    files = {"lakefile.toml": lakefile, "Demo.lean": "import Dep\n" + FILE_READING_THEOREM, "note.txt": "yes"}
    root, shard = create_lake_project(tmp_path / "demo", files), tmp_path / "shard.json"
    run_cli("status", "--dir", root, "--offline", "--shard", "1/1", "--output", shard)
    assert get_declaration_statuses(get_status(root, "--merge", shard)) == {"claim": "proved"}
    write_files(root, {"note.txt": "no"})
    assert "note.txt" in run_cli("status", "--dir", root, "--merge", shard, exit_code=2).stderr
    write_files(root, {"note.txt": "yes", "dep/Dep.lean": "theorem upstream : True := sorry\n"})
    assert "other sources" in run_cli("status", "--dir", root, "--merge", shard, exit_code=2).stderr


def test_plain_build_is_not_reused_if_a_tactic_registered_by_attribute_reads_a_file(tmp_path):
    code = """import Lean.Elab.Tactic.Basic
syntax (name := ifPresent) "if_present" : tactic
@[tactic ifPresent] def evalIfPresent : Lean.Elab.Tactic.Tactic := fun _ => do
  let path ← Lean.SearchPath.findWithExt ["."] "txt" `note
  Lean.Elab.Tactic.evalTactic (← if path.isSome then `(tactic| trivial) else `(tactic| sorry))
theorem claim : True := by if_present
"""
    root = create_lake_project(tmp_path, {"Demo.lean": code, "note.txt": ""})
    assert "sorry" not in run_lake(root, "build", "Demo")
    (root / "note.txt").unlink()
    assert get_declaration_statuses(get_status(root))["claim"] == "sorry"
