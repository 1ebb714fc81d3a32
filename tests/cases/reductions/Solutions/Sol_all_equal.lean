theorem solution : ¬∀ (α : Type) (a b : α), a = b := fun h => absurd (h Nat 0 1) (by decide)
