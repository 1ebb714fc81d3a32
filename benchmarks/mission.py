"""Time `status` on a mission, against `lake build` and against checking each solution by hand.

"By hand" is what ships with Lean: for each solution, a file that checks its type and prints its axioms, and then
`leanchecker`. It runs on all cores. `lake` must be on PATH.
"""

import argparse
import functools
import itertools
import json
import os
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
from harness import LEANSCAFFOLD_COMMAND, Action, print_comparison, print_heading, run_command
from workspaces import measure_private_memory

from leanscaffold import Config, Workspace
from leanscaffold.cache.paths import SNAPSHOTS_SUBDIRECTORY
from leanscaffold.cache.store import WorkspaceCache

ROW_NAMES = ("first", "cold", "memory", "built", "edit", "edit-by-hand", "warm", "unchanged", "axioms")
LAKEFILE = 'name = "mission"\nleanOptions = { autoImplicit = false }\n' + "".join(
    f'[[lean_lib]]\nname = "{name}"\nglobs = ["{name}.+"]\n' for name in ("Definitions", "Theorems", "Solutions")
)


class Mission:
    """A generated workspace whose files have a header comment and a linter warning, as real ones do."""

    def __init__(self, root: Path, target_count: int, header: str, mathlib: Path | None, extra_have_count: int) -> None:
        self._step_count = extra_have_count
        self.root, self.target_count, self._mathlib = root, target_count, mathlib
        self._header = "import Mathlib" if mathlib else header
        self._edit_numbers = itertools.count(1)
        self._write_files()

    def _get_statement(self, index: int) -> str:
        if self._mathlib:
            return f"(x y : ℝ) : 2 * x * y ≤ weight x + y ^ 2 + {index}"
        return f"(n : Nat) : weight n + {index} < 3 * n + {index + 2}"

    def write_solution(self, index: int, edit_number: int = 0) -> None:
        tactic = "nlinarith [sq_nonneg (x - y)]" if self._mathlib else "omega"
        steps = "".join(
            f"  have : ∀ a b : Nat, a + {edit_number + step} ≤ b → (a + b) / 2 + a % 3 < b + 3 := by omega\n"
            for step in range(0 if index else self._step_count)
        )
        (self.root / f"Solutions/Sol_claim{index}.lean").write_text(
            f"-- Prove2me | solution 1 for claim{index}\n\n{self._header}\nimport Definitions.Def_weight\n\n"
            f"def helper (unused : Nat) := {edit_number}\n\n"
            f"theorem solution {self._get_statement(index)} := by\n{steps}  unfold weight\n  {tactic}\n"
        )

    def edit_solution(self) -> None:
        self.write_solution(0, next(self._edit_numbers))

    def _write_files(self) -> None:
        root, indexes = self.root, range(self.target_count)
        for directory in ("Definitions", "Theorems", "Solutions", ".checks"):
            (root / directory).mkdir(parents=True)
        requirement = f'[[require]]\nname = "mathlib"\ngit = {json.dumps(str(self._mathlib))}\nrev = "HEAD"\n'
        (root / "lakefile.toml").write_text(LAKEFILE + (requirement if self._mathlib else ""))
        body = "(x : ℝ) : ℝ := x ^ 2" if self._mathlib else "(n : Nat) : Nat := 2 * n + 1"
        (root / "Definitions/Def_weight.lean").write_text(f"{self._header}\n\ndef weight {body}\n")
        for index in indexes:
            comment = f"-- Prove2me | Theorems.Thm_claim{index}\n-- statement:\n" + "--   It holds.\n" * (1 + index % 7)
            (root / f"Theorems/Thm_claim{index}.lean").write_text(
                f"{comment}\n{self._header}\nimport Definitions.Def_weight\n\n"
                f"theorem claim{index} {self._get_statement(index)} := by sorry\n"
            )
            self.write_solution(index)
            (root / f".checks/{index}.lean").write_text(
                f"import Theorems.Thm_claim{index}\nimport Solutions.Sol_claim{index}\n"
                f"example : type_of% @claim{index} := @solution\n#print axioms solution\n"
            )
        imports = "".join(f"import Theorems.Thm_claim{index}\n" for index in indexes)
        (root / ".checks/all.lean").write_text(imports + "".join(f"#print axioms claim{index}\n" for index in indexes))

    def run_status(self) -> None:
        report = json.loads(run_command(self.root, *LEANSCAFFOLD_COMMAND, "status", "--offline", "--format", "json"))
        assert report["summary"]["solutions"]["accepted"] == self.target_count

    def run_build(self) -> None:
        run_command(self.root, "lake", "build", "Definitions", "Theorems", "Solutions")

    def check_with_lean_tools(self, *indexes: int) -> None:
        commands = [("lean", f".checks/{index}.lean") for index in indexes]
        commands += [("leanchecker", f"Solutions.Sol_claim{index}") for index in indexes]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda command: run_command(self.root, "lake", "env", *command), commands))

    def clear_cache(self) -> None:
        shutil.rmtree(
            WorkspaceCache(self.root, Config.from_environment().cache_directory).directory, ignore_errors=True
        )

    def clear_build(self) -> None:
        self.clear_cache()
        shutil.rmtree(self.root / ".lake" / "build", ignore_errors=True)


class CopiedMission(Mission):
    def __init__(self, root: Path, source: Path) -> None:
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(".lake", ".git"))
        solutions = list(root.glob("Solutions/*.lean"))
        self.root, self.target_count, self._edit_numbers = root, len(solutions), itertools.count(1)
        self._edited_file = max(solutions, key=lambda path: path.stat().st_size)
        self._original_text = self._edited_file.read_text()

    def edit_solution(self) -> None:
        """Change the text after the last proof, so that this proof is elaborated again too."""
        number = next(self._edit_numbers)
        self._edited_file.write_text(f"{self._original_text}\n-- {number}\ndef edit{number} := 0\n")


def measure_peak_memory(action: Action) -> float:
    """Return the highest private memory in MiB of all the processes that `action` starts."""
    peak = 0.0
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(action)
        while wait([future], timeout=0.1).not_done:
            peak = max(peak, measure_private_memory(psutil.Process().children(recursive=True)))
        future.result()
    return peak


def measure_mission(mission: Mission, row_names: list[str], run_count: int, idle_seconds: float) -> None:
    root, run_status, run_build = mission.root, mission.run_status, mission.run_build

    def print_row(row_name: str, label: str, run_reference: Action = run_build, prepare: Action = lambda: None) -> None:
        if row_name in row_names:
            print_comparison(label, run_status, run_reference, prepare=prepare, runs=run_count)

    def clear_build_and_snapshots() -> None:
        mission.clear_build()
        shutil.rmtree(Config.from_environment().cache_directory / SNAPSHOTS_SUBDIRECTORY, ignore_errors=True)

    def edit_after_idling() -> None:
        time.sleep(idle_seconds)
        mission.edit_solution()

    run_command(root, *LEANSCAFFOLD_COMMAND, "setup")
    run_status()  # The first run with a toolchain compiles the probe.
    print_heading("Work", "Baseline", "leanscaffold", "Ratio")
    print_row("first", "cold without a snapshot, against `lake build`", prepare=clear_build_and_snapshots)
    mission.edit_solution()
    run_status()  # The second import saves a snapshot.
    print_row("cold", "cold, against `lake build`", prepare=mission.clear_build)
    if "memory" in row_names:
        peaks = [[], []]
        for _, (values, action) in itertools.product(
            range(run_count), zip(peaks, (run_build, run_status), strict=True)
        ):
            mission.clear_build()
            values.append(measure_peak_memory(action))
        lake_peak, leanscaffold_peak = map(statistics.median, peaks)
        ratio = lake_peak / leanscaffold_peak
        print(f"| peak memory, cold | {lake_peak:.0f} MiB | {leanscaffold_peak:.0f} MiB | {ratio:.2f}x |", flush=True)
    if "built" in row_names:
        mission.clear_build()
        run_build()
    check_all = functools.partial(mission.check_with_lean_tools, *range(mission.target_count))
    print_row("built", "built by Lake, against checking by hand", check_all, mission.clear_cache)
    print_row("edit", "one proof edited, against `lake build`", prepare=mission.edit_solution)
    label = "one proof edited, against `lake build` and checking by hand"
    print_row("edit-by-hand", label, lambda: (run_build(), mission.check_with_lean_tools(0)), mission.edit_solution)
    if "warm" in row_names:
        with Workspace(root, Config.from_environment(offline=True)).keep_workers_warm():
            for _ in range(2):  # after the second edit, the worker knows the unchanged prefix
                mission.edit_solution()
                run_status()
            print_row("warm", "one proof edited, with warm workers, against `lake build`", prepare=edit_after_idling)
    print_row("unchanged", "nothing changed, against `lake build`")
    print_axioms = functools.partial(run_command, root, "lake", "env", "lean", ".checks/all.lean")
    print_row(
        "axioms", "nothing changed, against `lake build` and `#print axioms`", lambda: (run_build(), print_axioms())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=40)
    parser.add_argument("--header", default="import Lean")
    parser.add_argument("--steps", type=int, default=0, help="of the proof that is edited, each a call of `omega`")
    parser.add_argument("--mathlib", type=Path, help="a git repository whose `lake exe cache get` supplies Mathlib")
    parser.add_argument("--workspace", type=Path, help="copy this mission, whose solutions are all accepted")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--idle-seconds", type=float, default=4, help="before each edit of the row `warm`")
    parser.add_argument("--rows", nargs="+", choices=ROW_NAMES, default=ROW_NAMES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        mathlib = arguments.mathlib and arguments.mathlib.resolve()
        root = Path(temp_directory, "mission").resolve()
        if arguments.workspace:
            mission: Mission = CopiedMission(root, arguments.workspace)
        else:
            mission = Mission(root, arguments.targets, arguments.header, mathlib, arguments.steps)
        measure_mission(mission, arguments.rows, arguments.runs, arguments.idle_seconds)
        mission.clear_cache()


if __name__ == "__main__":
    main()
