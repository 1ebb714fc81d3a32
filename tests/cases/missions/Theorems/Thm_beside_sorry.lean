theorem extra_sorry : False := sorry

theorem beside_sorry : 2 + 2 = 4 := by sorry
