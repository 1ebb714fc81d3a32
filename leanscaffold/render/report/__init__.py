"""Render a report as text, Markdown, diagrams and badges."""
