"""`init --keep-proofs` on real Lean."""

import pytest

from tests.support import TOOLCHAIN, get_status, run_cli, write_files

LEAN_FILE_WITH_PROOFS = """\
namespace Demo
variable {α : Type u}

def size : List α → Nat
  | [] => 0
  | _ :: rest => size rest + 1

@[simp] theorem size_nil : size ([] : List α) = 0 := rfl

theorem size_eq : ∀ xs : List α, size xs = xs.length
  | [] => rfl
  | _ :: rest => congrArg (· + 1) (size_eq rest)

private theorem size_pos (a : α) (xs : List α) : 0 < size (a :: xs) := Nat.succ_pos _

theorem needs_rfl (n : Nat) (h : n = 0) : n = size ([] : List α) := by
  dsimp
  exact h

open List in
theorem List.size_append (xs ys : List α) : size (xs ++ ys) = size xs + size ys := by
  simp only [size_eq, length_append]

def first (a : α) (xs : List α) : Fin (size (a :: xs)) := ⟨0, size_pos a xs⟩

theorem first_val (a : α) (xs : List α) : (first a xs).val = 0 := by simp [first]

theorem unfinished : size [1] = 1 := sorry

theorem dependent : 1 = size [1] := unfinished.symm

theorem by_native : size [1, 2] = 2 := by native_decide

theorem «two words» : True := trivial
end Demo
"""


def run_init(source, root, **options):
    pin_options = ("--no-mathlib", "--toolchain", TOOLCHAIN)
    return run_cli("init", source, "--keep-proofs", "--dir", root, "--offline", *pin_options, **options)


def test_each_proved_theorem_stays_proved(tmp_path):
    source, root = write_files(tmp_path, {"Sizes.lean": LEAN_FILE_WITH_PROOFS}) / "Sizes.lean", tmp_path / "work"
    notices = run_init(source, root).stderr
    report = get_status(root)

    states = {target["name"].removeprefix("Demo."): target["state"] for target in report["targets"]}
    proved_names = ("size_nil", "size_eq", "size_pos", "needs_rfl", "List.size_append", "first_val")
    assert states == dict.fromkeys(proved_names, "proved") | {
        "unfinished": "open",
        "dependent": "sketch",
        "by_native": "open",
    }
    imported_targets = {solution["target"]: solution["children"] for solution in report["solutions"]}
    assert imported_targets["Demo.List.size_append"] == ["Demo.size_eq"]
    assert "Sizes.lean:32: `Demo.by_native` gets no solution" in notices
    assert "are proved in Definitions/: Demo.«two words»" in notices


def test_a_conflict_writes_nothing(tmp_path):
    existing = "theorem one : 2 = 2 := by sorry\n"
    write_files(tmp_path, {"One.lean": "theorem one : 1 = 1 := rfl\n", "work/Theorems/Thm_one.lean": existing})
    assert "Thm_one.lean: this file differs" in run_init(tmp_path / "One.lean", tmp_path / "work", exit_code=2).stderr
    assert [path.name for path in (tmp_path / "work").rglob("*")] == ["Theorems", "Thm_one.lean"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("theorem one : 1 = 1 := rfl\n\ntheorem two : 1 = 2 := rfl\n", "Bad.lean:3: "),
        ("Some prose.\n", "Bad.lean:1: --keep-proofs takes Lean files"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, text, message):
    assert (
        message
        in run_init(write_files(tmp_path, {"Bad.lean": text}) / "Bad.lean", tmp_path / "work", exit_code=2).stderr
    )
    assert not (tmp_path / "work").exists()
