"""`leanscaffold cache`: list and prune the cache that workspaces share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from leanscaffold.cli import options
from leanscaffold.cli.invocation import open_context
from leanscaffold.cli.output import write_json, write_output
lazy from leanscaffold.api.cache import CACHE_SUBDIRECTORIES, CacheEntry, list_cache_entries, prune_cache

subcommands = typer.Typer(
    no_args_is_help=True,
    help="""List and prune the cache that workspaces share.

    \b
    Examples:
      leanscaffold cache list
      leanscaffold cache prune
    """,
)

_KINDS_LISTED_PER_ENTRY = ("packages", "toolchains")


@subcommands.command("list")
def run_list(format: options.TextOrJsonFormat = "text", output: options.OutputFile = None) -> None:
    """List the cache entries and the workspaces that link to them.

    \b
    Example:
      leanscaffold cache list --format json
    """
    with open_context() as context:
        cache_entries = list_cache_entries(context)
    _write_cache_entries(cache_entries, context.config.cache_directory, "entries", "in", format, output)


@subcommands.command("prune")
def run_prune(
    older_than_days: Annotated[
        int, typer.Option("--older-than", min=0, metavar="DAYS", help="Remove entries unused for this many days.")
    ] = 30,
    remove_all: Annotated[bool, typer.Option("--all", help="Remove the entries that are in use too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the entries, and remove nothing.")] = False,
    format: options.TextOrJsonFormat = "text",
    output: options.OutputFile = None,
) -> None:
    """Remove the entries that are no longer needed.

    These are each Mathlib that no workspace links to, and any other entry that has not been used recently.
    The next run that needs a removed entry creates it again.

    \b
    Examples:
      leanscaffold cache prune --dry-run
      leanscaffold cache prune --all
    """
    with open_context() as context:
        cache_entries = prune_cache(context, older_than_days=older_than_days, remove_all=remove_all, dry_run=dry_run)
    json_key, total_label = ("entries", "would be removed from") if dry_run else ("removed", "removed from")
    _write_cache_entries(cache_entries, context.config.cache_directory, json_key, total_label, format, output)


def _write_cache_entries(
    cache_entries: Sequence[CacheEntry],
    directory: Path,
    json_key: str,
    total_label: str,
    format: str,
    output: Path | None,
) -> None:
    if format == "json":
        write_json({"schema": 1, "folder": str(directory), json_key: cache_entries}, output)
    else:
        write_output(
            "\n".join(
                [*_format_cache_entries(cache_entries), f"{_format_size(cache_entries)}  {total_label} {directory}\n"]
            ),
            output,
        )


def _format_cache_entries(cache_entries: Sequence[CacheEntry]) -> list[str]:
    lines = []
    for kind in CACHE_SUBDIRECTORIES:
        kind_entries = [entry for entry in cache_entries if entry.kind == kind]
        if kind in _KINDS_LISTED_PER_ENTRY:
            for entry in kind_entries:
                last_use = {0: "today", 1: "yesterday"}.get(entry.days_unused, f"{entry.days_unused} days ago")
                lines.append(f"{_format_size([entry])}  {kind}/{entry.name}, last used {last_use}")
                lines += [f"{'':>9}    linked from {workspace}" for workspace in entry.used_by]
        elif kind_entries:
            count = len(kind_entries)
            lines.append(f"{_format_size(kind_entries)}  {kind}/, {count} {'entry' if count == 1 else 'entries'}")
    return lines


def _format_size(cache_entries: Sequence[CacheEntry]) -> str:
    return f"{decimal(sum(entry.size_bytes for entry in cache_entries)):>9}"
