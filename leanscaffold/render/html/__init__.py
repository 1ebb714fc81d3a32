"""Render a report as one HTML page."""
