import Lean

/-! Reads one JSON string per line, elaborates it, and prints Lean's own outline of it. Offsets count bytes. -/
open Lean Elab Parser

partial def collectNodes (descend : Syntax → Bool) (stx : Syntax) : Array Syntax :=
  let children := if stx.isOfKind choiceKind then #[stx[0]] else stx.getArgs
  #[stx] ++ if descend stx then children.flatMap (collectNodes descend) else #[]

def getStart (stx : Syntax) : Option Nat := stx.getPos?.map (·.byteIdx)

def computeOutline (base : Environment) (text : String) : IO Json := do
  let input := mkInputContext text "" (normalizeLineEndings := false)
  let state ← IO.processCommands input {} (Command.mkState base {} (Options.empty.setBool `Elab.async false))
  let env := state.commandState.env
  let mut declarations := #[]
  for command in state.commands.flatMap (collectNodes (!·.isQuot)) do
    unless command.isOfKind ``Command.declaration do continue
    let parts := command[1].getArgs.flatMap (collectNodes (·.isOfKind nullKind))
    let body := parts.find? ([``Command.declValSimple, ``Command.declValEqns, ``Command.whereStructInst].contains ·.getKind)
    let position := (parts.find? (·.isOfKind ``Command.declId)).bind (·.getPos?) |>.map input.fileMap.toPosition
    let names := env.constants.map₂.toList.map (·.1) |>.filter fun name =>
      position.isSome && (declRangeExt.find? env name).map (·.selectionRange.pos) == position
    let name := (names.map (toString ∘ privateToUserName)).mergeSort (·.length ≤ ·.length) |>.head?
    declarations := declarations.push <| json% {
      name: $name, start: $(getStart command), body: $(body.bind getStart), "end": $(command.getTailPos?.map (·.byteIdx)) }
  let kinds := [``Term.«sorry», ``Tactic.tacticSorry, ``Tactic.tacticAdmit, ``Tactic.tacticStop_]
  let sorries := state.commands.flatMap (collectNodes fun _ => true) |>.filter (kinds.contains ·.getKind) |>.map getStart
  let errors ← state.commandState.messages.toArray.filter (·.severity == .error) |>.mapM (·.toString)
  return json% { declarations: $declarations, sorries: $sorries, errors: $errors }

unsafe def main : IO Unit := do
  initSearchPath (← findSysroot)
  enableInitializersExecution
  let base ← importModules #[{ module := `Init }] {} (loadExts := true)
  repeat
    let line ← (← IO.getStdin).getLine
    if line.isEmpty then break
    let text : String ← IO.ofExcept (Json.parse line >>= fromJson?)
    IO.println (← computeOutline base text).compress
    (← IO.getStdout).flush
