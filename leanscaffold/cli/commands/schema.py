"""`leanscaffold schema`: print the JSON Schema of a machine-readable document."""

from typing import Annotated

import typer

from leanscaffold.api.schemas import build_json_schema, get_document_types
from leanscaffold.cli import options
from leanscaffold.cli.output import write_json


def run_command(
    document: Annotated[
        str,
        typer.Argument(
            metavar="DOCUMENT",
            help="A command, such as `check` or `export`, or `baseline` for proof-status.json.",
            autocompletion=lambda: list(get_document_types()),
        ),
    ] = "status",
    output: options.OutputFile = None,
) -> None:
    """Print the JSON Schema of a document that leanscaffold writes.

    \b
    Examples:
      leanscaffold schema status --output status.schema.json
    """
    write_json(build_json_schema(document), output)
