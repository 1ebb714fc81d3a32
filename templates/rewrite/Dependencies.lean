/-! Reports the constants that each command of a text declares and uses. -/
namespace Lean.Elab.Leanscaffold

/-- Returns the index of the first command after which `name` exists. -/
def findDeclaringCommand (commands : Array ElaboratedCommand) (name : Name) : Nat :=
  let halveRange (bounds : Nat × Nat) :=
    let middle := (bounds.1 + bounds.2) / 2
    if commands[middle]?.all (·.state.env.contains name) then (bounds.1, middle) else (middle + 1, bounds.2)
  (Nat.repeat halveRange (commands.size.log2 + 1) (0, commands.size - 1)).2

/-- Returns the syntax kinds in `command` and the constants that it names, which need not occur in its terms. -/
def getReferences (command : ElaboratedCommand) : NameSet :=
  let kinds : NameSet := Id.run do
    let mut kinds := {}
    for node in command.stx.topDown do kinds := kinds.insert node.getKind
    return kinds
  let addReference (_ : ContextInfo) (info : Info) (names : NameSet) : NameSet := match info with
    | .ofTermInfo term => term.expr.getAppFn.constName?.elim names names.insert
    | .ofTacticInfo tactic => names.insert tactic.elaborator
    | .ofMacroExpansionInfo expansion => names.insert expansion.output.getKind
    | _ => names
  command.state.infoState.trees.toArray.foldl (fun names tree => tree.foldInfo addReference names) kinds

/-- Logs the dependencies as JSON. `request` has the `text`, and the `modules` whose use is reported. -/
def reportDependencies (request : String) : Command.CommandElabM Unit := do
  let request ← IO.ofExcept (Json.parse request)
  let text ← IO.ofExcept (request.getObjValAs? String "text")
  let modules ← IO.ofExcept (request.getObjValAs? (Array Name) "modules")
  let initialState ← getInitialState
  let commands ← elaborateText text initialState
  let env := commands.back?.elim initialState.env (·.state.env)
  let (moduleSet, fileMap) := (NameSet.ofArray modules, FileMap.ofString text)
  let describeUses (names : NameSet) := [
    ("constants", toJson (names.toArray.filter fun name => !initialState.env.contains name && env.contains name)),
    ("modules", toJson (NameSet.ofArray ((names.toArray.filterMap (getModuleName env)).filter moduleSet.contains)).toArray)]
  let declaredConstants := env.constants.foldStage2 (fun infos name info => if initialState.env.contains name then infos else info :: infos) []
  let constants := declaredConstants.map fun info => Json.mkObj <| describeUses info.getUsedConstantsAsSet ++ [
    ("name", toJson info.name), ("command", toJson (findDeclaringCommand commands info.name)),
    ("is_auxiliary", toJson (isGeneratedOnDemand env info.name)), ("is_axiom", toJson (info matches .axiomInfo _))]
  let references := commands.map fun command =>
    Json.mkObj (("position", positionToJson fileMap command.stx) :: describeUses (getReferences command))
  let errors ← getErrors commands
  logInfo (Json.mkObj [("errors", toJson errors), ("constants", toJson constants), ("commands", toJson references)]).compress

end Lean.Elab.Leanscaffold
