"""`solve`: the files that it writes, the target names that it accepts, and the input that it rejects."""

import json
import subprocess

import pytest

from leanscaffold.errors import InputError
from leanscaffold.scaffold.solution_template.solution_file import create_solution_file, write_solution_file
from tests.support import create_prove2me_workspace, make_cli_command, run_cli, write_files

TARGET_CODE = "import Definitions.Def_d\n\nnamespace A\n\ntheorem b (n : Nat) :\n    n < size := by sorry\n\nend A\n"
WORKSPACE_FILES = {"Definitions/Def_d.lean": "def A.size := 1\n", "Theorems/Thm_A_b.lean": TARGET_CODE}
EXPECTED_SOLUTION = (
    "-- Prove2me | solution 1 for A.b\n\nimport Definitions.Def_d\n\nopen A\n\n"
    "theorem solution (n : Nat) :\n    n < size := by sorry\n"
)


@pytest.fixture
def root(tmp_path):
    return create_prove2me_workspace(tmp_path, WORKSPACE_FILES)


def test_solve_works_without_lean(root):
    process = run_cli("solve", "A.b", cwd=root / "Theorems", env={"PATH": "", "XDG_CACHE_HOME": str(root / "cache")})
    assert "Sol_A_b.lean:8" in process.stdout
    assert (root / "Solutions/Sol_A_b.lean").read_text() == EXPECTED_SOLUTION


def test_namespaced_disproof_json_output(root):
    solution = json.loads(
        run_cli("solve", "b", "--disprove", "--keep-namespace", "-d", root, "--format", "json").stdout
    )
    assert solution["code"] == (root / solution["file"]).read_text()
    assert "namespace A\n\ntheorem _root_.solution : ¬ (∀ (n : Nat),\n    n < size) := by sorry\n" in solution["code"]
    assert solution["code"].split("\n")[solution["line"] - 1].endswith("sorry")


def test_name_conflict_with_core_lean(root):
    create_prove2me_workspace(
        root, {"Definitions/Def_d.lean": "def A.id := 1\n", "Theorems/Thm_A_b.lean": TARGET_CODE.replace("size", "id")}
    )
    assert "`id` could be ambiguous outside A" in run_cli("solve", "A.b", "-d", root).stderr


@pytest.mark.parametrize(
    ("source", "has_conflict"),
    [
        ("def size := 2", True),
        ("class C where\n  size : Nat\nexport C (size)", True),
        ("structure Opened where\n  size : Nat", True),
        ("inductive Opened | size", True),
        ("namespace Closed\ndef size := 2", False),
        ("namespace Opened\nprotected def size := 2", False),
        ("private def size := 2 -- def size", False),
    ],
)
def test_name_conflict_with_package(root, source, has_conflict):
    package_files = {".lake/packages/lib/Lib.lean": "import Lib.Deep", ".lake/packages/lib/Lib/Deep.lean": source}
    create_prove2me_workspace(
        root,
        package_files
        | {"Theorems/Thm_A_b.lean": "import Lib\n" + TARGET_CODE.replace("\nnamespace", "open Opened\nnamespace")},
    )
    assert ("_root_.solution" in create_solution_file(root, "A.b").code) == has_conflict


@pytest.mark.parametrize("name", ["A.b", " b ", "A_b", "Theorems/Thm_A_b.lean", "Thm_A_b", "Theorems.Thm_A_b"])
def test_target_name_forms_are_resolved(root, name):
    assert create_solution_file(root, name).code == EXPECTED_SOLUTION


def test_target_with_crlf_and_byte_order_mark(root):
    create_prove2me_workspace(
        root, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in WORKSPACE_FILES.items()}
    )
    assert create_solution_file(root, "A.b").code == EXPECTED_SOLUTION


def test_existing_solution_is_not_overwritten(root):
    create_prove2me_workspace(
        root, {"Solutions/Sol_A_b.lean": "user content", "Theorems/Thm_A_b_2.lean": "theorem A.b_2 : True := sorry"}
    )
    (root / "Solutions/Sol_A_b_3.lean").symlink_to("nowhere")
    assert create_solution_file(root, "A.b").file == "Solutions/Sol_A_b_4.lean"
    assert (root / "Solutions/Sol_A_b.lean").read_text() == "user content"
    assert not (root / "Solutions/nowhere").exists()


def test_output_option_rejects_lean_file(root):
    solution_path = (
        create_prove2me_workspace(root, {"Solutions/Sol_A_b.lean": "user content"}) / "Solutions/Sol_A_b.lean"
    )
    run_cli("solve", "A.b", "-d", root, "--output", solution_path, exit_code=2)
    assert [path.read_text() for path in solution_path.parent.iterdir()] == ["user content"]


def test_concurrent_runs_get_distinct_files(root):
    processes = [
        subprocess.Popen(make_cli_command("solve", "A.b", "-d", root), stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    headers = [path.read_text().partition("\n")[0] for path in sorted(root.glob("Solutions/*"))]
    assert headers == [f"-- Prove2me | solution {number} for A.b" for number in (1, 2, 3)]


def test_disproof_replaces_imported_target_with_its_imports(root):
    create_prove2me_workspace(root, {"Theorems/Thm_c.lean": "import Theorems.Thm_A_b\ntheorem c : A.size = 2 := sorry"})
    assert "\nimport Theorems.Thm_A_b\n" in create_solution_file(root, "c").code
    assert "\n\nimport Definitions.Def_d\n\n" in create_solution_file(root, "c", disprove=True).code


@pytest.mark.parametrize(
    ("text", "disprove", "notice"),
    [
        ("def n : Nat := sorry\ntheorem c : n = 1 := sorry", False, "has a `sorry` of its own"),
        ("set_option autoImplicit true\ntheorem c : n = 1 := sorry", True, "turns `autoImplicit` on"),
        ("class K (α : Type)\nvariable {α} {k : K α}\ntheorem c (a : α) : a = a := sorry", True, "the class `K`"),
    ],
)
def test_solution_template_has_notices(root, text, disprove, notice):
    create_prove2me_workspace(root, {"Theorems/Thm_c.lean": text})
    (actual_notice,) = create_solution_file(root, "c", disprove=disprove).notices
    assert notice in actual_notice


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no theorem here"),
        (b"\n\xff", "Thm_c.lean:2: this is not UTF-8"),
        ("theorem c (n : Nat)", "Thm_c.lean:1: `c` has no `:` and claim"),
        ("\ntheorem c : (sorry : Prop) := by sorry", "Thm_c.lean:2: `c` is not stated yet"),
        (" " * 2**20 + "theorem c : True := sorry", "limit of 1,048,576 bytes"),
        ("section\n" * 1001 + "theorem c : True := sorry", "limit of 1,000 commands"),
        ("variable" + " (n : Nat)" * 2000 + "\ntheorem c : True := sorry", "limit of 20,000 characters"),
    ],
    ids=range(7),
)
def test_invalid_target_is_rejected(root, text, message):
    create_prove2me_workspace(root, {"Theorems/Thm_c.lean": text})
    with pytest.raises(InputError) as error_info:
        create_solution_file(root, "c")
    assert message in str(error_info.value)
    assert not (root / "Solutions").exists()


def test_unknown_or_ambiguous_name_is_rejected(root):
    create_prove2me_workspace(root, {"Theorems/Thm_B_b.lean": "theorem B.b : True := sorry"})
    assert "Name one in full: A.b, B.b." in run_cli("solve", "b", "-d", root, exit_code=2).stderr
    assert "The nearest: A.b." in run_cli("solve", "a.b", "-d", root, exit_code=2).stderr


def test_workspace_without_lakefile(tmp_path):
    write_files(tmp_path, WORKSPACE_FILES)
    assert create_solution_file(tmp_path, "A.b").code == EXPECTED_SOLUTION


def test_given_code_gets_next_number_and_keeps_header_fields(root):
    assert write_solution_file(root, "A.b", "proof\n")[1] == "-- Prove2me | solution 1 for A.b\n\nproof\n"
    file, content = write_solution_file(root, "A.b", "-- Prove2me | solution 1 for A.b\n-- author  : ada\n\nproof\n")
    assert file == "Solutions/Sol_A_b_2.lean"
    assert content == (root / file).read_text() == "-- Prove2me | solution 2 for A.b\n-- author  : ada\n\nproof\n"
