"""Time each command that works on a built mission, through the CLI and through the API, with nothing else running.

The first solution gets a `sorry`, so that `why` and `extract` have work to do. `lake` must be on PATH.
"""

import argparse
import itertools
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import LEANSCAFFOLD_COMMAND, Action, measure_seconds, print_heading, run_command
from mission import Mission

from leanscaffold import Config, Workspace

UNFINISHED_SOLUTION, FINISHED_SOLUTION = "Solutions/Sol_claim0.lean", "Solutions/Sol_claim1.lean"


def iter_commands(workspace: Workspace) -> Iterator[tuple[str, Action, Action]]:
    """Yield the arguments of each command, the same call of the API, and the untimed action that precedes either."""
    root, edit_numbers = workspace.root, itertools.count()
    unfinished_text = (root / UNFINISHED_SOLUTION).read_text()

    def edit_solution() -> None:
        (root / UNFINISHED_SOLUTION).write_text(f"{unfinished_text}-- {next(edit_numbers)}\n")
        workspace.get_status()

    def do_nothing() -> None:
        pass

    yield "status", workspace.get_status, do_nothing
    yield "check", workspace.check_baseline, do_nothing
    yield "lint", workspace.lint_files, do_nothing
    yield "export", workspace.export_uploads, do_nothing
    candidate = (root / FINISHED_SOLUTION).read_text()
    yield f"verify claim1 {FINISHED_SOLUTION}", lambda: workspace.verify_candidates("claim1", [candidate]), do_nothing
    yield f"bundle {FINISHED_SOLUTION}", lambda: workspace.bundle_solution(FINISHED_SOLUTION), do_nothing
    yield (
        f"extract {UNFINISHED_SOLUTION} --dry-run",
        lambda: workspace.extract_sorries(UNFINISHED_SOLUTION, dry_run=True),
        do_nothing,
    )
    yield "why claim0", lambda: workspace.explain_declaration("claim0"), edit_solution
    yield "solve claim1", lambda: workspace.create_solution("claim1"), do_nothing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=4, help="at least 2")
    parser.add_argument("--header", default="import Lean")
    parser.add_argument("--mathlib", type=Path, help="as for mission.py")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        root, mathlib = Path(temp_directory, "mission").resolve(), arguments.mathlib and arguments.mathlib.resolve()
        mission = Mission(root, arguments.targets, arguments.header, mathlib, extra_have_count=0)
        (root / UNFINISHED_SOLUTION).write_text(
            (root / UNFINISHED_SOLUTION).read_text().rstrip().rpartition("\n")[0] + "\n  sorry\n"
        )
        run_command(root, *LEANSCAFFOLD_COMMAND, "setup")
        workspace = Workspace(root, Config.from_environment(offline=True))
        workspace.check_baseline(update=True)
        workspace.get_status()
        print_heading("Command", "CLI", "API")
        for command, call_api, prepare in iter_commands(workspace):

            def call_cli(command: str = command) -> None:
                run_command(root, *LEANSCAFFOLD_COMMAND, *command.split(), *["--offline"] * (command != "lint"))

            times = (
                statistics.median(measure_seconds(action, prepare) for _ in range(arguments.runs))
                for action in (call_cli, call_api)
            )
            print(f"| `{command.split()[0]}` | {' | '.join(f'{seconds:.2f} s' for seconds in times)} |", flush=True)
        mission.clear_cache()


if __name__ == "__main__":
    main()
