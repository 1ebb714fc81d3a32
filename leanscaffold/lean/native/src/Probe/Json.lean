import Lean

/-! The JSON lines that this program exchanges with Python. `leanscaffold/lean/probe/protocol.py` has the messages. -/
namespace Probe
open Lean

/-- Makes a JSON object without the fields that are null, false or empty. -/
def mkCompactObject (fields : List (String × Json)) : Json :=
  Json.mkObj <| fields.filter fun (_, value) => !(value matches .null | .bool false | .arr #[])

def positionToJson (position : Position) : Json := toJson #[position.line, position.column]

/-- Writes one reply to standard output. -/
def sendReply (type : String) (fields : List (String × Json) := []) : IO Unit := do
  let output ← IO.getStdout
  output.putStrLn (mkCompactObject (("type", type) :: fields)).compress
  output.flush

/-- Reads one request from standard input, or nothing at its end. -/
def receiveRequest? [FromJson α] : IO (Option α) := do
  let line ← (← IO.getStdin).getLine
  if line.isEmpty then return none
  some <$> IO.ofExcept (Json.parse line >>= fromJson?)

def receiveRequest [FromJson α] : IO α := do
  (← receiveRequest?).getDM (throw (.userError "standard input ended before the request"))

end Probe
