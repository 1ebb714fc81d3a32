theorem a.b_c : True := trivial
theorem a_b.c : False := by sorry
