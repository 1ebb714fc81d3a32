"""Elaborate and inspect a candidate: the text of a possible solution, which is not a file of the workspace."""
