def small (_ : Nat) : Prop := True
theorem solution : small 1 := trivial
