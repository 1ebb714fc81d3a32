"""A workspace, policy and baseline that release 0.1.0 wrote."""

import json
import shutil

import pytest

from tests.gate.workspace import BASELINE_FILE, POLICY_FILE, GitWorkspace
from tests.support import REPOSITORY, run_git

BASIC_LEMMAS_FILE, LOCKED_LEMMAS_FILE = "Lemmas/Basic.lean", "Lemmas/Locked.lean"
IMPORT_SWAP_EDITS = ("Order.Strict", "Order.Weak", "by sorry", "Nat.le_refl n")


@pytest.fixture(scope="module")
def shared_old_workspace(tmp_path_factory):
    workspace = GitWorkspace(tmp_path_factory.mktemp("released"))
    shutil.copytree(REPOSITORY / "tests" / "fixtures" / "release-0.1.0", workspace.root)
    run_git(workspace.repository_root, "init", "--initial-branch=main")
    workspace.commit_changes({"../.gitignore": ".lake\n"})
    run_git(workspace.repository_root, "tag", "initial")
    return workspace


@pytest.fixture
def old_release_workspace(shared_old_workspace):
    yield shared_old_workspace
    shared_old_workspace.reset_files()


def test_unchanged_work_passes_without_update_or_approval(old_release_workspace):
    for findings in (
        old_release_workspace.get_check_findings(),
        old_release_workspace.get_check_findings("--base", "initial"),
    ):
        assert [(finding["rule"], finding["severity"]) for finding in findings] == [
            ("required", "warning"),
            ("banned-token", "warning"),
        ]
    assert old_release_workspace.get_lint_findings(staged=False).errors == []


def test_update_keeps_existing_hashes(old_release_workspace):
    old = json.loads(old_release_workspace.read_text(BASELINE_FILE))
    assert old_release_workspace.get_check_findings("--update").errors == []
    new = json.loads(old_release_workspace.read_text(BASELINE_FILE))
    assert (new["definitions"], new["solutions"], new["approvals"]) == (old["definitions"], old["solutions"], [])
    locks = {lock["name"]: lock for lock in new["locks"]}
    assert all(lock.items() < locks[lock["name"]].items() for lock in old["locks"])
    assert old_release_workspace.get_check_findings("--base", "initial").errors == []
    assert old_release_workspace.get_check_findings().errors == [("required", BASIC_LEMMAS_FILE)]


def test_newly_recognized_solution_requires_no_update(old_release_workspace):
    document = json.loads(old_release_workspace.read_text(BASELINE_FILE))
    document["solutions"], document["targets"][1]["state"] = [], "open"
    old_file, new_file = "Solutions/Sol_Pairs_one.lean", "Solutions/First.lean"
    text = "-- Prove2me | solution 1 for Pairs.one\n" + old_release_workspace.read_text(old_file)
    old_release_workspace.commit_changes(
        {old_file: None, new_file: text, BASELINE_FILE: json.dumps(document).replace(old_file, new_file)}
    )
    findings = old_release_workspace.get_check_findings()
    assert findings.errors == [] and "`Pairs.one` is proved" in findings.get_messages("baseline-outdated")


def test_changed_work_fails(old_release_workspace):
    edits = (
        *("∀ n : Nat, n < n + 1 := Nat.lt_succ_self", "True := trivial"),
        *("theorem side : 2 = 2 := rfl", "theorem N.other : 2 = 2 := sorry"),
        *("theorem spare : 3 = 3 := rfl", "def spare : Prop := 3 = 3"),
    )
    old_release_workspace.commit_changes({BASIC_LEMMAS_FILE: edits, "Theorems/Thm_Pairs_grows.lean": ("n ≤", "0 ≤")})
    assert old_release_workspace.get_check_findings("--base", "initial").errors == [
        ("regression", BASIC_LEMMAS_FILE),
        ("regression", BASIC_LEMMAS_FILE),
        ("statement-changed", BASIC_LEMMAS_FILE),
        ("statement-changed", "Theorems/Thm_Pairs_grows.lean"),
    ]


def test_dependency_module_swap_needs_approval(old_release_workspace):
    old_release_workspace.edit_files({LOCKED_LEMMAS_FILE: IMPORT_SWAP_EDITS})
    assert old_release_workspace.get_check_findings("--update").errors == [("statement-changed", LOCKED_LEMMAS_FILE)]
    old_release_workspace.commit_changes()
    assert old_release_workspace.get_check_findings("--base", "initial", "--update").errors == [
        ("statement-changed", LOCKED_LEMMAS_FILE)
    ]
    assert (
        old_release_workspace.get_check_findings(
            "--base", "initial", "--update", "--approve=related_self", "--reason=typo"
        ).errors
        == []
    )
    assert old_release_workspace.get_check_findings("--base", "initial").errors == []


def test_updated_lock_detects_module_swap_without_git_history(old_release_workspace):
    old_release_workspace.edit_files({POLICY_FILE: ('"Claim", ', ""), BASELINE_FILE: None})
    old_release_workspace.get_check_findings("--update")
    old_release_workspace.commit_changes({LOCKED_LEMMAS_FILE: IMPORT_SWAP_EDITS})
    findings = old_release_workspace.get_check_findings("--update")
    assert findings.errors == [("statement-changed", LOCKED_LEMMAS_FILE)]
    assert "other definitions from its dependencies" in findings.get_messages("statement-changed")
