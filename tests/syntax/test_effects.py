"""What the text of a Lean file shows that it can do while it is elaborated."""

import subprocess

import pytest

from leanscaffold.syntax.effects import ElaborationEffect, find_effects, may_read_files

PRINT_PATH_FUNCTIONS = """import Lean
open Lean
run_meta do
  for (name, info) in (← getEnv).constants.map₁ do
    if [``IO, ``EIO, ``BaseIO].any info.type.getForallBody.isAppOf && !name.isInternal then
      if info.type.getUsedConstants.any [``System.FilePath, ``SearchPath].contains then IO.println name
"""


def test_every_io_function_of_lean_with_a_path_in_its_type_is_detected():
    process = subprocess.run(["lean", "--stdin"], input=PRINT_PATH_FUNCTIONS, capture_output=True, encoding="utf-8")
    names = process.stdout.split()
    assert {"IO.FS.readFile", "Lean.findOLean"} < set(names), process.stdout
    assert [name for name in names if ElaborationEffect.IO not in find_effects(name)] == []


@pytest.mark.parametrize(
    "code",
    [
        'open Lean IO in\nrun_cmd logInfo (← getEnv "HOME").get!',
        'open Lean\n  Elab IO\nrun_cmd logInfo (← getEnv "HOME").get!',
        "run_meta discard <| (← searchPathRef.get).findAllWithExt extension",
        "@[inline, tactic customTactic] def run : type_of% other := fun _ => IO.FS.readFile path",
        "def run := IO.FS.readFile path\nattribute [local tactic customTactic] run",
        "@[norm_num f _] def run : NormNumExt where eval _ := IO.FS.readFile path",
        'def text := include_str "note.txt"',
    ],
)
def test_code_that_can_read_a_file_during_elaboration_is_detected(code):
    assert may_read_files(find_effects(code))


@pytest.mark.parametrize(
    "code",
    [
        "import Mathlib.Tactic\n@[simp] theorem positive : 0 < 1 := by norm_num [Nat.one_pos]",
        'def main : IO Unit := do IO.println (← IO.FS.readFile "note.txt")',
        'open Lean\nelab "count" : command => do logInfo m!"{(← getEnv).header.moduleData.size}"',
        '-- IO.FS.readFile\n#eval "IO.FS.readFile"',
    ],
)
def test_code_that_reads_no_file_during_elaboration_is_not_detected(code):
    assert not may_read_files(find_effects(code))
