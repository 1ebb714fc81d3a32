import Probe.Commands
import Worker.Server

def main (arguments : List String) : IO UInt32 := Probe.runAndExit <| match arguments with
  | ["worker"] => Worker.runWorker
  | _ => Probe.runCommand arguments
