"""Time `leanscaffold init` on each kind of source, as the number of targets grows.

Usage: python benchmarks/init.py [--sizes N ...] [--lake PATH]

With --lake, `lake init` is timed too: it writes an empty project, which is a lower bound for any scaffolder.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import LEANSCAFFOLD_COMMAND, print_heading

THEOREM_PAGE_TEMPLATE = """\
Bound number {n}

Open

Bench.bound_{n}

by ada · Mar 3, 2026 · Mathlib 0df444a (Lean v4.33.1)

Every natural number $k$ is at most $k + {n}$.

Preamble

import Mathlib

Formal statement

theorem Bench.bound_{n} (k : Nat) : k ≤ k + {n} := by sorry

Source

A. Author, Small numbers (2001), p. {n}

View graph

Sign in
"""
MISSION_TEMPLATE = """\
Motivation

Bounds of kind {n} are needed often.

Setting

Let $k$ be a natural number.

Formalization targets

Goal: Theorem {n}

$$k \\le k + {n}.$$

Milestones

{milestones}

Significance

It is used everywhere.

Difficulty

The induction is long.

Formalization scope

Numbers are natural.

Selected references

• A. Author, Bounds on the small numbers, 2001.
"""


def make_statement(number: int) -> str:
    return f"theorem Bench.bound_{number} (k : Nat) : k ≤ k + {number} := by sorry"


def make_missions(size: int) -> str:
    milestones = "\n".join(f"{k}. Lemma {k}: the bound holds for $k = {k}$." for k in range(1, 10))
    return "\n".join(MISSION_TEMPLATE.format(n=number, milestones=milestones) for number in range(size // 10))


SOURCE_GENERATORS = {
    "theorem pages": lambda size: "\n".join(THEOREM_PAGE_TEMPLATE.format(n=number) for number in range(size)),
    "mission text": make_missions,
    "API rows": lambda size: json.dumps(
        [
            {"theorem_name": f"Bench.bound_{number}", "formal_statement": make_statement(number)}
            for number in range(size)
        ]
    ),
    "one Lean file": lambda size: "\n".join(map(make_statement, range(size))),
}


def measure_command(command: list[str], directory: Path) -> str:
    """Run `command`, and return its wall time, CPU time and peak memory as table cells."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return f"{time.perf_counter() - start:.2f} | {usage.ru_utime + usage.ru_stime:.2f} | {usage.ru_maxrss // 1024}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 1000, 10_000], help="multiples of 10")
    parser.add_argument("--lake")
    arguments = parser.parse_args()
    print_heading(
        "Source", "Targets", "First run (s)", "CPU (s)", "Peak (MiB)", "Second run (s)", "CPU (s)", "Peak (MiB)"
    )
    for name, make_source in SOURCE_GENERATORS.items():
        for size in arguments.sizes:
            with tempfile.TemporaryDirectory() as temp_directory:
                directory = Path(temp_directory)
                (directory / "source.txt").write_text(make_source(size), encoding="utf-8")
                command = [*LEANSCAFFOLD_COMMAND, "init", "source.txt", "--dir", "work", "--offline"]
                first_run, second_run = (measure_command(command, directory) for _ in range(2))
                print(f"| {name} | {size:,} | {first_run} | {second_run} |", flush=True)
                if len(list(directory.glob("work/Theorems/*.lean"))) != size:
                    sys.exit(f"{name}: a target has no stub")
    if arguments.lake:
        with tempfile.TemporaryDirectory() as temp_directory:
            cells = measure_command([arguments.lake, "init", "bench", "lib"], Path(temp_directory))
            print(f"| `lake init` | 0 | {cells} | | | |")


if __name__ == "__main__":
    main()
