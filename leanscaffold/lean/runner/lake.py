"""Run `lake`, and parse its output. No other module starts it."""

import contextlib
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path

lazy import psutil

from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure, InputError, LeanscaffoldError
from leanscaffold.lean.runner.process import (
    ProcessGroup,
    call_periodically,
    kill_process_tree,
    make_child_environment_variables,
)
from leanscaffold.lean.toolchain.discovery import Toolchain

FILE_SYSTEM_ERROR = re.compile(r"no space left|disk quota|read-only file system|permission denied|file too large", re.I)
_JOB_LINE = re.compile(
    r"(?P<mark>[✔ℹ⚠✖]) \[(?P<done>\d+)/(?P<total>\d+)\] (?:\(Optional\) )?(?P<verb>\w+) (?P<name>.*)"
)
_DURATION_SUFFIX = re.compile(r" \([\d.]+m?s\)$")
_END_OF_JOBS = re.compile(r"Some required \w+ logged failures:")


@dataclass(frozen=True)
class LakeJob:
    """A line of Lake's progress."""

    name: str  # a module, perhaps with `:facet`, or another target
    failed: bool
    built: bool  # rather than found up to date
    finished_count: int
    total_count: int


@dataclass
class BuildResult:
    succeeded: bool = False
    failures: dict[str, list[str]] = field(default_factory=dict)  # the log of each job that failed
    timed_out: set[Path] = field(default_factory=set)  # the setup file of each module
    other_output: list[str] = field(default_factory=list)

    def format_log(self) -> str:
        lines = [line for name, log in self.failures.items() for line in (f"✖ {name}", *log)]
        return "\n".join(lines or self.other_output)


@dataclass(frozen=True)
class Lake:
    toolchain: Toolchain
    root: Path
    context: Context
    jobs: int | None = None
    sandbox_command: tuple[str, ...] = ()  # the command prefix that runs Lake in the sandbox, if any
    processes: ProcessGroup = field(default_factory=ProcessGroup)
    options: tuple[str, ...] = ()  # passed to every command

    @property
    def offline(self) -> bool:
        return self.context.config.offline

    def _make_environment_variables(self, extra_variables: Mapping[str, str] | None) -> dict[str, str]:
        environment_variables = make_child_environment_variables(self.toolchain, self.context.config)
        # With these, what Lake built is in the build directory, not only in its artifact cache.
        environment_variables |= {"LAKE_ARTIFACT_CACHE": "false", "LAKE_RESTORE_ARTIFACTS": "true"}
        if self.jobs:
            environment_variables["LEAN_NUM_THREADS"] = str(self.jobs)
        if self.offline:
            environment_variables |= {"GIT_ALLOW_PROTOCOL": "file", "LAKE_NO_CACHE": "true"}
        return environment_variables | dict(extra_variables or {})

    def _make_command(self, arguments: Sequence[str]) -> list[str | Path]:
        return [
            *self.sandbox_command,
            self.toolchain.prefix / "bin" / "lake",
            "--keep-toolchain",
            *self.options,
            *arguments,
        ]

    def run_command(
        self, *arguments: str, timeout: float | None = None, extra_variables: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run a command to its end, whatever the exit code."""
        command, environment_variables = (
            self._make_command(arguments),
            self._make_environment_variables(extra_variables),
        )
        return self.processes.run_process(command, self.root, environment_variables, timeout)

    def read_output(self, *arguments: str, extra_variables: Mapping[str, str] | None = None) -> str:
        """Return the standard output of a command that has to succeed."""
        result = self.run_command(*arguments, extra_variables=extra_variables)
        if result.returncode:
            raise make_lake_error(result.stdout + result.stderr)
        return result.stdout

    def start_build(
        self, targets: Sequence[str], extra_variables: Mapping[str, str] | None = None
    ) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
        """Start `lake build`, for `read_build_output`."""
        command = self._make_command(["build", "--no-ansi", "--log-level=error", *targets])
        environment_variables = self._make_environment_variables(extra_variables)
        return self.processes.start_process(command, self.root, environment_variables, stderr=subprocess.STDOUT)

    def build_targets(
        self, targets: Sequence[str], on_job: Callable[[LakeJob], None], *, timeout: float | None = None
    ) -> BuildResult:
        """Run `lake build`, with `timeout` seconds for each module."""
        timed_out: set[Path] = set()
        with (
            self.start_build(targets) as lake,
            _kill_on_timeout(lake.pid, timeout, timed_out) if timeout else contextlib.nullcontext(),
        ):
            return replace(read_build_output(lake, on_job), timed_out=timed_out)


def read_build_output(lake: subprocess.Popen[bytes], on_job: Callable[[LakeJob], None]) -> BuildResult:
    """Parse the output of a `lake build` until it exits, and call `on_job` for each progress line."""
    result = BuildResult()
    log = result.other_output
    for raw_line in lake.stdout or ():
        line = raw_line.decode(errors="replace").rstrip("\r\n")
        if match := _JOB_LINE.fullmatch(line):
            name = _DURATION_SUFFIX.sub("", match["name"])
            failed, built = match["mark"] == "✖", match["verb"] in ("Built", "Fetched", "Unpacked", "Reused")
            log = result.failures.setdefault(name, []) if failed else result.other_output
            on_job(LakeJob(name, failed, built, int(match["done"]), int(match["total"])))
            continue
        if _END_OF_JOBS.fullmatch(line):
            log = result.other_output
        if not line.startswith("trace: "):
            log.append(line)
    result.succeeded = lake.wait() == 0
    return result


def make_lake_error(output: str) -> LeanscaffoldError:
    """Return the error for a Lake that failed before or outside any module."""
    text = output.strip()[-3000:] or "it gave no reason"
    if re.search(r"error: (\S*[/\\])?(lakefile\.\w+|lake-manifest\.json):", text) and not FILE_SYSTEM_ERROR.search(
        text
    ):
        return InputError(f"Lake cannot read the workspace's configuration:\n{text}")
    return EnvironmentFailure(f"Lake failed:\n{text}")


def _kill_on_timeout(lake_pid: int, timeout: float, timed_out: set[Path]) -> contextlib.AbstractContextManager[None]:
    """Kill each Lean under Lake that has run for longer than `timeout`. Lake continues with the other modules."""
    start_times: dict[psutil.Process, float] = {}

    def poll_children() -> None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(lake_pid).children(recursive=True):
                arguments = child.cmdline()
                if "--setup" not in arguments or Path(arguments[0]).stem != "lean":
                    continue
                if time.monotonic() - start_times.setdefault(child, time.monotonic()) > timeout:
                    timed_out.add(Path(arguments[arguments.index("--setup") + 1]))
                    kill_process_tree(child.pid)

    return call_periodically(0.2, poll_children)
