import Lean

/-! The constants in a term. `Expr.getUsedConstants` gives the same, but spends most of its time allocating. -/
namespace Probe
open Lean

/--
Appends the constants of `term` and of `pending` to `names`.

`visitedTerms` has a slot for each address and drops an entry on a collision, which costs only a second visit. It is
replaced by a larger table each time `visitsLeft` reaches zero, so that collisions stay rare.
-/
private unsafe def scanTerm (term : Expr) (pending visitedTerms : Array Expr) (visitsLeft : Nat) (seenNames : NameHashSet)
    (names : Array Name) : Array Name :=
  haveI scanNextTerm (pending visitedTerms : Array Expr) (visitsLeft : Nat) (seenNames : NameHashSet) (names : Array Name) :=
    if pending.isEmpty then names else scanTerm pending.back! pending.pop visitedTerms visitsLeft seenNames names
  if visitsLeft == 0 then
    scanTerm term pending (.replicate (8 * visitedTerms.size) (.bvar 0)) (8 * visitedTerms.size) seenNames names else
  let address := ptrAddrUnsafe term
  let slot := (((address >>> 3) ^^^ (address >>> 14)) &&& (visitedTerms.usize - 1)).toNat
  if ptrAddrUnsafe visitedTerms[slot]! == address then scanNextTerm pending visitedTerms visitsLeft seenNames names else
  let visitedTerms := visitedTerms.set! slot term
  match term with
  | .app left right | .lam _ left right _ | .forallE _ left right _ =>
    scanTerm left (pending.push right) visitedTerms (visitsLeft - 1) seenNames names
  | .letE _ type value body _ => scanTerm type ((pending.push body).push value) visitedTerms (visitsLeft - 1) seenNames names
  | .mdata _ inner | .proj _ _ inner => scanTerm inner pending visitedTerms (visitsLeft - 1) seenNames names
  | .const name _ =>
    if seenNames.contains name then scanNextTerm pending visitedTerms visitsLeft seenNames names
    else scanNextTerm pending visitedTerms visitsLeft (seenNames.insert name) (names.push name)
  | _ => scanNextTerm pending visitedTerms visitsLeft seenNames names

private unsafe def collectConstantsUnsafe (term : Expr) : Array Name := scanTerm term #[] (.replicate 256 (.bvar 0)) 256 {} #[]

/-- Returns the constants of `term`, each once, in reading order. -/
@[implemented_by collectConstantsUnsafe]
def collectConstants (term : Expr) : Array Name := term.getUsedConstants

end Probe
