"""`leanscaffold status`: build a workspace, and show its report."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from leanscaffold.api.filters import ReportFilter, list_status_names, parse_status_names
from leanscaffold.cli import options
from leanscaffold.cli.completion import complete_goal_names
from leanscaffold.cli.invocation import find_root, open_workspace
from leanscaffold.cli.output import write_output
from leanscaffold.cli.report_writer import ReportWriter
from leanscaffold.errors import InputError
from leanscaffold.model.report import Analysis, Report
from leanscaffold.render.formats import REPORT_FORMATS, ReportFormatName, infer_format
lazy from leanscaffold.cli.watch import watch_workspace


def show_status(root: Path, format: ReportFormatName, output: Path | None, **settings: object) -> None:
    """Build the workspace at `root`, and write its unfiltered report. `settings` are fields of `Config`."""
    with open_workspace(root, **settings) as workspace:
        analysis = workspace.get_analysis()
    ReportWriter(format, output).write_report(analysis)


def _watch_and_write_reports(root: Path, run_analysis: Callable[[], Analysis], writer: ReportWriter) -> None:
    """Rebuild on each save. A text report on standard output is written once, and any other after each build."""
    is_stdout_a_document = writer.format != "text" and writer.output is None

    def rebuild_report(is_first_run: bool) -> Report:
        analysis = run_analysis()
        if is_first_run or is_stdout_a_document or writer.output:
            writer.write_report(analysis)
        return writer.report_filter.filter_by_mission_and_paths(analysis.report)

    watch_workspace(
        root, rebuild_report, sys.stderr if is_stdout_a_document else sys.stdout, writer.selected_modules_and_paths
    )


def _resolve_path_option(root: Path, argument: str) -> str:
    """Return `argument` relative to `root`. It is looked up in the current directory, and then in `root`."""
    for base_directory in (Path.cwd(), root):
        path = base_directory / argument
        # The unresolved path comes first, so that a symbolic link keeps the name that it has in the report.
        for candidate in (Path(os.path.normpath(path)), path.resolve()):
            if candidate.is_relative_to(root) and os.path.lexists(candidate):
                return candidate.relative_to(root).as_posix()
    if any(wildcard in argument for wildcard in "*?["):
        return argument
    raise InputError(f"--path {argument}: the workspace has no such file or directory")


def _resolve_module_argument(root: Path, argument: str) -> str:
    """Return the absolute path if `argument` is a workspace path from the current directory, else `argument`."""
    path = Path(os.path.normpath(Path.cwd() / argument))
    return str(path) if path.exists() and path.is_relative_to(root) and path != root / argument else argument


def run_command(
    modules: Annotated[
        list[str] | None, typer.Argument(metavar="MODULE", help="Build only these modules, files or directories.")
    ] = None,
    directory: options.WorkspaceDirectory = None,
    format: Annotated[
        ReportFormatName | None,
        typer.Option("--format", help="The output format. Default: inferred from the suffix of --output, else text."),
    ] = None,
    output: options.OutputFile = None,
    status: Annotated[
        list[str] | None,
        typer.Option(
            "--status",
            metavar="STATUS",
            help="Show only this status, state or verdict. Can be repeated.",
            autocompletion=list_status_names,
        ),
    ] = None,
    path: Annotated[
        list[str] | None,
        typer.Option("--path", metavar="PATH", help="Show only this file, directory or glob. Can be repeated."),
    ] = None,
    mission: Annotated[
        str | None,
        typer.Option(
            "--mission",
            metavar="NAME",
            help="Show one mission, named by its goal or a part of its title.",
            autocompletion=complete_goal_names,
        ),
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help="Also show finished work, complete messages and compile times.")
    ] = False,
    source_url: Annotated[
        str | None,
        typer.Option("--source-url", metavar="URL", help="The base URL of the source links in the HTML report."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Run again on each save, and show what changed.")] = False,
    no_replay: Annotated[
        bool, typer.Option("--no-replay", help="Skip the kernel replay of declarations. Verdicts still use it.")
    ] = False,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = None,
    shard: Annotated[
        str | None, typer.Option("--shard", metavar="I/N", help="Build shard I of N, and write a file for --merge.")
    ] = None,
    merge: options.ShardPaths = None,
) -> None:
    """Build the workspace, and report what is proved.

    Exits with 0 whenever it writes a report; use `check` to fail a CI job.

    \b
    Examples:
      leanscaffold status
      leanscaffold status --status sorry --path Definitions
      leanscaffold status --format html --output report.html
      leanscaffold status --watch
    """
    root = find_root(directory)
    format = format or infer_format(REPORT_FORMATS, output) or "text"
    paths = tuple(_resolve_path_option(root, argument) for argument in path or ())
    report_filter = ReportFilter(parse_status_names(status or ()), paths, mission)
    writer = ReportWriter(format, output, report_filter, show_all, source_url, tuple(modules or ()))
    selected_modules = [_resolve_module_argument(root, argument) for argument in modules or ()]
    settings = {"offline": offline, "jobs": jobs, "timeout": timeout, "sandbox": sandbox}

    def run_analysis() -> Analysis:
        with open_workspace(root, **settings) as workspace:
            # `compact` keeps long `blocked_by` lists as bitsets, which saves memory.
            return workspace.get_analysis(
                selected_modules, replay=not no_replay, merge=merge or (), compact=format != "json"
            )

    if shard is not None:
        if (
            merge
            or watch
            or format not in ("text", "json")
            or writer != ReportWriter(format, output, modules=writer.modules)
        ):
            raise InputError("--shard writes a file for --merge, so it takes no --merge, --watch, format or filter")
        with open_workspace(root, **settings) as workspace:
            shard_content = workspace.build_shard(shard, selected_modules, replay=not no_replay)
        write_output(shard_content, output)
    elif watch and merge:
        raise InputError("--merge builds nothing, so there is nothing to --watch")
    elif watch:
        with open_workspace(root, **settings) as workspace:
            warm_workers = workspace.keep_workers_warm()
        with warm_workers:
            _watch_and_write_reports(root, run_analysis, writer)
    else:
        writer.write_report(run_analysis())
