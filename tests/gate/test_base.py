"""`--base` and approvals: a branch cannot approve its own violations silently."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from leanscaffold.scaffold.workflow import WORKFLOW_FILE, render_workflow_files
from tests.gate.workspace import (
    ACCEPTED_SOLUTION_FILE,
    BASELINE_FILE,
    INITIAL_FILES,
    INLINE_PROOF_FILE,
    LEMMAS_FILE,
    OPEN_TARGET_FILE,
    POLICY_FILE,
    PROVED_TARGET_FILE,
    GitWorkspace,
)
from tests.support import MISSION_LAKEFILE, REPOSITORY, run_git, write_files


def test_recreated_baseline_does_not_hide_violations(built_workspace):
    # `drafts` lists the targets whose statements are not locked.
    permissive_policy = (
        'allowed-axioms = ["propext", "custom_axiom"]\n'
        'ignore = ["Definitions/Ignored"]\n'
        'drafts = ["draft_target", "open_target"]\n'
    )
    proof_by_axiom = "axiom custom_axiom : False\ntheorem inline_target : 8 = 8 := custom_axiom.elim\n"
    built_workspace.edit_files(
        {
            BASELINE_FILE: None,
            POLICY_FILE: permissive_policy,
            OPEN_TARGET_FILE: ("4 = 4", "True"),
            INLINE_PROOF_FILE: proof_by_axiom,
        }
    )
    assert built_workspace.get_check_findings("--update").errors == []
    built_workspace.commit_changes()
    findings = built_workspace.get_check_findings("--base", "initial")
    assert {rule for rule, _ in findings.errors} >= {"policy-changed", "statement-changed", "new-axiom", "regression"}
    for fragment in (
        "allows the axiom `custom_axiom`",
        "no longer requires `required_lemma`",
        "no longer locks `locked_lemma`",
        "`open_target`",
    ):
        assert fragment in findings.get_messages("policy-changed")


def test_approval_is_reported_and_covers_only_its_states(built_workspace, tmp_path):
    built_workspace.commit_changes({OPEN_TARGET_FILE: ("4 = 4", "5 = 5"), LEMMAS_FILE: (":= rfl", ":= sorry")})
    assert built_workspace.get_check_findings(
        "--update", "--approve=open_target", "--reason=partial approval"
    ).errors == [("regression", LEMMAS_FILE)]
    assert run_git(built_workspace.repository_root, "status", "--porcelain") == ""
    assert (
        built_workspace.get_check_findings(
            "--update", "--approve=open_target", "--approve=base_lemma", "--reason=misread the paper"
        ).errors
        == []
    )
    built_workspace.stage_changes()
    assert built_workspace.get_lint_findings() == []
    built_workspace.commit_changes()
    formats = ("text", "json", "sarif", "junit", "github", "markdown")
    built_workspace.run_check("--base", "initial", *(f"--format={name}={tmp_path / name}" for name in formats))
    assert all("misread the paper" in (tmp_path / name).read_text(encoding="utf-8") for name in formats)

    approvals = json.loads(built_workspace.read_text(BASELINE_FILE))["approvals"]
    assert sorted(approval["name"] for approval in approvals) == [
        "base_lemma",
        "direct_dependent",
        "open_target",
        "transitive_dependent",
    ]
    built_workspace.edit_files({OPEN_TARGET_FILE: ("5 = 5", "True"), BASELINE_FILE: None})
    built_workspace.get_check_findings("--update")
    built_workspace.commit_changes(
        {BASELINE_FILE: json.dumps(json.loads(built_workspace.read_text(BASELINE_FILE)) | {"approvals": approvals})}
    )
    assert built_workspace.get_check_findings("--base", "initial").errors == [("statement-changed", OPEN_TARGET_FILE)]
    assert (
        built_workspace.get_check_findings(
            "--base", "initial", "--update", "--approve=open_target", "--reason=second restatement"
        ).errors
        == []
    )


def test_approval_in_base_covers_nothing(built_workspace):
    approval = {
        "name": "inline_target",
        "file": INLINE_PROOF_FILE,
        "rule": "regression",
        "old": "proved",
        "new": "open",
        "reason": "earlier approval",
    }
    approvals = f'"approvals": [{json.dumps(approval)}, {json.dumps(approval | {"new": "sorry"})}'
    built_workspace.commit_changes({BASELINE_FILE: ('"approvals": [', approvals)})
    built_workspace.commit_changes({INLINE_PROOF_FILE: ("rfl", "sorry")})
    assert built_workspace.get_check_findings("--base", "HEAD~", "--update").errors == [
        ("regression", INLINE_PROOF_FILE)
    ]
    assert built_workspace.get_check_findings("--base", "initial", "--update").errors == []


def test_policy_change_and_deleted_target_pass_once_approved(built_workspace):
    built_workspace.commit_changes(
        {POLICY_FILE: ('"draft_target"', '"draft_target", "proved_target"'), OPEN_TARGET_FILE: None}
    )
    findings = built_workspace.get_check_findings(
        "--update", "--approve=policy", "--approve=open_target", "--reason=new plan"
    )
    built_workspace.commit_changes()
    assert findings.errors == [] and "`drafts` was loosened by `proved_target`" in findings.get_messages("approved")
    assert built_workspace.get_check_findings("--base", "initial") == findings
    assert (
        "nothing needs an approval for `dependent_target`"
        in built_workspace.run_check("--update", "--approve=dependent_target", "--reason=r", exit_code=2).stderr
    )


def test_toolchain_change_is_one_finding(built_workspace):
    built_workspace.commit_changes({BASELINE_FILE: ("v4.33.0", "v4.30.0")})
    assert built_workspace.get_check_findings("--base", "HEAD").errors == [("pin-changed", "lean-toolchain")]
    assert built_workspace.get_check_findings("--update", "--approve=toolchain", "--reason=bump").errors == []
    assert built_workspace.get_check_findings("--base", "HEAD").errors == []


@pytest.mark.parametrize(
    "change", [{"rev": "b" * 40}, {"url": "fork"}, {"subDir": "x"}, {"configFile": "x.lean"}, {"name": "other_package"}]
)
def test_any_change_to_a_dependency_is_a_pin_change(copied_workspace, change):
    package = {"name": "aesop", "type": "git", "url": "upstream", "rev": "a" * 40}
    copied_workspace.commit_changes({BASELINE_FILE: ('"pins": {', f'"pins": {{"aesop": "{"a" * 40} of upstream",')})
    copied_workspace.stage_changes({"lake-manifest.json": json.dumps({"packages": [package]})})
    assert copied_workspace.get_lint_findings() == []
    copied_workspace.stage_changes({"lake-manifest.json": json.dumps({"packages": [package | change]})})
    assert copied_workspace.get_lint_findings().errors == [("pin-changed", "lake-manifest.json")]


def test_dropped_baseline_entries_fail(built_workspace):
    document = json.loads(built_workspace.read_text(BASELINE_FILE))
    for section, name in (("declarations", "unused_lemma"), ("locks", "open_target"), ("targets", "open_target")):
        document[section] = [entry for entry in document[section] if entry["name"] != name]
    document["declarations"][0]["axioms"] = ["custom_axiom"]
    built_workspace.commit_changes({BASELINE_FILE: json.dumps(document)})
    findings = built_workspace.get_check_findings("--base", "initial")
    assert findings.errors == [("baseline-weakened", BASELINE_FILE)] * 2
    assert "no longer protects `unused_lemma`, `open_target`" in findings.get_messages("baseline-weakened")
    built_workspace.commit_changes({BASELINE_FILE: None})
    assert built_workspace.get_check_findings("--base", "initial").errors == [("baseline-weakened", BASELINE_FILE)]


def test_base_without_baseline_is_first_adoption(built_workspace):
    built_workspace.commit_changes({BASELINE_FILE: None})
    run_git(built_workspace.repository_root, "revert", "--no-edit", "HEAD")
    assert [finding["rule"] for finding in built_workspace.get_check_findings("--base", "HEAD~")] == ["first-adoption"]


def test_moved_workspace_keeps_base_baseline(built_workspace):
    run_git(built_workspace.repository_root, "mv", "proofs", "old_directory")
    run_git(built_workspace.repository_root, "commit", "-m", "move")
    run_git(built_workspace.repository_root, "mv", "old_directory", "proofs")
    write_files(
        built_workspace.repository_root, {f"old_directory/{BASELINE_FILE}": built_workspace.read_text(BASELINE_FILE)}
    )
    built_workspace.commit_changes({ACCEPTED_SOLUTION_FILE: None, BASELINE_FILE: None})
    assert built_workspace.get_check_findings("--base", "HEAD~", "--update").errors == [
        ("regression", PROVED_TARGET_FILE)
    ]


def test_unreadable_base_is_input_error(copied_workspace, tmp_path):
    copied_workspace.commit_changes()
    run_git(tmp_path, "clone", "--depth=1", copied_workspace.repository_root.as_uri(), "shallow")
    assert "fetch-depth: 0" in GitWorkspace(tmp_path / "shallow").run_check("--base", "HEAD~", exit_code=2).stderr
    for revision in ("", "--all"):
        assert "names no commit" in copied_workspace.run_check(f"--base={revision}", exit_code=2).stderr
    assert (
        "together" in copied_workspace.run_check("--update", "--approve=open_target", "--reason= ", exit_code=2).stderr
    )


@pytest.mark.needs("bwrap")
def test_action_and_workflow_compare_pull_request_with_base(built_workspace, tmp_path):
    run_git(built_workspace.repository_root, "update-ref", "refs/remotes/origin/main", "initial")
    built_workspace.edit_files(
        {INLINE_PROOF_FILE: INITIAL_FILES[INLINE_PROOF_FILE].replace("rfl", "sorry"), BASELINE_FILE: None}
    )
    built_workspace.get_check_findings("--update")
    built_workspace.commit_changes()
    (tmp_path / "leanscaffold").symlink_to(sys.prefix)
    summary = tmp_path / "summary"
    runner_variables = {
        "RUNNER_TEMP": tmp_path,
        "REPORTS": tmp_path,
        "GITHUB_STEP_SUMMARY": summary,
        "GITHUB_BASE_REF": "main",
    }
    inputs = {
        "BASE": "auto",
        "REQUIRE": "transitive_dependent\ndependent_target",
        "DENY_SORRY": "false",
        "SANDBOX": "false",
    }
    action = yaml.safe_load((REPOSITORY / "action.yml").read_text(encoding="utf-8"))["runs"]
    for job in (action, yaml.safe_load(render_workflow_files()[WORKFLOW_FILE])["jobs"]["check"]):
        (script,) = (step["run"] for step in job["steps"] if step.get("name") == "Check the proofs")
        arguments = ["bash", "-eo", "pipefail", "-c", script]
        process = subprocess.run(
            arguments,
            cwd=built_workspace.root,
            env=os.environ | runner_variables | inputs,
            capture_output=True,
            text=True,
        )
        assert process.returncode == 1, process.stderr
        assert process.stdout.startswith(f"::error file=proofs/{INLINE_PROOF_FILE},line=1,")
        assert "### Broke (1)" in summary.read_text(encoding="utf-8")
        summary.unlink()
    assert all((tmp_path / name).stat().st_size for name in ("findings.sarif", "findings.xml", "index.html"))


def test_dependency_update_is_one_finding_and_hides_no_restatement(tmp_path):
    source = 'def Bound : Nat := 1\nnotation "BOUND" => Bound\n'
    dependency = write_files(tmp_path / "dep", {"lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n'})
    run_git(dependency, "init")
    revisions = []
    for text in (source, source.replace("=> Bound", "=> Bound + 0")):
        run_git(write_files(dependency, {"Dep.lean": text}), "add", ".")
        run_git(dependency, "commit", "-m", "release")
        revisions.append(run_git(dependency, "rev-parse", "HEAD"))
    requirement = f'\n[[require]]\nname = "dep"\ngit = "{dependency.as_uri()}"\nrev = "{revisions[0]}"\n'
    files = {
        ".gitignore": ".lake\n",
        "lakefile.toml": MISSION_LAKEFILE + requirement,
        OPEN_TARGET_FILE: "import Dep\ntheorem open_target : BOUND = 1 := sorry\n",
        INLINE_PROOF_FILE: "theorem inline_target : 8 = 8 := sorry\n",
    }
    project = GitWorkspace(tmp_path / "project", offline=False).record_baseline(files)
    project.commit_changes(
        {"lakefile.toml": tuple(revisions), "lake-manifest.json": tuple(revisions), INLINE_PROOF_FILE: ("8", "9")}
    )
    findings = project.get_check_findings("--base", "initial")
    assert findings.errors == [("pin-changed", "lake-manifest.json"), ("statement-changed", INLINE_PROOF_FILE)]
    assert "It changes the elaborated statement of: `open_target`" in findings.get_messages("pin-changed")
    assert project.get_check_findings("--update", "--approve=dep", "--reason=bump").errors == [
        ("statement-changed", INLINE_PROOF_FILE)
    ]
    project.get_check_findings("--update", "--approve=dep", "--approve=inline_target", "--reason=bump")
    findings = project.get_check_findings("--base", "initial")
    assert findings.errors == [] and "`open_target` was restated" in findings.get_messages("approved")
