"""Run Lean and Lake on a workspace, and collect the facts from which the statuses are derived."""
