import EdgeCases.LoopA
theorem loopB : True := trivial
