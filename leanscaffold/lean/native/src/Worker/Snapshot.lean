import Worker.Imports

/-!
Saves a finished import as a snapshot file, which loads in a fifth of the time. It has pointers into the compiled files
of the modules.
-/
namespace Worker
open Lean

private structure ImportSnapshot where
  imported : ImportedEnvironment
  /-- The indexes of the modules that have initializers. Their effects are outside the environment. -/
  initializedModules : Array Nat
  /-- The environment has their states by index, so the initializers have to register the same ones again. -/
  extensionNames : Array Name

private def getExtensionNames : IO (Array Name) := return (← persistentEnvExtensionsRef.get).map (·.name)

/-- Writes `environment` and `file-groups`, and `files.json` with the paths of the compiled files. -/
unsafe def saveSnapshot (imported : ImportedEnvironment) (directory : System.FilePath) : IO Unit := do
  let some env := imported.env? | throw (.userError "nothing was imported")
  let fileGroups := getModulePartPaths imported.state
  let snapshot : ImportSnapshot := ⟨imported, getRegularInitAttrModIdxs env, ← getExtensionNames⟩
  Runtime.forget (← CompactedRegion.save (directory / "environment") `_environment snapshot env.header.regions none true)
  discard <| CompactedRegion.save (directory / "file-groups") `_file_groups fileGroups #[] none
  IO.FS.writeFile (directory / "files.json") (toJson fileGroups.flatten).compress

/-- Loads what `saveSnapshot` wrote. The program and the compiled files have to be the same. -/
unsafe def loadSnapshot (directory : System.FilePath) (options : Options) : IO ImportedEnvironment := do
  let (fileGroups, _) ← CompactedRegion.read (α := Array (Array System.FilePath)) (directory / "file-groups") #[]
  let regions ← fileGroups.flatMapM fun paths => return (← readModuleDataParts paths).map (·.2)
  let (snapshot, _) ← CompactedRegion.read (α := ImportSnapshot) (directory / "environment") regions
  Runtime.forget regions
  let some env := snapshot.imported.env? | throw (.userError "the snapshot has no environment")
  enableInitializersExecution
  withImporting (runInitAttrsForModules env snapshot.initializedModules options)
  unless (← getExtensionNames) == snapshot.extensionNames do throw (.userError "the snapshot has other extensions")
  return { snapshot.imported with env? := ← resetRealizations env options }

end Worker
