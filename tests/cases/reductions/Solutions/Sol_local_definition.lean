def small (n : Nat) : Prop := n < 2
theorem solution : small 1 := Nat.lt_succ_self 1
