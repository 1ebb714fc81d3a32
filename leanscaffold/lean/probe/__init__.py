"""Inspect compiled modules with the probe, a Lean program."""
