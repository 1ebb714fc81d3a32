import Worker.Finalize

/-! An imported environment that a forked process extends by further imports, for a fraction of their usual cost. -/
namespace Worker
open Lean

structure ImportedEnvironment where
  state : ImportState := default
  env? : Option Environment := none
  /-- The environment keeps the options that it was imported with. -/
  optionsKey : String := ""

/-- The trust level that the `lean` program imports with. -/
private def trustLevel : UInt32 := 1025

/--
Makes `extension` start from its state in `previousEnv`, and add only the entries of the modules after those of `previousEnv`.
A scoped extension's state is a fold over its entries in module order, so the result is that of a fresh import.
-/
private def resumeExtension (previousEnv : Environment)
    (extension : ScopedEnvExtension EnvExtensionEntry EnvExtensionEntry EnvExtensionState)
    (entries : Array (Array (ScopedEnvExtension.Entry EnvExtensionEntry))) :
    ImportM (ScopedEnvExtension.StateStack EnvExtensionEntry EnvExtensionEntry EnvExtensionState) := do
  let stack := extension.ext.getState (asyncMode := .sync) previousEnv
  let addedEntries := (entries.extract previousEnv.header.modules.size).flatten
  if addedEntries.isEmpty then return stack
  let [{ state, .. }] := stack.stateStack | throw (.userError s!"{extension.descr.name} has an open scope")
  let mut (state, scopedEntries) := (state, stack.scopedEntries)
  for entry in addedEntries do
    match entry with
    | .global value => state := extension.descr.addEntry state (← extension.descr.ofOLeanEntry state value)
    | .scoped scope value => scopedEntries := scopedEntries.insert scope (← extension.descr.ofOLeanEntry state value)
  return { stateStack := [{ state := extension.descr.finalizeImport state }], scopedEntries }

/-- Runs `action` while the scoped extensions resume from their states in `previousEnv`. -/
private unsafe def withResumedExtensions (previousEnv : Environment) (action : IO Environment) : IO Environment := do
  let original ← persistentEnvExtensionsRef.get
  let scopedExtensions := Std.HashMap.ofList <| (← scopedEnvExtensionsRef.get).toList.map fun registered => (registered.ext.name, registered)
  persistentEnvExtensionsRef.set <| original.map fun extension =>
    scopedExtensions[extension.name]?.elim extension fun scopedExtension =>
      { extension with addImportedFn := unsafeCast (resumeExtension previousEnv scopedExtension) }
  try action finally persistentEnvExtensionsRef.modify (original ++ ·.extract original.size)

/-- Returns the environment of a file that has these `imports`. They have to load the modules of `previous` first. -/
def ImportedEnvironment.extend (previous : ImportedEnvironment) (imports : Array Import) (setupOptions : LeanOptions) (options : Options) :
    IO ImportedEnvironment := do
  let optionsKey := (toJson setupOptions).compress
  if previous.optionsKey == optionsKey && previous.env?.any (·.header.imports == imports) then return previous
  unsafe enableInitializersExecution
  withImporting do
    let (_, state) ← (importModulesCore imports).run previous.state
    let env ← match previous.env? with
      | none => finalizeImport state imports options trustLevel (leakEnv := true) (loadExts := true)
      | some env => unsafe withResumedExtensions env (finalizeImportIncrementally env state imports options trustLevel (loadExts := true))
    return { state, optionsKey, env? := env }

end Worker
