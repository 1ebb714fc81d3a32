"""The text transformations of `extract`, `bundle` and `init --keep-proofs`. Nothing here runs Lean or writes."""
