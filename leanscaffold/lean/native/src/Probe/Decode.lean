import Probe.Image

/-!
Rebuilds the constants of a compiled module from its bytes.

Every term is made by Lean's own constructors, so the kernel sees only well-formed objects. The hashes and flags that
the file caches have to equal the recomputed ones, since other processes do map the file.
-/
namespace Probe
open Lean

/-- What the probe needs of a compiled module. -/
structure CompiledModule where
  imports : Array Name
  constants : Array ConstantInfo
  ranges : Std.HashMap Name DeclarationRanges
  deriving Inhabited

@[inline] private def requireCachedData (object fieldCount : Nat) (expected : UInt64) : DecodeM Unit := do
  requireThat ((← getWord (object + 8 + 8 * fieldCount)) == expected) "the cached hash or flags of a term are wrong"

private partial def decodeName (field : Field) : DecodeM Name := do
  if (← field.getBoxed?) == some 0 then return .anonymous
  let object ← field.resolve
  if let .name name ← getDecoded object then return name
  requireLayout object 2 8
  let parent ← decodeName (getField object 0)
  let name ← match ← getTag object with
    | 1 => Name.str parent <$> decodeString (getField object 1)
    | 2 => Name.num parent <$> decodeNat (getField object 1)
    | _ => throw "a name has an unknown tag"
  requireCachedData object 2 name.hash
  setDecoded object (.name name)
  return name

private partial def decodeLevel (field : Field) : DecodeM Level := do
  if (← field.getBoxed?) == some 0 then return .zero
  let object ← field.resolve
  if let .level level ← getDecoded object then return level
  let tag ← getTag object
  let fieldCount := if tag == 0 then 0 else if tag == 2 || tag == 3 then 2 else 1
  requireLayout object fieldCount 8
  let level ← match tag with
    | 0 => pure .zero
    | 1 => Level.succ <$> decodeLevel (getField object 0)
    | 2 => Level.max <$> decodeLevel (getField object 0) <*> decodeLevel (getField object 1)
    | 3 => Level.imax <$> decodeLevel (getField object 0) <*> decodeLevel (getField object 1)
    | 4 => Level.param <$> decodeName (getField object 0)
    | 5 => (Level.mvar ⟨·⟩) <$> decodeName (getField object 0)
    | _ => throw "a universe level has an unknown tag"
  requireCachedData object fieldCount level.data
  setDecoded object (.level level)
  return level

private def decodeLevels (field : Field) : DecodeM (List Level) := do
  if (← field.getBoxed?) == some 0 then return []
  let object ← field.resolve
  if let .levels levels ← getDecoded object then return levels
  let levels ← decodeList decodeLevel field
  setDecoded object (.levels levels)
  return levels

private def decodeLiteral (field : Field) : DecodeM Literal := do
  let object ← field.resolve
  requireLayout object 1
  match ← getTag object with
  | 0 => .natVal <$> decodeNat (getField object 0)
  | 1 => .strVal <$> decodeString (getField object 0)
  | _ => throw "a literal has an unknown tag"

/-- Decodes one annotation. The kernel ignores annotations, so syntax trees and integers are dropped. -/
private def decodeAnnotation (field : Field) : DecodeM (Name × DataValue) := do
  let pair ← field.resolveStructure 2
  let object ← (getField pair 1).resolve
  requireSize object 16
  let value ← match ← getTag object with
    | 0 => .ofString <$> decodeString (getField object 0)
    | 1 => .ofBool <$> getFlag object 0 0
    | 2 => .ofName <$> decodeName (getField object 0)
    | 3 => .ofNat <$> decodeNat (getField object 0)
    | _ => pure (DataValue.ofSyntax .missing)
  return (← decodeName (getField pair 0), value)

/-- Returns the item of `values` that the scalar at `index` selects. -/
private def decodeEnum (values : Array α) (object fieldCount index : Nat) : DecodeM α := do
  values[(← getScalar object fieldCount index).toNat]?.getDM (throw "an enumeration value is out of range")

/-- The number of fields of each constructor of `Expr`, by tag. -/
private def termFieldCounts : Array Nat := #[1, 1, 1, 1, 2, 2, 3, 3, 4, 1, 2, 3]

private partial def decodeTerm (field : Field) : DecodeM Expr := do
  let object ← field.resolve
  if let .term term ← getDecoded object then return term
  let tag ← getTag object
  let some fieldCount := termFieldCounts[tag.toNat]? | throw "a term has an unknown tag"
  requireLayout object fieldCount (if 6 ≤ tag && tag ≤ 8 then 9 else 8)
  let first := getField object 0
  let second := getField object 1
  let term ← match tag with
    | 5 => do pure (Expr.app (← decodeTerm first) (← decodeTerm second))
    | 4 => do pure (.const (← decodeName first) (← decodeLevels second))
    | 6 | 7 => do
      let binder := if tag == 6 then Expr.lam else Expr.forallE
      pure <| binder (← decodeName first) (← decodeTerm second) (← decodeTerm (getField object 2))
        (← decodeEnum #[.default, .implicit, .strictImplicit, .instImplicit] object 3 8)
    | 0 => do
      let index ← decodeIndex first
      if index + 1 ≥ 2 ^ 20 then throw "a bound variable is out of range"
      pure (.bvar index)
    | 1 => do pure (.fvar ⟨← decodeName first⟩)
    | 2 => do pure (.mvar ⟨← decodeName first⟩)
    | 3 => .sort <$> decodeLevel first
    | 8 => do
      pure <| .letE (← decodeName first) (← decodeTerm second) (← decodeTerm (getField object 2))
        (← decodeTerm (getField object 3)) (← getFlag object 4 8)
    | 9 => .lit <$> decodeLiteral first
    | 10 => do pure (.mdata ⟨← decodeList decodeAnnotation first⟩ (← decodeTerm second))
    | _ => do pure (.proj (← decodeName first) (← decodeIndex second) (← decodeTerm (getField object 2)))
  requireCachedData object fieldCount term.data
  setDecoded object (.term term)
  return term

private def decodeHints (field : Field) : DecodeM ReducibilityHints := do
  match ← field.getBoxed? with
  | some 0 => return .opaque
  | some 1 => return .abbrev
  | _ =>
    let object ← field.resolveTagged 2
    requireLayout object 0 8
    return .regular (← getWord (object + 8)).toUInt32

private def decodeRule (field : Field) : DecodeM RecursorRule := do
  let fieldAt := getField (← field.resolveStructure 3)
  return { ctor := ← decodeName (fieldAt 0), nfields := ← decodeIndex (fieldAt 1), rhs := ← decodeTerm (fieldAt 2) }

/-- The number of fields and of scalar bytes in the value of each constructor of `ConstantInfo`, by tag. -/
private def constantLayouts : Array (Nat × Nat) := #[(1, 1), (4, 1), (3, 0), (3, 1), (1, 1), (6, 3), (5, 1), (7, 2)]

private def decodeConstant (field : Field) : DecodeM ConstantInfo := do
  let wrapper ← field.resolve
  requireLayout wrapper 1
  let tag ← getTag wrapper
  let some (fieldCount, scalarSize) := constantLayouts[tag.toNat]? | throw "a constant has an unknown tag"
  let object ← (getField wrapper 0).resolveStructure fieldCount scalarSize
  let fieldAt := getField object
  let flagAt := getFlag object fieldCount
  let namesAt (index : Nat) := decodeList decodeName (fieldAt index)
  let countAt (index : Nat) := decodeIndex (fieldAt index)
  let constantValField := getField (← (fieldAt 0).resolveStructure 3)
  let constantVal : ConstantVal :=
    { name := ← decodeName (constantValField 0), levelParams := ← decodeList decodeName (constantValField 1),
      type := ← decodeTerm (constantValField 2) }
  match tag with
  | 0 => return .axiomInfo { constantVal with isUnsafe := ← flagAt 0 }
  | 1 => return .defnInfo { constantVal with
      value := ← decodeTerm (fieldAt 1), hints := ← decodeHints (fieldAt 2), all := ← namesAt 3
      safety := ← decodeEnum #[.unsafe, .safe, .partial] object fieldCount 0 }
  | 2 => return .thmInfo { constantVal with value := ← decodeTerm (fieldAt 1), all := ← namesAt 2 }
  | 3 => return .opaqueInfo { constantVal with value := ← decodeTerm (fieldAt 1), all := ← namesAt 2, isUnsafe := ← flagAt 0 }
  | 4 => return .quotInfo { constantVal with kind := ← decodeEnum #[.type, .ctor, .lift, .ind] object fieldCount 0 }
  | 5 => return .inductInfo { constantVal with
      numParams := ← countAt 1, numIndices := ← countAt 2, all := ← namesAt 3, ctors := ← namesAt 4, numNested := ← countAt 5
      isRec := ← flagAt 0, isUnsafe := ← flagAt 1, isReflexive := ← flagAt 2 }
  | 6 => return .ctorInfo { constantVal with
      induct := ← decodeName (fieldAt 1), cidx := ← countAt 2, numParams := ← countAt 3, numFields := ← countAt 4
      isUnsafe := ← flagAt 0 }
  | _ => return .recInfo { constantVal with
      all := ← namesAt 1, numParams := ← countAt 2, numIndices := ← countAt 3, numMotives := ← countAt 4
      numMinors := ← countAt 5, rules := ← decodeList decodeRule (fieldAt 6), k := ← flagAt 0, isUnsafe := ← flagAt 1 }

private def decodeRange (field : Field) : DecodeM DeclarationRange := do
  let decodePosition (field : Field) : DecodeM Position := do
    let fieldAt := getField (← field.resolveStructure 2)
    return ⟨← decodeIndex (fieldAt 0), ← decodeIndex (fieldAt 1)⟩
  let fieldAt := getField (← field.resolveStructure 4)
  return ⟨← decodePosition (fieldAt 0), ← decodeIndex (fieldAt 1), ← decodePosition (fieldAt 2), ← decodeIndex (fieldAt 3)⟩

/-- Decodes the entries of one environment extension if it is that of the declaration ranges. -/
private def decodeRangeEntries (field : Field) : DecodeM (Array (Name × DeclarationRanges)) := do
  let extension := getField (← field.resolveStructure 2)
  unless (← decodeName (extension 0)) == declRangeExt.name do return #[]
  flip decodeArray (extension 1) fun entry => do
    let pair := getField (← entry.resolveStructure 2)
    let ranges := getField (← (pair 1).resolveStructure 2)
    return (← decodeName (pair 0), ⟨← decodeRange (ranges 0), ← decodeRange (ranges 1)⟩)

private def decodeModule : DecodeM CompiledModule := do
  let object ← resolveAddress (← read).root (← read).bytes.size
  requireLayout object 5 1
  let fieldAt := getField object
  let imports ← flip decodeArray (fieldAt 0) fun entry => do decodeName (getField (← entry.resolveStructure 1) 0)
  let constants ← decodeArray decodeConstant (fieldAt 2)
  unless (← decodeArray decodeName (fieldAt 1)) == constants.map (·.name) do throw "its constants do not match their names"
  return { imports, constants, ranges := .ofList (← decodeArray decodeRangeEntries (fieldAt 4)).flatten.toList }

/-- Reads and validates a compiled module. -/
def readCompiledModule (olean : System.FilePath) : IO CompiledModule := do
  let image ← readImage olean
  match decodeModule.run image |>.run (.replicate (image.bytes.size / 8) .notDecoded) with
  | .ok module _ => return module
  | .error reason _ => throw (.userError reason)

end Probe
