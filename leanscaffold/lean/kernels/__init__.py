"""The known bugs of Lean's kernel, and the independent checkers, which are other implementations of it."""
