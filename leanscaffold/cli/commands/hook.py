"""`leanscaffold hook`: run `lint` before each commit."""

import typer

from leanscaffold.cli import options
from leanscaffold.cli.invocation import find_root
from leanscaffold.cli.output import write_json, write_output
lazy from leanscaffold.api.hook import HookResult, install_hook, uninstall_hook

subcommands = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Install or remove the git pre-commit hook.\n\n\b\nExample:\n  leanscaffold hook install",
)


@subcommands.command("install")
def run_install(directory: options.WorkspaceDirectory = None, format: options.TextOrJsonFormat = "text") -> None:
    """Make git run `leanscaffold lint --staged` before each commit.

    This respects core.hooksPath. An existing hook is kept, and runs first.

    \b
    Example:
      leanscaffold hook install
    """
    _write_result(install_hook(find_root(directory)), format)


@subcommands.command("uninstall")
def run_uninstall(directory: options.WorkspaceDirectory = None, format: options.TextOrJsonFormat = "text") -> None:
    """Remove the hook, and restore the previous one.

    \b
    Example:
      leanscaffold hook uninstall
    """
    _write_result(uninstall_hook(find_root(directory)), format)


def _write_result(result: HookResult, format: str) -> None:
    if format == "json":
        write_json({"schema": 1, "hook": result.outcome}, None)
        return
    text = f"{result.outcome}: {result.path}\n"
    if result.previous_hook:
        text += f"The previous hook is now {result.previous_hook.name}, and runs first.\n"
    write_output(text, None)
