theorem unused_import : 1 = 1 := by sorry
