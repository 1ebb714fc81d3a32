"""A compiled file is used only if it is known to have been compiled from the current source."""

import shutil
import subprocess
import time

import pytest

from leanscaffold import Config, Workspace
from tests.support import (
    LIBRARY_LAKEFILE,
    commit_all,
    create_lake_project,
    get_declaration_statuses,
    get_status,
    make_path_dependency,
    run_lake,
    wait_until,
    write_files,
)

PROVED_SOURCE, SORRY_SOURCE = "theorem claim : 1 = 1 := rfl\n", "theorem claim : 1 = 1 := sorry\n"
OLEAN_PATH = ".lake/build/lib/lean/Demo.olean"


def test_artifacts_of_lake_build_are_reused(tmp_path):
    root = create_lake_project(tmp_path, {"Demo.lean": "import Demo.Base\n" + PROVED_SOURCE, "Demo/Base.lean": ""})
    run_lake(root, "build", "Demo")
    change_time = (root / OLEAN_PATH).stat().st_ctime_ns
    assert get_declaration_statuses(get_status(root)) == {"claim": "proved"}
    assert (root / OLEAN_PATH).stat().st_ctime_ns == change_time


@pytest.mark.parametrize("swapped_kind", ["file", "directory"])
def test_source_that_changed_during_lake_build_is_compiled_again(tmp_path, swapped_kind):
    """A custom Lake target delays Lean without putting any code in the module's imports."""
    lakefile = """import Lake
open Lake DSL
package demo
target pause : Unit := Job.async do
  IO.FS.writeFile ".lake/started" ""
  while !(← System.FilePath.pathExists ".lake/go") do IO.sleep 20
lean_lib Slow where extraDepTargets := #[`pause]
lean_lib Demo
"""
    header = "import Slow\n"
    files = {
        "lakefile.lean": lakefile,
        "Slow.lean": "",
        "Demo/A.lean": header + SORRY_SOURCE,
        ".other/A.lean": header + PROVED_SOURCE,
    }
    root = create_lake_project(tmp_path, files)
    first, second = (
        (root / "Demo", root / ".other")
        if swapped_kind == "directory"
        else (root / "Demo/A.lean", root / ".other/A.lean")
    )

    def swap_sources():
        first.rename(root / ".swap")
        second.rename(first)
        (root / ".swap").rename(second)

    with subprocess.Popen(["lake", "build", "+Demo.A"], cwd=root, stdout=subprocess.DEVNULL) as build:
        wait_until((root / ".lake/started").exists)
        time.sleep(1)  # Lake has hashed every source by then
        swap_sources()
        write_files(root, {".lake/go": ""})
    assert build.returncode == 0
    swap_sources()
    assert b"sorryAx" not in (root / ".lake/build/lib/lean/Demo/A.olean").read_bytes()
    run_lake(root, "build", "--no-build", "+Demo.A")
    assert get_declaration_statuses(get_status(root)) == {"claim": "sorry"}


@pytest.mark.parametrize("package", [".", "dep"])
@pytest.mark.parametrize("is_copied", [False, True], ids=["in-place", "copied"])
def test_replaced_olean_is_not_trusted(tmp_path, package, is_copied):
    root, name = tmp_path / "demo", "Demo" if package == "." else "Dep"
    importing_source = "import Dep\ntheorem user : 1 = 1 := claim\n"
    create_lake_project(
        root, {"lakefile.toml": make_path_dependency(root, {"Dep.lean": ""}), "Demo.lean": importing_source}
    )
    olean = root / package / f".lake/build/lib/lean/{name}.olean"
    write_files(root / package, {f"{name}.lean": PROVED_SOURCE})
    run_lake(root, "build", name)
    proved_olean = olean.read_bytes()
    shutil.rmtree(root / package / ".lake/build")
    write_files(root / package, {f"{name}.lean": SORRY_SOURCE})
    run_lake(root, "build", name)
    olean.write_bytes(proved_olean)
    root = shutil.copytree(root, tmp_path / "copy") if is_copied else root
    assert "proved" not in get_declaration_statuses(get_status(root)).values()


def test_restored_build_directory_with_unchanged_content_is_reused(tmp_path):
    root = create_lake_project(tmp_path / "demo", {"Demo.lean": PROVED_SOURCE})
    get_status(root)
    shutil.copytree(root, tmp_path / "saved")
    shutil.rmtree(root)
    shutil.copytree(tmp_path / "saved", root)
    change_time = (root / OLEAN_PATH).stat().st_ctime_ns
    assert get_declaration_statuses(get_status(root)) == {"claim": "proved"}
    assert (root / OLEAN_PATH).stat().st_ctime_ns == change_time


def test_left_over_olean_of_a_dependency_is_not_imported(tmp_path):
    lakefile = make_path_dependency(tmp_path, {"Dep.lean": PROVED_SOURCE})
    root = create_lake_project(tmp_path, {"lakefile.toml": lakefile, "Demo.lean": "import Dep\ndef user := claim\n"})
    assert get_declaration_statuses(get_status(root)) == {"user": "proved"}
    write_files(root, {"dep/lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Renamed"\n'})
    report = get_status(root)
    assert get_declaration_statuses(report) == {"user": "unchecked"}
    assert "no `lean_lib` covers Dep.lean" in report["errors"][0]["message"]


def test_edited_git_checkout_is_rebuilt_and_a_new_pin_is_fetched(tmp_path):
    make_path_dependency(tmp_path, {"Dep.lean": PROVED_SOURCE, ".gitignore": ".lake\n"})
    first_commit = commit_all(tmp_path / "dep")
    lakefile = f'{LIBRARY_LAKEFILE}[[require]]\nname = "dep"\ngit = "{tmp_path}/dep"\nrev = "main"\n'
    root = create_lake_project(
        tmp_path / "demo", {"lakefile.toml": lakefile, "Demo.lean": "import Dep\ndef user := claim\n"}
    )
    assert get_declaration_statuses(get_status(root)) == {"user": "proved"}
    write_files(root, {".lake/packages/dep/Dep.lean": SORRY_SOURCE})
    assert get_declaration_statuses(get_status(root)) == {"user": "depends-on-sorry"}
    write_files(root, {".lake/packages/dep/Dep.lean": PROVED_SOURCE})
    assert get_declaration_statuses(get_status(root)) == {"user": "proved"}
    second_commit = commit_all(write_files(tmp_path / "dep", {"Dep.lean": SORRY_SOURCE}))
    write_files(
        root, {"lake-manifest.json": (root / "lake-manifest.json").read_text().replace(first_commit, second_commit)}
    )
    assert get_declaration_statuses(get_status(root)) == {"user": "depends-on-sorry"}


def test_input_files_include_a_path_dependency_beside_the_workspace(tmp_path):
    lakefile = make_path_dependency(tmp_path / "demo", {"Dep.lean": PROVED_SOURCE}, "../dep")
    root = create_lake_project(tmp_path / "demo", {"lakefile.toml": lakefile, "Demo.lean": "import Dep\n"})
    workspace = Workspace(root, Config.from_environment(offline=True))
    workspace.get_status()
    stats = workspace.stat_input_files()
    write_files(tmp_path, {"dep/Dep.lean": SORRY_SOURCE})
    assert workspace.stat_input_files() != stats


@pytest.mark.parametrize("build_directory", ["out", "../elsewhere", "."])
def test_custom_build_directory_and_files_of_the_repository_work_in_the_sandbox(tmp_path, build_directory):
    source = 'theorem claim : (include_str "../README.md") ++ (include_str ".data/x") = "ab" := by decide\n'
    files = {
        "lakefile.toml": f'buildDir = "{build_directory}"\n{LIBRARY_LAKEFILE}',
        "Demo.lean": source,
        ".data/x": "b",
    }
    root = create_lake_project(tmp_path / "demo", files)
    commit_all(write_files(tmp_path, {"README.md": "a"}))
    assert get_declaration_statuses(get_status(root)) == {"claim": "proved"}
    run_lake(root, "build", "--no-build", "Demo")


def test_source_search_visits_each_directory_once(tmp_path):
    root = create_lake_project(tmp_path, {"Demo/d0/A.lean": PROVED_SOURCE})
    for source in range(12):
        (root / f"Demo/d{source}").mkdir(exist_ok=True)
        for target in set(range(12)) - {source}:
            (root / f"Demo/d{source}/link{target}").symlink_to(f"../d{target}")
    assert [row["file"] for row in get_status(root, timeout=120)["declarations"]] == ["Demo/d0/A.lean"]


def test_solution_outside_the_libraries_is_judged(tmp_path):
    lakefile = 'name = "demo"\n[[lean_lib]]\nname = "Theorems"\n'
    files = {
        "lakefile.toml": lakefile,
        "Theorems/Thm_claim.lean": SORRY_SOURCE,
        "attempts/first.lean": "-- Prove2me | solution 1 for claim\n" + PROVED_SOURCE.replace("claim", "solution"),
    }
    report = get_status(create_lake_project(tmp_path, files))
    assert [(row["file"], row["verdict"]) for row in report["solutions"]] == [("attempts/first.lean", "accepted")]
