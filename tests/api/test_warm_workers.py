"""A run uses the workers that another process keeps warm, and gets the report of a cold run."""

import subprocess

import psutil
import pytest

from leanscaffold import Config, Workspace
from leanscaffold.api.analysis import AnalysisOptions, analyse_workspace
from leanscaffold.config import Context
from leanscaffold.model.policy import Policy
from tests.support import (
    SIGNAL_AND_WAIT_CODE,
    create_lake_project,
    get_declaration_statuses,
    get_status,
    make_cli_command,
    run_cli,
    wait_until,
    write_files,
)

PROOF_TEMPLATE = "import Lean\ntheorem claim : 1 = 1 := {}\n"


def list_worker_pids():
    children = psutil.Process().children(recursive=True)
    return {
        process.pid
        for process in psutil.process_iter(["name"])
        if process.info["name"] == "worker" and process in children
    }


@pytest.fixture
def root(tmp_path):
    root = create_lake_project(tmp_path, {"Demo.lean": PROOF_TEMPLATE.format("rfl")})
    with Workspace(root, Config.from_environment(offline=True)).keep_workers_warm():
        yield root
    wait_until(lambda: not list_worker_pids(), timeout=10)


def test_runs_share_one_import_and_see_each_edit(root):
    assert get_declaration_statuses(get_status(root)) == {"claim": "proved"}
    worker_pids = list_worker_pids()
    for proof, status in [("sorry", "sorry"), ("0", "error"), ("by decide", "proved")]:
        write_files(root, {"Demo.lean": PROOF_TEMPLATE.format(proof)})
        assert get_declaration_statuses(get_status(root)) == {"claim": status}
    assert worker_pids & list_worker_pids()


def test_run_with_other_settings_does_not_use_the_warm_workers(root):
    assert get_declaration_statuses(get_status(root, "--no-sandbox")) == {"claim": "proved"}
    assert not list_worker_pids()


def test_client_reports_the_error_of_a_failed_run(root):
    write_files(root, {"Demo.lean": "import Demo\n"})
    result = run_cli("status", "--dir", root, "--offline", exit_code=None)
    assert "Demo" in result.stdout + result.stderr and "Traceback" not in result.stderr


def test_killed_client_cancels_its_build(root):
    write_files(root, {"Demo.lean": SIGNAL_AND_WAIT_CODE})
    with subprocess.Popen(make_cli_command("status", "--dir", root, "--offline"), stderr=subprocess.DEVNULL) as client:
        wait_until((root / ".lake/started").exists)
        assert not psutil.Process(client.pid).children()
        client.kill()
    write_files(root, {"Demo.lean": PROOF_TEMPLATE.format("rfl")})
    assert get_declaration_statuses(get_status(root)) == {"claim": "proved"}


def test_report_follows_the_policy_of_the_client(root):
    """`check` passes a policy that differs from the file, such as one without an axiom that is not approved."""
    files = {
        "Demo.lean": "axiom cheat : False\ntheorem claim : 0 = 1 := cheat.elim\n",
        "leanscaffold.toml": 'allowed-axioms = ["cheat"]\n',
    }
    context = Context(Config.from_environment(offline=True))
    report = analyse_workspace(write_files(root, files), Policy(), AnalysisOptions(), context).report
    assert [declaration.status for declaration in report.declarations if declaration.name == "claim"] == ["axiom"]
