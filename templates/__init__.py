"""Jinja templates for every generated file."""
