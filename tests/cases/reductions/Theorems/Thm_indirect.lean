theorem indirect : 5 = 6 := by sorry
