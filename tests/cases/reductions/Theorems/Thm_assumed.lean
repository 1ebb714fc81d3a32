axiom assumed : 7 = 8
