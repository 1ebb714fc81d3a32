-- Prove2me | Theorems.Thm_Stairs_square_step
-- name    : Stairs.square_step
-- mission : Staircases and cubes
-- role    : milestone
-- position: 3
-- title:
--   Each step adds a cube
-- statement:
--   For every $n$, $T_{n+1}^2 = T_n^2 + (n+1)^3$.

import Definitions.Def_Stairs_Sums

namespace Stairs

theorem square_step (n : Nat) : triangle (n + 1) ^ 2 = triangle n ^ 2 + (n + 1) ^ 3 := by sorry

end Stairs
