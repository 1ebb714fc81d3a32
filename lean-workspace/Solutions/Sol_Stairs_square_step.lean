-- Prove2me | solution 1 for Stairs.square_step

import Definitions.Def_Stairs_Sums
import Theorems.Thm_Stairs_closed_form

open Stairs

/-- Left for you to finish. What remains is algebra, which `grind` can do. -/
theorem solution (n : Nat) : triangle (n + 1) ^ 2 = triangle n ^ 2 + (n + 1) ^ 3 := by
  have rectangle := closed_form n
  rw [triangle]
  sorry
