import Lean
open Lean
macro "with_spec " name:ident " := " value:term " by " proof:term : command =>
  `(def $name : Nat := $value
    theorem $(mkIdent (name.getId ++ `spec)) : $name = 1 := $proof)
with_spec specOpen := 1 by sorry
with_spec specWrong := 2 by Nat.zero
declare_syntax_cat tiny
theorem : 1 = 1 := rfl
theorem lastGood : 1 = 1 := rfl
/- never closed
