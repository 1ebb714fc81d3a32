"""Reports use the pinned Mathlib, whatever another workspace does to the shared checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.library.workspaces import make_definition, make_page
from tests.support import get_status, run_cli, run_lake, write_files

SOLUTION = "import Definitions.Def_Top\ntheorem solution : top = 42 := rfl\n"


@pytest.fixture(scope="module")
def workspaces(fake_mathlib, tmp_path_factory):
    """Create two workspaces. They use the common test cache, which has the compiled probe."""
    directory = tmp_path_factory.mktemp("reports")
    items = make_definition("Top", "Definitions.Def_Bottom", code="def top := bottom")
    write_files(
        directory / "library/envs" / fake_mathlib.pinned_commit[:7],
        items | make_definition("Bottom", "Mathlib", code="def bottom := answer"),
    )
    write_files(
        directory,
        {
            "page.txt": make_page(
                "goal", "Definitions.Def_Top", mathlib=fake_mathlib.pinned_commit[:7], statement="top = 42"
            )
        },
    )
    first, second = directory / "first", directory / "second"
    for root in (first, second):
        run_cli(
            "init",
            "page.txt",
            "-d",
            root,
            "--library",
            "library",
            "--mathlib-url",
            fake_mathlib.url,
            "--offline",
            cwd=directory,
        )
        write_files(root, {"Solutions/Sol_goal.lean": SOLUTION})
    assert "--from-source" in run_cli("status", "-d", first, "--offline", exit_code=3).stderr
    run_cli("setup", "-d", first, "--offline", "--from-source")
    shared_directory = (first / ".lake/packages/mathlib").readlink().parents[2]
    yield first, second
    shutil.rmtree(shared_directory)


def is_proved(root, fake_mathlib):
    report = get_status(root)
    return report["mathlib"] == fake_mathlib.pinned_commit and [target["state"] for target in report["targets"]] == [
        "proved"
    ]


def test_two_workspaces_share_checkout_at_commit_of_page(workspaces, fake_mathlib):
    first, second = workspaces
    assert is_proved(second, fake_mathlib)
    for name in ("mathlib", "batteries"):
        assert (first / ".lake/packages" / name).resolve() == (second / ".lake/packages" / name).resolve()
    assert "Mathlib" not in run_lake(first, "build")


def test_status_trusts_the_shared_checkout(workspaces, fake_mathlib):
    olean = workspaces[0] / ".lake/packages/mathlib/.lake/build/lib/lean/Mathlib/Basic.olean"
    change_time = olean.stat().st_ctime_ns
    write_files(workspaces[0], {"Solutions/Sol_goal.lean": SOLUTION + "-- edited\n"})
    assert is_proved(workspaces[0], fake_mathlib)
    assert olean.stat().st_ctime_ns == change_time


def test_readiness_check_starts_no_process_and_imports_no_large_library(workspaces):
    program = """
import json, pathlib, sys
from leanscaffold.lean.packages.readiness import are_packages_installed
from leanscaffold.lean.toolchain.discovery import ensure_toolchain
from leanscaffold.config import Config, Context
sys.addaudithook(lambda event, details: event == "subprocess.Popen" and sys.exit("it started a process"))
root, context = pathlib.Path.cwd(), Context(Config.from_environment())
assert are_packages_installed(root, ensure_toolchain(root, context), context)
print(json.dumps(list(sys.modules)))"""
    loaded_modules = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=workspaces[0]))
    assert not {"git", "httpx", "lark", "filelock", "psutil", "rattler", "leanscaffold.lean.runner.lake"} & set(
        loaded_modules
    )


def test_status_rejects_edited_mathlib(workspaces, fake_mathlib):
    first, second = workspaces
    assert is_proved(second, fake_mathlib)
    source = first / ".lake/packages/mathlib/Mathlib/Basic.lean"
    pinned_text = source.read_text()
    source.write_text(pinned_text + "axiom cheat : False\n")
    try:
        assert "Basic.lean" in run_cli("status", "-d", second, "--offline", exit_code=3).stderr
    finally:
        source.write_text(pinned_text)


def test_lake_update_does_not_change_report_of_other_workspace(workspaces, fake_mathlib):
    first, second = workspaces
    lakefile = first / "lakefile.toml"
    lakefile.write_text(lakefile.read_text().replace(fake_mathlib.pinned_commit, "main"))
    run_lake(first, "update")
    run_lake(first, "build", "+Mathlib")
    write_files(second, {"Solutions/Sol_goal.lean": SOLUTION + "\n"})
    assert is_proved(second, fake_mathlib)
