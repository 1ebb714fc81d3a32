import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from leanscaffold.errors import InputError
from leanscaffold.scaffold.workflow import WORKFLOW_FILE, get_pip_requirement, render_workflow_files
from tests.support import REPOSITORY, run_git, write_files

ACTION_TEXT = (REPOSITORY / "action.yml").read_text()
ACTION = yaml.safe_load(ACTION_TEXT)


def run_actionlint(root, files):
    """Run actionlint with an explicit shellcheck, since it silently skips a missing one."""
    run_git(write_files(root, files), "init")
    shellcheck = shutil.which("shellcheck")
    assert shellcheck
    result = subprocess.run(["actionlint", "-shellcheck", shellcheck], cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.needs("actionlint")
@pytest.mark.parametrize("shards", [1, 3])
def test_workflow_passes_actionlint(tmp_path, shards):
    run_actionlint(tmp_path, render_workflow_files(shards=shards))


@pytest.mark.needs("actionlint")
def test_action_passes_actionlint(tmp_path):
    """actionlint reads only the metadata of a used action, so the steps are also given to it as a job."""
    action_steps = [
        {"id": "gate", "uses": "./", "with": dict.fromkeys(ACTION["inputs"], "x")},
        *({"run": "true", "env": {"FILE": f"${{{{ steps.gate.outputs.{name} }}}}"}} for name in ACTION["outputs"]),
    ]
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    workflow = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}},
        "jobs": {
            "use": {"runs-on": "ubuntu-latest", "steps": action_steps},
            "steps": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"], "outputs": outputs},
        },
    }
    run_actionlint(tmp_path, {"action.yml": ACTION_TEXT, WORKFLOW_FILE: yaml.safe_dump(workflow)})


def test_scripts_contain_no_expression_and_install_no_package_by_name():
    jobs = [
        job
        for shards in (1, 2)
        for job in yaml.safe_load(render_workflow_files(shards=shards)[WORKFLOW_FILE])["jobs"].values()
    ]
    scripts = "\n".join(step.get("run", "") for job in [ACTION["runs"], *jobs] for step in job["steps"])
    assert "${{" not in scripts
    installed = {line.split()[-1] for line in scripts.splitlines() if "pip install" in line or "pipx install" in line}
    assert installed == {'"$GITHUB_ACTION_PATH"', '"$LEANSCAFFOLD_SOURCE"'}


@pytest.mark.parametrize("job_kind", ["action", "workflow", "shard"])
def test_job_installs_python_and_caches_toolchains_packages_and_build_state(job_kind):
    jobs = yaml.safe_load(render_workflow_files(shards=2 if job_kind == "shard" else 1)[WORKFLOW_FILE])["jobs"]
    steps = (ACTION["runs"] if job_kind == "action" else jobs.get(job_kind, jobs["check"]))["steps"]

    def list_inputs(action, key):
        return [step["with"][key] for step in steps if step.get("uses", "").startswith(f"actions/{action}@")]

    assert list_inputs("setup-python", "python-version") == [(REPOSITORY / ".python-version").read_text().strip()]
    lean_paths, build_paths = list_inputs("cache/restore", "path")
    assert list_inputs("cache/save", "path") == [lean_paths, build_paths]
    assert "leanscaffold/toolchains" in lean_paths and "leanscaffold/packages" in lean_paths
    assert ".lake/build" in build_paths and "leanscaffold/workspaces" in build_paths


@pytest.mark.parametrize(("value", "expected_flag"), [("false", "--no-sandbox"), ("flase", "--sandbox")])
def test_action_passes_sandbox_flag(value, expected_flag, tmp_path):
    (tmp_path / "leanscaffold").symlink_to(sys.prefix)
    (script,) = (step["run"] for step in ACTION["runs"]["steps"] if step.get("id") == "check")
    variables = {"RUNNER_TEMP": tmp_path, "REPORTS": tmp_path, "SANDBOX": value, "BASE": "none"}
    result = subprocess.run(["bash", "-xc", script], cwd=tmp_path, env=os.environ | variables, capture_output=True)
    assert f"leanscaffold check --dir . {expected_flag} ".encode() in result.stderr


def test_gate_runs_after_failed_shard():
    jobs = yaml.safe_load(render_workflow_files(shards=3)[WORKFLOW_FILE])["jobs"]
    assert jobs["shard"]["strategy"]["matrix"]["shard"] == [1, 2, 3]
    assert (jobs["check"]["needs"], jobs["check"]["if"]) == ("shard", "always()")
    with pytest.raises(InputError, match="1 to 256"):
        render_workflow_files(shards=257)


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://user:token@example.com/a/b.git", "git+https://example.com/a/b.git@abc"),
        ("ssh://git@example.com/a/b.git", None),
        ("file:///home/me/b", None),
        ('https://example.com/"${{x}}', None),
    ],
)
def test_workflow_installs_commit_that_generated_it(url, source):
    assert get_pip_requirement(json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})) == source
