import Solutions.Nowhere
theorem solution : ¬5 = 6 := by decide
