"""`leanscaffold verify`: judge candidate proofs of a target."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.completion import complete_target_names
from leanscaffold.cli.invocation import open_workspace
from leanscaffold.cli.output import get_output_style, write_json, write_output
from leanscaffold.errors import InputError
from leanscaffold.model.candidates import VALID_VERDICTS, VerifyResult
from leanscaffold.util.files import decode_text
lazy from leanscaffold.api.candidates import MAX_CANDIDATE_BYTES
lazy from leanscaffold.render.report.candidates import render_candidates


def _read_candidate(file: str) -> str:
    if file == "-":
        return decode_text(sys.stdin.buffer.read(MAX_CANDIDATE_BYTES + 1), "<stdin>")
    try:
        with Path(file).open("rb") as stream:
            return decode_text(stream.read(MAX_CANDIDATE_BYTES + 1), file)
    except OSError as error:
        raise InputError(error.strerror or str(error), file=file) from error


def run_command(
    target: Annotated[
        str,
        typer.Argument(
            metavar="TARGET",
            help="The target: its full name, a suffix of it, or its file.",
            autocompletion=complete_target_names,
        ),
    ],
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="A candidate at any path, or - for standard input.")
    ],
    save: Annotated[
        bool,
        typer.Option(
            "--save", help="Store each accepted candidate and sketch in Solutions/, under the next free name."
        ),
    ] = False,
    directory: options.WorkspaceDirectory = None,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = None,
) -> None:
    """Judge candidate proofs of a target.

    Each gets the verdict that `status` would give it in Solutions/. Exits with 1 unless each is accepted or a sketch.

    \b
    Examples:
      leanscaffold verify Stairs.square_step attempt1.lean attempt2.lean
      leanscaffold verify square_step - --save --format json
    """
    sources = {file: _read_candidate(file) for file in dict.fromkeys(files)}
    with (
        open_workspace(directory, offline=offline, jobs=jobs, timeout=timeout, sandbox=sandbox) as workspace,
        workspace.open_verifier() as verifier,
    ):
        target_name = verifier.resolve_target(target)[0]
        results = verifier.verify_candidates(target_name, [sources[file] for file in files], names=files, save=save)
    if format == "json":
        write_json(VerifyResult(target=target_name, results=tuple(results)), output)
    else:
        write_output(render_candidates(results, get_output_style(output, workspace.root)), output)
    if any(result.verdict not in VALID_VERDICTS for result in results):
        raise typer.Exit(1)
