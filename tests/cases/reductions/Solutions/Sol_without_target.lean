theorem solution : True := trivial
