theorem duplicateName : 2 + 3 = 5 := sorry
def duplicateValue : Nat := 1
theorem fromDuplicateB : 5 = 2 + 3 := duplicateName.symm
