"""`leanscaffold lint`: the check that needs no Lean."""

from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.formats import FindingsWriter, Formats
from leanscaffold.cli.invocation import open_workspace


def run_command(
    directory: options.WorkspaceDirectory = None,
    staged: Annotated[bool, typer.Option("--staged", help="Read git's index instead of the working tree.")] = False,
    formats: Formats = None,
    output: options.OutputFile = None,
    offline: Annotated[bool, typer.Option("--offline", help="Has no effect: lint never downloads.")] = False,
) -> None:
    """Find, without Lean, the edits that `check` would reject.

    Reports a new sorry in a proved declaration, a change to a locked statement, a deleted solution, a credentials
    file, and code that the Prove2Me server refuses. Exits with 1 if it finds an error.

    \b
    Examples:
      leanscaffold lint
      leanscaffold lint --staged
    """
    with open_workspace(directory) as workspace:
        writer = FindingsWriter(workspace.root, formats, output)
        result = workspace.lint_files(staged=staged)
    writer.write_result(result)
