"""`leanscaffold extract`: turn the sorries of a solution into new targets."""

from pathlib import Path
from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.invocation import open_workspace
from leanscaffold.cli.output import StderrProgress, write_json, write_output
from leanscaffold.model.rewrite import ExtractResult
lazy from leanscaffold.render.escape import to_single_line

SolutionPath = Annotated[
    Path, typer.Argument(metavar="FILE", help="A solution, relative to the current directory or to the workspace.")
]


def resolve_solution_path(file: Path) -> Path:
    """Return the absolute path of `file` if it exists, and else `file`, which is then relative to the workspace."""
    return file.absolute() if file.exists() else file


def _format_result(result: ExtractResult) -> str:
    lines = [f"{file_result.outcome:<10} {file_result.file}" for file_result in result.files]
    for target in result.targets:
        lines += ["", f"-- line {target.line}", target.statement]
    return "\n".join([*lines, "", f"The verdict of {result.file} is now `{result.verdict}`.", ""])


def run_command(
    file: SolutionPath,
    line: Annotated[
        int | None, typer.Option("--line", metavar="N", min=1, help="Extract only the sorry on this line.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The full name of the one new target.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the diff, and write nothing.")] = False,
    directory: options.WorkspaceDirectory = None,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = None,
) -> None:
    """Turn each sorry of a solution into a new target.

    Each target has the hypotheses that are in scope at its sorry, and FILE becomes a sketch that imports them. Lean
    checks the result before anything is written. Exits with 1 if some sorries were extracted and others refused.

    \b
    Examples:
      leanscaffold extract Solutions/Sol_main.lean --dry-run
      leanscaffold extract Solutions/Sol_main.lean --line 12 --name base_case
    """
    with open_workspace(directory, offline=offline, jobs=jobs, timeout=timeout, sandbox=sandbox) as workspace:
        path = resolve_solution_path(file)
        result = workspace.extract_sorries(path, line=line, name=name, dry_run=dry_run)
    for refused_sorry in result.refused:
        notice = f"{result.file}:{refused_sorry.line}: this sorry cannot be extracted: {refused_sorry.reason}"
        StderrProgress().report_notice(to_single_line(notice))
    if format == "json":
        write_json(result, output)
    else:
        write_output(result.diff if dry_run else _format_result(result), output)
    if result.refused:
        raise typer.Exit(1)
