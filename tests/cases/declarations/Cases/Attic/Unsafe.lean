unsafe def unsafeDef : 3 = 4 := lcProof
