"""The public API, as a program uses it."""

import asyncio
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import leanscaffold
from leanscaffold import Config, InputError, Workspace
from tests.support import REPOSITORY, SIGNAL_AND_WAIT_CODE, create_lake_project, wait_until, write_files


def open_workspace(root):
    return Workspace(root, Config.from_environment(offline=True))


def test_every_public_name_resolves():
    assert all(callable(getattr(leanscaffold, name)) for name in leanscaffold.__all__)


def test_directory_without_a_project_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="no lakefile"):
        Workspace(tmp_path)


def test_finishing_one_workspace_does_not_stop_another(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("PROVE2ME_API_KEY", "p2m_test")
    slow_root = create_lake_project(
        tmp_path / "slow", {"Demo.lean": SIGNAL_AND_WAIT_CODE + "theorem slow : True := trivial\n"}
    )
    quick_root = create_lake_project(tmp_path / "quick", {"Demo.lean": "theorem quick : True := sorry\n"})
    environment_variables = dict(os.environ)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(open_workspace(slow_root).get_status)
        try:
            wait_until((slow_root / ".lake/started").exists)
            assert open_workspace(quick_root).explain_declaration("quick").steps[0].sorries[0].goal == "⊢ True"
        finally:
            write_files(slow_root, {".lake/go": ""})
        assert [(declaration.name, declaration.status) for declaration in future.result().declarations] == [
            ("slow", "proved")
        ]
    assert dict(os.environ) == environment_variables
    assert capfd.readouterr() == ("", "")


def test_methods_work_inside_a_running_event_loop(tmp_path):
    workspace = open_workspace(create_lake_project(tmp_path, {"Demo.lean": "theorem fine : True := trivial\n"}))

    async def run_gate():
        return workspace.check_baseline(update=True).passed, workspace.lint_files().passed

    assert asyncio.run(run_gate()) == (True, True)


def test_documented_example_runs_from_a_wheel(tmp_path):
    ignored = shutil.ignore_patterns(".*", "tests", "lib", "bdist.*", "*.egg-info", "__pycache__")
    source = shutil.copytree(REPOSITORY, tmp_path / "source", ignore=ignored)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True)
    shutil.move(source / "lean-workspace", tmp_path)
    packaged_files = {path.relative_to(tmp_path / "site") for path in (tmp_path / "site/leanscaffold").rglob("*")}
    source_files = filter(Path.is_file, (source / "leanscaffold").rglob("*"))
    expected_files = {path.relative_to(source) for path in source_files if path.suffix != ".toml"}
    assert expected_files <= packaged_files
    example = (REPOSITORY / "docs/api.md").read_text().split("```python\n")[1].partition("```")[0]
    program = f"{example}\nimport leanscaffold\nprint(leanscaffold.__file__)"
    environment_variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment_variables, text=True
    )
    assert "Stairs.square_step open" in output
    assert "accepted" in output
    assert str(tmp_path / "site") in output
