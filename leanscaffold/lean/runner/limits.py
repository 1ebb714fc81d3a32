"""Limits on the time and the memory of a running Lean process."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

lazy import psutil

from leanscaffold.lean.runner.process import call_periodically, kill_process_tree

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Limits:
    timeout: float | None = None  # in seconds
    max_memory: int | None = None  # in bytes, not counting mapped files or what is shared with the parent


@dataclass
class LimitStatus:
    limit_violation: str | None = None  # why the process was killed
    start_time: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.start_time


def describe_timeout(timeout: float | None) -> str:
    return f"time ran out after {timeout:g} s"


@contextlib.contextmanager
def enforce_limits(pid: int, limits: Limits) -> Iterator[LimitStatus]:
    """Kill the process `pid` and its descendants if they exceed `limits` while the block runs."""
    status = LimitStatus()
    if limits == Limits():
        yield status
        return
    initial_memory = _measure_memory(pid, recursive=False) if limits.max_memory else 0

    def check_limits() -> None:
        elapsed_seconds = status.seconds
        if status.limit_violation:
            return
        if limits.timeout and elapsed_seconds > limits.timeout:
            status.limit_violation = describe_timeout(limits.timeout)
        # Listing the descendants reads all of /proc, which is too slow for a short run.
        elif (
            limits.max_memory
            and _measure_memory(pid, recursive=elapsed_seconds > 1) - initial_memory > limits.max_memory
        ):
            status.limit_violation = f"it needed more than {limits.max_memory >> 20} MiB of memory"
        if status.limit_violation:
            kill_process_tree(pid)

    with call_periodically(_POLL_SECONDS, check_limits):
        yield status


def _measure_memory(pid: int, *, recursive: bool) -> int:
    total_bytes = 0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *(parent.children(recursive=True) if recursive else ())]:
            memory = process.memory_info()
            total_bytes += memory.rss - getattr(memory, "shared", 0)
    return total_bytes
