"""One function for each use case. This is the only package that combines the packages below it."""
