-- Prove2me | Theorems.Thm_Stairs_closed_form
-- name    : Stairs.closed_form
-- mission : Staircases and cubes
-- role    : milestone
-- position: 1
-- title:
--   Two staircases make a rectangle
-- statement:
--   For every $n$, $2\,T_n = n(n+1)$.

import Definitions.Def_Stairs_Sums

namespace Stairs

theorem closed_form (n : Nat) : 2 * triangle n = n * (n + 1) := by sorry

end Stairs
