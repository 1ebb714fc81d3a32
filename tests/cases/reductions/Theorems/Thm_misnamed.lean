theorem otherwise : True := by sorry
