"""A mission in a subdirectory of a git repository, with a baseline from real Lean, and helpers that edit it.

The commit with the tag `initial` has `INITIAL_FILES` and their baseline.
"""

import json
import shutil

from leanscaffold.gate.lint import lint_workspace
from leanscaffold.progress import Progress
from tests.support import create_prove2me_workspace, run_cli, run_git, write_files

BASELINE_FILE, POLICY_FILE = "proof-status.json", "leanscaffold.toml"
DEFINITIONS_FILE, LEMMAS_FILE, NEW_FILE = (f"Definitions/Def_{name}.lean" for name in ("base", "lemmas", "moved"))
PROVED_TARGET_FILE, ACCEPTED_SOLUTION_FILE = "Theorems/Thm_proved_target.lean", "Solutions/Sol_proved_target.lean"
OPEN_TARGET_FILE, NEW_SOLUTION_FILE, INLINE_PROOF_FILE = (
    "Theorems/Thm_open_target.lean",
    "Solutions/Sol_open_target.lean",
    "Theorems/Thm_inline_target.lean",
)
UNUSED_LEMMA_CODE = "theorem unused_lemma : 1 = 1 := Eq.refl 1\n"
SOLUTION_CODE = "theorem solution : 4 = 4 := rfl\n"
INITIAL_FILES = {
    ".gitignore": ".lake\n",
    POLICY_FILE: (
        'lock = ["locked_lemma"]\n'
        'require = ["required_lemma"]\n'
        'drafts = ["draft_target"]\n'
        'ignore = ["Definitions/Ignored"]\n'
    ),
    DEFINITIONS_FILE: """\
def double (n : Nat) : Nat := 2 * n
def quad (n : Nat) : Nat := double (double n)
""",
    LEMMAS_FILE: """\
-- Prove2me | Definitions.Def_lemmas
-- status  : Definition
theorem base_lemma (n : Nat) : n + 0 = n := rfl
theorem direct_dependent : 3 + 0 = 3 := base_lemma 3
theorem transitive_dependent : 3 + 0 = 3 ∧ True := ⟨direct_dependent, trivial⟩
theorem unused_lemma : 1 = 1 := Eq.refl 1
theorem required_lemma : 2 = 2 := Eq.refl 2
theorem unfinished_lemma : 5 = 5 := by sorry
theorem locked_lemma (a : Nat) : a ≤ a := Nat.le_refl a
instance : Inhabited (Fin 3 × Unit) := ⟨(0, ())⟩
""",
    PROVED_TARGET_FILE: "import Definitions.Def_base\n\ntheorem proved_target (n : Nat) : quad n % 2 = 0 := by sorry\n",
    ACCEPTED_SOLUTION_FILE: (
        "import Definitions.Def_base\n\ntheorem solution (n : Nat) : quad n % 2 = 0 := Nat.mul_mod_right 2 _\n"
    ),
    "Theorems/Thm_dependent_target.lean": (
        "import Definitions.Def_base\n\ntheorem dependent_target : quad 7 % 2 = 0 := by sorry\n"
    ),
    "Solutions/Sol_dependent_target.lean": (
        "import Theorems.Thm_proved_target\n\ntheorem solution : quad 7 % 2 = 0 := proved_target 7\n"
    ),
    "Theorems/Thm_disproved_target.lean": "theorem disproved_target : 1 = 2 := by sorry\n",
    "Solutions/Sol_disproved_target.lean": "theorem solution : ¬ 1 = 2 := by decide\n",
    "Theorems/Thm_open_target.lean": "theorem open_target : 4 = 4 := by sorry\n",
    "Theorems/Thm_draft_target.lean": "theorem draft_target : 6 = 6 := by sorry\n",
    "Theorems/Thm_inline_target.lean": "theorem inline_target : 8 = 8 := rfl\n",
}


class Findings(list):
    @property
    def errors(self):
        return sorted((finding["rule"], finding["file"]) for finding in self if finding["severity"] == "error")

    def get_messages(self, rule):
        return "\n".join(finding["message"] for finding in self if finding["rule"] == rule)


class GitWorkspace:
    def __init__(self, repository_root, offline=True):
        self._options = ["--offline"] if offline else []
        self.repository_root, self.root = repository_root, repository_root / "proofs"

    def record_baseline(self, files):
        create_prove2me_workspace(self.root, files)
        run_git(self.repository_root, "init", "--initial-branch=main")
        self.get_check_findings("--update")
        self.commit_changes()
        run_git(self.repository_root, "tag", "initial")
        return self

    def copy_to(self, repository_root):
        """Copy the repository to `repository_root`, without the build."""
        return GitWorkspace(
            shutil.copytree(self.repository_root, repository_root, ignore=shutil.ignore_patterns(".lake"))
        )

    def reset_files(self):
        run_git(self.repository_root, "reset", "--hard", "initial")
        run_git(self.repository_root, "clean", "-fd")

    def edit_files(self, changes):
        """Apply `changes`. A value is the new text, None to delete the file, or pairs of old and new substrings."""
        for name, change in changes.items():
            if change is None:
                (self.root / name).unlink()
                continue
            if isinstance(change, tuple):
                text = self.read_text(name)
                for old, new in zip(change[::2], change[1::2], strict=True):
                    assert old in text
                    text = text.replace(old, new)
                change = text
            write_files(self.root, {name: change})

    def read_text(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def stage_changes(self, changes=None):
        self.edit_files(changes or {})
        run_git(self.repository_root, "add", "-A")

    def commit_changes(self, changes=None):
        self.stage_changes(changes)
        run_git(self.repository_root, "commit", "--allow-empty", "-m", "Edit files")

    def run_check(self, *arguments, exit_code=0):
        return run_cli("check", "--dir", self.root, *self._options, *arguments, exit_code=exit_code)

    def get_check_findings(self, *arguments):
        """Run `check`, assert that its exit code agrees with its findings, and return them."""
        process = self.run_check("--format", "json", *arguments, exit_code=None)
        assert process.returncode in (0, 1), process.stderr
        self.last_check_result = json.loads(process.stdout)
        findings = Findings(self.last_check_result["findings"])
        assert process.returncode == bool(findings.errors) != self.last_check_result["passed"]
        assert all(finding["hint"] and finding["line"] >= 1 for finding in findings)
        return findings

    def get_lint_findings(self, staged=True):
        result = lint_workspace(self.root, staged=staged, progress=Progress())
        return Findings(
            {key: getattr(finding, key) for key in finding.__struct_fields__} for finding in result.findings
        )
