namespace Outside
theorem withSorry : 1 = 2 := sorry
theorem usesSorry : 2 = 1 := withSorry.symm
def size : Nat := sorry
inductive Box where
  | empty
  | full (index : Fin size)
axiom customAxiom : 3 = 4
theorem fine : 1 = 1 := rfl
partial def partialWithSorry (n : Nat) : Nat := if n > 3 then sorry else partialWithSorry (n + 1)
def pair : Nat × Nat := (1, sorry)
end Outside
