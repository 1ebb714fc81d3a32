"""`leanscaffold check`: the CI gate."""

from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.completion import complete_target_names
from leanscaffold.cli.formats import FindingsWriter, Formats
from leanscaffold.cli.invocation import open_workspace


def run_command(
    directory: options.WorkspaceDirectory = None,
    update: Annotated[bool, typer.Option("--update", help="Record the current state in proof-status.json.")] = False,
    approve: Annotated[
        list[str] | None,
        typer.Option(
            "--approve",
            metavar="NAME",
            help="With --update, allow the regression of this name, file or glob. Can be repeated.",
            autocompletion=complete_target_names,
        ),
    ] = None,
    reason: Annotated[
        str, typer.Option("--reason", metavar="TEXT", help="The reason for --approve, shown to the reviewer.")
    ] = "",
    base: Annotated[
        str | None, typer.Option("--base", metavar="REV", help="Take the baseline and the policy from this commit.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            "--require",
            metavar="NAME",
            help="Fail unless NAME is proved. Can be repeated.",
            autocompletion=complete_target_names,
        ),
    ] = None,
    deny_sorry: Annotated[bool, typer.Option("--deny-sorry", help="Fail unless everything is proved.")] = False,
    formats: Formats = None,
    output: options.OutputFile = None,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = None,
    merge: options.ShardPaths = None,
) -> None:
    """Build the workspace, and fail on a regression from the baseline.

    Unfinished work passes. A build error, a lost proof, a new axiom or a changed statement exits with 1.

    \b
    Examples:
      leanscaffold check --update
      leanscaffold check --base origin/main --format sarif=gate.sarif
      leanscaffold check --update --approve Stairs.never_square --reason "False"
    """
    with open_workspace(directory, offline=offline, jobs=jobs, timeout=timeout, sandbox=sandbox) as workspace:
        writer = FindingsWriter(workspace.root, formats, output)
        result = workspace.check_baseline(
            update=update,
            approve=approve or (),
            reason=reason,
            base=base,
            require=require or (),
            deny_sorry=deny_sorry,
            merge=merge or (),
        )
    writer.write_result(result)
