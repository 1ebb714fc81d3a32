"""`leanscaffold pull`: update a workspace from the platform."""

from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.commands.parse import Library
from leanscaffold.cli.invocation import find_root, open_context
from leanscaffold.cli.output import write_json, write_output
from leanscaffold.model.library import PullResult
from leanscaffold.render.escape import to_single_line
from leanscaffold.util.text import format_name_list
lazy from leanscaffold.api.pull import pull_updates


def _format_result(result: PullResult) -> str:
    lines = [f"{'status':<10} {change.name}: {change.before or 'none'} -> {change.after}" for change in result.statuses]
    lines += (f"{file_result.outcome:<10} {file_result.file}" for file_result in result.files)
    lines += (f"{'missing':<10} {missing_module.module}: {missing_module.reason}" for missing_module in result.missing)
    created_count = sum(file_result.outcome == "created" for file_result in result.files)
    lines += [""] if lines else []
    # `checked` is the number of the workspace's targets that the library or the Prove2Me API has.
    lines.append(
        f"Published targets: {result.checked:,}. Status changes: {len(result.statuses):,}. Created: {created_count:,}."
    )
    if result.unpublished:
        lines.append(f"Not published: {format_name_list(result.unpublished)}.")
    if any(file_result.outcome == "conflict" for file_result in result.files):
        lines.append("A file in conflict differs from the published one, and was not modified.")
    return "".join(f"{to_single_line(line)}\n" for line in lines)


def run_command(
    directory: options.WorkspaceDirectory = None,
    library: Library = None,
    solutions: Annotated[bool, typer.Option("--solutions", help="Also fetch the accepted solutions.")] = False,
    offline: options.Offline = False,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
) -> None:
    """Refresh platform statuses and fetch new items.

    It never overwrites local work: a downloaded solution gets the next unused file name.

    \b
    Examples:
      leanscaffold pull
      leanscaffold pull --solutions --format json
    """
    with open_context(offline=offline) as context:
        result = pull_updates(find_root(directory), context, library=library, solutions=solutions)
    if format == "json":
        write_json(result, output)
    else:
        write_output(_format_result(result), output)
