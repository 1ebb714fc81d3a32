universe u
theorem all_equal (α : Type u) (a b : α) : a = b := by sorry
