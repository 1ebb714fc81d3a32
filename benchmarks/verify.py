"""Compare a warm verifier with `lake env lean`, `leanchecker` and leanprover-community/repl.

The mission in --workspace has built dependencies, and gets one more target for the duration of the run.
The verifier runs in the sandbox, and always replays the proof and compares its statement. The repl does neither.
Every candidate is new, and each result is checked. Times are medians of alternating runs.
"""

import argparse
import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
from harness import print_heading, run_command
from workspaces import create_mission, measure_private_memory, write_target

from leanscaffold import Config, Verifier, Workspace

TARGET = "benchmark_target"
STATEMENT = "(a b : Nat) (h : a ≤ b) : a + a ≤ b + a"
SLEEP_COMMAND = "#eval IO.sleep {}\n"
WORKER_COUNT = 8
MAX_MEMORY = 7 * 2**30
SERIAL_NUMBERS = itertools.count(1)


def make_solution() -> str:
    return f"theorem solution {STATEMENT} := by\n  have h{next(SERIAL_NUMBERS)} := h\n  omega\n"


def make_lemmas(count: int) -> str:
    return "".join(
        f"theorem step{number} (a b : Nat) (h : a + {number} ≤ b) : (a + b) / 2 + a % 3 < b + 3 := by omega\n"
        for number in itertools.islice(SERIAL_NUMBERS, count)
    )


def measure_seconds(function: Callable[[str], object], body: str) -> float:
    start_time = time.perf_counter()
    function(body)
    return time.perf_counter() - start_time


class Repl:
    """A repl process that has imported `header`. As in the Kimina Lean Server, each body reuses those imports."""

    def __init__(self, program: Path, root: Path, environment_variables: dict[str, str], header: str) -> None:
        self.process = psutil.Popen(
            [program],
            cwd=root,
            env=environment_variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self.send_command({"cmd": header})
        self.read_response()

    def send_command(self, command: dict[str, object]) -> None:
        print(json.dumps(command), end="\n\n", file=self.process.stdin, flush=True)

    def read_response(self) -> None:
        response = json.loads("".join(itertools.takewhile(str.strip, self.process.stdout)))
        if "env" not in response or any(message["severity"] == "error" for message in response.get("messages", ())):
            sys.exit(f"the repl reported an error: {response}")

    def check_body(self, body: str) -> None:
        self.send_command({"cmd": body, "env": 0})
        self.read_response()

    def close(self) -> None:
        with self.process:
            self.process.kill()


class Benchmark:
    def __init__(self, root: Path, temp_directory: Path, arguments: argparse.Namespace) -> None:
        self.root, self.temp_directory, self.arguments = root, temp_directory, arguments
        self.header = arguments.header + "\n"
        script = "import json, os; print(json.dumps(dict(os.environ)))"
        self.environment_variables = json.loads(run_command(root, "lake", "env", sys.executable, "-c", script))
        self.environment_variables["LEAN_PATH"] += os.pathsep + str(temp_directory)

    def open_verifier(self, jobs: int | None = None) -> Verifier:
        config = Config.from_environment(offline=True, sandbox=True, jobs=jobs)
        return Workspace(self.root, config).open_verifier(max_memory=MAX_MEMORY)

    def start_repl(self) -> Repl:
        return Repl(self.arguments.repl.resolve(), self.root, self.environment_variables, self.header)

    def verify_body(self, verifier: Verifier, body: str) -> None:
        result = verifier.verify_candidate(TARGET, self.header + body)
        if result.verdict != "accepted":
            sys.exit(f"expected `accepted`: {result}")

    def run_lean(self, body: str) -> None:
        file = self.temp_directory / "Candidate.lean"
        file.write_text(self.header + body, encoding="utf-8")
        run_command(self.root, "lake", "env", "lean", file)

    def run_leanchecker(self, body: str) -> None:
        """Compile a file that compares the statement and prints the axioms, and replay it. This omits Lake's start."""
        checks = f"example : type_of% @{TARGET} := @solution\n#print axioms solution\n"
        source = f"import Theorems.Thm_{TARGET}\n{self.header}{body}{checks}"
        (self.temp_directory / "Check.lean").write_text(source, encoding="utf-8")
        for command in (("lean", "-o", "Check.olean", "Check.lean"), ("leanchecker", "Check")):
            subprocess.run(
                command, cwd=self.temp_directory, env=self.environment_variables, check=True, stdout=subprocess.DEVNULL
            )

    def compare_times(
        self,
        label: str,
        min_ratio: float,
        verifier: Verifier,
        run_reference: Callable[[str], object],
        make_body: Callable[[], str] = make_solution,
        prepare: Callable[[], object] = lambda: None,
    ) -> None:
        """Print one row. `prepare` runs before each of the verifier's runs, and is not timed."""
        reference_times, verifier_times = [], []
        for _ in range(self.arguments.runs):
            body = make_body()
            reference_times.append(measure_seconds(run_reference, body))
            prepare()
            verifier_times.append(measure_seconds(lambda body: self.verify_body(verifier, body), body))
        print_row(
            label,
            1000 * statistics.median(reference_times),
            1000 * statistics.median(verifier_times),
            "ms",
            min_ratio,
        )

    def compare_with_lean(self, verifier: Verifier) -> None:
        for _ in range(2):
            self.verify_body(verifier, make_solution())
        self.compare_times("a new small candidate; `lake env lean`", 10, verifier, self.run_lean)
        self.compare_times("the same; a check file and `leanchecker`", 30, verifier, self.run_leanchecker)

    def compare_with_repl(self, verifier: Verifier, repl: Repl) -> None:
        for _ in range(2):
            repl.check_body(make_solution())
        lemmas = make_lemmas(30)
        for _ in range(2):  # after the second candidate, the verifier knows the shared prefix
            self.verify_body(verifier, lemmas + make_solution())
        label = "a new last theorem after 30 unchanged lemmas; repl, sent the whole file"
        self.compare_times(label, 5, verifier, repl.check_body, lambda: lemmas + make_solution())

        lemma_count = max(1, round(30 / measure_seconds(repl.check_body, make_lemmas(30))))
        label = f"a fresh candidate of about a second ({lemma_count} lemmas); warm repl"
        self.compare_times(
            label, 1 / 1.15, verifier, repl.check_body, lambda: make_lemmas(lemma_count) + make_solution()
        )

        def exceed_timeout() -> None:
            result = verifier.verify_candidate(TARGET, self.header + SLEEP_COMMAND.format(100_000), timeout=0.5)
            if not result.timed_out:
                sys.exit(f"expected a timeout: {result}")

        with contextlib.ExitStack() as running_repl:

            def check_in_new_repl(body: str) -> None:
                running_repl.enter_context(contextlib.closing(self.start_repl())).check_body(body)

            def prepare_verifier() -> None:
                running_repl.close()
                exceed_timeout()

            label = "the next verdict after a timeout; repl, restarted"
            self.compare_times(label, 10, verifier, check_in_new_repl, prepare=prepare_verifier)

    def compare_memory(self) -> None:
        """Compare idle repls with the peak of all the verifier's Lean processes while each worker has a candidate."""
        with contextlib.ExitStack() as stack:
            repls = [stack.enter_context(contextlib.closing(self.start_repl())) for _ in range(WORKER_COUNT)]
            for repl in repls:
                repl.check_body(make_solution())
            repl_memory = measure_private_memory(repl.process for repl in repls)
        with self.open_verifier(WORKER_COUNT) as verifier, ThreadPoolExecutor(WORKER_COUNT) as executor:
            self.verify_body(verifier, make_solution())
            bodies = [make_solution() + SLEEP_COMMAND.format(3000) for _ in range(WORKER_COUNT)]
            futures = [executor.submit(self.verify_body, verifier, body) for body in bodies]
            peak_memory = 0.0
            while wait(futures, timeout=0.25).not_done:
                peak_memory = max(peak_memory, measure_private_memory(psutil.Process().children(recursive=True)))
            for future in futures:
                future.result()
        print_row(f"private memory of {WORKER_COUNT} workers; {WORKER_COUNT} repls", repl_memory, peak_memory, "MiB", 4)


def print_row(label: str, reference: float, measured: float, unit: str, min_ratio: float) -> None:
    ratio = reference / measured
    outcome = "met" if ratio >= min_ratio else "missed"
    print(
        f"| {label} | {reference:.0f} {unit} | {measured:.0f} {unit} | {ratio:.2f}x | {min_ratio:.2g}x, {outcome} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repl", type=Path, help="the built repl executable, for the rows that compare with it")
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("--header", help="default: `import Lean`, or `import Mathlib` with a workspace")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    arguments.header = arguments.header or ("import Mathlib" if arguments.workspace else "import Lean")
    with contextlib.ExitStack() as stack:
        temp_directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        root = (arguments.workspace or create_mission(temp_directory / "mission", "", {})).resolve()
        stack.callback(write_target(root, arguments.header, TARGET, STATEMENT).unlink)
        benchmark = Benchmark(root, temp_directory, arguments)
        print_heading(f"Work over `{arguments.header}`; baseline", "Baseline", "leanscaffold", "Ratio", "Goal")
        with benchmark.open_verifier() as verifier:
            benchmark.compare_with_lean(verifier)
            if not arguments.repl:
                return
            with contextlib.closing(benchmark.start_repl()) as repl:
                benchmark.compare_with_repl(verifier, repl)
        benchmark.compare_memory()


if __name__ == "__main__":
    main()
