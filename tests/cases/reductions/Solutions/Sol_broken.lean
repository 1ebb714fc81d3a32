theorem solution : 1 = 1 := rfl
