import Lean

/-!
`finalizeImport` for a process that has imported most of the modules already. Lean's own function indexes all constants
again, which takes most of a second for Mathlib. This one finalizes only the added modules, and merges the result.
-/
namespace Worker
open Lean

/-- Refers to a private declaration of Lean's `Environment.lean`. -/
local macro:max "internal%" name:ident : term =>
  pure (mkCIdent (mkPrivateNameCore `Lean.Environment (`Lean ++ name.getId.eraseMacroScopes)))

/-- `first ++ second` as a persistent object. `first` has to be persistent, and its elements are not accessed. -/
@[extern "leanscaffold_append_persistent"]
private unsafe opaque appendObjects (first : @& Array NonScalar) (second : Array NonScalar) : Array NonScalar

private unsafe def appendPersistent (first second : Array α) : Array α :=
  unsafeCast (appendObjects (unsafeCast first) (unsafeCast second))

/-- Returns the extension states `addedStates`, with the imported entries of `previousStates` before their own. -/
private unsafe def mergeEntries (previousStates addedStates : Array EnvExtensionState) : IO (Array EnvExtensionState) := do
  let mut states := addedStates.extract 0 previousStates.size
  for extension in ← persistentEnvExtensionsRef.get do
    let index := extension.toEnvExtension.idx
    if let (some previousState, some addedState) := (previousStates[index]?, states[index]?) then
      let (previousState, addedState) : PersistentEnvExtensionState EnvExtensionEntry EnvExtensionState ×
        PersistentEnvExtensionState EnvExtensionEntry EnvExtensionState := (unsafeCast previousState, unsafeCast addedState)
      let importedEntries := appendPersistent previousState.importedEntries addedState.importedEntries
      states := states.set! index (unsafeCast { addedState with importedEntries })
  return states

/-- Returns `previousEnv` with the modules of `addedEnv`, and with the initial extension states that `addedEnv` has. -/
private unsafe def mergeEnvironments (previousEnv addedEnv : Environment) (modules : Array EffectiveImport) : IO Environment := do
  let (previousKernelEnv, addedKernelEnv) := (previousEnv.toKernelEnv, addedEnv.toKernelEnv)
  let mut constants := previousKernelEnv.constants.map₁
  for data in addedEnv.header.moduleData do
    for name in data.constNames do
      constants := constants.insert name addedKernelEnv.constants.map₁[name]!
  let moduleIndexes := addedKernelEnv.const2ModIdx.fold (init := previousKernelEnv.const2ModIdx) fun indexes name index =>
    indexes.insertIfNew name (previousEnv.header.modules.size + index.toNat : Nat)
  let indexesByName : Std.HashMap Name ModuleIdx := .ofList (modules.toList.mapIdx fun index module => (module.module, index))
  let moduleData := appendPersistent previousEnv.header.moduleData addedEnv.header.moduleData
  let mkHeader regions := (internal% EnvironmentHeader.mk) addedEnv.header.trustLevel .anonymous false addedEnv.header.imports
    regions modules indexesByName (modules.filter (·.importAll)) moduleData
  let header := mkHeader (appendPersistent previousEnv.header.regions addedEnv.header.regions)
  let mergeStates (getStates : Kernel.Environment → Array EnvExtensionState) :=
    mergeEntries (getStates previousKernelEnv) (getStates addedKernelEnv)
  let kernelEnv := (internal% Kernel.Environment.mk) (SMap.fromHashMap constants false) previousKernelEnv.quotInit {} moduleIndexes
    (← mergeStates (internal% Kernel.Environment.extensions)) (← mergeStates (internal% Kernel.Environment.irBaseExts)) header
  let getServerStates := internal% Environment.serverBaseExts
  -- The public view of a file that is no `module` has no constants and no entries.
  let publicView := (internal% VisibilityMap.«public») ((internal% Environment.base) addedEnv)
  let publicView := (internal% Kernel.Environment.mk) publicView.constants previousKernelEnv.quotInit {} moduleIndexes
    ((internal% Kernel.Environment.extensions) publicView) ((internal% Kernel.Environment.irBaseExts) publicView) (mkHeader #[])
  return (internal% Environment.mk) ((internal% VisibilityMap.mk) kernelEnv publicView)
    (← mergeEntries (getServerStates previousEnv) (getServerStates addedEnv)) (.pure kernelEnv)
    ((internal% Environment.asyncConstsMap) addedEnv) none none {} (.pure {}) false

/-- Gives `env` the context in which Lean generates lemmas about imported constants, with nothing generated yet. -/
unsafe def resetRealizations (env : Environment) (options : Options) : IO Environment := do
  let context := (internal% RealizationContext.mk) (unsafeCast env) options (← IO.mkRef {})
  return (internal% Environment.mk) ((internal% Environment.base) env) ((internal% Environment.serverBaseExts) env)
    env.checked ((internal% Environment.asyncConstsMap) env) none (some context) {} (.pure {}) false

/-- Returns the names of the modules of `state`, in import order. -/
private def getModuleNames (state : ImportState) : Array Name := (internal% ImportState.moduleNames) state

/-- Returns the compiled files of `state`. Those of one group refer to each other, and are read together. -/
def getModulePartPaths (state : ImportState) : Array (Array System.FilePath) :=
  let modules := (getModuleNames state).filterMap ((internal% ImportState.moduleNameMap) state).get?
  let groups := modules.flatMap fun module =>
    #[(internal% ImportedModule.parts) module, (internal% ImportedModule.irParts) module]
  groups.filter (!·.isEmpty) |>.map (·.map (·.2.filePath))

/-- Finalizes an import, as `finalizeImport` does. `previousEnv` is persistent, and has the first modules of `state`. -/
unsafe def finalizeImportIncrementally (previousEnv : Environment) (state : ImportState) (imports : Array Import) (options : Options)
    (trustLevel : UInt32) (loadExts : Bool) : IO Environment := do
  let (names, modulesByName) := (getModuleNames state, (internal% ImportState.moduleNameMap) state)
  let addedState := (internal% ImportState.mk) modulesByName (names.extract previousEnv.header.modules.size)
  let addedEnv? ← (finalizeImport addedState imports options trustLevel (leakEnv := false) (loadExts := false)).toBaseIO
  let isDisjoint (addedEnv : Environment) := addedEnv.header.moduleData.all (·.constNames.all (!previousEnv.constants.contains ·))
  -- Lean's rules decide about a name that is declared twice.
  let some addedEnv := addedEnv?.toOption.filter isDisjoint
    | finalizeImport state imports options trustLevel (leakEnv := true) loadExts
  let modules := names.filterMap modulesByName.get? |>.map (internal% ImportedModule.toEffectiveImport)
  let mut env ← Runtime.markPersistent (← mergeEnvironments previousEnv addedEnv modules)
  if loadExts then
    env ← Runtime.markPersistent (← (internal% finalizePersistentExtensions) env env.header.moduleData options)
  resetRealizations env options

end Worker
