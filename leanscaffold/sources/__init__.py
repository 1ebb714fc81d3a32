"""Parse pages, mission descriptions, Lean files and JSON into missions and items."""
