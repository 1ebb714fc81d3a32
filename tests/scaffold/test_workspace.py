"""The files that `init` writes, and their outcomes in a second run."""

import json
import tomllib

import pytest
import yaml

from leanscaffold.errors import InputError
from leanscaffold.syntax.metadata import read_metadata
from tests.scaffold.runs import (
    DEFINITION_FILE,
    THEOREM_FILE,
    filter_changed_files,
    read_workspace_files,
    run_init,
    run_init_cli,
    save_sources,
)
from tests.sources.samples import SAMPLE_MISSIONS, SAMPLE_PAGES
from tests.support import TOOLCHAIN, run_cli, run_git, write_files

THEOREM_PAGE = SAMPLE_PAGES["all_fields"]
DEFAULT_MATHLIB_COMMIT = "0df444a360eaa60ab8c11dca51a86af692955474"
WORKFLOW_FILE = ".github/workflows/leanscaffold.yml"


def test_page_creates_pinned_workspace_offline(root):
    result = run_cli("init", "-", "--dir", root, "--offline", input=THEOREM_PAGE)
    files = {name: data.decode() for name, data in read_workspace_files(root).items()}
    assert all(f"created    {name}\n" in result.stdout for name in files)
    assert {THEOREM_FILE, DEFINITION_FILE, "README.md", ".gitignore", WORKFLOW_FILE, "Solutions/.gitkeep"} <= set(files)
    assert files["lean-toolchain"] == "leanprover/lean4:v4.33.1\n"
    lakefile = tomllib.loads(files["lakefile.toml"])
    assert (lakefile["require"][0]["rev"], lakefile["leanOptions"]) == (DEFAULT_MATHLIB_COMMIT, {"autoImplicit": False})
    revisions = {package["name"]: package["rev"] for package in json.loads(files["lake-manifest.json"])["packages"]}
    assert (len(revisions), revisions["mathlib"]) == (9, DEFAULT_MATHLIB_COMMIT)
    assert files[THEOREM_FILE].endswith(
        THEOREM_PAGE[THEOREM_PAGE.index("namespace") : THEOREM_PAGE.index("\nSource\n\nA.")]
    )
    assert read_metadata(files[THEOREM_FILE]).text.startswith("For every natural number $n$")
    assert read_metadata(files[DEFINITION_FILE]).placeholder
    assert "Definitions.Def_Twice_Double" in result.stderr
    assert run_git(root, "rev-parse", "--show-toplevel") == str(root)
    assert run_git(root, "check-ignore", "credentials.json", ".lake/build") == "credentials.json\n.lake/build"


def test_mission_uses_default_mathlib_commit_with_notice(root):
    result = run_cli("init", *save_sources(root, [SAMPLE_MISSIONS["prose"]]), "--dir", root, "--offline")
    assert "default environment" in result.stderr
    assert DEFAULT_MATHLIB_COMMIT in (root / "lakefile.toml").read_text()


def test_no_mathlib_pins_tested_toolchain(root):
    result = run_init_cli(root, *save_sources(root, [THEOREM_PAGE]), "--no-mathlib")
    assert (result["toolchain"], result["mathlib"]) == (TOOLCHAIN, None)
    assert [missing_module["module"] for missing_module in result["missing"]] == ["Definitions.Def_Twice_Double"]
    assert "require" not in (root / "lakefile.toml").read_text()


def test_second_run_changes_nothing(root):
    run_init(root, THEOREM_PAGE, *SAMPLE_MISSIONS.values())
    files_before = read_workspace_files(root)
    assert filter_changed_files(run_init(root, THEOREM_PAGE, *SAMPLE_MISSIONS.values())) == {}
    assert read_workspace_files(root) == files_before


def test_converted_line_endings_are_not_an_edit(root):
    run_init(root, THEOREM_PAGE, SAMPLE_MISSIONS["prose"])
    write_files(root, {name: data.replace(b"\n", b"\r\n") for name, data in read_workspace_files(root).items()})
    assert filter_changed_files(run_init(root, THEOREM_PAGE, SAMPLE_MISSIONS["prose"], SAMPLE_PAGES["definition"])) == {
        DEFINITION_FILE: "updated"
    }


def test_edited_files_are_not_overwritten(root):
    run_init(root, THEOREM_PAGE, SAMPLE_MISSIONS["prose"])
    appended_bytes_by_suffix = {".lean": b"-- user content\n", ".json": b" ", "": b"\n"}
    write_files(
        root,
        {
            name: data + appended_bytes_by_suffix.get((root / name).suffix, b"# user content\n")
            for name, data in read_workspace_files(root).items()
        },
    )
    files_before = read_workspace_files(root)
    outcomes = run_init(root, THEOREM_PAGE, SAMPLE_PAGES["definition"], SAMPLE_MISSIONS["prose"], shards=3)
    assert read_workspace_files(root) == files_before
    assert {outcomes[file] for file in files_before if file.endswith((".lean", ".md", ".yml"))} == {"conflict"}


def test_library_item_replaces_unedited_placeholder(root, tmp_path):
    run_init(tmp_path / "other", SAMPLE_PAGES["definition"])
    run_init(root, THEOREM_PAGE)
    assert filter_changed_files(run_init(root, THEOREM_PAGE, library=str(tmp_path / "other"))) == {
        DEFINITION_FILE: "updated"
    }
    assert "def double" in (root / DEFINITION_FILE).read_text()
    assert filter_changed_files(run_init(root, THEOREM_PAGE)) == {}


def test_init_reports_conflict_for_edited_placeholder(root):
    run_init(root, THEOREM_PAGE)
    text = (root / DEFINITION_FILE).read_text() + "def double (n : Nat) := 2 * n\n"
    write_files(root, {DEFINITION_FILE: text})
    assert not read_metadata(text).placeholder
    assert run_init(root, SAMPLE_PAGES["definition"])[DEFINITION_FILE] == "conflict"


def test_definition_without_header_is_not_missing(root):
    write_files(root, {DEFINITION_FILE: "def double (n : Nat) := 2 * n\n"})
    assert run_init_cli(root, *save_sources(root, [THEOREM_PAGE]), "--no-mathlib")["missing"] == []
    assert (root / DEFINITION_FILE).read_text() == "def double (n : Nat) := 2 * n\n"


def test_new_status_updates_only_header(root):
    run_init(root, THEOREM_PAGE)
    text_before = (root / THEOREM_FILE).read_text()
    assert filter_changed_files(run_init(root, THEOREM_PAGE.replace("\nOpen\n", "\nProved\n"))) == {
        THEOREM_FILE: "updated"
    }
    assert (root / THEOREM_FILE).read_text() == text_before.replace(": Open", ": Proved")


@pytest.mark.parametrize(
    ("other_source", "message"),
    [
        (
            SAMPLE_PAGES["minimal"].replace("0df444a", "c5ea003"),
            "source2.txt:1: this is for Mathlib c5ea003, but .*0df444a",
        ),
        (THEOREM_PAGE.replace("Twice.Basic", "Twice_Basic"), "have the same slug"),
        (THEOREM_PAGE.replace("n ≤ double n", "0 ≤ double n"), "with different code"),
        (
            SAMPLE_PAGES["minimal"].replace("Formal", "Preamble\nimport Definitions.«../../x»\nFormal"),
            "not a valid theorem or definition module",
        ),
        (SAMPLE_PAGES["minimal"][:-20], "truncated"),
    ],
)
def test_invalid_source_writes_nothing(root, other_source, message):
    with pytest.raises(InputError, match=message):
        run_init(root, THEOREM_PAGE, other_source)
    assert not root.exists()


@pytest.mark.parametrize(
    ("other_source", "message"),
    [
        (SAMPLE_PAGES["minimal"].replace("0df444a", "c5ea003"), "this workspace is pinned to Mathlib 0df444a"),
        (THEOREM_PAGE.replace("Twice.Basic", "Twice_Basic"), "have the same slug"),
    ],
)
def test_source_conflicting_with_workspace_writes_nothing(root, other_source, message):
    run_init(root, THEOREM_PAGE, no_mathlib=False)
    files_before = read_workspace_files(root)
    with pytest.raises(InputError, match=message):
        run_init(root, SAMPLE_MISSIONS["prose"], other_source, no_mathlib=False)
    assert read_workspace_files(root) == files_before


def test_shard_count_is_written_and_preserved(root):
    run_init(root, THEOREM_PAGE)
    assert filter_changed_files(run_init(root, THEOREM_PAGE, shards=3)) == {WORKFLOW_FILE: "updated"}
    jobs = yaml.safe_load((root / WORKFLOW_FILE).read_text())["jobs"].values()
    assert [len(values) for job in jobs for values in job.get("strategy", {}).get("matrix", {}).values()] == [3]
    assert filter_changed_files(run_init(root, THEOREM_PAGE)) == {}


def test_existing_repository_gets_no_nested_repository(root):
    run_git(root.parent, "init", "--quiet")
    assert WORKFLOW_FILE not in run_init(root, THEOREM_PAGE)
    assert not (root / ".git").exists()


def test_existing_lake_project_keeps_its_files(root):
    user_files = {
        "lakefile.lean": "import Lake\nopen Lake DSL\npackage user_package\n",
        "lean-toolchain": "v4.33.0",
        ".gitignore": "x",
    }
    write_files(root, user_files)
    result = run_cli("init", *save_sources(root, [SAMPLE_PAGES["minimal"]]), "--dir", root, "--offline")
    assert "no `lean_lib` for Definitions, Theorems, Solutions" in result.stderr
    assert "credentials.json" in result.stderr
    assert {name: (root / name).read_text() for name in user_files} == user_files
    assert not (root / "lakefile.toml").exists()
