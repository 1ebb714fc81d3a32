import Probe.Inspect
import Probe.Elaborate

/-! The commands that the probe has on every version of Lean. -/
namespace Probe

def runCommand : List String → IO Unit
  | ["inspect"] => runInspect
  | ["elaborate"] => runElaborate
  | _ => throw (.userError "usage: probe (inspect | elaborate), with lines of JSON on standard input")

/-- Runs `action` and exits. Returning from `main` would wait for running tasks, and then free every term. -/
def runAndExit (action : IO Unit) : IO UInt32 := do
  match ← action.toBaseIO with
  | .ok _ => IO.Process.exit 0
  | .error error => IO.eprintln error; IO.Process.exit 1

end Probe
