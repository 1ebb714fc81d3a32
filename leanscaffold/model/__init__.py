"""Frozen data types: facts, reports, findings, explanations, sources and the policy."""
