"""Modules that use many features of Lean, and a comparison of their compiled files with plain Lean's."""

import shutil

from tests.support import LIBRARY_LAKEFILE, run_lake

GLOB_LAKEFILE = LIBRARY_LAKEFILE + 'globs = ["Demo.+"]\nleanOptions = { autoImplicit = false, pp.unicode.fun = true }\n'
BASE_MODULE = """/- A comment above the imports. -/
import Lean.Elab.Command
@[simp] def size : Nat := 2
notation "SIZE" => size
instance : Inhabited (Fin size) := ⟨⟨0, by decide⟩⟩
elab "file_name%" : term => return Lean.mkStrLit (← Lean.getFileName)
"""
IMPORTING_MODULE_TEMPLATE = """-- é
import Demo.Base

private def getOrDefault : Option Nat → Nat
  | some n => n
  | none => SIZE
theorem useINDEX (unused : 1 = 1) : getOrDefault none = 2 := by simp [getOrDefault, Nat.add_comm]
theorem unprovedINDEX : size = 3 := sorry
@[deprecated rfl (since := "2027")] theorem oldINDEX : size = 2 := rfl
theorem stepsINDEX : size = 2 ∧ size = 2 := by
  constructor
  · exact oldINDEX
  · have _other := oldINDEX
    simp [Nat.add_comm]
def valueINDEX : Fin size × String := (default, file_name%)
"""


def read_artifacts(root):
    paths = (path for path in (root / ".lake/build").rglob("*") if path.suffix in (".olean", ".ilean", ".c"))
    return {path: path.read_bytes() for path in paths}


def assert_artifacts_equal_those_of_lake_build(root):
    run_lake(root, "build", "--no-build", "Demo")
    artifacts = read_artifacts(root)
    shutil.rmtree(root / ".lake/build")
    run_lake(root, "build", "Demo")
    assert [path.name for path, content in read_artifacts(root).items() if content != artifacts[path]] == []
