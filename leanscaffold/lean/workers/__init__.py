"""Workers: Lean processes that share already loaded imports through `fork`."""
