"""Compare an analysis or the source text with the baseline and the policy. This package never starts Lean."""
