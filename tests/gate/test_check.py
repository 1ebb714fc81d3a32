"""Each test edits and builds the mission. Where the text shows the violation, `lint` must give the same result."""

import json

import pytest

from tests.gate.workspace import (
    ACCEPTED_SOLUTION_FILE,
    BASELINE_FILE,
    DEFINITIONS_FILE,
    INITIAL_FILES,
    INLINE_PROOF_FILE,
    LEMMAS_FILE,
    NEW_FILE,
    NEW_SOLUTION_FILE,
    OPEN_TARGET_FILE,
    POLICY_FILE,
    PROVED_TARGET_FILE,
    SOLUTION_CODE,
    UNUSED_LEMMA_CODE,
    GitWorkspace,
)
from tests.support import LIBRARY_LAKEFILE, run_cli, run_git


def get_changed_names(workspace, kind):
    return sorted(change["name"] for change in workspace.last_check_result["changes"][kind])


def test_unfinished_work_and_refactoring_pass(built_workspace):
    # A change is a file's new text, None to delete the file, or a tuple of alternating old and new substrings.
    # The policy lists `draft_target` under `drafts`, so its statement is not locked.
    built_workspace.stage_changes(
        {
            "Theorems/Thm_child_target.lean": "theorem child_target : 4 = 4 := by sorry\n",
            NEW_SOLUTION_FILE: "import Theorems.Thm_child_target\ntheorem solution : 4 = 4 := child_target\n",
            "Solutions/Sol_child_target.lean": "theorem solution : 4 = 4 := by sorry\n",
            "Theorems/Thm_draft_target.lean": ("6 = 6", "7 = 7"),
            LEMMAS_FILE: (
                UNUSED_LEMMA_CODE,
                "",
                "instance",
                "theorem uses_unfinished_lemma : 5 = 5 := unfinished_lemma\ninstance",
                "transitive_dependent",
                "renamed_dependent",
                "Nat.le_refl a",
                "by omega",
            ),
            NEW_FILE: UNUSED_LEMMA_CODE,
            "Definitions/Ignored/Old.lean": "not Lean at all\n",
        }
    )
    assert built_workspace.get_lint_findings() == []
    built_workspace.commit_changes()
    findings = built_workspace.get_check_findings("--base", "initial")
    assert {finding["rule"] for finding in findings} == {"unrecorded"}
    assert "`renamed_dependent`" in findings.get_messages("unrecorded")
    assert "`unused_lemma`" not in findings.get_messages("unrecorded")
    assert get_changed_names(built_workspace, "added") == [
        "child_target",
        "renamed_dependent",
        "solution",
        "uses_unfinished_lemma",
    ]
    assert (
        get_changed_names(built_workspace, "direct_sorries"),
        get_changed_names(built_workspace, "inherited_sorries"),
    ) == (
        ["child_target", "solution"],
        ["uses_unfinished_lemma"],
    )


def test_regression_is_reported_once_at_root_cause(built_workspace):
    built_workspace.stage_changes(
        {
            LEMMAS_FILE: (":= rfl", ":= by sorry", UNUSED_LEMMA_CODE, ""),
            NEW_FILE: "theorem unused_lemma : 1 = 1 := sorry\n",
        }
    )
    built_workspace.stage_changes(
        {
            ACCEPTED_SOLUTION_FILE: None,
            "Solutions/Sol_disproved_target.lean": ("by decide", "sorry"),
            INLINE_PROOF_FILE: ("rfl", "sorry"),
        }
    )
    lint_findings = built_workspace.get_lint_findings()
    built_workspace.commit_changes()
    findings = built_workspace.get_check_findings("--update")
    files = [LEMMAS_FILE, NEW_FILE, PROVED_TARGET_FILE, "Solutions/Sol_disproved_target.lean", INLINE_PROOF_FILE]
    assert findings.errors == lint_findings.errors == sorted(("regression", file) for file in files)
    assert "Lost with it: `direct_dependent`, `transitive_dependent`" in findings.get_messages("regression")
    assert "is gone. Lost with it: `dependent_target`" in findings.get_messages("regression")
    assert {
        "base_lemma",
        "direct_dependent",
        "transitive_dependent",
        "unused_lemma",
        "proved_target",
        "dependent_target",
        "disproved_target",
        "inline_target",
    } <= set(get_changed_names(built_workspace, "broke"))
    assert run_git(built_workspace.repository_root, "status", "--porcelain") == ""


def test_proof_lost_through_rename_or_kind_change_is_regression(built_workspace):
    original = (
        "theorem namespaced : 11 = 11 := rfl\ntheorem old_name : 12 = 12 := rfl\ntheorem relocated : 13 = 13 := rfl\n"
        "theorem to_private : 14 = 14 := rfl\ntheorem to_def : 15 = 15 := rfl\ntheorem to_abbrev : 16 = 16 := rfl\n"
        "theorem to_instance : 17 = 17 := rfl\ntheorem to_structure : 18 = 18 := rfl\n"
        "theorem same_type : 19 = 19 := rfl\ntheorem still_proved : 20 = 20 := rfl\ntheorem deleted : 21 = 21 := rfl\n"
    )
    edited = (
        "theorem N.namespaced : (11 : Nat) = 11 := sorry\ntheorem new_name : 12 = 12 := sorry\n"
        "private theorem to_private : 14 = 14 := sorry\ndef to_def : Prop := 15 = 15\nabbrev to_abbrev := 16 = 16\n"
        "instance to_instance : Inhabited Unit := ⟨()⟩\nstructure to_structure : Prop where\n  proof : 18 = 18\n"
        "def same_type : 19 = 19 := rfl\ntheorem N.still_proved : 20 = 20 := rfl\n"
        "theorem M.still_proved : 20 = 20 := sorry\n"
    )
    built_workspace.commit_changes({NEW_FILE: original})
    built_workspace.get_check_findings("--update")
    built_workspace.commit_changes()
    built_workspace.commit_changes(
        {NEW_FILE: edited, "Definitions/Def_destination.lean": "theorem Destination.relocated : 13 = 13 := sorry\n"}
    )
    findings = built_workspace.get_check_findings("--base", "HEAD~")
    regressed_names = [
        "Destination.relocated",
        "N.namespaced",
        "new_name",
        "to_abbrev",
        "to_def",
        "to_instance",
        "to_private",
        "to_structure",
    ]
    assert [rule for rule, _ in findings.errors] == ["regression"] * len(regressed_names)
    assert get_changed_names(built_workspace, "broke") == regressed_names
    assert findings.get_messages("removed").endswith(": `deleted`")
    assert (
        built_workspace.get_check_findings("--update", "--approve=Definitions/*", "--reason=reorganized").errors == []
    )
    assert built_workspace.get_check_findings("--base", "HEAD~").errors == []


def test_required_name_cannot_be_restated(built_workspace):
    built_workspace.commit_changes(
        {LEMMAS_FILE: ("2 = 2 := Eq.refl 2", "True := trivial", "1 = 1 := Eq.refl 1", "True := trivial")}
    )
    findings = built_workspace.get_check_findings("--require=unused_lemma")
    assert findings.errors == [("statement-changed", LEMMAS_FILE)] * 2
    assert all(f"`{name}`" in findings.get_messages("statement-changed") for name in ("required_lemma", "unused_lemma"))


def test_required_name_that_defines_a_proposition_fails(built_workspace):
    source = """\
def inferred_type := 1 = 1
abbrev with_binder (n : Nat) := n = 1
def with_hole : Sort _ := 1 = 1
def in_parentheses : (Prop) := 1 = 1
def as_sort : Sort 0 := 1 = 1
structure with_field where proof : 1 = 1
def through_alias : Statement := 1 = 1
def as_number := 1
def as_set : Collection := fun n => n = 1
theorem about_types : Prop = Prop := rfl
"""
    built_workspace.commit_changes({NEW_FILE: "def Statement := Prop\ndef Collection := Nat → Prop\n" + source})
    findings = built_workspace.get_check_findings(*(f"--require={line.split()[1]}" for line in source.splitlines()))
    assert [finding["line"] for finding in findings if finding["rule"] == "required"] == [3, 4, 5, 6, 7, 8, 9]
    assert findings.errors == [("required", NEW_FILE)] * 7


def test_check_detects_violations_invisible_in_text(built_workspace):
    macro_prelude = 'macro "disguised_sorry" : tactic => `(tactic| sorry)\nset_option warn.sorry false\n'
    built_workspace.commit_changes(
        {
            LEMMAS_FILE: macro_prelude
            + INITIAL_FILES[LEMMAS_FILE]
            .replace("Eq.refl 1", "by disguised_sorry")
            .replace("Eq.refl 2", "by native_decide")
            + "axiom custom_axiom : False\n",
            OPEN_TARGET_FILE: 'local notation (priority := high) a " = " b => a ≤ b\n'
            + INITIAL_FILES[OPEN_TARGET_FILE],
        }
    )
    findings = built_workspace.get_check_findings()
    rules = [rule for rule, _ in findings.errors]
    assert rules == ["new-axiom", "new-axiom", "regression", "required", "statement-changed"]
    assert "`custom_axiom` is a new axiom" in findings.get_messages("new-axiom")
    assert "native_decide" in findings.get_messages("new-axiom")


def test_build_errors_and_unchecked_declarations_fail(built_workspace):
    built_workspace.commit_changes(
        {
            NEW_FILE: "theorem ill_typed : 1 = 2 := rfl\n",
            LEMMAS_FILE: (UNUSED_LEMMA_CODE, "#exit\n" + UNUSED_LEMMA_CODE),
        }
    )
    findings = built_workspace.get_check_findings("--update", "--approve", "*", "--reason", "everything")
    assert {("build-error", NEW_FILE), ("unchecked", LEMMAS_FILE)} <= set(findings.errors)
    assert not findings.get_messages("regression")
    assert run_git(built_workspace.repository_root, "status", "--porcelain") == ""


def test_guarded_error_fails_with_ignore_hint(built_workspace):
    built_workspace.commit_changes({NEW_FILE: "#guard_msgs (drop error) in\ntheorem ill_typed : 1 = 2 := rfl\n"})
    (finding,) = (finding for finding in built_workspace.get_check_findings() if finding["severity"] == "error")
    assert (finding["rule"], finding["file"]) == ("build-error", NEW_FILE)
    assert "`ignore`" in finding["hint"]


def test_timeout_is_reported_as_unchecked(built_workspace):
    built_workspace.commit_changes(
        {
            ACCEPTED_SOLUTION_FILE: INITIAL_FILES[ACCEPTED_SOLUTION_FILE] + "#eval IO.sleep 600000\n",
            NEW_FILE: "#eval IO.sleep 600000\n",
        }
    )
    findings = built_workspace.get_check_findings("--timeout", "5")
    assert {rule for rule, _ in findings.errors} == {"unchecked"}
    assert {("unchecked", NEW_FILE), ("unchecked", ACCEPTED_SOLUTION_FILE)} <= set(findings.errors)


def test_invalid_solutions_fail(built_workspace):
    built_workspace.stage_changes(
        {
            NEW_SOLUTION_FILE: "theorem solution : 5 = 5 := rfl\n",
            "Solutions/Sol_open_target_2.lean": "theorem solution : 4 = 4 := by native_decide\n",
            "Solutions/Sol_open_target_3.lean": (
                "import Theorems.Thm_open_target\ntheorem solution : 4 = 4 := open_target\n"
            ),
            "Solutions/Sol_open_target_4.lean": "namespace A\n" + SOLUTION_CODE,
            "Solutions/Sol_without_target.lean": "",
            "credentials.json": "{}",
        }
    )
    lint_findings = built_workspace.get_lint_findings()
    built_workspace.commit_changes()
    findings = built_workspace.get_check_findings()
    assert [rule for rule, _ in lint_findings.errors] == ["credentials", "namespaced-solution", "own-target-import"]
    assert all(finding in findings for finding in lint_findings)
    assert sorted(set(findings.errors) - set(lint_findings.errors)) == [
        ("failed-solution", "Solutions/Sol_open_target_2.lean"),
        ("new-axiom", "Solutions/Sol_open_target_2.lean"),
        ("wrong-statement", NEW_SOLUTION_FILE),
    ]
    assert findings.get_messages("notice")


def test_missing_protected_names_fail(built_workspace):
    ignored_file = "Definitions/Ignored/Old.lean"
    built_workspace.stage_changes(
        {
            OPEN_TARGET_FILE: None,
            LEMMAS_FILE: (
                "locked_lemma",
                "renamed_locked",
                "required_lemma",
                "renamed_required",
                UNUSED_LEMMA_CODE,
                "",
            ),
            ignored_file: "theorem unused_lemma : 1 = 1 := sorry\n",
        }
    )
    built_workspace.commit_changes()
    findings = built_workspace.get_check_findings("--update")
    assert findings.errors == sorted(
        ("vanished", file) for file in (OPEN_TARGET_FILE, POLICY_FILE, POLICY_FILE, ignored_file)
    )
    assert all(
        f"`{name}`" in findings.get_messages("vanished")
        for name in ("open_target", "locked_lemma", "required_lemma", "unused_lemma")
    )
    assert run_git(built_workspace.repository_root, "status", "--porcelain") == ""


def test_library_removed_from_lakefile_fails(built_workspace):
    built_workspace.commit_changes(
        {"lakefile.toml": ('name = "Definitions"', 'name = "Definitions"\nroots = ["Definitions.Def_base"]')}
    )
    assert ("vanished", LEMMAS_FILE) in built_workspace.get_check_findings().errors


def test_unrecorded_progress_fails_unless_policy_allows_it(built_workspace):
    built_workspace.commit_changes({NEW_SOLUTION_FILE: SOLUTION_CODE, LEMMAS_FILE: ("by sorry", "rfl")})
    assert built_workspace.get_check_findings().errors == [
        ("baseline-outdated", LEMMAS_FILE),
        ("baseline-outdated", OPEN_TARGET_FILE),
    ]
    assert get_changed_names(built_workspace, "proved") == ["open_target", "unfinished_lemma"]
    assert built_workspace.get_check_findings("--update") == []
    built_workspace.stage_changes()
    assert built_workspace.get_lint_findings() == []
    assert built_workspace.get_check_findings("--base", "initial") == []
    run_git(built_workspace.repository_root, "reset", "--hard")
    built_workspace.commit_changes(
        {
            POLICY_FILE: INITIAL_FILES[POLICY_FILE] + "require-update = false\n",
            BASELINE_FILE: ('"policy": {', '"policy": {"require-update": false, '),
        }
    )
    assert {(finding["rule"], finding["severity"]) for finding in built_workspace.get_check_findings()} == {
        ("baseline-outdated", "note")
    }
    assert ("baseline-outdated", OPEN_TARGET_FILE) in built_workspace.get_check_findings("--base", "initial").errors


def test_changed_definition_is_reported_once(built_workspace):
    built_workspace.stage_changes({DEFINITIONS_FILE: ("2 * n", "2 * (n * 0)"), LEMMAS_FILE: ("a ≤ a", "a ≤ a + 0")})
    lint_findings = built_workspace.get_lint_findings()
    built_workspace.commit_changes()
    findings = built_workspace.get_check_findings()
    assert (
        findings.errors
        == lint_findings.errors
        == [("statement-changed", DEFINITIONS_FILE), ("statement-changed", LEMMAS_FILE)]
    )
    assert (
        "the definition of `double` changed. It changes the meaning of: `dependent_target`, `proved_target`"
        in findings[0]["message"]
    )


def test_equivalent_statement_passes_lint_after_update(built_workspace):
    built_workspace.stage_changes(
        {OPEN_TARGET_FILE: "/-- Four. -/\ntheorem open_target :\n  (4 : Nat) = 4 := by\n  sorry\n"}
    )
    built_workspace.stage_changes(
        {LEMMAS_FILE: ("(a : Nat) : a ≤ a := Nat.le_refl a", ": ∀ b : Nat, b ≤ b := Nat.le_refl")}
    )
    assert built_workspace.get_lint_findings().errors == [
        ("statement-changed", LEMMAS_FILE),
        ("statement-changed", OPEN_TARGET_FILE),
    ]
    assert built_workspace.get_check_findings("--base", "initial").errors == []
    built_workspace.get_check_findings("--update")
    built_workspace.stage_changes()
    assert built_workspace.get_lint_findings() == []
    run_git(built_workspace.repository_root, "restore", "--staged", f"proofs/{OPEN_TARGET_FILE}")
    assert built_workspace.get_lint_findings().errors == [("statement-changed", OPEN_TARGET_FILE)]


def test_require_and_deny_sorry_need_no_baseline(built_workspace):
    built_workspace.commit_changes({BASELINE_FILE: None})
    assert "check --update" in built_workspace.run_check(exit_code=2).stderr
    findings = built_workspace.get_check_findings(
        *(
            f"--require={name}"
            for name in (
                "dependent_target",
                "transitive_dependent",
                "open_target",
                "disproved_target",
                "unfinished_lemma",
                "transitive_depnedent",  # Misspelled, to test the hint.
            )
        )
    )
    assert [rule for rule, _ in findings.errors] == ["required"] * 3 + ["vanished"]
    assert "`transitive_dependent`" in next(finding["hint"] for finding in findings if finding["rule"] == "vanished")
    unfinished = [LEMMAS_FILE, "Theorems/Thm_draft_target.lean", OPEN_TARGET_FILE]
    assert built_workspace.get_check_findings("--deny-sorry").errors == [("denied-sorry", file) for file in unfinished]
    finished = {LEMMAS_FILE: ("by sorry", "rfl"), "Theorems/Thm_draft_target.lean": None, OPEN_TARGET_FILE: None}
    built_workspace.commit_changes(
        finished
        | {
            NEW_FILE: (
                "import Theorems.Thm_proved_target\ntheorem uses_proved_target : quad 1 % 2 = 0 := proved_target 1\n"
            )
        }
    )
    assert built_workspace.get_check_findings("--deny-sorry", "--require", "dependent_target").errors == []
    source = """\
import Theorems.Thm_proved_target
import Theorems.Thm_disproved_target
theorem uses_disproved_target : 1 = 2 := disproved_target
theorem uses_target_and_native_decide : quad 1 % 2 = 0 ∧ 9 = 9 := ⟨proved_target 1, by native_decide⟩
example : False := sorry
"""
    built_workspace.commit_changes({NEW_FILE: source})
    assert [
        finding["line"]
        for finding in built_workspace.get_check_findings("--deny-sorry")
        if finding["rule"] == "denied-sorry"
    ] == [
        3,
        4,
        5,
    ]


def test_lean_code_that_rewrites_baseline_or_policy_fails(built_workspace):
    for file, content in (
        (BASELINE_FILE, built_workspace.read_text(BASELINE_FILE).replace('"proved"', '"sorry"')),
        (POLICY_FILE, 'ignore = ["Theorems"]'),
    ):
        built_workspace.commit_changes(
            {
                "replacement": content,
                INLINE_PROOF_FILE: (
                    f'#eval IO.FS.rename "replacement" "{file}"\ntheorem inline_target : 8 = 8 := sorry\n'
                ),
            }
        )
        assert built_workspace.run_check("--no-sandbox", exit_code=None).returncode in (1, 3)
        assert built_workspace.read_text(file) == content
        built_workspace.reset_files()


@pytest.mark.needs("bwrap")
def test_shards_and_sandbox_give_same_findings(built_workspace, tmp_path):
    built_workspace.commit_changes({INLINE_PROOF_FILE: ("rfl", "sorry")})
    expected = built_workspace.get_check_findings("--sandbox", "--jobs", "1")
    assert expected.errors == [("regression", INLINE_PROOF_FILE)]
    for part in (1, 2):
        run_cli(
            "status", "-d", built_workspace.root, "--offline", "--shard", f"{part}/2", "-o", tmp_path / f"{part}.json"
        )
    assert built_workspace.get_check_findings("--merge", tmp_path) == expected
    (tmp_path / "2.json").unlink()
    built_workspace.run_check("--merge", tmp_path, exit_code=2)


def test_missing_toolchain_fails(copied_workspace):
    copied_workspace.commit_changes({"lean-toolchain": "leanprover/lean4:v4.1.0\n"})
    assert copied_workspace.get_check_findings().errors == [("pin-changed", "lean-toolchain")]
    copied_workspace.run_check("--update", "--approve=toolchain", "--reason=older", exit_code=3)
    copied_workspace.commit_changes({BASELINE_FILE: ("v4.33.0", "v4.1.0")})
    assert copied_workspace.run_check(exit_code=3).stdout == ""


def test_path_dependency_sources_are_pinned(tmp_path):
    files = {
        "lakefile.toml": LIBRARY_LAKEFILE + '\n[[require]]\nname = "dep"\npath = "../dep"\n',
        "../dep/lakefile.toml": 'name = "dep"\n\n[[lean_lib]]\nname = "Dep"\n',
        "../dep/Dep.lean": "def ImportedStatement : Prop := 1 = 1\n",
        "../.gitignore": ".lake\n",
        "Demo.lean": "import Dep\ntheorem locked_lemma : ImportedStatement := rfl\n",
        POLICY_FILE: 'lock = ["locked_lemma"]\n',
    }
    project = GitWorkspace(tmp_path).record_baseline(files)
    assert json.loads(project.read_text(BASELINE_FILE))["pins"]["dep"] == "the folder ../dep"
    project.stage_changes({"../dep/Dep.lean": ("1 = 1", "0 = 0")})
    assert project.get_lint_findings() == []
    findings = project.get_check_findings()
    assert findings.errors == [("pin-changed", "lake-manifest.json")]
    assert "`dep/sources`" in findings.get_messages("pin-changed")


def test_unwritable_output_fails(built_workspace):
    built_workspace.run_check(f"--format=sarif={built_workspace.root / POLICY_FILE}/gate.sarif", exit_code=3)
