def vague : Nat := sorry
