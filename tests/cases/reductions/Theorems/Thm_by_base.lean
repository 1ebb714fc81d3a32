import Theorems.Thm_base
theorem by_base : 1 ≤ 2 := base 1
