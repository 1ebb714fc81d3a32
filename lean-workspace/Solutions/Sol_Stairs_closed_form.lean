-- Prove2me | solution 1 for Stairs.closed_form

import Definitions.Def_Stairs_Sums

open Stairs

/-- A direct proof. It is called `solution`, stands outside every namespace, and has the target's type. -/
theorem solution (n : Nat) : 2 * triangle n = n * (n + 1) := by
  induction n with
  | zero => rfl
  | succ n ih =>
    rw [triangle, Nat.mul_add, ih]
    grind
