"""Regenerate the command sections of commands.md from the typer application."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from leanscaffold.cli.main import build_application

REFERENCE_PATH = Path(__file__).with_name("commands.md")
_MARKER = "<!-- Everything below is generated: run `python docs/generate_commands.py`. -->\n"


def iter_commands(command: Any = None, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the path and the command object of `command` and of each subcommand. The default is the root command."""
    command = command or typer.main.get_command(build_application([]))
    yield path, command
    for name, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from iter_commands(subcommand, (*path, name))


def _escape_prose(text: str) -> str:
    """Escape the Markdown syntax in `text`, except inside code spans."""
    parts = text.split("`")
    parts[::2] = (part.translate({ord(character): f"\\{character}" for character in "<*$"}) for part in parts[::2])
    return "`".join(parts)


def _render_parameter(parameter: Any, context: typer.Context) -> str:
    syntax, description = parameter.get_help_record(context)
    cells = f"`{syntax.replace(' <list[str]>', '').replace(' <str>', '')}`", _escape_prose(description)
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |\n"


def _render_command(path: tuple[str, ...], command: Any) -> str:
    context = typer.Context(command)
    usage = " ".join(["leanscaffold", *path, *command.collect_usage_pieces(context)]).replace("{", "").replace("}", "")
    description = command.help.partition("\b")[0].strip()  # the examples follow the backspace
    rows = "".join(_render_parameter(parameter, context) for parameter in command.params if not parameter.hidden)
    table = f"\n| Argument | Description |\n|---|---|\n{rows}" if rows else ""
    return f"\n## `{' '.join(path) or 'leanscaffold'}`\n\n`{usage}`\n\n{_escape_prose(description)}\n{table}"


def render_reference() -> str:
    """Return the text of commands.md with its command sections up to date."""
    introduction = REFERENCE_PATH.read_text().partition(_MARKER)[0]
    sections = (_render_command(path, command) for path, command in iter_commands() if command.params)
    return introduction + _MARKER + "".join(sections)


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference())
