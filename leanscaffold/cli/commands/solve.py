"""`leanscaffold solve`: write a solution file with the target's statement, and `sorry` for its proof."""

from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.completion import complete_target_names
from leanscaffold.cli.invocation import open_workspace
from leanscaffold.cli.output import StderrProgress, get_output_style, write_json, write_output
lazy from leanscaffold.render.escape import to_single_line


def run_command(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="The target: its full name, the end of that, or its file.",
            autocompletion=complete_target_names,
        ),
    ],
    disprove: Annotated[bool, typer.Option("--disprove", help="State the negation of the target.")] = False,
    keep_namespace: Annotated[
        bool,
        typer.Option(
            "--keep-namespace",
            help="Write `theorem _root_.solution` in the target's namespace, if `open` makes a name ambiguous.",
        ),
    ] = False,
    directory: options.WorkspaceDirectory = None,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
    offline: options.Offline = False,
) -> None:
    """Write the template of a solution to a target.

    It states the target as `theorem solution`, with `sorry` for its proof. The file is Solutions/Sol_<slug>.lean, or
    _2, _3 and so on if that exists. This needs no Lean and no network.

    \b
    Examples:
      leanscaffold solve Stairs.odd_square
      leanscaffold solve never_square --disprove
    """
    with open_workspace(directory, offline=offline) as workspace:
        solution = workspace.create_solution(name, disprove=disprove, keep_namespace=keep_namespace)
    for notice in solution.notices:
        StderrProgress().report_notice(to_single_line(notice))
    if format == "json":
        write_json(solution, output)
        return
    location = get_output_style(output, workspace.root).format_location(solution.file, solution.line)
    write_output(
        f"Created {location}, to {'disprove' if disprove else 'prove'} {to_single_line(solution.target)}.\n"
        "Replace its `sorry`, then run `leanscaffold status`.\n",
        output,
    )
