"""`leanscaffold parse`: show what is read from sources, and write no workspace."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from leanscaffold.cli import options
from leanscaffold.cli.invocation import open_context
from leanscaffold.cli.output import write_json, write_output
from leanscaffold.model.sources import InMemorySource, Item, Mission, Source
from leanscaffold.render.escape import to_single_line
lazy from leanscaffold.api.initialize import parse_sources

Sources = Annotated[
    list[str],
    typer.Argument(metavar="SOURCE", help="A file, a directory, - for standard input, a theorem's name, or a URL."),
]
Library = Annotated[
    str | None,
    typer.Option("--library", metavar="DIR_OR_URL", help="Where to find missing items. Default: Formalpedia."),
]


def read_source_arguments(arguments: list[str]) -> list[Source]:
    """Return `arguments` without duplicates, and with the content of standard input in place of `-`."""
    return [
        InMemorySource.from_stream("<stdin>", sys.stdin.buffer) if argument == "-" else argument
        for argument in dict.fromkeys(arguments)
    ]


def _format_mission(number: int, mission: Mission) -> Iterator[str]:
    yield f"mission {number}: {mission.title}"
    yield f"  {'sections':<11}{', '.join(section.role for section in mission.sections) or 'none'}"
    for target in mission.targets:
        yield f"  {target.role:<11}{target.title}" + (f" [{target.name}]" if target.name else "")
    yield f"  {'references':<11}{len(mission.references)}"


def _format_item(item: Item) -> Iterator[str]:
    yield f"{item.kind} {item.name}"
    fields = {
        "title": item.title,
        "status": item.platform_status,
        "author": item.author,
        "mathlib": item.mathlib,
        "toolchain": item.toolchain,
        "file": item.file,
    }
    yield from (f"  {key:<11}{value}" for key, value in fields.items() if value)
    yield from (f"  {'imports':<11}{module}" for module in item.imports)


def run_command(
    sources: Sources,
    library: Library = None,
    offline: options.Offline = False,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
) -> None:
    """Show the missions and items that `init` would read.

    \b
    Examples:
      leanscaffold parse missions.txt
      leanscaffold parse page.txt --format json
    """
    with open_context(offline=offline) as context:
        result = parse_sources(
            read_source_arguments(sources), context.config, library=library, progress=context.progress
        )
    if format == "json":
        write_json(result, output)
        return
    line_groups = [
        *(_format_mission(*numbered_mission) for numbered_mission in enumerate(result.missions, 1)),
        *map(_format_item, result.items),
    ]
    write_output("\n".join("".join(f"{to_single_line(line)}\n" for line in lines) for lines in line_groups), output)
