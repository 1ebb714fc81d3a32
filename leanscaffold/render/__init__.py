"""Render reports and findings. No renderer decides a status, or reads the environment or the current directory."""
