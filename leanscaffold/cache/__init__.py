"""The user cache."""
