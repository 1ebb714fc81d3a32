"""Real project layouts, and the invalidation of cached results."""

import json
import os

import pytest

from tests.support import (
    create_lake_project,
    create_prove2me_workspace,
    get_declaration_statuses,
    get_status,
    run_cli,
    write_files,
)

PROVE2ME_LAKEFILE = """import Lake
open Lake DSL

package prove2me where
  leanOptions := #[⟨`autoImplicit, false⟩]

lean_lib Definitions
lean_lib Theorems
@[default_target] lean_lib Solutions
"""
FORGED_PROOF_TEMPLATE = """import Lean.Elab.Command
open Lean in
run_cmd Elab.Command.liftCoreM <| withOptions (·.setBool `debug.skipKernelTC true) do
  addDecl (.thmDecl { name := `NAME, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro })
"""


def test_prove2me_workspace_works_unmodified(tmp_path):
    files = {
        "lean-toolchain": "leanprover/lean4:v4.33.0\r\n",
        "lakefile.lean": PROVE2ME_LAKEFILE,
        "Theorems/Thm_one.lean": "theorem one : 1 = 1 := by sorry\n",
        "Solutions/Sol_one.lean": "theorem solution : 1 = 1 := rfl\n",
        "Solutions/SmokeTest.lean": "example : True := trivial\n",
        "Scratch.lean": "this is not Lean\n",
    }
    report = get_status(write_files(tmp_path, files))
    assert [(row["name"], row["state"]) for row in report["targets"]] == [("one", "proved")]
    assert report["errors"] == []
    assert [(row["rule"], row["file"]) for row in report["notices"]] == [("uncovered-file", "Scratch.lean")]


def test_edit_with_same_size_and_mtime_invalidates_dependents(tmp_path):
    root = create_lake_project(
        tmp_path,
        {
            "Demo/Base.lean": "theorem base : 1 = 1 := rfl  \n",
            "Demo/Top.lean": "import Demo.Base\ntheorem top : 1 = 1 := base\n",
        },
    )
    assert get_declaration_statuses(get_status(root)) == {"base": "proved", "top": "proved"}
    base = root / "Demo" / "Base.lean"
    original_stat = base.stat()
    base.write_text("theorem base : 1 = 1 := sorry\n")
    os.utime(base, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert base.stat().st_size == original_stat.st_size
    assert get_declaration_statuses(get_status(root)) == {"base": "sorry", "top": "depends-on-sorry"}

    write_files(root, {"leanscaffold.toml": 'ignore = ["Demo/Top.lean"]\n'})
    second_run = run_cli("status", "--dir", root, "--offline", "--format", "json")
    assert (get_declaration_statuses(json.loads(second_run.stdout)), second_run.stderr) == ({"base": "sorry"}, "")

    (root / "leanscaffold.toml").unlink()
    base.unlink()
    assert get_declaration_statuses(get_status(root)) == {"top": "unchecked"}


@pytest.mark.needs("bwrap")
def test_dependency_edit_invalidates_report(tmp_path):
    other_package_files = {"lakefile.toml": 'name = "other"\n[[lean_lib]]\nname = "Other"\n'}
    write_files(tmp_path / "other", other_package_files | {"Other.lean": "theorem upstream : True := trivial\n"})
    lakefile = 'name = "demo"\n[[require]]\nname = "other"\npath = "../other"\n[[lean_lib]]\nname = "Demo"\n'
    root = create_lake_project(
        tmp_path / "demo", {"lakefile.toml": lakefile, "Demo.lean": "import Other\ndef downstream := upstream\n"}
    )
    assert get_declaration_statuses(get_status(root)) == {"downstream": "proved"}
    write_files(tmp_path / "other", {"Other.lean": "theorem upstream : True := sorry\n"})
    assert get_status(root, "--sandbox")["declarations"][0]["blocked_by"] == ["upstream"]


def test_no_replay_is_reported_and_affects_no_verdict_or_later_run(tmp_path):
    files = {
        "Definitions/Def_forged.lean": FORGED_PROOF_TEMPLATE.replace("NAME", "forged"),
        "Theorems/Thm_absurdity.lean": "theorem absurdity : False := by sorry\n",
        "Solutions/Sol_absurdity.lean": FORGED_PROOF_TEMPLATE.replace("NAME", "solution"),
    }
    root = create_prove2me_workspace(tmp_path, files)
    unreplayed_report = get_status(root, "--no-replay")
    assert (unreplayed_report["replayed"], unreplayed_report["solutions"][0]["verdict"]) == (False, "failed")
    replayed_report = get_status(root)
    assert (replayed_report["replayed"], get_declaration_statuses(replayed_report)["forged"]) == (True, "error")


def test_solution_cannot_redeclare_allowed_axiom(tmp_path):
    files = {
        "leanscaffold.toml": 'allowed-axioms = ["propext", "given", "assumed"]\n',
        "Definitions/Def_given.lean": "axiom given : 1 = 2\n",
        "Theorems/Thm_assumed.lean": "axiom assumed : 3 = 4\n",
        "Theorems/Thm_result.lean": "theorem result : 2 = 1 := by sorry\n",
        "Solutions/Sol_result.lean": "axiom given : False\ntheorem solution : 2 = 1 := given.elim\n",
        "Solutions/Sol_result_2.lean": "import Definitions.Def_given\ntheorem solution : 2 = 1 := given.symm\n",
    }
    root = create_prove2me_workspace(tmp_path, files)
    report = get_status(root)
    assert [row["verdict"] for row in report["solutions"]] == ["failed", "accepted"]
    assert [row["state"] for row in report["targets"]] == ["open", "proved"]
    write_files(root, {"Solutions/Sol_result_3.lean": "theorem solution : ¬2 = 1 := nofun\n"})
    assert get_status(root)["targets"][1]["state"] == "error"


def test_missing_definition_is_reported_as_cause(tmp_path):
    page = "\n".join(
        [
            "A small claim\nOpen\nTiny.claim",
            "by someone · Jan 1, 2026 · Mathlib 0df444a (Lean v4.33.1)\n\nIt is small.\n",
            "Preamble\nimport Definitions.Def_Tiny_Size\n",
            "Formal statement\ntheorem Tiny.claim : Tiny.size < 3 := by sorry\n\nSource\nFolklore\n",
        ]
    )
    write_files(tmp_path, {"page.txt": page})
    run_cli("init", tmp_path / "page.txt", "--dir", tmp_path / "workspace", "--offline", "--no-mathlib")
    report = get_status(tmp_path / "workspace")
    (target,) = report["targets"]
    assert target["state"] == "error"
    assert "Definitions/Def_Tiny_Size.lean, which is a placeholder" in target["reason"]
    assert "placeholder" in report["declarations"][0]["reason"]


def test_sketch_on_platform_proved_target_suggests_download(tmp_path):
    header = "-- Prove2me | Theorems.Thm_imported\n-- status  : Proved\n\n"
    files = {
        "Theorems/Thm_imported.lean": header + "theorem imported : 1 = 1 := sorry\n",
        "Theorems/Thm_next.lean": "theorem next : 1 = 1 := sorry\n",
        "Solutions/Sol_next.lean": "import Theorems.Thm_imported\ntheorem solution : 1 = 1 := imported\n",
    }
    published_target, dependent_target = get_status(create_prove2me_workspace(tmp_path, files))["targets"]
    assert (published_target["state"], published_target["platform_status"]) == ("open", "Proved")
    assert "leanscaffold init --solutions imported" in dependent_target["reason"]
