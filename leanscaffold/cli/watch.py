"""`status --watch`: run again after each change to an input."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, TextIO

import watchfiles

from leanscaffold.api.workspace import Workspace
from leanscaffold.cli.main import format_error
from leanscaffold.cli.output import detect_terminal_style
from leanscaffold.errors import LeanscaffoldError
from leanscaffold.model.report import Report
from leanscaffold.render.report.changes import render_changes
from leanscaffold.util.hashing import CHANGE_TIME_INDEX, FileStat

_DEBOUNCE_MS = 150  # a save or a checkout counts as complete after this long without a write
_POLL_INTERVAL_MS = 2000  # for file systems that send no events, such as a directory shared with a container


def watch_workspace(
    root: Path, build_report: Callable[[bool], Report], log_stream: TextIO, selected_modules_and_paths: Sequence[str]
) -> NoReturn:
    """Call `build_report` with whether it is the first report, and write what changed to `log_stream`, until Ctrl-C."""
    style, workspace = detect_terminal_style(log_stream, root), Workspace(root)
    previous_report: Report | None = None
    while True:
        start_time, stats_before_build = (
            time.time_ns(),
            workspace.stat_input_files(),
        )  # a save during the build starts another
        try:
            report = build_report(previous_report is None)
        except BrokenPipeError:  # the reader closed the pipe
            raise
        except (LeanscaffoldError, OSError) as error:  # a file can be deleted during a run
            print(format_error(error), file=sys.stderr)
        else:
            if previous_report is not None:
                print(
                    render_changes(previous_report, report, style, selected_modules_and_paths),
                    end="",
                    file=log_stream,
                    flush=True,
                )
            previous_report = report
        # The run may have found further inputs, such as a dependency.
        unchanged_stats = {
            path: stat
            for path, stat in workspace.stat_input_files().items()
            if not stat or stat[CHANGE_TIME_INDEX] < start_time
        }
        print("Watching for changes. Ctrl-C leaves.", file=sys.stderr, flush=True)
        _wait_for_change(workspace, unchanged_stats | stats_before_build)
        print(f"\n{style.apply_style(time.strftime('%H:%M:%S'), 'subdued')}", file=log_stream, flush=True)


def _wait_for_change(workspace: Workspace, expected_stats: dict[str, FileStat | None]) -> None:
    """Wait until the inputs differ from `expected_stats` and stop changing. Events only trigger comparisons."""
    # Not recursively: `.lake` contains Mathlib, and every build writes to it.
    directories = [path for path in {workspace.root, *(Path(file).parent for file in expected_stats)} if path.is_dir()]
    while (current_stats := workspace.stat_input_files()) == expected_stats:
        events = watchfiles.watch(*directories, recursive=False, rust_timeout=_POLL_INTERVAL_MS, yield_on_timeout=True)
        try:
            next(events)
        except OSError, RuntimeError:  # a directory was just removed, or the system has no watches left
            time.sleep(_POLL_INTERVAL_MS / 1000)
        events.close()
    while current_stats != expected_stats:
        time.sleep(_DEBOUNCE_MS / 1000)
        expected_stats, current_stats = current_stats, workspace.stat_input_files()
