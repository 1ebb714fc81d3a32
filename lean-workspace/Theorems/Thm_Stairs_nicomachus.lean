-- Prove2me | Theorems.Thm_Stairs_nicomachus
-- name    : Stairs.nicomachus
-- mission : Staircases and cubes
-- role    : goal
-- position: 0
-- title:
--   Nicomachus's theorem
-- statement:
--   The sum of the first $n$ cubes is the square of the $n$-th triangular number: $C_n = T_n^2$.

import Definitions.Def_Stairs_Sums

namespace Stairs

theorem nicomachus (n : Nat) : cubes n = triangle n ^ 2 := by sorry

end Stairs
