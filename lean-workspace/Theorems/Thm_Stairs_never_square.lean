-- Prove2me | Theorems.Thm_Stairs_never_square
-- name    : Stairs.never_square
-- mission : Staircases and cubes
-- role    : milestone
-- position: 4
-- title:
--   No staircase is a square
-- statement:
--   A guess from the first few values, $3, 6, 10, 15, 21, 28$: for $n > 1$, $T_n$ is not a perfect square.

import Definitions.Def_Stairs_Sums

namespace Stairs

theorem never_square (n k : Nat) (h : 1 < n) : triangle n ≠ k ^ 2 := by sorry

end Stairs
