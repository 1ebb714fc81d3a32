import Probe.Commands

def main (arguments : List String) : IO UInt32 := Probe.runAndExit (Probe.runCommand arguments)
