"""`leanscaffold why`: show the dependency chain from a name to each sorry."""

from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.completion import complete_target_names
from leanscaffold.cli.invocation import open_workspace
from leanscaffold.cli.output import get_output_style, write_json, write_output
lazy from leanscaffold.render.report.explanation import render_explanation


def run_command(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="A target or declaration, as its full name, a suffix of it or FILE:NAME; or a solution file.",
            autocompletion=complete_target_names,
        ),
    ],
    directory: options.WorkspaceDirectory = None,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
    max_goal_files: Annotated[
        int, typer.Option("--goal-files", min=0, metavar="N", help="Show the goals of at most this many files.")
    ] = 32,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = None,
) -> None:
    """Show why a target or declaration is not proved.

    Prints the dependency chain to each sorry, with its goal, and to each error and disallowed axiom.

    \b
    Examples:
      leanscaffold why Stairs.nicomachus
      leanscaffold why square_step --format json
    """
    with open_workspace(directory, offline=offline, jobs=jobs, timeout=timeout, sandbox=sandbox) as workspace:
        explanation = workspace.explain_declaration(name, max_goal_files=max_goal_files)
    if format == "json":
        write_json(explanation, output)
    else:
        write_output(render_explanation(explanation, get_output_style(output, workspace.root)), output)
