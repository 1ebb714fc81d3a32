"""Write results to standard output or a file, and progress and notices to standard error."""

import os
import sys
from pathlib import Path
from types import TracebackType
from typing import Self, TextIO
lazy import shutil

lazy from rich import progress
lazy from rich.console import Console

from leanscaffold.errors import InputError
from leanscaffold.layout import PROJECT_FILES
from leanscaffold.progress import Progress
from leanscaffold.util.files import write_atomically
lazy from leanscaffold.render.formats import render_json
lazy from leanscaffold.render.terminal_style import TerminalStyle


def validate_output_path(output: Path | None) -> Path | None:
    """Return `output`, or raise `InputError` if it is a Lean file, a workspace configuration file or a directory."""
    if output and (output.suffix.lower() == ".lean" or output.name in PROJECT_FILES or output.is_dir()):
        raise InputError("a report cannot be written here", file=str(output), hint="Choose another file.")
    return output


def write_output(result: str | bytes, output: Path | None) -> None:
    """Write `result` to `output` or standard output. Text gets the terminal's encoding; bytes are written as is."""
    if output is not None:
        if output.exists() and not output.is_file():  # a device or a pipe cannot be replaced
            output.write_bytes(result.encode() if isinstance(result, str) else result)
        else:
            write_atomically(output.resolve(), result)
    elif isinstance(result, str):
        sys.stdout.write(result)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(result)
    sys.stdout.flush()


def detect_terminal_style(stream: TextIO, root: Path | None = None) -> TerminalStyle:
    """Return the style for `stream` and the environment variables. File locations are relative to `root`."""
    return TerminalStyle.from_stream(stream, os.environ, shutil.get_terminal_size().columns, root, Path.cwd())


def get_output_style(output: Path | None, root: Path) -> TerminalStyle:
    """Return the style for the file `output`, or for standard output if it is None."""
    return TerminalStyle() if output else detect_terminal_style(sys.stdout, root)


def write_json(document: object, output: Path | None) -> None:
    write_output(render_json(document), output)


class StderrProgress(Progress):
    """Shows a progress bar on a terminal, and otherwise one line for each activity."""

    def __init__(self) -> None:
        self._bar: progress.Progress | None = None
        self._label = ""

    def report_step(self, label: str, done: int = 0, total: int = 0) -> None:
        if sys.stderr.isatty():
            bar = self._bar or self._start_bar()
            if label != self._label:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(label, total=None)
            bar.update(bar.task_ids[0], completed=done, total=total or None)
        elif label != self._label:
            print(f"{label}...", file=sys.stderr, flush=True)
        self._label = label

    def report_notice(self, message: str) -> None:
        print(f"note: {message}", file=sys.stderr, flush=True)

    def _start_bar(self) -> progress.Progress:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        self._bar.start()
        return self._bar

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._bar:
            self._bar.stop()
