"""No failure during `init` loses a user's file or leaves a partial one."""

import itertools
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from leanscaffold.errors import InputError
from leanscaffold.scaffold.writer import STAGING_DIRECTORY, WorkspaceWriter
from leanscaffold.workspace.policy import load_policy
from tests.scaffold.runs import DEFINITION_FILE, THEOREM_FILE, read_workspace_files, run_init, save_sources
from tests.sources.samples import SAMPLE_MISSIONS, SAMPLE_PAGES, make_mission_description
from tests.support import make_cli_command, run_cli, run_git, write_files

NEW_SOURCES = (SAMPLE_PAGES["definition"], make_mission_description("The goal is Theorem 1."))


def _init_until_killed(root, write_count):
    def count_writes(event, arguments):
        nonlocal write_count
        is_write = event in ("os.rename", "os.mkdir", "os.rmdir") or (event == "open" and arguments[1] == "w")
        if is_write and str(root) in str(arguments[0]):
            if write_count == 0:
                os.kill(os.getpid(), signal.SIGKILL)
            write_count -= 1

    sys.addaudithook(count_writes)
    run_init(root, *NEW_SOURCES)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("is_new", [True, False])
def test_second_run_completes_after_kill_at_each_write(tmp_path, is_new):
    initial_root = write_files(tmp_path / "start", {"notes.txt": "user content"})
    if not is_new:
        run_init(initial_root, SAMPLE_PAGES["all_fields"], SAMPLE_MISSIONS["prose"])
    completed_root = shutil.copytree(initial_root, tmp_path / "complete")
    run_init(completed_root, *NEW_SOURCES)
    files_before, files_after = read_workspace_files(initial_root), read_workspace_files(completed_root)
    for write_count in itertools.count():
        root = shutil.copytree(initial_root, tmp_path / f"killed{write_count}")
        process = multiprocessing.get_context("fork").Process(target=_init_until_killed, args=(root, write_count))
        process.start()
        process.join()
        remaining_files = {
            name: data for name, data in read_workspace_files(root).items() if not name.startswith(STAGING_DIRECTORY)
        }
        assert set(files_before) <= set(remaining_files)
        assert all(data in (files_before.get(name), files_after[name]) for name, data in remaining_files.items())
        run_init(root, *NEW_SOURCES)
        assert read_workspace_files(root) == files_after
        assert run_git(root, "rev-parse", "--show-toplevel") == str(root)
        if process.exitcode != -signal.SIGKILL:
            break
    assert process.exitcode == 0 and write_count > 10


def test_write_failure_changes_no_file(root):
    run_init(root, SAMPLE_PAGES["all_fields"])
    files_before = read_workspace_files(root)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900))

    sources = save_sources(root, [SAMPLE_PAGES["definition"], SAMPLE_MISSIONS["heading_per_target"]])
    options = {"preexec_fn": limit_file_size, "env": {"PYTHONDONTWRITEBYTECODE": "1"}}
    result = run_cli("init", *sources, "--dir", root, "--offline", exit_code=3, **options)
    assert "Missions/TilingsStrip.md: File too large" in result.stderr
    assert read_workspace_files(root) == files_before


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("directory", [".", "Theorems"])
def test_read_only_directory_changes_no_file(root, directory):
    run_init(root, SAMPLE_PAGES["all_fields"])
    files_before = read_workspace_files(root)
    read_only_mount_command = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", root / directory, root / directory]
    arguments = make_cli_command("init", *save_sources(root, NEW_SOURCES), "--dir", root, "--offline")
    result = subprocess.run([*read_only_mount_command, *arguments], capture_output=True, text=True)
    assert (result.returncode, "read-only" in result.stderr) == (3, True), result.stderr
    assert read_workspace_files(root) == files_before


def test_concurrent_runs_keep_all_drafts(root):
    sources = save_sources(root, [SAMPLE_MISSIONS[name] for name in ("prose", "table", "bold_labels")])
    processes = [
        subprocess.Popen(
            make_cli_command("init", source, "--dir", root, "--no-mathlib", "--offline"), stdout=subprocess.DEVNULL
        )
        for source in sources
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    # A draft is the stub that `init` writes for a target without a Lean statement, and the policy lists it in
    # `unlocked_targets`.
    assert len(load_policy(root).unlocked_targets) == len(list(root.glob("Theorems/*.lean"))) == 13


def test_edit_after_planning_is_conflict(root):
    writer = WorkspaceWriter(write_files(root, {"old": "generated"}))
    changes = [writer.plan_creation("new", "generated"), writer.plan_update("old", b"generated", b"newer")]
    write_files(root, {"old": "user content", "new": "user content"})
    writer.apply_changes(changes)
    assert [change.outcome for change in changes] == ["conflict", "conflict"]
    assert read_workspace_files(root) == {"old": b"user content", "new": b"user content"}


@pytest.mark.parametrize("link", ["Theorems", "Missions", ".github"])
def test_symlink_to_external_directory_is_rejected(root, tmp_path, link):
    root.mkdir()
    (tmp_path / "outside").mkdir()
    (root / link).symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match="points outside the workspace"):
        run_init(root, *NEW_SOURCES)
    assert [path.name for path in (*root.iterdir(), *(tmp_path / "outside").iterdir())] == [link]


def test_symlink_to_external_file_is_not_written(root, tmp_path):
    run_init(root, SAMPLE_PAGES["all_fields"])
    (root / DEFINITION_FILE).rename(tmp_path / "placeholder")
    (root / DEFINITION_FILE).symlink_to(tmp_path / "placeholder")
    (root / THEOREM_FILE).unlink()
    (root / THEOREM_FILE).symlink_to(tmp_path / "nothing")
    content_before = (tmp_path / "placeholder").read_bytes()
    outcomes = run_init(root, SAMPLE_PAGES["all_fields"], SAMPLE_PAGES["definition"])
    assert (outcomes[DEFINITION_FILE], outcomes[THEOREM_FILE]) == ("conflict", "conflict")
    assert (tmp_path / "placeholder").read_bytes() == content_before and not (tmp_path / "nothing").exists()


def test_interrupt_rolls_back_renamed_files(root):
    class InterruptedWriter(WorkspaceWriter):
        def read_file(self, file):
            if file == "last" and (root / "new").exists():
                raise KeyboardInterrupt
            return super().read_file(file)

    writer = InterruptedWriter(write_files(root, {"old": "before"}))
    changes = [
        writer.plan_update("old", b"before", b"after"),
        *(writer.plan_creation(file, "x") for file in ("new", "last")),
    ]
    with pytest.raises(KeyboardInterrupt):
        writer.apply_changes(changes)
    assert read_workspace_files(root) == {"old": b"before"}


def test_unrelated_file_in_staging_directory_is_kept(root):
    write_files(root, {f"{STAGING_DIRECTORY}/notes.txt": "user content", f"{STAGING_DIRECTORY}/7": "stale"})
    run_init(root, SAMPLE_PAGES["all_fields"])
    assert [path.name for path in (root / STAGING_DIRECTORY).iterdir()] == ["notes.txt"]
