import Lean

/-! Finds the sort that a type ends in by unfolding definitions, which unlike the kernel's reduction is bounded. -/
namespace Probe
open Lean

/-- Returns `u` if `type` unfolds to `Sort u` or, with `skipBinders`, to `∀ …, Sort u`. -/
partial def findSortLevel? (env : Kernel.Environment) (type : Expr) (skipBinders : Bool) (fuel := 1000) : Option Level :=
  match fuel, type.getAppFn with
  | 0, _ => none
  | _, .sort level => level
  | _, .forallE _ _ body _ => if skipBinders then findSortLevel? env body skipBinders fuel else none
  | fuel + 1, head => do
    let unfolded ← match head with
      | .lam .. => if type.isApp then some head else none
      | .mdata _ inner => some inner
      | .letE _ _ value body _ => some (body.instantiate1 value)
      | .const name levels => do
        let info@(.defnInfo _) ← env.find? name | none
        guard (levels.length == info.levelParams.length)
        info.instantiateValueLevelParams! levels
      | _ => none
    findSortLevel? env (unfolded.beta type.getAppArgs) skipBinders fuel

/-- Whether `info` is a proposition or a predicate, also through an alias of `Prop`. A `Set` does not count. -/
def definesProposition (env : Kernel.Environment) (info : ConstantInfo) : Bool :=
  !(info matches .thmInfo _) && (findSortLevel? env info.type.getForallBody (skipBinders := false)).any (·.normalize.isZero)

end Probe
