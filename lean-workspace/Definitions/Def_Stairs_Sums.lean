-- Prove2me | Definitions.Def_Stairs_Sums
-- name    : Stairs_Sums
-- title:
--   Triangular numbers and sums of cubes
-- statement:
--   $T_n = 1 + 2 + \dots + n$ and $C_n = 1^3 + 2^3 + \dots + n^3$. Both are $0$ at $n = 0$.

namespace Stairs

/-- The number of blocks in a staircase of `n` steps: `1 + 2 + ⋯ + n`. -/
def triangle : Nat → Nat
  | 0 => 0
  | n + 1 => triangle n + (n + 1)

/-- The sum of the first `n` cubes: `1³ + 2³ + ⋯ + n³`. -/
def cubes : Nat → Nat
  | 0 => 0
  | n + 1 => cubes n + (n + 1) ^ 3

end Stairs
