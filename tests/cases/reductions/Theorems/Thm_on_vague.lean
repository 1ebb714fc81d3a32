import Definitions.Def_vague
theorem on_vague : vague = vague := by sorry
