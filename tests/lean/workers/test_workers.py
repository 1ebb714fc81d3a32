"""A build in workers writes the same artifacts as `lake build`."""

import json
import shutil

import psutil
import pytest

from leanscaffold import Config, Workspace
from leanscaffold.lean.build.compilation import ModuleCompiler
from leanscaffold.lean.workers.pool import WorkerPool, make_module_setup
from tests.lean.workers.samples import (
    BASE_MODULE,
    GLOB_LAKEFILE,
    IMPORTING_MODULE_TEMPLATE,
    assert_artifacts_equal_those_of_lake_build,
)
from tests.support import create_lake_project, get_declaration_statuses, get_status, run_lake, wait_until, write_files


@pytest.fixture
def recorded_jobs(monkeypatch):
    """Record the operation of each worker job, and whether it resumed after already elaborated commands."""
    recorded_jobs, run_job = [], WorkerPool.run_job

    def record_job(pool, server, operation, *arguments):
        has_elaborated_prefix = bool(server.parent and server.parent.parent)  # a root, then a header, then a prefix
        recorded_jobs.append((operation, has_elaborated_prefix))
        return run_job(pool, server, operation, *arguments)

    monkeypatch.setattr(WorkerPool, "run_job", record_job)
    return recorded_jobs


def list_lake_processes():
    children = psutil.Process().children(recursive=True)
    return {
        process for process in psutil.process_iter(["name"]) if process.info["name"] == "lake" and process in children
    }


@pytest.mark.parametrize("sandbox", [None, False], ids=["sandbox", "no-sandbox"])
def test_worker_output_equals_that_of_plain_lean(tmp_path, monkeypatch, recorded_jobs, sandbox):
    files = {f"Demo/Use{index}.lean": IMPORTING_MODULE_TEMPLATE.replace("INDEX", str(index)) for index in range(3)}
    root = create_lake_project(tmp_path, files | {"Demo/Base.lean": BASE_MODULE, "lakefile.toml": GLOB_LAKEFILE})
    monkeypatch.delattr(ModuleCompiler, "_run_lean")  # so that a fallback to plain Lean fails the test
    report = Workspace(root, Config.from_environment(offline=True, sandbox=sandbox)).get_status()
    assert {row.status for row in report.declarations if row.name.startswith("use")} == {"proved"}
    assert "Demo/Use2.lean:8:8: declaration uses" in run_lake(root, "build", "--no-build", "Demo")
    # Lake accepts the job that started early.
    assert [operation for operation, _ in recorded_jobs].count("compile") == 4
    assert_artifacts_equal_those_of_lake_build(root)


def test_initializer_runs_for_each_module(tmp_path):
    base = 'import Lean.Elab.Command\ninitialize flag : String ← IO.FS.readFile "flag.txt"\n'
    importing_module = 'import Demo.Base\n#guard flag == "yes"\ntheorem user : True := trivial\n'
    root = create_lake_project(
        tmp_path, {"Demo/Base.lean": base, "Demo/User.lean": importing_module, "flag.txt": "yes"}
    )
    assert get_declaration_statuses(get_status(root))["user"] == "proved"
    write_files(root, {"flag.txt": "no"})
    assert [error["file"] for error in get_status(root)["errors"]] == ["Demo/User.lean"]


def test_theorem_that_two_imports_generate_is_imported_as_by_plain_lean(tmp_path):
    """Both modules generate the equation lemmas of `List.zipIdx`, as may a module of Lean itself."""
    lemma = "import Lean\ntheorem {} : List.zipIdx ([] : List Nat) = [] := by rw [List.zipIdx]\n"
    files = {"Demo/First.lean": lemma.format("first"), "Demo/Second.lean": lemma.format("second")}
    files["Demo/Both.lean"] = "import Demo.First\nimport Demo.Second\ntheorem both : type_of% first := second\n"
    root = create_lake_project(tmp_path, files | {"lakefile.toml": GLOB_LAKEFILE})
    assert get_declaration_statuses(get_status(root))["both"] == "proved"
    assert_artifacts_equal_those_of_lake_build(root)


def test_name_that_two_imports_declare_differently_is_an_error(tmp_path):
    files = {
        "Demo/Own.lean": "def Lean.Json : Nat := 0\n",
        "Demo/Both.lean": "import Lean\nimport Demo.Own\ntheorem both : True := trivial\n",
    }
    report = get_status(create_lake_project(tmp_path, files | {"lakefile.toml": GLOB_LAKEFILE}))
    assert [error["file"] for error in report["errors"]] == ["Demo/Both.lean"]
    assert get_declaration_statuses(report).get("both") != "proved"


def test_edits_with_warm_workers_give_the_artifacts_of_lake_build(tmp_path, recorded_jobs):
    root = create_lake_project(tmp_path, {"Demo/Base.lean": BASE_MODULE, "lakefile.toml": GLOB_LAKEFILE})
    lemmas = IMPORTING_MODULE_TEMPLATE.replace("INDEX", "") + "run_cmd IO.sleep 200\n"
    with Workspace(root, Config.from_environment(offline=True)).keep_workers_warm():
        for proof, status in [
            ("rfl", "proved"),
            ("sorry", "sorry"),
            ("0", "error"),
            ("by simp [getOrDefault]", "proved"),
        ]:
            write_files(root, {"Demo/User.lean": f"{lemmas}theorem last : getOrDefault none = 2 := {proof}\n"})
            assert get_declaration_statuses(get_status(root))["last"] == status
    assert recorded_jobs[-1] == ("compile", True)
    assert_artifacts_equal_those_of_lake_build(root)


def test_resumed_prefix_does_not_hide_a_changed_input(tmp_path, recorded_jobs):
    """Nothing in the source text shows that this command reads a file; only the log of file accesses does."""
    text = f"""import Demo.Base
macro "load%" : term => pure (Lean.mkIdent "Lean.ModuleSetup.load".toName)
def first := 1
-- {"padding " * 30}
run_cmd do
  IO.sleep 200
  unless (← load% "setup.json").name == `yes do throwError "another name"
theorem last : first = 1 := """
    root = create_lake_project(tmp_path, {"Demo/Base.lean": BASE_MODULE, "lakefile.toml": GLOB_LAKEFILE})
    with Workspace(root, Config.from_environment(offline=True)).keep_workers_warm():
        for name, proof, error_count in [("yes", "rfl", 0), ("yes", "by rfl", 0), ("no", "by decide", 1)]:
            write_files(root, {"Demo/User.lean": text + proof, "setup.json": json.dumps(make_module_setup(name, {}))})
            assert len(get_status(root)["errors"]) == error_count
    assert ("compile", True) in recorded_jobs


def test_paused_lake_process_builds_the_next_edit_and_exits_with_the_workers(tmp_path, monkeypatch):
    root = create_lake_project(tmp_path, {"Demo.lean": "import Lean\ntheorem claim : 1 = 1 := sorry\n"})
    with Workspace(root, Config.from_environment(offline=True)).keep_workers_warm():
        assert get_declaration_statuses(get_status(root)) == {"claim": "sorry"}
        wait_until(list_lake_processes)
        write_files(root, {"Demo.lean": "import Lean\ntheorem claim : 1 = 1 := rfl\n"})
        with monkeypatch.context() as patch:
            patch.delattr("leanscaffold.lean.build.builder.LakeBuild")  # so that no new Lake process can be started
            assert get_declaration_statuses(get_status(root)) == {"claim": "proved"}
        run_lake(root, "build", "--no-build", "Demo")
        wait_until(list_lake_processes, timeout=10)  # after a failed build, no paused Lake process would exist
        shutil.rmtree(root / ".lake")
        write_files(root, {"Demo.lean": "import Lean\ntheorem claim : 1 = 2 := rfl\n"})
        assert get_declaration_statuses(get_status(root)) == {"claim": "error"}
    wait_until(lambda: not list_lake_processes(), timeout=10)


def test_why_reads_goals_in_a_worker(tmp_path, recorded_jobs):
    root = create_lake_project(tmp_path, {"Demo.lean": "import Lean\ntheorem claim (n : Nat) : n = n + 0 := sorry\n"})
    explanation = Workspace(root, Config.from_environment(offline=True)).explain_declaration("claim")
    assert "⊢ n = n + 0" in repr(explanation)
    assert ("elaborate", False) in recorded_jobs
