import Probe.Scope

/-!
Whether `solution` has a target's type, or its negation, and if not, where they first differ.

`baseEnv` has only the dependencies imported. A `VisibleConstants` has the constants that are visible in one workspace module.
-/
namespace Probe
open Lean Meta

/-- Two statements, and the workspace constants that give them their meaning. -/
structure StatementPair where
  solution : ConstantInfo
  target : ConstantInfo
  constants : Array ConstantInfo

private def isSameDefinition (left right : ConstantInfo) : Bool :=
  isDuplicateTheorem left right || left.levelParams == right.levelParams && left.type == right.type
    && getInductiveRelatedNames left == getInductiveRelatedNames right && match left, right with
    | .defnInfo left, .defnInfo right => left.value == right.value
    | .opaqueInfo left, .opaqueInfo right => left.value == right.value
    | .inductInfo left, .inductInfo right => left.numParams == right.numParams && left.all == right.all
    | .ctorInfo _, .ctorInfo _ | .recInfo _, .recInfo _ => true
    | _, _ => false

/--
Collects the definitions of both statements, or fails with a name that they define differently and the module that
defines it for the target. A solution cannot import its target's file, so an exact copy of a
definition in that file is the same definition.
-/
def mkStatementPair (baseEnv : Environment) (modules : ModulesByName) (solution target : ConstantInfo)
    (solutionScope targetScope : VisibleConstants) (targetModule : Name) : Except (Name × Name) StatementPair := do
  let solutionDefinitions := solutionScope.collectDefinitions modules solution.type.getUsedConstants
  let targetDefinitions := targetScope.collectDefinitions modules target.type.getUsedConstants
  let mut merged : Std.HashMap Name (Name × ConstantInfo) := {}
  for (module, info) in targetDefinitions ++ solutionDefinitions do
    if let some other := baseEnv.find? info.name then
      unless isDuplicateTheorem info other do
        throw (info.name, getDefiningModule baseEnv info.name)
    else if let some (definingModule, other) := merged[info.name]? then
      unless definingModule == module || isDuplicateTheorem info other || definingModule == targetModule && isSameDefinition info other do
        throw (info.name, definingModule)
    else
      merged := merged.insert info.name (module, info)
  return { solution, target, constants := merged.valuesArray.map (·.2) }

/-- Returns the two types with their universes matched up. A disproof may choose the target's universes too. -/
private def instantiateTypes (pair : StatementPair) (negated : Bool) : MetaM (Array (Expr × Expr)) := do
  let { solution, target, .. } := pair
  let mkExpectedType (levels : List Level) :=
    if negated then mkNot (target.instantiateTypeLevelParams levels) else target.type
  let positionalLevels := (List.range solution.levelParams.length).map fun i => target.levelParams[i]?.elim .zero .param
  let positionalTypes := (solution.instantiateTypeLevelParams positionalLevels, mkExpectedType (target.levelParams.map .param))
  if solution.levelParams.isEmpty && (target.levelParams.isEmpty || !negated) then return #[positionalTypes]
  let solutionLevels ← mkFreshLevelMVarsFor solution
  let targetLevels ← mkFreshLevelMVarsFor target
  tryCatchRuntimeEx (handler := fun _ => pure ()) do
    discard <| withTransparency .all <| isDefEq (solution.instantiateTypeLevelParams solutionLevels) (mkExpectedType targetLevels)
  -- Unassigned level metavariables can have any value. Unification cannot solve those under `max`, so each choice is tried.
  let choices := [.zero, .succ .zero] ++ target.levelParams.map Level.param
  let unifiedTypes ← choices.toArray.mapM fun choice => do
    let assignLevelMVars (level : Level) :=
      (·.replace fun sublevel => if sublevel.isMVar then some choice else none) <$> instantiateLevelMVars level
    return (solution.instantiateTypeLevelParams (← solutionLevels.mapM assignLevelMVars),
      mkExpectedType (← targetLevels.mapM assignLevelMVars))
  return unifiedTypes.push positionalTypes

/-- Returns "proof", "disproof", "different", or "undecided" if the kernel ran out of heartbeats, stack or memory. -/
def StatementPair.compare (pair : StatementPair) (baseEnv : Environment) : IO String := runMetaWithConstants baseEnv pair.constants do
  let env := pair.constants.foldl addUnchecked baseEnv.toKernelEnv
  let mut undecided := false
  for negated in [false, true] do
    for (actual, expected) in ← instantiateTypes pair negated do
      -- Elaboration only proposes the universes. The kernel decides, by type-checking the identity function between the types.
      let identity := Declaration.defnDecl {
        name := `_probe.identity, levelParams := pair.target.levelParams, hints := .opaque, safety := .safe
        type := mkForall `h .default actual expected, value := mkLambda `h .default actual (.bvar 0) }
      match env.addDecl {} identity with
      | .ok _ => return if negated then "disproof" else "proof"
      | .error .deterministicTimeout | .error .excessiveMemory | .error .deepRecursion => undecided := true
      | .error _ => continue
  return if undecided then "undecided" else "different"

private def checkDefEq (left right : Expr) : MetaM Bool :=
  tryCatchRuntimeEx (withCurrHeartbeats <| withTransparency .instances <| isDefEq left right) fun _ => pure false

/-- Prints two terms with the fewest pretty-printer options that distinguish them. -/
private def printDifference (left right : Expr) : MetaM (String × String) := do
  let mut printed := ("", "")
  let explicitOptions := [`pp.explicit, `pp.fullNames]
  for optionNames in [[], [`pp.numericTypes, `pp.fullNames], explicitOptions, `pp.universes :: explicitOptions, [`pp.all]] do
    let print (term : Expr) := withOptions (optionNames.foldl (·.setBool · true)) (toString <$> ppExpr term)
    printed := (← print left, ← print right)
    if printed.1 != printed.2 then break
  return printed

/-- Prints the first pair of subterms, in reading order, at which the two differ. -/
private partial def findFirstDifference (left right : Expr) : MetaM (String × String) := do
  match left.consumeMData, right.consumeMData with
  | .forallE name leftType leftBody _, .forallE _ rightType rightBody _
  | .lam name leftType leftBody _, .lam _ rightType rightBody _ =>
    if !(← checkDefEq leftType rightType) then findFirstDifference leftType rightType
    else withLocalDeclD name leftType fun fvar => findFirstDifference (leftBody.instantiate1 fvar) (rightBody.instantiate1 fvar)
  | left, right =>
    if left.isApp && !left.isAppOf ``OfNat.ofNat && left.getAppNumArgs == right.getAppNumArgs
        && (← checkDefEq left.getAppFn right.getAppFn) then
      for leftArgument in left.getAppArgs, rightArgument in right.getAppArgs do
        unless ← checkDefEq leftArgument rightArgument do return ← findFirstDifference leftArgument rightArgument
    printDifference left right

/-- Prints both types and their first difference. `baseEnv` needs its extensions loaded, for notation. -/
def StatementPair.explain (pair : StatementPair) (baseEnv : Environment) : IO (List (String × Json)) := runMetaWithConstants baseEnv pair.constants do
  let negated := pair.solution.type.consumeMData.isAppOf ``Not && !pair.target.type.consumeMData.isAppOf ``Not
  let (actual, expected) := (← instantiateTypes pair negated).back!
  let (actualSubterm, expectedSubterm) ← findFirstDifference actual expected
  return [("actual_type", toString (← ppExpr pair.solution.type)), ("expected_type", toString (← ppExpr expected)),
    ("actual_subterm", actualSubterm), ("expected_subterm", expectedSubterm)]

end Probe
