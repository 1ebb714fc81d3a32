import Probe.Scope

/-!
Checks the constants of a module with the kernel again.

A block is the constants of one kernel declaration, such as an inductive type with its constructors and recursor.
-/
namespace Probe
open Lean

/-- These constants are not replayed, and the kernel rejects any other constant that uses one. -/
def isUnsafeOrPartial (info : ConstantInfo) : Bool := info.isUnsafe || info.isPartial

/-- Compares every field that the kernel reads. -/
private def isSameConstant : ConstantInfo → ConstantInfo → Bool
  | .axiomInfo left, .axiomInfo right | .defnInfo left, .defnInfo right
  | .thmInfo left, .thmInfo right | .opaqueInfo left, .opaqueInfo right
  | .ctorInfo left, .ctorInfo right | .recInfo left, .recInfo right => left == right
  | .quotInfo left, .quotInfo right => left.toConstantVal == right.toConstantVal
  | .inductInfo left, .inductInfo right =>
    let getFields (value : InductiveVal) :=
      (value.toConstantVal, value.all, value.ctors,
        [value.numParams, value.numIndices, value.numNested], [value.isRec, value.isUnsafe, value.isReflexive])
    getFields left == getFields right
  | _, _ => false

/-- Returns the name that the constants of one kernel declaration share. -/
private def getBlockName (constants : Std.HashMap Name ConstantInfo) (info : ConstantInfo) : Name :=
  let type := match info with
    | .ctorInfo constructor => constants[constructor.induct]?.getD info
    | _ => info
  match type with
  | .inductInfo { all, .. } | .recInfo { all, .. } => all.headD info.name
  | .quotInfo _ => ``Quot
  | _ => info.name

private def mkDeclaration? (block : Array ConstantInfo) : Option Declaration :=
  match block with
  | #[.thmInfo value] => some (.thmDecl value)
  | #[.defnInfo value] => some (.defnDecl value)
  | #[.opaqueInfo value] => some (.opaqueDecl value)
  | #[.axiomInfo value] => some (.axiomDecl value)
  | _ => do
    if block.all (· matches .quotInfo _) then return .quotDecl
    let findMember (name : Name) := block.find? (·.name == name)
    let .inductInfo first ← block.find? (· matches .inductInfo _) | none
    let types ← first.all.mapM fun name => do
      let .inductInfo type ← findMember name | none
      let constructors ← type.ctors.mapM fun name => return ({ name, type := (← findMember name).type } : Constructor)
      return ({ name, type := type.type, ctors := constructors } : InductiveType)
    return .inductDecl first.levelParams first.numParams types false

/-- Checks one block. The kernel derives the constants of an inductive type itself, and those given have to match. -/
private def replayBlock (env : Kernel.Environment) (block : Array ConstantInfo) : IO Kernel.Environment := do
  let mut env := env
  if let some declaration := mkDeclaration? block then
    let unlimitedOptions := maxRecDepth.set (maxHeartbeats.set {} 0) 0
    match env.addDecl unlimitedOptions declaration with
    | .ok extended => env := extended
    | .error error =>
      throw (.userError s!"while replaying declaration '{block[0]!.name}':\n{← (error.toMessageData {}).toString}")
  for info in block do
    unless (env.find? info.name).any (isSameConstant info) do
      throw (.userError s!"the kernel did not declare '{info.name}'")
  return env

structure ReplayResult where
  /-- The kernel's reason for each constant that it rejects. -/
  errors : Std.HashMap Name String := {}
  /-- The constants that it accepts. A later replay over the same imports need not check them again. -/
  checkedConstants : Std.HashMap Name ConstantInfo := {}

private structure ReplayState extends ReplayResult where
  env : Kernel.Environment
  started : NameHashSet := {}
  /-- The constants that equal those of the earlier replay, as does everything that they depend on. -/
  unchanged : NameHashSet := {}
  /-- The theorems that are being checked in parallel. Nothing that follows a theorem depends on that outcome. -/
  pending : Array (Name × Task (Except IO.Error Unit)) := #[]

/-- Replays block by block, so that an error affects only its block. A cycle fails as an unknown constant. -/
private partial def replayConstants (env : Kernel.Environment) (constants : Array ConstantInfo) (useTheoremTasks : Bool)
    (previouslyChecked : Std.HashMap Name ConstantInfo) : IO ReplayResult := do
  let constants := constants.filter (!isUnsafeOrPartial ·)
  let byName := constants.foldl (fun map info => map.insert info.name info) {}
  let blocks := constants.groupByKey (getBlockName byName)
  let addBlock (env : Kernel.Environment) (block : Array ConstantInfo) :=
    block.foldl (fun env info => if (env.find? info.name).isSome then env else addUnchecked env info) env
  let rec visitConstant (info : ConstantInfo) : StateRefT ReplayState IO Unit := do
    let name := getBlockName byName info
    if (← get).started.contains name then return
    modify fun state => { state with started := state.started.insert name }
    let block := blocks.getD name #[]
    let dependencies := (block.flatMap getDependencies).filter fun usedName => !block.any (·.name == usedName)
    for usedName in dependencies do
      byName[usedName]?.forM visitConstant
    let { env, unchanged, .. } ← get
    let isUnchanged := block.all (fun info => previouslyChecked[info.name]?.any (isSameConstant info))
      && dependencies.all fun usedName =>
        unchanged.contains usedName || !byName.contains usedName && !previouslyChecked.contains usedName
    let isDeferred := useTheoremTasks && !isUnchanged && block matches #[.thmInfo _]
    if isDeferred then
      let task ← IO.asTask (discard (replayBlock env block))
      modify fun state => { state with pending := state.pending.push (name, task) }
    let outcome ← if isUnchanged || isDeferred then pure (.ok (addBlock env block)) else (replayBlock env block).toBaseIO
    modify fun state => match outcome with
      | .ok env => { state with
          env
          checkedConstants := block.foldl (fun map info => map.insert info.name info) state.checkedConstants
          unchanged := if isUnchanged then block.foldl (·.insert ·.name) state.unchanged else state.unchanged }
      | .error error => { state with
          env := addBlock env block, errors := block.foldl (·.insert ·.name (toString error)) state.errors }
  let (_, state) ← (constants.forM visitConstant).run { env }
  let mut result := state.toReplayResult
  for (name, task) in state.pending do
    if let .error error ← IO.wait task then result := { result with errors := result.errors.insert name (toString error) }
  return if result.errors.isEmpty then result else { result with checkedConstants := {} }

/--
Replays `constants` over `env`. `previouslyChecked` is from an earlier replay over the same `env`.
With `useTheoremTasks`, the theorems are checked in parallel.

A theorem that `env` already has gets a fresh name first, so that its own proof is the one that is checked and used.
-/
def replayModule (env : Kernel.Environment) (constants : Array ConstantInfo) (useTheoremTasks : Bool)
    (previouslyChecked : Std.HashMap Name ConstantInfo := {}) : IO ReplayResult := do
  let duplicates := constants.foldl (init := ({} : NameHashSet)) fun duplicates info =>
    if (env.find? info.name).isSome then duplicates.insert info.name else duplicates
  if duplicates.isEmpty then return ← replayConstants env constants useTheoremTasks previouslyChecked
  let getFreshName (name : Name) := if duplicates.contains name then name ++ `_duplicate else name
  let renameTerm (term : Expr) := term.replace fun
    | .const name levels => some (.const (getFreshName name) levels)
    | _ => none
  let renamed := constants.map fun
    | .thmInfo value =>
      .thmInfo { value with name := getFreshName value.name, type := renameTerm value.type, value := renameTerm value.value }
    | .defnInfo value => .defnInfo { value with type := renameTerm value.type, value := renameTerm value.value }
    | .opaqueInfo value => .opaqueInfo { value with type := renameTerm value.type, value := renameTerm value.value }
    | other => other
  let result ← replayConstants env renamed useTheoremTasks previouslyChecked
  let mut errors := {}
  for original in constants, info in renamed do
    if let some reason := result.errors[info.name]? then errors := errors.insert original.name reason
    if let some duplicate := (getDependencies info).find? duplicates.contains then
      errors := errors.insert original.name s!"it uses '{duplicate}', which an import declares too"
  return { result with errors }

end Probe
