"""Run Lake and Lean as child processes."""
