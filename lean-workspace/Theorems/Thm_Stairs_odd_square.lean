-- Prove2me | Theorems.Thm_Stairs_odd_square
-- name    : Stairs.odd_square
-- mission : Staircases and cubes
-- role    : milestone
-- position: 2
-- title:
--   Eight staircases and a block make a square
-- statement:
--   For every $n$, $8\,T_n + 1 = (2n+1)^2$.

import Definitions.Def_Stairs_Sums

namespace Stairs

theorem odd_square (n : Nat) : 8 * triangle n + 1 = (2 * n + 1) ^ 2 := by sorry

end Stairs
