import EdgeCases.LoopB
theorem loopA : True := trivial
