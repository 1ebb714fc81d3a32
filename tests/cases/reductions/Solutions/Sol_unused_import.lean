import Theorems.Thm_hard
theorem solution : 1 = 1 := rfl
