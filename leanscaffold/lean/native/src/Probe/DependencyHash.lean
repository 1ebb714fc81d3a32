import Probe.Scope

/-! A hash of what a constant of a dependency means: its module and its definition, at any depth. -/
namespace Probe
open Lean

abbrev HashCache := IO.Ref (Std.HashMap Name UInt64)

/-- Returns the constants that are hashed as one, because they refer to each other. -/
private def getMutualBlock (env : Kernel.Environment) (info : ConstantInfo) : List ConstantInfo :=
  let type := match info with
    | .ctorInfo constructor => (env.find? constructor.induct).getD info
    | _ => info
  match type with
  | .inductInfo { all, .. } | .recInfo { all, .. } =>
    (all.filterMap env.find?).flatMap fun type => type :: (getInductiveRelatedNames type).filterMap env.find?
  | _ => [info]

/-- Whether `name` is in Lean's own libraries, which the toolchain determines. -/
def isCoreConstant (env : Environment) (name : Name) : Bool :=
  [`Init, `Std, `Lean, `Lake].contains (getDefiningModule env name).getRoot

/-- Proofs are skipped. So are the bodies of unsafe and partial constants, which can form cycles. -/
partial def hashDependency (env : Environment) (cache : HashCache) (name : Name) : IO UInt64 := do
  if let some digest := (← cache.get)[name]? then return digest
  let some info := env.toKernelEnv.find? name | return name.hash
  if isCoreConstant env name || info.isUnsafe || info.isPartial then return name.hash
  let block := getMutualBlock env.toKernelEnv info
  let mut digest := mixHash name.hash (getDefiningModule env name).hash
  for member in block do
    digest := mixHash digest member.type.hash
    unless member matches .thmInfo _ do digest := mixHash digest (hash (getBody? member))
    for usedName in getDependencies member (includeProofs := false) do
      unless block.any (·.name == usedName) do digest := mixHash digest (← hashDependency env cache usedName)
  cache.modify (·.insert name digest)
  return digest

end Probe
