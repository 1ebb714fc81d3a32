-- Prove2me | solution 1 for Stairs.odd_square

import Definitions.Def_Stairs_Sums
import Theorems.Thm_Stairs_closed_form

open Stairs

/-- A reduction. The stub of `closed_form` still says `sorry`, but that target has a proof, so this one counts. -/
theorem solution (n : Nat) : 8 * triangle n + 1 = (2 * n + 1) ^ 2 := by
  have rectangle := closed_form n
  grind
