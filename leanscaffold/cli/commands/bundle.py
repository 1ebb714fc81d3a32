"""`leanscaffold bundle`: turn a solution that imports helper modules into one file."""

from pathlib import Path
from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.commands.extract import SolutionPath, resolve_solution_path
from leanscaffold.cli.invocation import open_workspace
from leanscaffold.cli.output import StderrProgress, validate_output_path, write_json, write_output
from leanscaffold.errors import InputError


def _validate_bundle_path(output: Path, root: Path, code: str) -> None:
    """Raise `InputError` if writing `code` to `output` would replace another Lean file of the workspace at `root`."""
    if output.is_file() and output.resolve().is_relative_to(root) and output.read_bytes() != code.encode():
        raise InputError(
            "this file of the workspace exists", file=str(output), hint="Delete it, or choose another file."
        )


def run_command(
    file: SolutionPath,
    directory: options.WorkspaceDirectory = None,
    format: options.TextOrJsonFormat = "text",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the result to this file.")
    ] = None,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = None,
) -> None:
    """Inline a solution's helper modules into one file.

    It keeps only what `solution` needs, and drops unused imports of targets. Lean checks the result, and FILE is not
    modified.

    \b
    Examples:
      leanscaffold bundle Solutions/Sol_Stairs_nicomachus.lean
      leanscaffold bundle Solutions/Sol_main.lean --output upload.lean
    """
    lean_output = output if output and format == "text" and output.suffix == ".lean" else None
    if not lean_output or lean_output.name == "lakefile.lean":
        validate_output_path(output)
    with open_workspace(directory, offline=offline, jobs=jobs, timeout=timeout, sandbox=sandbox) as workspace:
        result = workspace.bundle_solution(resolve_solution_path(file))
    if format == "json":
        write_json(result, output)
        return
    if lean_output:
        _validate_bundle_path(lean_output, workspace.root, result.code)
    for module in result.removed_imports:
        StderrProgress().report_notice(f"`solution` does not use {module}, so that import was removed")
    write_output(result.code.encode(), output)
