namespace Unfolded
def pair : Nat × Nat := (1, sorry)
theorem first : pair.1 = 1 := by unfold pair; rfl
theorem firstAndOwn : pair.1 = 2 := by unfold pair; sorry
structure Options where
  depth : Nat := sorry
  width : Nat := 2
def defaults : Options := {}

mutual
theorem even (n : Nat) : n ≤ n + 2 := match n with
  | 0 => sorry
  | n + 1 => Nat.succ_le_succ (Nat.le_trans (odd n) (Nat.le_succ _))
theorem odd (n : Nat) : n ≤ n + 1 := match n with
  | 0 => by decide
  | n + 1 => (fun _ => Nat.le_succ _) (even n)
end

mutual
inductive Tree where
  | node (children : Forest) (weight : Fin sorry)
inductive Forest where
  | nil
  | cons (tree : Tree) (rest : Forest)
end

inductive Rose where
  | node (children : List Rose)
  deriving Repr

theorem suggested (n : Nat) : n * n < n := by apply?
theorem withHelper : 1 = 2 := helper
where helper : 1 = 2 := sorry
theorem usesHelperOnly : 1 = 2 := withHelper.helper

instance named : Inhabited (Fin 0) := ⟨sorry⟩
deriving instance BEq for Rose
private axiom secret : False
theorem told : False := secret
unsafe def cast (n : Nat) : Bool := unsafeCast n
@[implemented_by cast] def safeCast (_ : Nat) : Bool := true
theorem vague : 1 < (sorry : Nat) + 2 := by omega
theorem onVague : True := have := vague; trivial
end Unfolded
