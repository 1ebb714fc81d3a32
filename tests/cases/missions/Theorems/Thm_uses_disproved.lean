theorem uses_disproved : 6 < 5 := by sorry
