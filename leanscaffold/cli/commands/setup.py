"""`leanscaffold setup`: install the pinned Lean and the built Mathlib."""

from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.invocation import open_workspace
from leanscaffold.cli.output import write_json, write_output


def run_command(
    directory: options.WorkspaceDirectory = None,
    from_source: Annotated[
        bool, typer.Option("--from-source", help="Compile Mathlib instead of downloading it. This takes hours.")
    ] = False,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    sandbox: options.Sandbox = None,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
) -> None:
    """Install the pinned Lean and the built Mathlib.

    Workspaces with the same pins share one Mathlib. `status` and `check` run this step when needed.

    \b
    Examples:
      leanscaffold setup
      leanscaffold setup --from-source
    """
    with open_workspace(directory, offline=offline, jobs=jobs, sandbox=sandbox) as workspace:
        result = workspace.install_dependencies(from_source=from_source)
    commit = result.mathlib_commit
    if format == "json":
        versions = {"pinned": result.pinned_toolchain, "used": result.lean_version}
        write_json({"schema": 1, "toolchain": versions, "mathlib": commit}, output)
    else:
        lines = [f"Lean {result.lean_version} is in {result.lean_directory}\n"]
        lines += [f"Mathlib {commit[:7]} is in {result.mathlib_directory}\n"] if commit else []
        write_output("".join(lines), output)
