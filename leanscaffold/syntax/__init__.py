"""The outline of a Lean file: its imports, declarations, commands and sorries, parsed without Lean."""
