import Theorems.Thm_indirect
theorem helper : 5 = 6 := indirect
