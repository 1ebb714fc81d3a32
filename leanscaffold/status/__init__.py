"""Compute the report from facts. No stage performs I/O; each returns frozen values."""
