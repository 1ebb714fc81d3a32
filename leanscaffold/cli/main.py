"""Dispatch to a command, and convert every failure to a message and an exit code."""

import importlib
import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated
lazy from importlib.metadata import version

import typer

from leanscaffold.errors import EnvironmentFailure, LeanscaffoldError

COMMANDS = tuple(sorted(path.stem for path in Path(__file__).with_name("commands").glob("[a-z]*.py")))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("leanscaffold", version("leanscaffold"))
        raise typer.Exit


def _declare_root_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Scaffold Lean 4 workspaces, and report the kernel-checked status of each proof.

    \b
    Examples:
      leanscaffold init page.txt --dir work
      leanscaffold status --dir work
    """


def build_application(arguments: list[str]) -> typer.Typer:
    """Build the application with only the command in `arguments`, because imports dominate a git hook's run time."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_declare_root_options)
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        module = importlib.import_module(f"leanscaffold.cli.commands.{name}")
        if hasattr(module, "subcommands"):
            app.add_typer(module.subcommands, name=name)
        else:
            app.command(name)(module.run_command)
    return app


def format_error(error: LeanscaffoldError | OSError) -> str:
    """Format `error` and its hint for standard error."""
    if isinstance(error, OSError):
        error = EnvironmentFailure(error.strerror or str(error), file=error.filename)
    return f"error: {error}" + (f"\nhint: {error.hint}" if error.hint else "")


def run_cli() -> None:
    """Run the command in `sys.argv`, and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cancelled job also stops its Lean processes
    try:
        build_application(sys.argv[1:])(prog_name="leanscaffold")
    except KeyboardInterrupt:
        sys.exit(130)
    except LeanscaffoldError as error:
        print(format_error(error), file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(format_error(error), file=sys.stderr)
        sys.exit(EnvironmentFailure.exit_code)
    except Exception as error:
        if os.environ.get("LEANSCAFFOLD_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        hint = "Please report it, with the output of the same command under LEANSCAFFOLD_DEBUG=1."
        print(format_error(LeanscaffoldError(f"a bug in leanscaffold: {error!r}", hint=hint)), file=sys.stderr)
        sys.exit(LeanscaffoldError.exit_code)
