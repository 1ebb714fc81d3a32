import Probe.Constants
import Probe.Decode

/-!
The constants of workspace modules, added to one shared import of the dependencies.

Workspace modules are decoded as data and never imported: none of their code runs here, and two of them may declare
the same name.
-/
namespace Probe
open Lean

/-- Adds a constant without checking it. Only for constants that are checked with their own module. -/
@[extern "lean_environment_add"]
opaque addUnchecked (env : Kernel.Environment) (info : ConstantInfo) : Kernel.Environment

/-- Adds a constant to an environment for `MetaM`, without checking it. Lake loads its cached configurations with it. -/
@[extern "lake_environment_add"]
opaque addUncheckedForMeta (env : Environment) (info : ConstantInfo) : Environment

/-- The location of a workspace constant: its module, and its index among that module's constants. -/
abbrev ConstantLocation := Name × Nat

abbrev ModulesByName := Std.HashMap Name CompiledModule

/-- Lean lets several modules prove one theorem, since it generates equation lemmas wherever they are needed. -/
def isDuplicateTheorem : ConstantInfo → ConstantInfo → Bool
  | .thmInfo left, .thmInfo right => left.levelParams == right.levelParams && left.type == right.type
  | _, _ => false

/-- The constants that are visible in a workspace module. -/
structure VisibleConstants where
  env : Kernel.Environment
  modules : NameSet := {}
  workspaceLocations : PersistentHashMap Name (List ConstantLocation) := {}
  /-- A name that two of these modules, or one of them and a dependency, declare differently. -/
  nameConflict : Option Name := none

def VisibleConstants.addModule (scope : VisibleConstants) (name : Name) (module : CompiledModule) : VisibleConstants := Id.run do
  let mut ⟨env, modules, locations, nameConflict⟩ := scope
  for info in module.constants, index in [0:module.constants.size] do
    locations := locations.insert info.name ((name, index) :: locations.findD info.name [])
    match env.find? info.name with
    | none => env := addUnchecked env info
    | some other => unless isDuplicateTheorem info other do nameConflict := some info.name
  return ⟨env, modules.insert name, locations, nameConflict⟩

/-- Adds the workspace modules that `module` imports, directly or not. -/
def VisibleConstants.addImports (scope : VisibleConstants) (modules : ModulesByName) (module : CompiledModule) : VisibleConstants := Id.run do
  let mut scope := scope
  let mut pending := module.imports.toList
  repeat
    let importName :: rest := pending | break
    pending := rest
    if let some imported := modules[importName]? then
      unless scope.modules.contains importName do
        scope := scope.addModule importName imported
        pending := imported.imports.toList ++ pending
  return scope

def getBody? : ConstantInfo → Option Expr
  | .defnInfo { value, .. } | .thmInfo { value, .. } | .opaqueInfo { value, .. } => value
  | _ => none

/-- Returns the constants that the kernel declares together with this one. -/
def getInductiveRelatedNames : ConstantInfo → List Name
  | .inductInfo info => info.ctors
  | .ctorInfo info => [info.induct]
  | .recInfo info => info.all
  | _ => []

/-- Returns the direct dependencies of `info`. With `includeProofs := false`, a theorem counts only for its statement. -/
def getDependencies (info : ConstantInfo) (includeProofs := true) : Array Name :=
  let body := if includeProofs || !(info matches .thmInfo _) then getBody? info else none
  collectConstants (body.elim info.type (mkApp info.type)) ++ getInductiveRelatedNames info

/-- Returns the constant that `name` refers to here, if a workspace module declares it. -/
def VisibleConstants.find? (scope : VisibleConstants) (modules : ModulesByName) (name : Name) : Option (Name × ConstantInfo) := do
  let (module, index) ← (← scope.workspaceLocations.find? name).head?
  return (module, ← (← modules[module]?).constants[index]?)

/-- Returns the workspace constants that define `names`, each with its module. -/
def VisibleConstants.collectDefinitions (scope : VisibleConstants) (modules : ModulesByName) (names : Array Name) :
    Array (Name × ConstantInfo) := Id.run do
  let mut definitions := #[]
  let mut visited : NameHashSet := {}
  let mut pending := names
  repeat
    let some name := pending.back? | break
    pending := pending.pop
    if visited.contains name then continue
    visited := visited.insert name
    if let some (module, info) := scope.find? modules name then
      definitions := definitions.push (module, info)
      pending := pending ++ getDependencies info (includeProofs := false)
  return definitions

/-- Returns `name` as the user wrote it. -/
def getUserName (name : Name) : Name := (privateToUserName? name).getD name

/--
Runs `action` with `constants` added to the imported `baseEnv`. `MetaM` can hold only one private constant for each user
name, so decisions have to come from a kernel environment that has them all.
-/
def runMetaWithConstants (baseEnv : Environment) (constants : Array ConstantInfo) (action : MetaM α) : IO α := do
  let mut env := baseEnv
  let mut userNames : NameHashSet := {}
  for info in constants do
    unless baseEnv.contains info.name || userNames.contains (getUserName info.name) do
      env := addUncheckedForMeta env info
      userNames := userNames.insert (getUserName info.name)
  let context : Core.Context := { fileName := "", fileMap := default, maxRecDepth := 100000 }
  return (← (Core.withCurrHeartbeats action.run').toIO context { env }).1

def isTheoremOrAxiom (info : ConstantInfo) : Bool := info matches .thmInfo _ | .axiomInfo _

/-- Returns the imported module that declares `name`. -/
def getDefiningModule (env : Environment) (name : Name) : Name :=
  (env.getModuleIdxFor? name).elim .anonymous (env.header.modules[·]!.module)

end Probe
