def small (n : Nat) : Prop := n < 2
theorem local_definition : small 1 := by sorry
