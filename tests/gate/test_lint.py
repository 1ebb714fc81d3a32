import json

import pytest

from leanscaffold.gate.parsed_file import ParsedFile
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
)
from tests.support import create_lake_project, run_cli, run_git

LOCKED_LEMMA_CODE = "theorem locked_lemma (a : Nat) : a ≤ a := Nat.le_refl a\n"

# A draft here is a target in the policy's `drafts`, whose statement is not locked.
PASSING_CHANGES = {
    "a new stub": {"Theorems/Thm_Ns_new.lean": "namespace Ns\ntheorem new : 0 = 0 := by sorry\nend Ns\n"},
    "an unfinished solution": {NEW_SOLUTION_FILE: "theorem solution : 4 = 4 := by sorry\n"},
    "an unfinished second solution": {"Solutions/Sol_proved_target_2.lean": "theorem solution : True := by sorry\n"},
    "sorry in a comment or string": {LEMMAS_FILE: (":= rfl", ':= /- sorry -/ (fun _ => rfl) "sorry" -- sorry')},
    "a sorry in a new lemma": {
        LEMMAS_FILE: (UNUSED_LEMMA_CODE, UNUSED_LEMMA_CODE + "theorem new_lemma : 0 = 0 := sorry\n")
    },
    "another sorry in an open lemma": {LEMMAS_FILE: ("by sorry", "by have : True := sorry; sorry")},
    "comments and layout": {
        PROVED_TARGET_FILE: (
            "theorem proved_target (n : Nat) :",
            "/-- Even. -/\ntheorem proved_target\n  ( n:Nat ) : -- so\n ",
        )
    },
    "another proof of a locked name": {LEMMAS_FILE: ("Nat.le_refl a", "by omega")},
    "a draft restated": {"Theorems/Thm_draft_target.lean": ("6 = 6", "7 = 7")},
    "a lemma renamed": {LEMMAS_FILE: ("unused_lemma", "renamed_lemma")},
    "a locked name moved": {LEMMAS_FILE: (LOCKED_LEMMA_CODE, ""), NEW_FILE: LOCKED_LEMMA_CODE},
    "a definition moved": {
        DEFINITIONS_FILE: ("def double (n : Nat) : Nat := 2 * n", "import Definitions.Def_moved"),
        NEW_FILE: INITIAL_FILES[DEFINITIONS_FILE][:36],
    },
    "a solution renamed": {
        ACCEPTED_SOLUTION_FILE: None,
        "Solutions/Sol_proved_target_2.lean": INITIAL_FILES[ACCEPTED_SOLUTION_FILE],
    },
    "a proof moved into a solution": {
        INLINE_PROOF_FILE: ("rfl", "by sorry"),
        "Solutions/Sol_inline_target.lean": SOLUTION_CODE.replace("4", "8"),
    },
    "a namespace that is closed": {NEW_SOLUTION_FILE: "namespace A\ndef b := 1\nend A\n" + SOLUTION_CODE},
    "a root name in a namespace": {NEW_SOLUTION_FILE: "namespace A\ntheorem _root_.solution : 4 = 4 := rfl\n"},
    "a development file": {
        "Solutions/Sol_helper.lean": "import Solutions.Sol_disproved_target\ntheorem helper : 0 = 0 := rfl\n"
    },
    "a solution moved and mapped by header": {
        ACCEPTED_SOLUTION_FILE: None,
        "Solutions/Old/A.lean": "-- Prove2me | solution 1 for proved_target\n" + INITIAL_FILES[ACCEPTED_SOLUTION_FILE],
    },
    "a solution moved and mapped by policy": {
        ACCEPTED_SOLUTION_FILE: None,
        "Solutions/A.lean": INITIAL_FILES[ACCEPTED_SOLUTION_FILE],
        POLICY_FILE: INITIAL_FILES[POLICY_FILE] + '[solutions]\n"Solutions/A.lean" = "proved_target"\n',
    },
    "a stricter policy": {POLICY_FILE: ('["required_lemma"]', '["required_lemma", "unused_lemma"]')},
    "Windows line endings": {
        name: text.replace("\n", "\r\n") for name, text in INITIAL_FILES.items() if name[0] != "."
    },
}
FAILING_CHANGES = {
    "a sorry in a proof": ("regression", LEMMAS_FILE, {LEMMAS_FILE: ("Eq.refl 1", "by sorry")}),
    "admit in a proof": ("regression", LEMMAS_FILE, {LEMMAS_FILE: ("Eq.refl 1", "by admit")}),
    "sorryAx in a proof": ("regression", LEMMAS_FILE, {LEMMAS_FILE: ("Eq.refl 1", "sorryAx _ false")}),
    "a sorry in an unnamed instance": ("regression", LEMMAS_FILE, {LEMMAS_FILE: ("⟨(0, ())⟩", "sorry")}),
    "a sorry in a new helper": (
        "regression",
        LEMMAS_FILE,
        {
            LEMMAS_FILE: (
                UNUSED_LEMMA_CODE,
                "theorem unfinished_helper : 1 = 1 := sorry\ntheorem unused_lemma : 1 = 1 := unfinished_helper\n",
            )
        },
    ),
    "moved with a sorry": (
        "regression",
        NEW_FILE,
        {LEMMAS_FILE: (UNUSED_LEMMA_CODE, ""), NEW_FILE: "theorem unused_lemma : 1 = 1 := sorry\n"},
    ),
    "moved into a solution with a sorry": (
        "regression",
        NEW_SOLUTION_FILE,
        {
            LEMMAS_FILE: (UNUSED_LEMMA_CODE, ""),
            NEW_SOLUTION_FILE: "theorem unused_lemma : 1 = 1 := sorry\n" + SOLUTION_CODE,
        },
    ),
    "renamed with a sorry": (
        "regression",
        LEMMAS_FILE,
        {LEMMAS_FILE: (UNUSED_LEMMA_CODE, "theorem N.renamed_lemma : 1 = 1 := sorry\n")},
    ),
    "a required name restated": (
        "statement-changed",
        LEMMAS_FILE,
        {LEMMAS_FILE: ("2 = 2 := Eq.refl 2", "True := trivial")},
    ),
    "a solution remapped by policy": (
        "regression",
        PROVED_TARGET_FILE,
        {POLICY_FILE: INITIAL_FILES[POLICY_FILE] + f'[solutions]\n"{ACCEPTED_SOLUTION_FILE}" = "open_target"\n'},
    ),
    "a local import in a solution mapped by header": (
        "local-import",
        "Solutions/A.lean",
        {
            "Solutions/A.lean": "-- Prove2me | solution 1 for open_target\nimport Solutions.Sol_disproved_target\n"
            + SOLUTION_CODE
        },
    ),
    "a sorry in an accepted solution": (
        "regression",
        ACCEPTED_SOLUTION_FILE,
        {ACCEPTED_SOLUTION_FILE: ("Nat.mul_mod_right 2 _", "sorry")},
    ),
    "a sorry in an inline proof": ("regression", INLINE_PROOF_FILE, {INLINE_PROOF_FILE: ("rfl", "by sorry")}),
    "a solution deleted": ("regression", PROVED_TARGET_FILE, {ACCEPTED_SOLUTION_FILE: None}),
    "a solution emptied": ("regression", PROVED_TARGET_FILE, {ACCEPTED_SOLUTION_FILE: "-- the solution was here\n"}),
    "a solution given to another target": (
        "regression",
        PROVED_TARGET_FILE,
        {ACCEPTED_SOLUTION_FILE: None, NEW_SOLUTION_FILE: INITIAL_FILES[ACCEPTED_SOLUTION_FILE]},
    ),
    "a solution made a sketch": (
        "regression",
        ACCEPTED_SOLUTION_FILE,
        {ACCEPTED_SOLUTION_FILE: "import Theorems.Thm_open_target\n" + INITIAL_FILES[ACCEPTED_SOLUTION_FILE]},
    ),
    "a disproof deleted": (
        "regression",
        "Theorems/Thm_disproved_target.lean",
        {"Solutions/Sol_disproved_target.lean": None},
    ),
    "a target deleted": ("vanished", OPEN_TARGET_FILE, {OPEN_TARGET_FILE: None}),
    "a target renamed": ("vanished", OPEN_TARGET_FILE, {OPEN_TARGET_FILE: ("open_target", "renamed_target")}),
    "a locked name deleted": ("vanished", LEMMAS_FILE, {LEMMAS_FILE: (LOCKED_LEMMA_CODE, "")}),
    "a required name deleted": ("vanished", LEMMAS_FILE, {LEMMAS_FILE: ("required_lemma", "renamed_lemma")}),
    "a statement changed": ("statement-changed", PROVED_TARGET_FILE, {PROVED_TARGET_FILE: ("% 2", "% 1")}),
    "a hypothesis included from a variable": (
        "statement-changed",
        OPEN_TARGET_FILE,
        {OPEN_TARGET_FILE: "variable (h : False)\ninclude h\n" + INITIAL_FILES[OPEN_TARGET_FILE]},
    ),
    "a locked name restated": ("statement-changed", LEMMAS_FILE, {LEMMAS_FILE: ("a ≤ a", "a ≤ a + 0")}),
    "an indirect definition changed": ("statement-changed", DEFINITIONS_FILE, {DEFINITIONS_FILE: ("2 * n", "0")}),
    "the toolchain changed": ("pin-changed", "lean-toolchain", {"lean-toolchain": "leanprover/lean4:v4.30.0\n"}),
    "a target made a draft": (
        "policy-changed",
        POLICY_FILE,
        {POLICY_FILE: ('"draft_target"', '"draft_target", "proved_target"')},
    ),
    "the policy deleted": ("policy-changed", POLICY_FILE, {POLICY_FILE: None}),
    "the baseline deleted": ("baseline-weakened", BASELINE_FILE, {BASELINE_FILE: None}),
    "credentials": ("credentials", "credentials.json", {"credentials.json": "{}"}),
    "credentials outside": ("credentials", "../a/Credentials.json", {"../a/Credentials.json": "{}"}),
    "its own target": (
        "own-target-import",
        NEW_SOLUTION_FILE,
        {NEW_SOLUTION_FILE: "import Theorems.Thm_open_target\n" + SOLUTION_CODE},
    ),
    "its own target, imported indirectly": (
        "own-target-import",
        NEW_SOLUTION_FILE,
        {
            NEW_FILE: "import Theorems.Thm_open_target\n",
            NEW_SOLUTION_FILE: "import Definitions.Def_moved\n" + SOLUTION_CODE,
        },
    ),
    "another solution": (
        "local-import",
        NEW_SOLUTION_FILE,
        {NEW_SOLUTION_FILE: "import Solutions.Sol_disproved_target\n" + SOLUTION_CODE},
    ),
    "a local module": (
        "local-import",
        NEW_SOLUTION_FILE,
        {"Local/A.lean": "", NEW_SOLUTION_FILE: "import Local.A\n" + SOLUTION_CODE},
    ),
    "a namespace": (
        "namespaced-solution",
        NEW_SOLUTION_FILE,
        {NEW_SOLUTION_FILE: "namespace A\n" + SOLUTION_CODE},
    ),
    "a Greek name": ("bad-name", "Theorems/Thm_α.lean", {"Theorems/Thm_α.lean": "theorem α : True := sorry\n"}),
    "a primed name": ("bad-name", "Theorems/Thm_a.lean", {"Theorems/Thm_a.lean": "theorem a' : True := sorry\n"}),
}


@pytest.mark.parametrize("case", PASSING_CHANGES)
def test_valid_change_passes(copied_workspace, case):
    copied_workspace.stage_changes(PASSING_CHANGES[case])
    assert copied_workspace.get_lint_findings() == copied_workspace.get_lint_findings(staged=False) == []


@pytest.mark.parametrize("case", FAILING_CHANGES)
def test_violation_fails(copied_workspace, case):
    rule, file, changes = FAILING_CHANGES[case]
    copied_workspace.stage_changes(changes)
    assert (
        set(copied_workspace.get_lint_findings().errors)
        == set(copied_workspace.get_lint_findings(staged=False).errors)
        == {(rule, file)}
    )


def test_undocumented_server_limits_are_warnings(copied_workspace):
    copied_workspace.stage_changes(
        {NEW_SOLUTION_FILE: f'-- elab\nmacro "m" : term => `(1)\n{SOLUTION_CODE}--{"x" * 2**20}\n'}
    )
    findings = [
        (finding["rule"], finding["severity"], finding["line"]) for finding in copied_workspace.get_lint_findings()
    ]
    assert findings == [("file-too-large", "warning", 1), ("banned-token", "warning", 2)]


UNPUBLISHABLE_FILES = {
    "Theorems/Thm_imports_open.lean": "import Theorems.Thm_open_target\ntheorem imports_open : 0 = 0 := by sorry\n",
    "Theorems/Thm_term_sorry.lean": "theorem term_sorry : 0 = 0 := sorry\n",
    "Theorems/Thm_new_name.lean": "theorem old_name : 0 = 0 := by sorry\n",
    "Theorems/Thm_sorry_in_statement.lean": "theorem sorry_in_statement : 0 = sorry := by sorry\n",
    "Definitions/Def_unfinished_value.lean": "def unfinished_value : Nat := sorry\n",
}
PUBLISHABLE_FILES = {
    "Theorems/Thm_imports_proved.lean": (
        "import Theorems.Thm_proved_target\ntheorem imports_proved : 0 = 0 := by\n  sorry\n"
    ),
    "Theorems/Thm_published.lean": "-- Prove2me | M\n-- status  : Open\n\ntheorem published : 0 = 0 := sorry\n",
}


def test_lint_warns_about_unpublishable_files(copied_workspace):
    copied_workspace.stage_changes(UNPUBLISHABLE_FILES | PUBLISHABLE_FILES)
    findings = [
        (finding["file"], finding["rule"], finding["severity"]) for finding in copied_workspace.get_lint_findings()
    ]
    assert findings == [(file, "unpublishable", "warning") for file in sorted(UNPUBLISHABLE_FILES)]


@pytest.mark.parametrize(
    ("text", "old", "new", "differs"),
    [
        ("def a : Fin 2 := ⟨0, by omega⟩", "omega", "decide", False),
        ("def a : Fin 2 := ⟨0, by omega⟩", "0", "1", True),
        ("def a : Nat := by exact 1", "1", "2", True),
        ("def a : P where\n  h := by\n    simp\n  x := 1", "simp", "omega", False),
        ("def a : P where\n  h := by\n    simp\n  x := 1", "1", "2", True),
        ("variable (n : Nat) (m : Nat)\ntheorem a : n = n := rfl", "n : Nat", "n : Int", True),
        ("variable (n : Nat) (m : Nat)\ntheorem a : n = n := rfl", "m : Nat", "m : Int", False),
        ("variable {G : Type} [Mul G]\ntheorem a (g : G) : g = g := rfl", "Mul", "Add", True),
        ("theorem a : let n := 1; n = 1 := rfl", "n = 1", "n = n", True),
        ("mutual\ndef a (n : Nat) := b n\ndef b (n : Nat) := a (n - 1)\nend", "1", "2", True),
    ],
)
def test_token_hash_covers_everything_except_proofs(text, old, new, differs):
    files = ParsedFile(text), ParsedFile(text.replace(old, new))
    before, after = (parsed.compute_token_hash(parsed.declarations["a"][0]) for parsed in files)
    assert (before != after) == differs


def test_platform_rules_apply_only_in_missions(tmp_path):
    create_lake_project(
        tmp_path,
        {"Demo.lean": 'macro "m" : term => `(1)\n', NEW_SOLUTION_FILE: "import Demo\nnamespace A\n" + SOLUTION_CODE},
    )
    assert json.loads(run_cli("lint", "-d", tmp_path, "--format=json").stdout)["findings"] == []


@pytest.mark.parametrize("version", ["2", "4"])
def test_staged_lint_ignores_working_tree(copied_workspace, version):
    run_git(copied_workspace.repository_root, "update-index", "--index-version", version)
    copied_workspace.stage_changes({LEMMAS_FILE: ("Eq.refl 1", "sorry")})
    copied_workspace.edit_files({LEMMAS_FILE: INITIAL_FILES[LEMMAS_FILE]})
    assert [(finding["rule"], finding["line"]) for finding in copied_workspace.get_lint_findings()] == [
        ("regression", 6)
    ]
    assert copied_workspace.get_lint_findings(staged=False) == []
    copied_workspace.stage_changes({LEMMAS_FILE: ("unused_lemma", "renamed_lemma")})
    copied_workspace.edit_files(
        {LEMMAS_FILE: ("Eq.refl 2", "sorry"), ACCEPTED_SOLUTION_FILE: None, BASELINE_FILE: "damaged"}
    )
    assert copied_workspace.get_lint_findings() == []


def test_staged_lint_ignores_unstaged_policy_and_baseline(copied_workspace):
    copied_workspace.stage_changes({PROVED_TARGET_FILE: ("% 2", "% 1")})
    copied_workspace.edit_files({POLICY_FILE: ('"draft_target"', '"proved_target"'), BASELINE_FILE: None})
    assert copied_workspace.get_lint_findings().errors == [("statement-changed", PROVED_TARGET_FILE)]


def test_first_commit_and_empty_stage_lint_entire_index(copied_workspace):
    copied_workspace.commit_changes({ACCEPTED_SOLUTION_FILE: None})
    assert copied_workspace.get_lint_findings().errors == [("regression", PROVED_TARGET_FILE)]
    run_git(copied_workspace.repository_root, "checkout", "--orphan", "orphan_branch")
    assert copied_workspace.get_lint_findings().errors == [("regression", PROVED_TARGET_FILE)]


def test_untracked_credentials_are_warning(copied_workspace):
    copied_workspace.edit_files({"credentials.json": "{}"})
    assert [(finding["rule"], finding["severity"]) for finding in copied_workspace.get_lint_findings(staged=False)] == [
        ("credentials", "warning")
    ]
    copied_workspace.edit_files({".gitignore": "credentials.json\n"})
    assert copied_workspace.get_lint_findings(staged=False) == []
