"""Generate workspace files from missions and items."""
