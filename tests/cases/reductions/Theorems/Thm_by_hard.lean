import Theorems.Thm_hard
theorem by_hard : 2 ≤ 2 * 2 := hard 2
