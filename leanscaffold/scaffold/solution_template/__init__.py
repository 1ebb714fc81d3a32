"""The template of a solution: its code with `sorry` as the proof, made from its target's file without Lean."""
