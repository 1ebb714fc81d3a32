import Probe.Scope

/-! A canonical text for what a constant means: no proofs, binder names, annotations or positions. -/
namespace Probe
open Lean Meta

structure CanonicalForm where
  /-- One line for each distinct subterm. `$i` is the constant `uses[i]`. -/
  text : String
  uses : Array Name

private structure WriterState where
  lines : Std.HashMap String Nat := {}
  text : String := ""
  uses : Array Name := #[]
  visited : Std.HashMap (Expr × Nat) Nat := {}

private def addLine (text : String) : StateRefT WriterState MetaM Nat := modifyGet fun state =>
  match state.lines[text]? with
  | some lineNumber => (lineNumber, state)
  | none => (state.lines.size, { state with lines := state.lines.insert text state.lines.size, text := state.text ++ text ++ "\n" })

private def getReference (name : Name) : StateRefT WriterState MetaM String := modifyGet fun state =>
  match state.uses.idxOf? name with
  | some index => (s!"${index}", state)
  | none => (s!"${state.uses.size}", { state with uses := state.uses.push name })

private partial def writeTerm (boundVariables : Array Expr) (term : Expr) : StateRefT WriterState MetaM Nat := do
  if let some lineNumber := (← get).visited[(term, boundVariables.size)]? then return lineNumber
  let writeBody (type body : Expr) := withLocalDeclD `x type fun fvar => writeTerm (boundVariables.push fvar) (body.instantiate1 fvar)
  let lineNumber ←
    if ← (try isProof term catch _ => pure false) then addLine "proof"
    else if term.isSorry then addLine "sorry"
    else match term with
      | .mdata _ inner => writeTerm boundVariables inner
      | .app fn argument =>
        if term.isOptParam || term.isAutoParam then writeTerm boundVariables term.appFn!.appArg!
        else addLine s!"app {← writeTerm boundVariables fn} {← writeTerm boundVariables argument}"
      | .lam _ type body _ => addLine s!"fun {← writeTerm boundVariables type} {← writeBody type body}"
      | .forallE _ type body _ => addLine s!"forall {← writeTerm boundVariables type} {← writeBody type body}"
      | .letE _ type value body _ =>
        let body ← withLetDecl `x type value fun fvar => writeTerm (boundVariables.push fvar) (body.instantiate1 fvar)
        addLine s!"let {← writeTerm boundVariables type} {← writeTerm boundVariables value} {body}"
      | .const name levels => addLine s!"const {← getReference name} {levels}"
      | .proj name index value => addLine s!"proj {← getReference name} {index} {← writeTerm boundVariables value}"
      | .sort level => addLine s!"sort {level}"
      | .lit (.natVal value) => addLine s!"nat {value}"
      | .lit (.strVal value) => addLine s!"string {value.quote}"
      | _ => addLine s!"variable {boundVariables.idxOf term}"
  modify fun state => { state with visited := state.visited.insert (term, boundVariables.size) lineNumber }
  return lineNumber

def mkCanonicalForm (info : ConstantInfo) : MetaM CanonicalForm := withTheReader Core.Context ({ · with maxHeartbeats := 0 }) do
  let levels := (List.range info.levelParams.length).map fun i => Level.param (.mkSimple s!"u{i}")
  let writeCanonical (term : Expr) := writeTerm #[] (term.instantiateLevelParams info.levelParams levels)
  let writeConstant : StateRefT WriterState MetaM Nat := do
    let type ← writeCanonical info.type
    let body ← if ← isProp info.type then pure none else (getBody? info).mapM writeCanonical
    let coDeclaredReferences ← (getInductiveRelatedNames info).mapM getReference
    addLine s!"constant {type} {body} {coDeclaredReferences} {info matches .opaqueInfo _}"
  let (_, writer) ← writeConstant.run {}
  return { text := writer.text, uses := writer.uses }

end Probe
