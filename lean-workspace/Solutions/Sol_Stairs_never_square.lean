-- Prove2me | solution 1 for Stairs.never_square

import Definitions.Def_Stairs_Sums

open Stairs

/-- A disproof negates the whole statement, with its variables and hypotheses. Here `triangle 8 = 36 = 6 ^ 2`. -/
theorem solution : ¬ (∀ (n k : Nat) (_ : 1 < n), triangle n ≠ k ^ 2) := by
  intro claim
  exact claim 8 6 (by decide) rfl
