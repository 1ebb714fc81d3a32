theorem duplicateName : 2 + 3 = 5 := rfl
def duplicateValue : Nat := sorry
theorem fromDuplicateA : 5 = 2 + 3 := duplicateName.symm
