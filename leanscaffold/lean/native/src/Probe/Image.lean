import Lean

/-!
Bounds-checked access to the objects of an `.olean` file.

The file is a memory image that untrusted code may have written, so it is read as bytes and never mapped. An object
may point only to earlier ones, which excludes cycles.
-/
namespace Probe
open Lean

/-- The `.olean` parts of one compiled module, laid out as they would be in memory. -/
structure Image where
  bytes : ByteArray
  baseAddress : UInt64
  /-- The pointer to the `ModuleData` of the last part. -/
  root : UInt64

private def headerSize := 88

/-- Reads the little-endian word at `offset`, or 0 if it is not inside `bytes`. -/
@[extern c inline "(lean_is_scalar(#2) && lean_unbox(#2) + 8 <= lean_sarray_size(#1) ? *(uint64_t *) (lean_sarray_cptr(#1) + lean_unbox(#2)) : 0)"]
def readWord (bytes : @& ByteArray) (offset : @& Nat) : UInt64 :=
  if offset + 8 ≤ bytes.size then (bytes.extract offset (offset + 8)).toUInt64LE! else 0

/-- Reads an `.olean` file with its `.server` and `.private` parts, which have every constant with its body. -/
def readImage (olean : System.FilePath) : IO Image := do
  let extraParts := #[olean.addExtension "server", olean.addExtension "private"]
  let mut image : Image := { bytes := .empty, baseAddress := 0, root := 0 }
  for file in #[olean] ++ (if ← extraParts[1]!.pathExists then extraParts else #[]) do
    let part ← IO.FS.readBinFile file
    unless part.size ≥ headerSize + 8 && (part.extract 0 5).data == "olean".toUTF8.data do
      throw (.userError "it has no .olean header")
    unless [2, 3, 4].contains part[5]!.toNat && part[6]! == 1 do
      throw (.userError s!"its format (version {part[5]!}, flags {part[6]!}) is not supported")
    let address := readWord part (headerSize - 8)
    let root := readWord part (if part[5]! == 2 then headerSize else headerSize + 8)
    if image.bytes.isEmpty then
      image := { bytes := part, baseAddress := address, root }
    else
      let offset := (address - image.baseAddress).toNat
      unless image.bytes.size ≤ offset && offset ≤ image.bytes.size + 2 ^ 20 do
        throw (.userError "its parts are not adjacent")
      image := { image with bytes := image.bytes ++ ⟨.replicate (offset - image.bytes.size) 0⟩ ++ part, root }
  return image

inductive DecodedObject where
  | notDecoded
  | name (value : Name)
  | level (value : Level)
  | levels (value : List Level)
  | term (value : Expr)
  deriving Inhabited

/-- The state has a slot for each word of the image, so that an object is decoded once and stays shared. -/
abbrev DecodeM := ReaderT Image (EStateM String (Array DecodedObject))

@[inline] def getDecoded (object : Nat) : DecodeM DecodedObject := fun _ slots => .ok slots[object / 8]! slots

@[inline] def setDecoded (object : Nat) (decoded : DecodedObject) : DecodeM Unit := modify (·.set! (object / 8) decoded)

/-- Throws `reason` unless `condition` holds. Unlike `unless … do throw`, it compiles to a plain branch. -/
@[inline] def requireThat (condition : Bool) (reason : String) : DecodeM Unit := fun _ slots =>
  if condition then .ok () slots else .error reason slots

/-- A field of the object at `parent`: a pointer, or a boxed number. -/
structure Field where
  parent : Nat
  offset : Nat

@[inline] def getWord (offset : Nat) : DecodeM UInt64 := return readWord (← read).bytes offset

@[inline] def getField (object index : Nat) : Field := ⟨object, object + 8 + 8 * index⟩

/-- Returns the byte at `index` among the scalars that follow `fieldCount` fields. -/
@[inline] def getScalar (object fieldCount index : Nat) : DecodeM UInt8 :=
  return (← read).bytes.get! (object + 8 + 8 * fieldCount + index)

@[inline] def getFlag (object fieldCount index : Nat) : DecodeM Bool := do
  let value ← getScalar object fieldCount index
  requireThat (value ≤ 1) "a Boolean is neither 0 nor 1"
  return value == 1

@[inline] def getTag (object : Nat) : DecodeM UInt8 := return (← read).bytes.get! (object + 7)

@[inline] def Field.getBoxed? (field : Field) : DecodeM (Option Nat) := do
  let word ← getWord field.offset
  return if word &&& 1 == 1 then some (word >>> 1).toNat else none

@[inline] def requireSize (object size : Nat) : DecodeM Unit := do
  requireThat (object + size ≤ (← read).bytes.size) "an object extends past the end of the file"

/-- Returns the offset of the object at `address`, which has to start before `limit`. -/
@[inline] def resolveAddress (address : UInt64) (limit : Nat) : DecodeM Nat := do
  let object := (address - (← read).baseAddress).toNat
  requireThat (object % 8 == 0 && object < limit) "a pointer does not lead to an earlier object"
  requireSize object 8
  requireThat ((← getWord object).toUInt32 == 0) "an object has a reference count"
  return object

@[inline] def Field.resolve (field : Field) : DecodeM Nat := do resolveAddress (← getWord field.offset) field.parent

/-- Checks that `object` is a constructor with `fieldCount` fields and `scalarSize` bytes of scalars. -/
@[inline] def requireLayout (object fieldCount : Nat) (scalarSize := 0) : DecodeM Unit := do
  requireThat (((← read).bytes.get! (object + 6)).toNat == fieldCount) "an object has the wrong number of fields"
  requireSize object (8 + 8 * fieldCount + scalarSize)

@[inline] def Field.resolveTagged (field : Field) (tag : UInt8) : DecodeM Nat := do
  let object ← field.resolve
  requireThat ((← getTag object) == tag) "an object has the wrong tag"
  return object

@[inline] def Field.resolveStructure (field : Field) (fieldCount : Nat) (scalarSize := 0) : DecodeM Nat := do
  let object ← field.resolveTagged 0
  requireLayout object fieldCount scalarSize
  return object

/-- Decodes an index or a count. The kernel stores these in 32 bits. -/
def decodeIndex (field : Field) : DecodeM Nat := do
  (← field.getBoxed?).filter (· < 2 ^ 31) |>.getDM (throw "an index is out of range")

private partial def readLimbs (bytes : @& ByteArray) (offset count : Nat) : Nat :=
  if count ≤ 1 then (readWord bytes offset).toNat else
    let lowCount := count / 2
    readLimbs bytes offset lowCount ||| readLimbs bytes (offset + 8 * lowCount) (count - lowCount) <<< (64 * lowCount)

/-- Decodes a boxed number or a GMP integer, which has to be positive and too large to box. -/
def decodeNat (field : Field) : DecodeM Nat := do
  if let some value ← field.getBoxed? then return value
  let object ← field.resolveTagged 250
  requireSize object 24
  let limbCount := ((← getWord (object + 8)) >>> 32).toNat
  unless 0 < limbCount && limbCount < 2 ^ 31 do throw "a Nat literal is not a natural number"
  requireSize object (24 + 8 * limbCount)
  let value := readLimbs (← read).bytes (object + 24) limbCount
  unless (← getWord (object + 16)) == (← read).baseAddress + (object + 24).toUInt64
      && value ≥ 2 ^ 63 && value.log2 / 64 + 1 == limbCount do
    throw "a Nat literal is not in normal form"
  return value

def decodeString (field : Field) : DecodeM String := do
  let object ← field.resolveTagged 249
  requireSize object 32
  let size := (← getWord (object + 8)).toNat
  requireSize object (32 + size)
  let some text := String.fromUTF8? ((← read).bytes.extract (object + 32) (object + 31 + size))
    | throw "a string is not UTF-8"
  unless size > 0 && text.length == (← getWord (object + 24)).toNat do throw "a string has the wrong length"
  return text

@[specialize] def decodeArray (decodeItem : Field → DecodeM α) (field : Field) : DecodeM (Array α) := do
  let object ← field.resolveTagged 246
  requireSize object 24
  let size := (← getWord (object + 8)).toNat
  requireSize object (24 + 8 * size)
  (Array.range size).mapM fun index => decodeItem (getField object (2 + index))

@[specialize] def decodeList (decodeItem : Field → DecodeM α) (field : Field) : DecodeM (List α) := do
  let mut items := #[]
  let mut rest := field
  while (← rest.getBoxed?) != some 0 do
    let object ← rest.resolveTagged 1
    requireLayout object 2
    items := items.push (← decodeItem (getField object 0))
    rest := getField object 1
  return items.toList

end Probe
