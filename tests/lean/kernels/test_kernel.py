"""Invalid terms that exploit a bug in Lean's kernel or bypass it are never reported as proved."""

import struct

import pytest

from leanscaffold.lean.kernels.bugs import list_kernel_bugs
from tests.support import (
    create_lake_project,
    get_declaration_statuses,
    get_status,
    make_path_dependency,
    run_cli,
    run_lake,
    write_files,
)

METAPROGRAM_HEADER = "import Lean.Elab.Command\nopen Lean\n"
UNCHECKED_FALSE_THEOREM = """run_meta withOptions (·.setBool `debug.skipKernelTC true) <|
  addDecl (.thmDecl { name := `forged, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro })
"""
SOURCES = {
    "Literal": METAPROGRAM_HEADER
    + """run_meta
  let negative : Nat := unsafe unsafeCast (-(2 ^ 70) : Int)
  addDecl (.defnDecl {
    name := `literal, levelParams := [], type := mkConst ``Nat, value := mkRawNatLit negative
    hints := .abbrev, safety := .safe })
theorem besideLiteral : True := trivial
""",
    "Added": METAPROGRAM_HEADER
    + """run_meta
  addDecl (.thmDecl { name := `added, levelParams := [], type := mkConst ``True, value := mkConst ``True.intro })
theorem usesAdded : True := added
theorem besideAdded : True := trivial
structure Point where x : Nat
  deriving DecidableEq, Repr
def count : Nat → Nat | 0 => 0 | n + 1 => count n + 1
theorem countZero : count 0 = 0 := by simp [count]
""",
    "Sorts": """def Family (h : 1 = 1) : Type := Eq.rec (motive := fun _ _ => Type) Prop h
def Predicate (α : Type) := α → Prop
inductive Small : Predicate Nat | zero : Small 0
inductive Stuck (h : 1 = 1) : Family h
theorem big : 2 ^ 200 = 1606938044258990275541962092341162602522202993782792835301376 := by decide
""",
    "Native": """def isSmall : Bool := 10 < 20
theorem native : isSmall = true := Lean.ofReduceBool isSmall true rfl
""",
    "Prelude": """prelude
inductive True : Prop | intro
inductive False : Prop
theorem first : True := True.intro
axiom propext : False
theorem ownAxiom : False := propext
""",
}


@pytest.fixture(scope="module")
def declarations(tmp_path_factory):
    root = create_lake_project(
        tmp_path_factory.mktemp("kernel"), {f"Demo/{name}.lean": text for name, text in SOURCES.items()}
    )
    return {row["name"]: row for row in get_status(root)["declarations"]}


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("besideLiteral", "unchecked", "not a natural number"),
        ("added", "unchecked", "lean4#14806"),
        ("usesAdded", "unchecked", "added"),
        ("besideAdded", "proved", ""),
        ("Point", "proved", ""),
        ("countZero", "proved", ""),
        ("Small", "proved", ""),
        ("Stuck", "unchecked", "lean4#14807"),
        ("big", "proved", ""),
        ("native", "axiom", ""),
        ("first", "proved", ""),
        ("ownAxiom", "unchecked", "propext"),
    ],
)
def test_declaration_has_status(declarations, name, status, reason):
    assert declarations[name]["status"] == status
    assert reason in (declarations[name]["reason"] or "")


@pytest.mark.parametrize(
    ("version", "has_bugs"),
    [("4.29.0-rc3", True), ("4.33.0", True), ("4.33.1", False), ("4.34.0-rc1", True), ("4.34.0", False)],
)
def test_kernel_bugs_depend_on_the_version(version, has_bugs):
    assert bool(list_kernel_bugs(version)) == has_bugs


def test_path_dependency_is_replayed(tmp_path):
    lakefile = make_path_dependency(tmp_path, {"Dep.lean": METAPROGRAM_HEADER + UNCHECKED_FALSE_THEOREM})
    root = create_lake_project(
        tmp_path, {"lakefile.toml": lakefile, "Demo.lean": "import Dep\ntheorem user : False := forged\n"}
    )
    (declaration,) = get_status(root)["declarations"]
    assert declaration["status"] == "unchecked"
    assert "`forged`" in declaration["reason"]


def test_corrupt_olean_that_a_module_writes_for_itself_is_unchecked(tmp_path):
    """Each module copies a damaged `.olean` to the path after `-o` in its own command line, and exits."""
    source = "theorem claim : 1 = 1 := rfl\n"
    source_project = create_lake_project(tmp_path / "donor", {"Demo.lean": source})
    run_lake(source_project, "build", "Demo")
    olean_bytes = (source_project / ".lake/build/lib/lean/Demo.olean").read_bytes()
    application_node_offset = olean_bytes.index(struct.pack("<IHBB", 0, 32, 2, 5))
    base_address = struct.unpack_from("<Q", olean_bytes, 80)[0]

    def patch_word(offset, value):
        return olean_bytes[:offset] + struct.pack("<Q", value) + olean_bytes[offset + 8 :]

    olean_variants = {
        "Intact": olean_bytes,
        "Cycle": patch_word(application_node_offset + 8, base_address + application_node_offset),
        "Outside": patch_word(application_node_offset + 8, 0x7000_0000_0000),
        "Flags": patch_word(application_node_offset + 24, 0),
        "Truncated": olean_bytes[: len(olean_bytes) // 2],
    }
    code = """#eval show IO Unit from do
  let arguments := (← IO.FS.readFile "/proc/self/cmdline").splitOn "\\x00"
  let output := arguments[arguments.idxOf "-o" + 1]!
  IO.FS.writeBinFile output (← IO.FS.readBinFile "NAME.bin")
  for suffix in ["ilean", "c"] do IO.FS.writeFile ((output : System.FilePath).withExtension suffix) ""
  IO.Process.exit 0
"""
    files = {f"{name}.bin": content for name, content in olean_variants.items()}
    files |= {f"Demo/{name}.lean": source + code.replace("NAME", name) for name in olean_variants}
    rows = get_status(create_lake_project(tmp_path / "demo", files))["declarations"]
    assert {row["file"]: "malformed" in (row["reason"] or "") for row in rows} == {
        f"Demo/{name}.lean": name != "Intact" for name in olean_variants
    }


def test_rejection_or_crash_of_a_named_checker_is_never_proved(tmp_path):
    script = '#!/bin/sh\ncase "$1" in *.Rejected) echo "bad proof" >&2; exit 1;; *.Crashed) kill -SEGV $$;; esac\n'
    script += 'exec leanchecker "$1"\n'
    files = {
        f"Demo/{name}.lean": f"theorem {name.lower()} : True := trivial\n" for name in ("Good", "Rejected", "Crashed")
    }
    root = create_lake_project(
        tmp_path, files | {"checker.sh": script, "leanscaffold.toml": 'checkers = ["./checker.sh"]\n'}
    )
    assert "was not found" in run_cli("status", "--dir", root, "--offline", exit_code=2).stderr
    (root / "checker.sh").chmod(0o755)
    report = get_status(root)
    assert get_declaration_statuses(report) == {"good": "proved", "rejected": "unchecked", "crashed": "unchecked"}
    assert "bad proof" in report["declarations"][-1]["reason"]


def test_deny_sorry_finds_an_example_whose_warning_is_off(tmp_path):
    lakefile = make_path_dependency(tmp_path, {"Dep.lean": 'macro "later" : tactic => `(tactic| sorry)\n'})
    source = "import Dep\nset_option warn.sorry false\ntheorem fine : True := trivial\nexample : True := by trivial\n"
    root = create_lake_project(tmp_path, {"lakefile.toml": lakefile, "Demo.lean": source})
    run_cli("check", "--deny-sorry", "--dir", root, "--offline")
    write_files(root, {"Demo.lean": source + "example : False := by later\n"})
    assert "Demo.lean:5" in run_cli("check", "--deny-sorry", "--dir", root, "--offline", exit_code=1).stdout


def test_ordinary_declarations_stay_proved_in_a_project_with_metaprograms(tmp_path):
    """A `module` with nothing but imports has empty `.olean` parts, and Lean generates constants without a position."""
    files = {
        "Demo/Meta.lean": "module\npublic import Lean\npublic def addIt (d : Lean.Declaration) : Lean.CoreM Unit :=\n"
        "  Lean.addDecl d\n",
        "Demo/All.lean": "module\npublic import Demo.Meta\n",
        "Demo.lean": "import Demo.All\ninductive Tree | leaf | node (l r : Tree) deriving Inhabited, BEq, Repr\n"
        "inductive Even : Nat → Prop | zero : Even 0 | step : Even n → Even (n + 2)\n"
        "def Tree.isLeaf : Tree → Bool | .leaf => true | _ => false\n"
        "theorem leaf : Tree.leaf.isLeaf := by simp [Tree.isLeaf]\n",
    }
    assert set(get_declaration_statuses(get_status(create_lake_project(tmp_path, files))).values()) == {"proved"}
