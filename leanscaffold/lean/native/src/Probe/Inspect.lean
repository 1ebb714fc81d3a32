import Probe.Facts
import Probe.Compare

/-!
`probe inspect`: one import of the dependencies, then a reply for each module and comparison of each request.

A comparison is that of a solution's type with its target's. A `VisibleConstants` has the constants that are visible in one
workspace module.
-/
namespace Probe
open Lean

/-- The first request. It is separate, so that the import can run while Lake is still building. -/
structure ImportRequest where
  searchPath : List String
  imports : Array Name
  deriving FromJson

structure ModuleRequest where
  module : Name
  olean : String
  /-- Identifies the content of `olean`. -/
  contentKey : String
  inspect : Bool
  replay : Bool
  /-- Whether to serialize each constant's type and non-proof body without layout or binder names, for locks. -/
  canonicalForms : Bool
  /-- Identifies the module's imports. The previous replay with the same key is reused for unchanged constants. -/
  replayCacheKey : Option String
  deriving FromJson

structure ComparisonRequest where
  solution : Name
  target : Name
  slug : String
  deriving FromJson

structure InspectRequest where
  /-- Each after those that it imports. -/
  modules : Array ModuleRequest
  comparisons : Array ComparisonRequest
  /-- The file of the axiom cache, which may be absent. Only the first request's is read. -/
  axiomCache : String
  deriving FromJson

/-- The imported dependencies. -/
structure Dependencies where
  imports : Array Name
  /-- Without extension states, so that none of the dependencies' code has run in it. -/
  baseEnv : Environment
  /-- The same with extension states, for notation, where that has been loaded already. -/
  envWithNotation? : Option Environment
  importState : ImportState

/-- What a process keeps from one request to the next. -/
structure InspectState where
  axiomIndex? : Option AxiomIndex := none
  /-- The modules of the previous request, by content key. -/
  decodedModules : Std.HashMap String CompiledModule := {}
  replayCacheKey : Option String := none
  checkedConstants : Std.HashMap Name ConstantInfo := {}

private def getSlug (name : Name) : String := ((getUserName name).toString (escape := false)).replace "." "_"

/-- Returns the scope of each of `names` without and with the module itself, built on that of its largest import. -/
private def buildScopes (baseEnv : Environment) (modules : ModulesByName) (names : Array Name) :
    Std.HashMap Name (VisibleConstants × VisibleConstants) := Id.run do
  let mut scopes : Std.HashMap Name (VisibleConstants × VisibleConstants) := {}
  for name in names do
    let some module := modules[name]? | continue
    let initialScope := module.imports.foldl (init := ({ env := baseEnv.toKernelEnv } : VisibleConstants)) fun largestScope importName =>
      scopes[importName]?.elim largestScope fun (_, scope) => if scope.modules.size > largestScope.modules.size then scope else largestScope
    let importsScope := initialScope.addImports modules module
    scopes := scopes.insert name (importsScope, importsScope.addModule name module)
  return scopes

/-- Returns the fields of a comparison, and the two statements if their difference has to be explained. -/
private def compareStatements (baseEnv : Environment) (modules : ModulesByName) (scopes : Std.HashMap Name (VisibleConstants × VisibleConstants))
    (request : ComparisonRequest) : IO (List (String × Json) × Option StatementPair) := do
  let findConstant (module : Name) (predicate : ConstantInfo → Bool) := do
    return (← (← modules[module]?).constants.find? predicate, (← scopes[module]?).2)
  let (some (solution, solutionScope), some (target, targetScope)) :=
      (findConstant request.solution (·.name == `solution),
        findConstant request.target fun info => isTheoremOrAxiom info && getSlug info.name == request.slug)
    | return ([("outcome", "absent")], none)
  match mkStatementPair baseEnv modules solution target solutionScope targetScope request.target with
  | .error (name, definingModule) =>
    return ([("outcome", "redefined"), ("redefined_name", toJson (getUserName name)), ("defining_module", toJson definingModule),
      ("has_name_conflict", solutionScope.nameConflict.isSome || targetScope.nameConflict.isSome)], none)
  | .ok pair =>
    let outcome ← pair.compare baseEnv
    let redeclaresTarget ← (solutionScope.find? modules target.name).elim (pure false) fun (_, other) => do
      let .ok sameNamePair := mkStatementPair baseEnv modules other target solutionScope targetScope request.target
        | return true
      return (← sameNamePair.compare baseEnv) != "proof"
    let fields : List (String × Json) :=
      [("outcome", outcome), ("redeclares_target", redeclaresTarget), ("polymorphic", !solution.levelParams.isEmpty)]
    return (fields, if outcome == "proof" || outcome == "disproof" then none else pair)

/-- Decodes the requested modules in parallel. A malformed one is reported and left out, as are its importers. -/
private def decodeModules (dependencies : Dependencies) (requests : Array ModuleRequest)
    (decodedModules : Std.HashMap String CompiledModule) : IO ModulesByName := do
  let tasks ← requests.mapM fun request =>
    IO.asTask (decodedModules[request.contentKey]?.elim (readCompiledModule request.olean) pure)
  let mut modules : ModulesByName := {}
  for request in requests, task in tasks do
    let result := (← IO.wait task).mapError toString >>= fun module =>
      match module.imports.find? fun name => !modules.contains name && !dependencies.imports.contains name with
      | some name => .error s!"it imports {name}, which its source does not import or which is malformed too"
      | none => .ok module
    match result with
    | .ok module => modules := modules.insert request.module module
    | .error reason => sendReply "malformed" [("module", toJson request.module), ("reason", reason)]
  return modules

private def sendComparison (request : ComparisonRequest) (fields : List (String × Json)) : IO Unit :=
  sendReply "comparison" [("module", toJson request.solution), ("comparison", mkCompactObject fields)]

/-- Loads the extension states. That runs the initializers of the dependencies, so no later result of this process is trusted. -/
private def loadNotation (dependencies : Dependencies) : IO Environment := do
  unsafe enableInitializersExecution
  let imports := dependencies.imports.map ({ module := · })
  let result ← (withImporting (finalizeImport dependencies.importState imports {} (leakEnv := true) (loadExts := true))).toBaseIO
  return result.toOption.getD dependencies.baseEnv

/-- Answers one request. Returns the state for the next one, or nothing if the process has to exit. -/
private def handleRequest (dependencies : Dependencies) (request : InspectRequest) (state : InspectState) :
    IO (Option InspectState) := do
  let baseEnv := dependencies.baseEnv
  let ⟨axiomIndex?, decodedModules, previousCacheKey, previouslyChecked⟩ := state
  let modules ← decodeModules dependencies request.modules decodedModules
  let comparedModules :=
    request.comparisons.foldl (fun names comparison => (names.insert comparison.solution).insert comparison.target) ({} : NameSet)
  let scopes := buildScopes baseEnv modules <| request.modules.filterMap fun { module, inspect, .. } =>
    if inspect || comparedModules.contains module then some module else none
  let hashCache : HashCache ← IO.mkRef {}
  -- Many modules fill the cores by themselves, and each one that waits for the tasks of its theorems takes a thread.
  let useTheoremTasks := (request.modules.filter fun module => module.inspect && module.replay).size < 32
  let mut inspections := #[]
  for { module, inspect, replay, canonicalForms, replayCacheKey, .. } in request.modules do
    let (true, some (imports, scope)) := (inspect, scopes[module]?) | continue
    if let some name := scope.nameConflict then
      sendReply "name-conflict" [("module", toJson module), ("name", toJson (getUserName name))]
      continue
    let previouslyChecked := if replayCacheKey.isSome && replayCacheKey == previousCacheKey then previouslyChecked else {}
    inspections := inspections.push <| (replayCacheKey, ·) <| ← IO.asTask do
      let result ← if replay then replayModule imports.env modules[module]!.constants useTheoremTasks previouslyChecked else pure {}
      inspectModule baseEnv modules module scope result (if canonicalForms then hashCache else none)
  let comparisons ← request.comparisons.mapM fun comparison => IO.asTask (compareStatements baseEnv modules scopes comparison)

  let mut axiomIndex ← axiomIndex?.getDM (unsafe AxiomIndex.load request.axiomCache)
  let mut (nextCacheKey, checkedConstants) := (previousCacheKey, previouslyChecked)
  for (replayCacheKey, task) in inspections do
    let inspected ← IO.ofExcept (← IO.wait task)
    axiomIndex := axiomIndex.extend baseEnv inspected.getExternalDependencies
    sendReply "module" (inspected.toJsonFields baseEnv axiomIndex)
    if replayCacheKey.isSome then (nextCacheKey, checkedConstants) := (replayCacheKey, inspected.replay.checkedConstants)
  let mut mismatches : Array (ComparisonRequest × List (String × Json) × StatementPair) := #[]
  for comparison in request.comparisons, task in comparisons do
    let (fields, pair?) ← IO.ofExcept (← IO.wait task)
    sendComparison comparison fields
    if let some pair := pair? then mismatches := mismatches.push (comparison, fields, pair)
  if axiomIndex?.isNone then
    if let some bytes ← unsafe axiomIndex.serialize? baseEnv then
      sendReply "axiom-cache" [("size", toJson bytes.size)]
      (← IO.getStdout).write bytes

  let reusable := mismatches.isEmpty || dependencies.envWithNotation?.isSome
  unless mismatches.isEmpty do
    let envWithNotation ← dependencies.envWithNotation?.getDM (loadNotation dependencies)
    for (comparison, fields, pair) in mismatches do
      if let .ok explanation ← (pair.explain envWithNotation).toBaseIO then sendComparison comparison (fields ++ explanation)
  sendReply "done" [("reusable", reusable)]
  let decodedModules := .ofList <| request.modules.toList.filterMap fun moduleRequest =>
    modules[moduleRequest.module]?.map (moduleRequest.contentKey, ·)
  return if reusable then some { axiomIndex? := axiomIndex, decodedModules, replayCacheKey := nextCacheKey, checkedConstants } else none

/-- Makes an environment without extension states. -/
def finalizeBaseEnv (state : ImportState) (imports : Array Import) : IO Environment :=
  finalizeImport state imports {} (leakEnv := true) (loadExts := false)

/-- Imports the dependencies on top of `initialState`, and answers requests until standard input ends. -/
def runInspect (initialState : ImportState := default) (loadedEnv? : Option Environment := none) (finalize := finalizeBaseEnv) :
    IO Unit := do
  let request : ImportRequest ← receiveRequest
  searchPathRef.set (request.searchPath.map (⟨·⟩))
  let imports : Array Import := request.imports.map ({ module := · })
  let (_, importState) ← (importModulesCore imports).run initialState
  let baseEnv ← finalize importState imports
  let envWithNotation? := loadedEnv?.filter (·.header.modules.size == baseEnv.header.modules.size)
  sendReply "ready"
  let mut state : InspectState := {}
  repeat
    let some nextRequest ← receiveRequest? | break
    let some nextState ← handleRequest { imports := request.imports, baseEnv, envWithNotation?, importState } nextRequest state | break
    state := nextState

end Probe
