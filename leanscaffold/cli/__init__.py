"""The command-line interface, with one module for each command. This is the only code that prints or exits."""
