theorem broken : missing = 1 := by sorry
