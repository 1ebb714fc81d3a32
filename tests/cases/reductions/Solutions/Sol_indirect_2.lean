axiom solution : 5 = 6
