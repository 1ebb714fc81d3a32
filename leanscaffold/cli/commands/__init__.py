"""One module for each command. It has a function `run_command`, or a `typer.Typer` named `subcommands`."""
