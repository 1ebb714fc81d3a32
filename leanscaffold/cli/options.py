"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from leanscaffold.cli.output import validate_output_path

WorkspaceDirectory = Annotated[
    Path | None,
    typer.Option(
        "--dir",
        "-d",
        metavar="DIRECTORY",
        help="The workspace. Default: the nearest one at or above the current directory.",
    ),
]
OutputFile = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", callback=validate_output_path, help="Write the result to this file."
    ),
]
TextOrJsonFormat = Annotated[Literal["text", "json"], typer.Option("--format", help="The output format.")]
Offline = Annotated[bool, typer.Option("--offline", help="Forbid every download.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        min=1,
        metavar="N",
        help="The number of concurrent Lean processes. Default: derived from the cores and the free memory.",
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout",
        min=1,
        metavar="SECONDS",
        help="The time limit for each module. The other modules are still reported.",
    ),
]
Sandbox = Annotated[
    bool | None,
    typer.Option(
        "--sandbox/--no-sandbox",
        show_default=False,
        help="Require or disable the sandbox around Lake and Lean. Default: use it wherever it works.",
    ),
]
ShardPaths = Annotated[
    list[Path] | None,
    typer.Option(
        "--merge", metavar="PATH", help="Read these shard files, or a directory of them, instead of building."
    ),
]
