namespace Options
theorem unbound : n = n + 0 := rfl
theorem bound (n : Nat) : n = n + 0 := rfl
theorem twice : 1 = 1 := rfl
theorem twice : 2 = 2 := rfl
noncomputable def chosen : Nat := Classical.choice ⟨0⟩
def compiled : Nat := chosen + 1
def usesCompiled : Prop := compiled = 1
structure Bad where
  field : NoSuchType
@[no_such_attribute] theorem attributed : 1 = 1 := rfl
set_option no.such.option true in
theorem optioned : 1 = 1 := rfl
theorem slow : 1 = 1 := by
  exact rfl
  done
  exact rfl
theorem last : 1 = 1 := rfl
/- never closed
theorem swallowed : 1 = 1 := rfl
