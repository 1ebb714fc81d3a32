import Definitions.Def_vague
theorem solution : vague = vague := rfl
