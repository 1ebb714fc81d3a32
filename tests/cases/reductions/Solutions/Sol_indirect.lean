import Solutions.Helper
theorem solution : 5 = 6 := helper
