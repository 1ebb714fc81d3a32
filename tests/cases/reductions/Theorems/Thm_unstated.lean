theorem unstated : (sorry : Prop) := by sorry
