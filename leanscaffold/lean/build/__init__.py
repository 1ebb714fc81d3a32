"""Build modules, and track which compiled files match their sources."""
