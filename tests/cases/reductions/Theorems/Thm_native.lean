theorem native : 30 * 30 = 900 := by native_decide
