-- Prove2me | solution 1 for Stairs.nicomachus

import Definitions.Def_Stairs_Sums
import Theorems.Thm_Stairs_square_step

open Stairs

/-- A sketch. The induction is complete, and leaves its one hard step to the open target `square_step`. -/
theorem solution (n : Nat) : cubes n = triangle n ^ 2 := by
  induction n with
  | zero => rfl
  | succ n ih => rw [cubes, ih, square_step]
