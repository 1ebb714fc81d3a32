"""Timing commands side by side, and printing the result."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

LEANSCAFFOLD_COMMAND = (sys.executable, "-m", "leanscaffold")
Action = Callable[[], object]


def run_command(directory: Path, *command: str | Path, exit_codes: Sequence[int] = (0,)) -> str:
    environment_variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    result = subprocess.run(command, cwd=directory, env=environment_variables, capture_output=True, encoding="utf-8")
    if result.returncode not in exit_codes:
        output = f"{result.stdout[-2000:]}{result.stderr}"
        sys.exit(f"{' '.join(map(str, command))[:200]}: exit {result.returncode}\n{output}")
    return result.stdout


def measure_seconds(action: Action, prepare: Action = lambda: None) -> float:
    prepare()
    start_time = time.perf_counter()
    action()
    return time.perf_counter() - start_time


def print_comparison(
    label: str, run_leanscaffold: Action, run_reference: Action, *, prepare: Action = lambda: None, runs: int = 1
) -> None:
    """Print the median times of both actions, which run alternately, each after `prepare`."""
    pairs = [(measure_seconds(run_reference, prepare), measure_seconds(run_leanscaffold, prepare)) for _ in range(runs)]
    reference_time, leanscaffold_time = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(
        f"| {label} | {reference_time:.2f} s | {leanscaffold_time:.2f} s | {reference_time / leanscaffold_time:.2f}x |",
        flush=True,
    )


def print_heading(*columns: str) -> None:
    print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}\n")
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
