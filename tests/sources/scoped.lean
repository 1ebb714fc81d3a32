import Init.Data.List

/-! Statements that mean something only in their scope. -/

universe u

namespace Shapes

structure Box (α : Type u) where
  content : α

private def size (n : Nat) : Nat := n + 1

scoped notation "⟪" n "⟫" => size n

section
variable {α : Type u} (box : Box α)
open Nat

/-- A box is what it holds. -/
theorem eta : (⟨box.content⟩ : Box α) = box := rfl

local notation "three" => succ 2

@[simp] theorem size_two : ⟪2⟫ = three := by
  decide

local instance : Add (Box Nat) := ⟨fun a b => ⟨a.content + b.content⟩⟩

theorem add_content (a b : Box Nat) : (a + b).content = a.content + b.content := rfl

variable (n : Nat) (positive : 0 < n)
include positive

theorem not_zero : n ≠ 0 := by omega
end

def small : Fin 4 := ⟨size 2, by rw [size_two]; decide⟩

open List in
set_option linter.unusedVariables false in
theorem by_cases : ∀ l : List Nat, length l ≥ 0
  | [] => by simp
  | _ :: _ => by simp

mutual
def even : Nat → Bool
  | 0 => true
  | n + 1 => odd n
def odd : Nat → Bool
  | 0 => false
  | n + 1 => even n
end

theorem with_let : let k := 2; even k = true := by simp [even, odd]

theorem both : small.val = 3 ∧ True where
  left := rfl
  right := trivial

example : True := trivial
#check small

end Shapes

open Shapes in
theorem outside (n : Nat := 3) : ⟪n⟫ > n := Nat.lt_succ_self n
