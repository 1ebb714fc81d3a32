-- Prove2me | solution 2 for Stairs.odd_square

import Definitions.Def_Stairs_Sums
import Theorems.Thm_Stairs_odd_square

open Stairs

/-- A mistake on purpose: it builds with no warning, but only by importing the very target that it should prove. -/
theorem solution (n : Nat) : 8 * triangle n + 1 = (2 * n + 1) ^ 2 :=
  odd_square n
