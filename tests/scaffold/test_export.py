"""`export` lists the unpublished files as upload fields, in a valid order."""

import json

from leanscaffold.api.export import export_uploads
from leanscaffold.config import Config, Context
from tests.support import create_prove2me_workspace, run_cli

THEOREM_IN_NAMESPACE = """\
import Definitions.Def_Twice

open Nat

namespace A
variable (n : Nat)
/-- Doubling does not decrease. -/
theorem leaf : n ≤ twice n := by sorry
end A
"""
WORKSPACE_FILES = {
    "Definitions/Def_Twice.lean": "def twice (n : Nat) := n + n\n",
    "Definitions/Def_Bounded.lean": "import Theorems.Thm_goal\ndef one : {n // 1 ≤ n} := ⟨twice 1, goal⟩\n",
    "Definitions/Def_Blocked.lean": "import Theorems.Thm_wrong\ndef blocked := 1\n",
    "Theorems/Thm_A_leaf.lean": THEOREM_IN_NAMESPACE,
    "Theorems/Thm_goal.lean": "import Definitions.Def_Twice\ntheorem goal : 1 ≤ twice 1 := by sorry\n",
    "Theorems/Thm_unstated.lean": "theorem unstated : (sorry : Prop) := by sorry\n",
    "Theorems/Thm_wrong.lean": (
        "-- Prove2me | Theorems.Thm_wrong\n-- name    : wrong\n-- status  : Open\n"
        "-- url     : https://prove2.me/theorems/id-1\n\ntheorem wrong : 0 = 1 := by sorry\n"
    ),
    "Solutions/Sol_goal.lean": "import Theorems.Thm_A_leaf\ntheorem solution : 1 ≤ twice 1 := A.leaf 1\n",
    "Solutions/Sol_A_leaf.lean": (
        "import Definitions.Def_Twice\ntheorem solution (n : Nat) : n ≤ twice n := Nat.le_add_left n n\n"
    ),
    "Solutions/Sol_wrong.lean": "theorem solution : ¬ 0 = 1 := by decide\n",
    "Solutions/Sol_wrong_2.lean": "theorem solution : 0 = 1 := sorry\n",
}


def test_uploads_follow_their_requirements(root):
    result = json.loads(
        run_cli(
            "export", "--dir", create_prove2me_workspace(root, WORKSPACE_FILES), "--offline", "--format", "json"
        ).stdout
    )
    items = {item["file"].split("/")[1].removesuffix(".lean"): item for item in result["items"]}
    get_upload_index = list(items).index
    assert (
        get_upload_index("Def_Twice")
        < get_upload_index("Thm_A_leaf")
        < get_upload_index("Sol_goal")
        < get_upload_index("Def_Bounded")
    )
    assert get_upload_index("Thm_goal") < get_upload_index("Sol_goal") and get_upload_index(
        "Sol_A_leaf"
    ) < get_upload_index("Def_Bounded")
    assert (items["Sol_wrong"]["proof_type"], items["Sol_wrong"]["theorem_id"]) == ("disprove", "id-1")
    assert items["Sol_goal"]["content"] == WORKSPACE_FILES["Solutions/Sol_goal.lean"] and len(items) == 7
    assert [skipped_file["file"] for skipped_file in result["skipped"]] == [
        "Definitions/Def_Blocked.lean",
        "Solutions/Sol_wrong_2.lean",
        "Theorems/Thm_unstated.lean",
    ]


def test_preamble_and_statement_partition_the_code(root):
    result = export_uploads(
        create_prove2me_workspace(root, WORKSPACE_FILES),
        Context(Config.from_environment(offline=True)),
        solutions=False,
    )
    (upload,) = (item for item in result.items if item.theorem_name == "A.leaf")
    assert upload.preamble == "import Definitions.Def_Twice\n\nopen Nat"
    assert f"{upload.preamble}\n\n{upload.formal_statement}\n" == THEOREM_IN_NAMESPACE
    assert upload.natural_language_statement == "Doubling does not decrease."
    assert "formal_statement:\n     namespace A" in run_cli("export", "--dir", root, "--no-solutions").stdout
