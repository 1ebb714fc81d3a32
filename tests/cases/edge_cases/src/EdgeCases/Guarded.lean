namespace Guarded
#guard_msgs (drop error) in
def endless (n : Nat) : Nat := endless (n + 1)
#guard_msgs (drop error) in
theorem badStatement : noSuchThing = 1 := rfl
#guard_msgs in
theorem fine : 1 = 1 := rfl
end Guarded
macro "make_endless " name:ident : command => `(def $name (n : Nat) : Nat := $name (n + 1))
#guard_msgs (drop error) in
make_endless madeEndless
def afterMade : Nat := 1
/-- error: `Classical.choice` not supported by code generator -/
#guard_msgs (substring := true) in
def uncompiled : Nat := Classical.choice ⟨1⟩
/-- info: 2 -/
#guard_msgs in
#eval 1 + 1
theorem afterGuard : 1 = 1 := rfl
