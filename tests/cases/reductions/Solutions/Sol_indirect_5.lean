theorem unused : False := sorry
theorem solution : ¬5 = 6 := by decide
