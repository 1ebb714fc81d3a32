/-! Reports the goal at each sorry of a text as the signature of a theorem. -/
namespace Lean.Elab.Leanscaffold

/-- A goal with its hypotheses as binders, so that it can be stated as a theorem. -/
structure GeneralizedGoal where
  type : Expr
  /-- The explicit arguments that turn a proof of `type` into a proof of the goal. -/
  arguments : Array String
  /-- The arguments of `rename_i` that make all of them accessible. -/
  hypothesisNames : Array Name
  /-- The text's own matchers in `type`. They are printed as `match`, from which Lean generates them again. -/
  matchers : Array (DefinitionVal × Meta.MatcherInfo)

/-- Names the inaccessible hypotheses as `rename_i` would, and makes each binder explicit or an instance. -/
def nameHypotheses (context : LocalContext) : LocalContext × Array Name :=
  let visit (decl : LocalDecl) (state : LocalContext × Array Name) :=
    if decl.isImplementationDetail then state else
    let context := if decl.isLet || decl.binderInfo.isInstImplicit then state.1 else
      state.1.modifyLocalDecl decl.fvarId fun _ => .cdecl decl.index decl.fvarId decl.userName decl.type .default .default
    if !decl.userName.hasMacroScopes && (context.findFromUserName? decl.userName).all (·.fvarId == decl.fvarId) then
      (context, state.2)
    else
      let name := context.getUnusedName decl.userName
      (context.setUserName decl.fvarId name, #[name] ++ state.2)
  context.foldr visit (context, #[])

/-- Unfolds the constants that Lean generated and that `baseEnv` lacks, except matchers. -/
def unfoldAuxiliaries (baseEnv : Environment) (type : Expr) : CoreM Expr :=
  Core.transform type fun term => do
    let .const name levels := term.getAppFn | return .continue
    if baseEnv.contains name || !isGeneratedOnDemand (← getEnv) name || (← Meta.isMatcher name) then return .continue
    let info ← getConstInfo name
    let some value := info.value? (allowOpaque := true) | return .continue
    return .visit ((value.instantiateLevelParams info.levelParams levels).beta term.getAppArgs)

/-- Turns each theorem in `type` that `baseEnv` lacks into a leading hypothesis, and returns the terms to pass for them. -/
def generalizeLemmas (baseEnv : Environment) : Nat → Expr → MetaM (Expr × Array String)
  | 0, type => pure (type, #[])
  | fuel + 1, type => do
    let type ← unfoldAuxiliaries baseEnv type
    let env ← getEnv
    let isLocalLemma (name : Name) := !baseEnv.contains name && env.find? name matches some (.thmInfo _)
    let some proof := type.find? (·.constName?.any isLocalLemma) | return (type, #[])
    let name := privateToUserName proof.constName!
    let type ← Meta.withLocalDeclD (.mkSimple ("h_" ++ name.getString!)) (← Meta.inferType proof) fun hypothesis =>
      Meta.mkForallFVars #[hypothesis] (type.replace fun term => if term == proof then some hypothesis else none)
    let (type, arguments) ← generalizeLemmas baseEnv fuel type
    return (type, arguments.push ("@" ++ name.toString))

def generalizeGoal (baseEnv : Environment) (proof : Expr) : MetaM GeneralizedGoal := do
  let goal := (← instantiateMVars (← Meta.inferType proof)).headBeta.cleanupAnnotations
  unless ← Meta.isProp goal do throwError "it stands for data, not for a proof"
  let (context, hypothesisNames) := nameHypotheses (← getLCtx)
  let decls := context.decls.toArray.filterMap (·.filter (!·.isImplementationDetail))
  let type ← instantiateMVars (← Meta.withLCtx' context (Meta.mkForallFVars (decls.map (·.toExpr)) goal))
  if type.hasSorry then throwError "its goal or a hypothesis contains a sorry"
  if type.hasMVar then throwError "its goal or a hypothesis has a metavariable; state the type in full"
  if type.hasFVar then throwError "its goal or a hypothesis mentions the declaration that is being defined"
  let explicitDecls := decls.filter fun decl => !decl.isLet && decl.binderInfo.isExplicit
  let arguments := explicitDecls.map (·.userName)
  let (type, lemmas) ← generalizeLemmas baseEnv 100 type
  let matchers ← (type.getUsedConstants.filter (!baseEnv.contains ·)).filterMapM fun name => do
    let (.defnInfo info, some matcher) := (← getConstInfo name, ← Meta.getMatcherInfo? name) | return none
    return some ({ info with value := ← unfoldAuxiliaries baseEnv info.value }, matcher)
  return ⟨type, lemmas ++ arguments.map toString, if hypothesisNames.any arguments.contains then hypothesisNames else #[], matchers⟩

def runInState {α : Type} (state : Command.State) (action : MetaM α) : IO α :=
  let scope := state.scopes.head!
  ContextInfo.runMetaM { scope with
    env := state.env, fileMap := default, options := scope.opts, ngen := { namePrefix := `_leanscaffold } } {} action

/-- The options to print with, from the most readable to the most explicit. -/
def prettyPrinterSettings : List (List (Name × Bool)) :=
  let enable (names : List Name) := names.map (·, true)
  let typeAnnotations := enable [`pp.funBinderTypes, `pp.coercions.types, `pp.numericTypes, `pp.letVarTypes, `pp.structureInstanceTypes]
  -- Lean prints a pattern as `n.succ`, which it does not parse.
  let noFieldNotation := (`pp.fieldNotation, false)
  -- Printed proofs come late: one of `omega` can take seconds to elaborate.
  [[], enable [`pp.funBinderTypes], typeAnnotations, [noFieldNotation], noFieldNotation :: typeAnnotations,
    (`pp.proofs, true) :: typeAnnotations, enable [`pp.explicit, `pp.proofs] ++ typeAnnotations, enable [`pp.all]]

/-- Marks each term such as `[]` or `∅`, whose arguments are all implicit, to be printed with its type. -/
def ascribeConstants (type : Expr) : MetaM Expr :=
  Meta.transform type (post := fun term => do
    unless term.isApp && term.getAppFn.isConst do return .done term
    let parameters := (← Meta.getFunInfoNArgs term.getAppFn term.getAppNumArgs).paramInfo
    return .done (if parameters.any (·.isExplicit) then term else term.setOption `pp.analysis.needsType true))

def printSignature (type : Expr) (settings : List (Name × Bool)) : MetaM String := do
  let name := `printedStatement
  let needsTypes := settings.contains (`pp.numericTypes, true) && !settings.contains (`pp.explicit, true)
  let levelParams := (collectLevelParams {} type).params.toList
  let type ← if needsTypes then ascribeConstants type else pure type
  addDecl (.axiomDecl { name, levelParams, type, isUnsafe := false })
  let options := pp.maxSteps.set (pp.deepTerms.set (← getOptions) true) 1000000
  withOptions (fun _ => settings.foldl (fun options (key, value) => options.setBool key value) options) do
    return ((← PrettyPrinter.ppSignature name).fmt.pretty 100).replace name.toString "" |>.replace "\n" "\n  "

/-- Returns a signature that elaborates in `state` to a type that is definitionally equal to that of `goal`. -/
def findSignature (state : Command.State) (goal : GeneralizedGoal) : IO (Option String) := do
  let env ← runInState state do
    goal.matchers.forM fun (info, matcher) => addDecl (.defnDecl info) *> Meta.Match.addMatcherInfo info.name matcher
    getEnv
  let state := { state with env }
  let roundTrips (signature : String) : IO Bool := do
    if goal.matchers.any fun (info, _) => (signature.splitOn s!".{info.name.getString!}").length > 1 then return false
    let some result ← tryElaborate ("theorem extractedStatement" ++ signature ++ " := sorry") state | return false
    let some info := result.env.find? (state.scopes.head!.currNamespace ++ `extractedStatement) | return false
    return (← (runInState result (Meta.isDefEq info.type goal.type)).toBaseIO) matches .ok true
  prettyPrinterSettings.findSomeM? fun settings => do
    let signature ← runInState state (printSignature goal.type settings)
    (["(by assumption)", "(by omega)", "(by simp [*])"].map (signature.replace "⋯" ·)).eraseDups.findM? roundTrips

/-- Runs each command of `scope`, such as an `open`. Returns those that succeed, with the resulting state. -/
def runScopeCommands (baseState : Command.State) (scope : Array String) : IO (Array String × Command.State) :=
  scope.foldlM (fun accumulator command => return (← tryElaborate command accumulator.2).elim accumulator (accumulator.1.push command, ·)) (#[], baseState)

def describeGoal (baseState : Command.State) (scopes : Array (Array String)) (goal : GeneralizedGoal) : IO (List (String × Json)) := do
  let usedConstants := (goal.type.getUsedConstants ++ goal.matchers.flatMap (·.1.type.getUsedConstants)).filter fun name =>
    !goal.matchers.any (·.1.name == name)
  let sameFileConstants := usedConstants.filter (!baseState.env.contains ·)
  unless sameFileConstants.isEmpty do
    return [("same_file_constants", toJson sameFileConstants), ("error", toJson s!"it mentions `{privateToUserName sameFileConstants[0]!}`, which the solution declares")]
  let fields ← scopes.findSomeM? fun scope => do
    let (scope, state) ← runScopeCommands baseState scope
    return (← findSignature state goal).map fun signature => [
      ("signature", toJson signature), ("scope_commands", toJson scope), ("arguments", toJson goal.arguments),
      ("rename_i_arguments", toJson goal.hypothesisNames), ("modules", toJson (usedConstants.filterMap (getModuleName baseState.env)))]
  return fields.getD [("error", toJson "its statement cannot be printed so that Lean reads it back")]

/--
Logs the goals as JSON.
`request` has the `text`, the `definitions` that precede it, and in `sorries` the position of each sorry to report,
with the alternative lists of commands that may precede its theorem.
-/
def reportGoals (request : String) : Command.CommandElabM Unit := do
  let request ← IO.ofExcept (Json.parse request)
  let text ← IO.ofExcept (request.getObjValAs? String "text")
  let sorries ← IO.ofExcept (request.getObjValAs? (Array (Json × Array (Array String))) "sorries")
  let initialState ← getInitialState
  let definitions ← elaborateText (← IO.ofExcept (request.getObjValAs? String "definitions")) initialState
  let baseState := definitions.back?.elim initialState (·.state)
  let commands ← elaborateText text baseState
  let errors ← getErrors (definitions ++ commands)
  let fileMap := FileMap.ofString text
  let addSorry (context : ContextInfo) (info : Info) (sorryInfos : Array (ContextInfo × Info)) :=
    if [``Parser.Term.sorry, ``Parser.Tactic.tacticSorry].contains info.stx.getKind then sorryInfos.push (context, info) else sorryInfos
  let trees := if errors.isEmpty then commands.flatMap (·.state.infoState.trees.toArray) else #[]
  let sorryInfos := trees.foldl (fun sorryInfos tree => tree.foldInfo addSorry sorryInfos) #[]
  let goals ← show IO _ from sorryInfos.filterMapM fun (context, info) => do
    let position := positionToJson fileMap info.stx
    let (.ofTermInfo term, some (_, scopes)) := (info, sorries.find? (·.1 == position)) | return none
    let isTactic := sorryInfos.any fun (_, other) => other matches .ofTacticInfo _ && other.stx.getPos? == info.stx.getPos?
    let fields ← try describeGoal baseState scopes (← context.runMetaM term.lctx (generalizeGoal baseState.env term.expr))
      catch error => pure [("error", toJson error.toString)]
    return some (Json.mkObj (("position", position) :: ("is_tactic", toJson isTactic) :: fields))
  logInfo (Json.mkObj [("errors", toJson errors), ("goals", toJson goals)]).compress

end Lean.Elab.Leanscaffold
