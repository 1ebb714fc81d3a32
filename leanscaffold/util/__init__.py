"""Atomic writes, hashing, graph algorithms, text formatting and templates."""
