import Probe.Scope

/-!
The axioms and sorries that constants of the dependencies depend on.

`collectAxioms` misses sorries behind imported inductive types and in `partial` bodies, so this walks the constants
itself. An *assumption* is an axiom of the logic, or a constant that contains a sorry.
-/
namespace Probe
open Lean

/-- The assumptions of each constant, with its module: two modules that are never imported together can share a name. -/
abbrev AxiomCache := Std.HashMap Name (Name × Array Name)

structure AxiomIndex where
  /-- From earlier runs on the same dependencies. -/
  cache : AxiomCache := {}
  assumptions : Std.HashMap Name (Array Name) := {}

def AxiomIndex.find? (index : AxiomIndex) (env : Environment) (name : Name) : Option (Array Name) :=
  index.assumptions[name]? <|> do
    let (module, assumptions) ← index.cache[name]?
    if module == getDefiningModule env name then assumptions else none

/-- Returns the direct dependencies of `name`. An edge to `sorryAx` marks an assumption, so an axiom is given one. -/
private def getDependencyEdges (env : Kernel.Environment) (name : Name) : Array Name := Id.run do
  let some info := env.find? name | return #[]
  let unsafeRecName := Compiler.mkUnsafeRecName name
  if info matches .axiomInfo _ && !info.isUnsafe then return (getDependencies info).push ``sorryAx
  if info matches .opaqueInfo _ && (env.find? unsafeRecName).isSome then return (getDependencies info).push unsafeRecName
  return getDependencies info

/-- Indexes everything that `roots` depend on. Assumptions propagate backwards along the edges, which handles cycles. -/
def AxiomIndex.extend (index : AxiomIndex) (env : Environment) (roots : Array Name) : AxiomIndex := Id.run do
  let ⟨cache, indexedAssumptions⟩ := index
  let mut assumptions := indexedAssumptions
  let kernelEnv := env.toKernelEnv
  let mut dependents : Std.HashMap Name (Array Name) := {}
  let mut pending : Array (Name × Name) := #[]
  let mut currentLevel := #[(Name.anonymous, roots)]
  while !currentLevel.isEmpty do
    let mut discovered := #[]
    for (name, edges) in currentLevel do
      for usedName in edges do
        if usedName == ``sorryAx then
          pending := pending.push (name, name)
          continue
        let usedAssumptions := AxiomIndex.find? ⟨cache, assumptions⟩ env usedName
        if usedAssumptions.isNone then
          assumptions := assumptions.insert usedName #[]
          dependents := dependents.insert usedName #[]
          discovered := discovered.push usedName
        dependents := dependents.modify usedName (·.push name)
        for assumption in usedAssumptions.getD #[] do pending := pending.push (name, assumption)
    -- Reading the terms is most of the work, so each level of the walk does that on all cores.
    let batches := (Array.range ((discovered.size + 31) / 32)).map fun batchIndex =>
      discovered.extract (32 * batchIndex) (32 * batchIndex + 32)
    currentLevel :=
      (batches.map fun batch => Task.spawn fun _ => batch.map fun name => (name, getDependencyEdges kernelEnv name)).flatMap Task.get
  repeat
    let some (name, assumption) := pending.back? | break
    pending := pending.pop
    if assumptions[name]?.any (!·.contains assumption) then
      assumptions := assumptions.modify name (·.push assumption)
      for dependent in dependents.getD name #[] do pending := pending.push (dependent, assumption)
  return ⟨cache, assumptions⟩

/-- Loads a cache that the probe itself wrote. It has the form of a compiled module, so it is mapped and not parsed. -/
unsafe def AxiomIndex.load (file : System.FilePath) : IO AxiomIndex := do
  unless ← file.pathExists do return {}
  let (data, _) ← readModuleData file
  return { cache := unsafeCast data.entries }

/-- Serializes the cache. That takes time for all of it, so it is skipped until the cache has grown by a tenth. -/
unsafe def AxiomIndex.serialize? (index : AxiomIndex) (env : Environment) : IO (Option ByteArray) := do
  if index.assumptions.size * 10 ≤ index.cache.size then return none
  let cache := index.assumptions.fold (fun cache name assumptions => cache.insert name (getDefiningModule env name, assumptions)) index.cache
  IO.FS.withTempDir fun directory => do
    saveModuleData (directory / "cache") `_axiomCache { (default : ModuleData) with entries := unsafeCast cache }
    some <$> IO.FS.readBinFile (directory / "cache")

end Probe
