-- Prove2me | solution 2 for Geo.square

import Definitions.Def_shape
theorem solution : Shape.big ⟨4⟩ := Nat.lt_succ_self 3
