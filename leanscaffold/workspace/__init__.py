"""Read and write a Lake project's own files, without Lean."""
