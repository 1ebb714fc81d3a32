"""`pull` refreshes statuses and fetches solutions, and loses no local work."""

import json

import pytest

from leanscaffold.api.initialize import create_workspace
from leanscaffold.api.pull import pull_updates
from leanscaffold.config import Config, Context
from leanscaffold.errors import EnvironmentFailure
from tests.library.loopback import serve_directory
from tests.library.prove2me import API_KEY, MISSION_NAME, MISSION_URL, make_fake_api_with_mission, make_id
from tests.library.workspaces import make_definition, make_solution, make_theorem
from tests.scaffold.runs import read_workspace_files
from tests.support import run_cli, write_files

THEOREM_FILE = "Theorems/Thm_T_a.lean"
LOCAL_SOLUTION = "theorem solution : True := by constructor\n"


@pytest.fixture
def library(tmp_path):
    return write_files(tmp_path / "library", make_theorem("T.a", status="Open"))


@pytest.fixture
def root(tmp_path, library):
    create_workspace(tmp_path / "w", "T.a", library=library, no_mathlib=True)
    return tmp_path / "w"


def run_pull(root, library=None, **options):
    result = pull_updates(root, Context(Config.from_environment()), library=library, **options)
    return {file_result.file: file_result.outcome for file_result in result.files}


def test_status_refresh_replaces_only_the_status_value_of_edited_file(root, library):
    edited = b"\xef\xbb\xbf" + (root / THEOREM_FILE).read_bytes().replace(b"\n", b"\r\n") + b"-- status : Open\r\n"
    write_files(root, {THEOREM_FILE: edited})
    write_files(library, make_theorem("T.a", status="Proved"))
    assert run_pull(root, library) == {THEOREM_FILE: "updated"}
    assert (root / THEOREM_FILE).read_bytes() == edited.replace(b"Open", b"Proved", 1)
    write_files(library, make_theorem("T.a", status="Open"))
    assert run_pull(root, library) == {}


def test_status_refresh_leaves_the_baseline_unchanged(root, library, link_compiled_probe):
    link_compiled_probe()
    run_cli("check", "--update", "--dir", root, "--offline")
    baseline = (root / "proof-status.json").read_bytes()
    write_files(library, make_theorem("T.a", status="Proved"))
    assert "T.a: Open -> Proved" in run_cli("pull", "--dir", root, "--library", library).stdout
    run_cli("lint", "--dir", root)
    run_cli("check", "--update", "--dir", root, "--offline")
    assert (root / "proof-status.json").read_bytes() == baseline


def test_downloads_are_saved_next_to_own_proof_once(root, library):
    write_files(root, {"Solutions/Sol_T_a.lean": LOCAL_SOLUTION} | make_theorem("T.a_3"))
    sketch = make_solution("T.a", 2, "Theorems.Thm_T_child", proof="T.child")
    write_files(library, make_solution("T.a", 1) | sketch | make_theorem("T.child"))
    expected = ["Solutions/Sol_T_a_2.lean", "Solutions/Sol_T_a_4.lean", "Theorems/Thm_T_child.lean"]
    assert run_pull(root, library, solutions=True) == dict.fromkeys(expected, "created")
    assert (root / "Solutions/Sol_T_a.lean").read_text() == LOCAL_SOLUTION
    assert (root / expected[1]).read_text().startswith("-- Prove2me | solution 4 for T.a\n")
    assert run_pull(root, library, solutions=True) == {}


def test_library_solution_without_header_gets_one(root, library):
    write_files(library, {"Solutions/Sol_T_a.lean": LOCAL_SOLUTION})
    run_pull(root, library, solutions=True)
    assert (root / "Solutions/Sol_T_a.lean").read_text().startswith("-- Prove2me | solution 1 for T.a\n-- source:")


def test_pull_updates_clone_without_lakefile_or_headers(library, tmp_path):
    write_files(library, make_theorem("T.a", "Definitions.Def_D") | make_theorem("T.b") | make_definition("D"))
    files = {
        THEOREM_FILE: "import Definitions.Def_D\n\ntheorem T.a : True := by sorry\n",
        "Theorems/Thm_T_b.lean": "theorem T.b : 1 = 1 := by sorry\n",
        "Theorems/Thm_T_draft.lean": "theorem T.draft : True := by sorry\n",
    }
    root = write_files(tmp_path / "clone", files)
    result = json.loads(run_cli("pull", "--library", library, "--format", "json", cwd=root / "Theorems").stdout)
    assert result["statuses"] == [{"name": "T.a", "before": None, "after": "Proved"}]
    assert [file_result["outcome"] for file_result in result["files"]] == ["created", "updated", "conflict"]
    assert result["unpublished"] == ["T.draft"]
    assert all((root / file).read_text().endswith(text) for file, text in files.items())
    assert not (root / "lakefile.toml").exists()


def test_cached_download_is_never_reported_as_current(library, start_server, tmp_path):
    server, root = start_server(serve_directory(library)), tmp_path / "remote"
    create_workspace(root, "T.a", library=server.url, no_mathlib=True)
    write_files(library, make_theorem("T.a", status="Disproved"))
    assert run_pull(root, server.url) == {THEOREM_FILE: "updated"}
    server.close()
    before = read_workspace_files(root)
    with pytest.raises(EnvironmentFailure, match="unreachable"):
        run_pull(root, server.url)
    assert read_workspace_files(root) == before


def test_newly_linked_milestone_is_fetched_from_api(start_server, monkeypatch, tmp_path):
    fake_api, root = make_fake_api_with_mission(), tmp_path / "api"
    monkeypatch.setenv("PROVE2ME_API_URL", f"{start_server(fake_api).url}/api/v1")
    monkeypatch.setenv("PROVE2ME_API_KEY", API_KEY)
    create_workspace(root, MISSION_URL, no_mathlib=True)
    linked_theorem = fake_api.add_theorem("Euler.third")
    fake_api.milestones[make_id(MISSION_NAME)][1]["theorem"] = {
        "id": linked_theorem["theorem_id"],
        "theorem_name": "Euler.third",
    }
    assert run_pull(root) == {"Theorems/Thm_Euler_third.lean": "created"}
