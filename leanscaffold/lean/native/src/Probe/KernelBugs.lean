import Probe.Scope
import Probe.Sorts

/-!
Detects the patterns in a constant for which acceptance by the kernel may be unsound.
`leanscaffold/lean/kernels/bugs.py` decides which of them make a constant untrusted.
-/
namespace Probe
open Lean

/--
Whether `info` is an inductive type whose sort needs a recursor to reduce. That sort can be stuck for some arguments,
and a kernel before lean4#14807 then treats a proposition as data.
-/
private def hasStuckSort (env : Kernel.Environment) (info : ConstantInfo) : Bool :=
  info matches .inductInfo _ && (findSortLevel? env info.type (skipBinders := true)).isNone

/-- The kernel computes these by built-in code, or the default policy allows them, whatever they are declared as. -/
private def primitiveNames : NameHashSet := .ofList <|
  [`propext, `Classical.choice, `Quot.sound, `sorryAx, `Lean.reduceBool, `Lean.reduceNat] ++
  [`add, `sub, `mul, `div, `mod, `gcd, `pow, `log2, `beq, `ble, `land, `lor, `xor, `shiftLeft, `shiftRight].map (`Nat ++ ·)

/-- Whether `info` relies on built-in kernel support for a constant that a `prelude` module has declared itself. -/
private def usesRedeclaredPrimitive (scope : VisibleConstants) (info : ConstantInfo) : Bool :=
  let isDeclaredInWorkspace := scope.workspaceLocations.contains
  let hasLiteral (isLiteralKind : Expr → Bool) := (info.type :: (getBody? info).toList).any (·.find? isLiteralKind |>.isSome)
  primitiveNames.contains info.name
    || isDeclaredInWorkspace `Nat && hasLiteral (·.isRawNatLit)
    || [`String, `String.mk, `String.ofList, `Char.ofNat].any isDeclaredInWorkspace && hasLiteral (·.isStringLit)

def findKernelBugTriggers (scope : VisibleConstants) (info : ConstantInfo) : Array String :=
  (if hasStuckSort scope.env info then #["stuck-sort"] else #[]) ++
  (if usesRedeclaredPrimitive scope info then #["redeclared-primitive"] else #[])

end Probe
