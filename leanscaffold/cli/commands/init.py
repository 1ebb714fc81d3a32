"""`leanscaffold init`: create a workspace from sources, or add them to one."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, get_args

import typer

from leanscaffold.cli import options
from leanscaffold.cli.commands.parse import Library, Sources, read_source_arguments
from leanscaffold.cli.invocation import open_context
from leanscaffold.cli.output import write_json, write_output
from leanscaffold.config import API_KEY_VARIABLE
from leanscaffold.model.library import FileOutcome, InitResult, MissionMatch
from leanscaffold.render.escape import to_single_line
lazy from leanscaffold.api.initialize import create_workspace
lazy from leanscaffold.cli.commands.status import show_status


def _format_match(match: MissionMatch) -> Iterator[str]:
    """Yield the lines that report the search for a mission's published theorems."""
    yield f"Mission: {match.mission}"
    if match.namespace:
        yield f"  matched {match.namespace} ({len(match.theorems):,} published): {match.reason}"
        yield f"  goal: {match.goal or 'not among them, so it is a draft'}"
        return
    yield f"  not matched: {match.reason}"
    for candidate in match.candidates:
        yield f"  candidate {candidate.namespace} (score {candidate.score:.2f}): {candidate.closest_title[:70]}"
    if match.candidates:
        yield "  To take a candidate, run this again with --mission and --namespace NAME."


def _format_result(result: InitResult) -> str:
    outcome_counts = Counter(file_result.outcome for file_result in result.files)
    mathlib = f"Mathlib {result.mathlib[:7]}" if result.mathlib else "no Mathlib"
    labels = {"conflict": "in conflict"}
    summary = ", ".join(
        f"{outcome_counts[outcome]} {labels.get(outcome, outcome)}"
        for outcome in get_args(FileOutcome)
        if outcome in outcome_counts
    )
    lines = [f"{file_result.outcome:<10} {file_result.file}" for file_result in result.files]
    for match in result.matches:
        if match.namespace or match.candidates:
            lines += ["", *map(to_single_line, _format_match(match))]
    lines += ["", f"{summary}. Pinned to {result.toolchain}, {mathlib}."]
    if outcome_counts["conflict"]:
        lines.append("A file in conflict was not modified. Delete it and run this again to get the source's version.")
    if result.drafts:  # stubs whose statements are still to be written
        lines.append("The new stubs are drafts: replace `(sorry : Prop)` with each statement.")
    return "\n".join(lines) + "\n"


def run_command(
    sources: Sources,
    directory: Annotated[
        Path,
        typer.Option(
            "--dir",
            "-d",
            metavar="DIRECTORY",
            show_default=False,
            help="The workspace. Default: the current directory.",
        ),
    ] = Path(),
    build: Annotated[bool, typer.Option("--build", help="Then run `status`.")] = False,
    mission: Annotated[
        str | None,
        typer.Option("--mission", metavar="NAME", help="Select one mission, by number or by part of its title."),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", metavar="NAME", help="That mission's published namespace, or that of its stubs."),
    ] = None,
    no_match: Annotated[
        bool, typer.Option("--no-match", help="Do not search for a mission's published theorems.")
    ] = False,
    library: Library = None,
    solutions: Annotated[bool, typer.Option("--solutions", help="Also fetch the accepted solutions.")] = False,
    keep_proofs: Annotated[
        bool, typer.Option("--keep-proofs", help="Write a solution for each proved theorem of a Lean file.")
    ] = False,
    mathlib: Annotated[
        str | None, typer.Option("--mathlib", metavar="REV", help="Pin this Mathlib, overriding the sources.")
    ] = None,
    mathlib_url: Annotated[
        str | None, typer.Option("--mathlib-url", metavar="URL", help="The git repository of Mathlib.")
    ] = None,
    no_mathlib: Annotated[bool, typer.Option("--no-mathlib", help="Use core Lean only.")] = False,
    toolchain: Annotated[
        str | None, typer.Option("--toolchain", metavar="NAME", help="Pin this Lean, as in leanprover/lean4:v4.33.0.")
    ] = None,
    shards: Annotated[
        int | None, typer.Option("--shards", metavar="N", min=1, help="Split the CI workflow into N parallel jobs.")
    ] = None,
    offline: options.Offline = False,
    sandbox: options.Sandbox = None,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
) -> None:
    """Create a workspace from theorems and missions, or add to one.

    It never overwrites an edit, and writes nothing if any source is invalid.

    \b
    Examples:
      leanscaffold init page.txt --dir work --build
      leanscaffold init missions.txt --mission 2 --namespace Parity
      leanscaffold init Euler.Basel.sum_inverse_squares --solutions
      leanscaffold init Development.lean --keep-proofs --dir work
    """
    with open_context(offline=offline, sandbox=sandbox) as context:
        # `context` has the key. Importing GitPython runs `git version`, which would inherit it from the environment.
        os.environ.pop(API_KEY_VARIABLE, None)
        result = create_workspace(
            directory,
            read_source_arguments(sources),
            context.config,
            mission=mission,
            namespace=namespace,
            match=not no_match,
            library=library,
            solutions=solutions,
            keep_proofs=keep_proofs,
            mathlib=mathlib,
            mathlib_url=mathlib_url,
            no_mathlib=no_mathlib,
            toolchain=toolchain,
            shards=shards,
            progress=context.progress,
        )
    if build:
        # The report is the result, so machine-readable output contains nothing else.
        stream = sys.stdout if format == "text" and output is None else sys.stderr
        print(_format_result(result), file=stream, flush=True)
        show_status(directory.resolve(), format, output, offline=offline, sandbox=sandbox)
    elif format == "json":
        write_json(result, output)
    else:
        write_output(_format_result(result), output)
