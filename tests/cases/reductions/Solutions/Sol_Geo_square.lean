structure Shape where
  sides : Nat
def Shape.big (_ : Shape) : Prop := True
theorem solution : Shape.big ⟨4⟩ := trivial
