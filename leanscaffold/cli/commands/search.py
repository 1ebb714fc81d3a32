"""`leanscaffold search`: find published theorems and definitions."""

from typing import Annotated, Literal

import typer

from leanscaffold.cli import options
from leanscaffold.cli.invocation import open_context
from leanscaffold.cli.output import write_json, write_output
from leanscaffold.model.library import SearchResult
from leanscaffold.render.escape import to_single_line
lazy from leanscaffold.api.search import search_library

_MAX_LINE_LENGTH = 116


def _format_result(result: SearchResult) -> str:
    lines = []
    for search_hit in result.results:
        lines.append(to_single_line(f"{search_hit.name}  [{search_hit.status or search_hit.kind}]"))
        for text in map(to_single_line, filter(None, (search_hit.title, search_hit.source))):
            lines.append("    " + (text if len(text) <= _MAX_LINE_LENGTH else f"{text[: _MAX_LINE_LENGTH - 3]}..."))
    if not lines:
        return "No published item matches.\n"
    summary = f"{len(result.results):,} of {result.total:,} matches. Fetch one with `leanscaffold init NAME`."
    return "\n".join([*lines, "", summary, ""])


def run_command(
    words: Annotated[list[str], typer.Argument(metavar="WORDS", help="Words of a name, a title or a cited source.")],
    status: Annotated[
        Literal["Open", "Proved", "Disproved", "Definition"] | None,
        typer.Option("--status", metavar="STATUS", case_sensitive=False, help="Open, Proved, Disproved or Definition."),
    ] = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The maximum number of results.")] = 20,
    library: Annotated[
        str | None, typer.Option("--library", metavar="DIR_OR_URL", help="The library. Default: Formalpedia.")
    ] = None,
    mathlib: Annotated[
        str | None, typer.Option("--mathlib", metavar="COMMIT", help="The Mathlib commit. Default: the platform's.")
    ] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Update the index now.")] = False,
    offline: options.Offline = False,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
) -> None:
    """Search the published theorems and definitions.

    The first search downloads the library's index. Later ones work offline.

    \b
    Examples:
      leanscaffold search policy gradient
      leanscaffold search arXiv:1906.01786 --status Open
    """
    with open_context(offline=offline) as context:
        result = search_library(
            words,
            context.config,
            library=library,
            mathlib=mathlib,
            status=status,
            limit=limit,
            refresh=refresh,
            progress=context.progress,
        )
    if format == "json":
        write_json(result, output)
    else:
        write_output(_format_result(result), output)
