theorem false_statement (n : Nat) : n + 1 < n := by sorry
