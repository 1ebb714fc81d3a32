"""Install and verify the dependencies of a workspace."""
