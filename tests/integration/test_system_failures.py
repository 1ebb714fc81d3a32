"""Signals, full disks, damaged caches and other failures. Each ends in the correct report or in a clear error."""

import json
import os
import signal
import subprocess
import time

import psutil
import pytest

from leanscaffold.cache.store import WorkspaceCache
from leanscaffold.config import Config
from tests.support import (
    SIGNAL_AND_WAIT_CODE,
    create_lake_project,
    create_prove2me_workspace,
    get_declaration_statuses,
    get_status,
    make_cli_command,
    run_cli,
    write_files,
)

SOURCES = {"Demo/Base.lean": "theorem base : 1 = 1 := sorry\n", "Demo/Top.lean": "import Demo.Base\ndef top := base\n"}
EXPECTED_STATUSES = {"base": "sorry", "top": "depends-on-sorry"}
LONG_SLEEP_CODE = '#eval do IO.FS.writeFile ".lake/started" ""; IO.sleep 600000\n'


def start_status(root, *arguments, **options):
    command = make_cli_command("status", "--dir", root, "--offline", "--format", "json", *arguments)
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for_file(path, process):
    while not path.exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)


def run_with_mounts(mounts, *command):
    """Run `command` with the bubblewrap options `mounts`. Unlike file permissions, mounts restrict root too."""
    return subprocess.run(
        ["bwrap", "--dev-bind", "/", "/", *mounts, *map(str, command)], capture_output=True, text=True
    )


@pytest.mark.parametrize("phase", ["configuration", "compilation", "installation"])
def test_run_after_kill_gives_the_right_report(tmp_path, phase):
    files = SOURCES | {"Demo/Pause.lean": "import Demo.Base\n" + SIGNAL_AND_WAIT_CODE}
    root = create_lake_project(tmp_path, files)
    marker_files = {
        "configuration": ".lake",
        "compilation": ".lake/started",
        "installation": ".lake/build/lib/lean/Demo/Base.olean",
    }
    with start_status(root, start_new_session=True) as process:
        wait_for_file(root / marker_files[phase], process)
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    assert {name: (root / name).read_text() for name in files} == files
    write_files(root, {".lake/go": ""})
    assert get_declaration_statuses(get_status(root)) == EXPECTED_STATUSES


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_terminates_every_lean_process(tmp_path, signal_number):
    def restore_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a job in the background inherits "ignore"

    with start_status(
        create_lake_project(tmp_path, {"Demo.lean": LONG_SLEEP_CODE}), preexec_fn=restore_interrupts
    ) as process:
        wait_for_file(tmp_path / ".lake/started", process)
        children = psutil.Process(process.pid).children(recursive=True)
        assert "lean" in [child.name() for child in children]
        process.send_signal(signal_number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=2)[1])


def test_three_concurrent_runs_give_the_same_statuses(tmp_path):
    root = create_lake_project(tmp_path, SOURCES)
    for process in [start_status(root) for _ in range(3)]:
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        assert get_declaration_statuses(json.loads(output)) == EXPECTED_STATUSES


def test_damaged_cache_and_artifacts_are_rebuilt(tmp_path):
    root = create_lake_project(tmp_path, SOURCES)
    report = get_status(root)
    olean = root / ".lake/build/lib/lean/Demo/Base.olean"
    for path in WorkspaceCache(root, Config.from_environment().cache_directory).directory.iterdir():
        path.write_bytes(path.read_bytes().replace(b"sorry", b"axiom")[:-1])
    assert get_status(root) == report
    olean.write_bytes(olean.read_bytes()[:200])
    assert get_status(root) == report
    for path in WorkspaceCache(root, Config.from_environment().cache_directory).directory.iterdir():
        path.unlink()
    olean.write_bytes(b"not an olean")
    assert get_status(root) == report


@pytest.mark.needs("bwrap")
def test_full_disk_exits_with_3_and_caches_no_failure(tmp_path):
    files = {"Demo.lean": "".join(f"theorem t{n} : {n} < {n + 1} := by omega\n" for n in range(60))}
    root = create_lake_project(tmp_path, files)
    small_tmpfs_mount = ["--size", "65536", "--tmpfs", root / ".lake"]
    result = run_with_mounts(small_tmpfs_mount, *make_cli_command("check", "--deny-sorry", "--dir", root, "--offline"))
    assert (result.returncode, result.stdout) == (3, ""), result.stderr
    assert "Traceback" not in result.stderr
    assert set(get_declaration_statuses(get_status(root)).values()) == {"proved"}


@pytest.mark.needs("bwrap")
def test_read_only_directory_is_an_error_unless_there_is_nothing_to_build(tmp_path):
    root = create_lake_project(tmp_path, SOURCES)
    command = (["--ro-bind", root, root], *make_cli_command("status", "--dir", root, "--offline", "--format", "json"))
    failed_run = run_with_mounts(*command)
    assert (failed_run.returncode, "Read-only file system" in failed_run.stderr) == (3, True)
    assert get_status(root) == json.loads(run_with_mounts(*command).stdout)


def test_an_edit_during_a_run_gives_no_report(tmp_path):
    root = create_lake_project(tmp_path, {"Demo.lean": SIGNAL_AND_WAIT_CODE + "theorem claim : 1 = 1 := rfl\n"})
    with start_status(root) as process:
        wait_for_file(root / ".lake/started", process)
        write_files(root, {"Demo.lean": "theorem claim : 1 = 1 := sorry\n", ".lake/go": ""})
        output, errors = process.communicate()
    assert (process.returncode, output) == (3, "")
    assert "Demo.lean changed while Lean was running" in errors
    assert get_declaration_statuses(get_status(root)) == {"claim": "sorry"}


def test_timeout_or_crash_makes_only_that_solution_unchecked(tmp_path):
    proof = "theorem solution : 1 = 1 := rfl\n"
    self_kill_template = (
        '#eval do discard <| IO.Process.output { cmd := "sh", args := #["-c", "kill -SIGNAL $PPID"] }; IO.sleep 9000\n'
    )
    files = {
        "Theorems/Thm_one.lean": "theorem one : 1 = 1 := by sorry\n",
        "Solutions/Sol_one.lean": LONG_SLEEP_CODE + proof,
        "Solutions/Sol_one_2.lean": self_kill_template.replace("SIGNAL", "KILL")
        + proof,  # as the system does when memory runs out
        "Solutions/Sol_one_3.lean": self_kill_template.replace("SIGNAL", "ABRT") + proof,
        "Solutions/Sol_one_4.lean": "#eval (IO.Process.exit 0 : IO Unit)\n" + proof,
        "Solutions/Sol_one_5.lean": proof,
    }
    root = create_prove2me_workspace(tmp_path, files)
    report = get_status(root, "--timeout", "8")
    assert [row["verdict"] for row in report["solutions"]] == ["unchecked"] * 4 + ["accepted"]
    assert "time ran out" in report["solutions"][0]["reason"]
    (root / "Solutions" / "Sol_one.lean").unlink()
    assert "unchecked" in run_cli("check", "--require", "one", "--dir", root, "--offline", exit_code=1).stdout


@pytest.mark.parametrize(
    ("name", "text", "location"),
    [
        ("lakefile.toml", 'name = "demo"\n[[lean_lib]\n', "lakefile.toml:2"),
        (
            "lakefile.lean",
            "import Lake\nopen Lake DSL\npackage demo where\n  srcDir := noSuchName\n",
            "lakefile.lean:4",
        ),
        ("lake-manifest.json", "{", "lake-manifest.json"),
    ],
)
def test_broken_configuration_is_reported_with_its_location(tmp_path, name, text, location):
    root = create_lake_project(tmp_path, SOURCES | {name: text})
    assert location in run_cli("check", "--deny-sorry", "--dir", root, "--offline", exit_code=2).stderr
