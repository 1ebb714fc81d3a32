structure Shape where
  sides : Nat
def Shape.big (s : Shape) : Prop := 3 < s.sides
