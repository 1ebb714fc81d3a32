"""Render the findings of `check` and `lint`."""
