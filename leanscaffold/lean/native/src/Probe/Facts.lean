import Probe.Json
import Probe.AxiomIndex
import Probe.CanonicalForm
import Probe.DependencyHash
import Probe.KernelBugs
import Probe.Replay

/-!
The facts about each constant of a module. `leanscaffold/model/facts.py` describes the fields.

`baseEnv` has only the dependencies imported. A `VisibleConstants` has the constants that are visible in one workspace module.
An assumption is an axiom, or a constant that contains a sorry.
-/
namespace Probe
open Lean

private unsafe def getImportedRangesUnsafe (data : ModuleData) : Std.HashMap Name DeclarationRanges :=
  let entries := (data.entries.find? (·.1 == declRangeExt.name)).elim #[] (·.2)
  .ofList (unsafeCast entries : Array (Name × DeclarationRanges)).toList

@[implemented_by getImportedRangesUnsafe]
private opaque getImportedRanges (data : ModuleData) : Std.HashMap Name DeclarationRanges

private partial def collectSorries (term : Expr) : StateM (Std.HashSet Expr × Array Json) Unit := do
  if (← get).1.contains term then return
  modify fun (visited, sorries) => (visited.insert term, sorries)
  if term.isAppOf ``sorryAx then
    let location := (Meta.isLabeledSorry? term).bind (·.module?)
    let json := mkCompactObject [("module", toJson (location.map (·.module))),
      ("at", toJson (location.map (positionToJson ·.range.pos))),
      ("synthetic", term.getAppArgs[1]?.any (·.isConstOf ``Bool.true))]
    modify fun (visited, sorries) => (visited, sorries.push json)
    term.getAppArgs.forM collectSorries
  else match term with
    | .app left right | .lam _ left right _ | .forallE _ left right _ => do collectSorries left; collectSorries right
    | .letE _ type value body _ => do collectSorries type; collectSorries value; collectSorries body
    | .mdata _ inner | .proj _ _ inner => collectSorries inner
    | _ => return

private def getKind : ConstantInfo → String
  | .thmInfo _ => "theorem"
  | .defnInfo _ => "def"
  | .opaqueInfo _ => "opaque"
  | .axiomInfo _ => "axiom"
  | .inductInfo _ => "inductive"
  | _ => "kernel-generated"

private def getNamePrefixes : Name → List Name
  | .anonymous => []
  | .str parent _ | .num parent _ => parent :: getNamePrefixes parent

private def spanToJson (ranges : DeclarationRanges) : Json :=
  .arr (#[ranges.range.pos, ranges.range.endPos, ranges.selectionRange.pos].map positionToJson)

/-- Describes a constant of a dependency that contains a sorry, under the name of the declaration that it is part of. -/
private def dependencySorryToJson (baseEnv : Environment) (name : Name) : Json := Id.run do
  let some index := baseEnv.getModuleIdxFor? name | return mkCompactObject [("name", toJson name), ("module", "")]
  let ranges := getImportedRanges baseEnv.header.moduleData[index]!
  let mut declarationName := name
  for outerName in getNamePrefixes name ++ getNamePrefixes (getUserName name) do
    if let some outerRanges := ranges[outerName]? then
      if ranges[declarationName]?.all fun innerRanges =>
          !innerRanges.range.pos.lt outerRanges.range.pos && innerRanges.range.pos.lt outerRanges.range.endPos then
        declarationName := outerName
  return mkCompactObject [("name", toJson (getUserName declarationName)), ("module", toJson (getDefiningModule baseEnv name)),
    ("line", toJson (ranges[declarationName]?.map (·.selectionRange.pos.line)))]

/-- The replay result, dependencies and canonical forms of a module. Modules are inspected in parallel. -/
structure InspectedModule where
  name : Name
  module : CompiledModule
  scope : VisibleConstants
  dependencies : Array (Array Name)
  replay : ReplayResult
  /-- With the hash of the dependencies' constants that each refers to. -/
  canonicalForms : Array (CanonicalForm × Option UInt64)

/--
The kernel evaluates `Lean.reduceBool` by running compiled code, which the probe never loads. Such a constant is not
rejected: it depends on the axiom that trusts the compiler, and that axiom proves anything.
-/
private def findNativeAxiom? (dependencies : Array Name) (kernelError : String) : Option Name := do
  guard ((kernelError.splitOn "(interpreter)").length > 1 || (kernelError.splitOn "native implementation").length > 1)
  if dependencies.any [`Lean.reduceNat, `Lean.ofReduceNat].contains then `Lean.ofReduceNat
  else if dependencies.any [`Lean.reduceBool, `Lean.ofReduceBool].contains then `Lean.ofReduceBool
  else none

def inspectModule (baseEnv : Environment) (modules : ModulesByName) (name : Name) (scope : VisibleConstants) (replay : ReplayResult)
    (hashCache? : Option HashCache) : IO InspectedModule := do
  let module := modules[name]!
  let mut errors := replay.errors
  let mut dependencies := #[]
  for info in module.constants do
    let mut names := getDependencies info
    if let some nativeAxiom := errors[info.name]?.bind (findNativeAxiom? names) |>.filter baseEnv.contains then
      errors := errors.erase info.name
      names := names.push nativeAxiom
    dependencies := dependencies.push names
    for usedName in names do
      match scope.env.find? usedName with
      | none => errors := errors.insertIfNew info.name s!"unknown constant '{usedName}'"
      | some other =>
        if isUnsafeOrPartial other && !isUnsafeOrPartial info then
          errors := errors.insertIfNew info.name s!"it uses the unsafe '{usedName}'"
  let mut canonicalForms := #[]
  if let some hashCache := hashCache? then
    let definitions := (scope.collectDefinitions modules (module.constants.map (·.name))).map (·.2)
    for form in ← runMetaWithConstants baseEnv definitions (module.constants.mapM mkCanonicalForm) do
      let externalNames := form.uses.filter fun usedName => !scope.workspaceLocations.contains usedName && !isCoreConstant baseEnv usedName
      let hashes ← externalNames.mapM (hashDependency baseEnv hashCache)
      canonicalForms := canonicalForms.push (form, if hashes.isEmpty then none else hash hashes)
  return { name, module, scope, dependencies, replay := { replay with errors }, canonicalForms }

def InspectedModule.getExternalDependencies (inspected : InspectedModule) : Array Name :=
  inspected.dependencies.flatMap (·.filter fun name => name != ``sorryAx && !inspected.scope.workspaceLocations.contains name)

def InspectedModule.toJsonFields (inspected : InspectedModule) (baseEnv : Environment) (axiomIndex : AxiomIndex) :
    List (String × Json) := Id.run do
  let { module, scope, .. } := inspected
  let names := module.constants.toList.map (·.name)
  let indexes : Std.HashMap Name Nat := .ofList names.zipIdx
  let byUserName : Std.HashMap Name Nat := .ofList (names.map getUserName).zipIdx
  let getLocations (name : Name) : Array ConstantLocation := match indexes[name]? with
    | some index => #[(inspected.name, index)]
    | none => (scope.workspaceLocations.findD name []).toArray
  let getDependencyFields (dependencies : Array Name) : List (String × Json) :=
    let (ownLocations, importedLocations) := (dependencies.flatMap getLocations).partition (·.1 == inspected.name)
    let assumptions := dependencies.foldl (init := ({} : NameSet)) fun assumptions usedName =>
      if scope.workspaceLocations.contains usedName then assumptions
      else ((axiomIndex.find? baseEnv usedName).getD #[]).foldl (·.insert ·) assumptions
    let hasSorry (info : ConstantInfo) := (getDependencies info).contains ``sorryAx
    let (sorries, axioms) := assumptions.toArray.partition fun name => (baseEnv.find? name).any hasSorry
    [("local_constant_indexes", toJson (ownLocations.map (·.2))), ("imported_constants", toJson importedLocations),
      ("axioms", toJson axioms), ("dependency_sorries", .arr (sorries.map (dependencySorryToJson baseEnv)))]
  let mut constants := #[]
  for info in module.constants, dependencies in inspected.dependencies, index in [0:module.constants.size] do
    let name := getUserName info.name
    let prefixes := getNamePrefixes name.eraseMacroScopes
    let isDeclared (name : Name) := (scope.env.find? name).isSome
    let isAuxiliary := !module.ranges.contains info.name && (prefixes ++ getNamePrefixes info.name).any isDeclared
    let findSorries (term : Expr) := if dependencies.contains ``sorryAx then ((collectSorries term).run ({}, #[])).2.2 else #[]
    let statementSorries := findSorries info.type
    let form := inspected.canonicalForms[index]?.map fun ({ text, uses }, digest) => mkCompactObject [("text", text),
      ("referenced_constants", .arr (uses.map fun usedName => (getLocations usedName)[0]?.elim (toJson usedName) toJson)),
      ("package_constants_hash", toJson (digest.map toString))]
    constants := constants.push <| mkCompactObject <| getDependencyFields dependencies ++ [
      ("name", toJson name),
      ("kind", getKind info),
      ("defines_proposition", definesProposition scope.env info),
      ("private", isPrivateName info.name),
      ("unsafe", isUnsafeOrPartial info),
      ("internal", name.isInternal || name.hasMacroScopes || name.isInternalOrNum || isAuxiliary
        || info.type.isConstOf ``ParserDescr || info.type.isConstOf ``TrailingParserDescr),
      ("span", toJson (module.ranges[info.name]?.map spanToJson)),
      ("name_prefix_index", toJson (prefixes.findSome? (byUserName[·]?))),
      ("mutual_block_indexes", toJson (if info.all.length > 1 then info.all.filterMap (indexes[·]?) else [])),
      ("type_dependencies", if form.isSome && isTheoremOrAxiom info
        then mkCompactObject (getDependencyFields info.type.getUsedConstants) else .null),
      ("sorries", .arr (statementSorries ++ (getBody? info).elim #[] findSorries)),
      ("has_sorry_in_type", !statementSorries.isEmpty),
      ("kernel_error", toJson inspected.replay.errors[info.name]?),
      ("kernel_bug_triggers", toJson (findKernelBugTriggers scope info)),
      ("canonical_form", toJson form)]
  return [("module", toJson inspected.name), ("imports", toJson module.imports), ("constants", .arr constants)]

end Probe
