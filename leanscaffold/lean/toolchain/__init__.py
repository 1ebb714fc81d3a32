"""Find and install Lean."""
