"""`leanscaffold export`: print the platform's upload fields for the unpublished files."""

from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.invocation import find_root, open_context
from leanscaffold.cli.output import write_json, write_output
from leanscaffold.model.library import ExportResult
from leanscaffold.render.escape import escape_control_characters, to_single_line
lazy from leanscaffold.api.export import export_uploads


def _format_result(result: ExportResult) -> str:
    lines = []
    for number, item in enumerate(result.items, 1):
        lines.append(to_single_line(f"{number}. {item.kind} {item.file}"))
        for field in item.__struct_fields__:
            if field in ("kind", "file") or not (value := getattr(item, field)):
                continue
            text = escape_control_characters(value if isinstance(value, str) else ", ".join(value)).rstrip()
            lines.append(f"   {field}:" + (f"\n{text}".replace("\n", "\n     ") if "\n" in text else f" {text}"))
        lines.append("")
    lines += (to_single_line(f"skipped {skipped_file.file}: {skipped_file.reason}") for skipped_file in result.skipped)
    lines.append(f"Uploads: {len(result.items):,}. Skipped files: {len(result.skipped):,}.")
    return "\n".join(lines) + "\n"


def run_command(
    directory: options.WorkspaceDirectory = None,
    no_solutions: Annotated[
        bool, typer.Option("--no-solutions", help="Omit the solutions, so that Lean is not needed.")
    ] = False,
    sandbox: options.Sandbox = None,
    offline: options.Offline = False,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
) -> None:
    """Print the upload fields of unpublished files.

    The definitions, theorems and solutions are in an order that the platform accepts. Nothing is uploaded.

    \b
    Examples:
      leanscaffold export
      leanscaffold export --format json -o uploads.json
    """
    with open_context(offline=offline, sandbox=sandbox) as context:
        result = export_uploads(find_root(directory), context, solutions=not no_solutions)
    if format == "json":
        write_json(result, output)
    else:
        write_output(_format_result(result), output)
