"""Time `status` on a built library against axiom-audit and `leanchecker`, and compare it with `#print axioms`.

Without --axiom-audit, only the answers are compared. `lake` must be on PATH.
"""

import argparse
import json
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from harness import LEANSCAFFOLD_COMMAND, print_comparison, print_heading, run_command

from leanscaffold import Config
from leanscaffold.cache.store import WorkspaceCache

# `#print axioms`, for each constant of the modules that the root imports. The command cannot name private ones.
PRINT_AXIOMS_SOURCE = """import Lean
import LIBRARY
open Lean
run_meta do
  let env ← getEnv
  for module in env.header.moduleNames, data in env.header.moduleData do
    for name in if module.getRoot == `LIBRARY then data.constNames else #[] do
      IO.println (toJson (module, (privateToUserName? name).getD name, ← collectAxioms name)).compress
"""


def run_status(root: Path, library: str, *options: str) -> str:
    return run_command(root, *LEANSCAFFOLD_COMMAND, "status", library, "--offline", "--format", "json", *options)


def measure_status(root: Path, library: str, axiom_audit: Path, run_count: int) -> None:
    def run_axiom_audit() -> None:
        run_command(root, "lake", "env", axiom_audit, "--root", library, exit_codes=(0, 1))

    def run_axiom_audit_and_leanchecker() -> None:
        run_axiom_audit()
        run_command(root, "lake", "env", "leanchecker", library)

    def clear_cache() -> None:
        shutil.rmtree(
            WorkspaceCache(root.resolve(), Config.from_environment().cache_directory).directory, ignore_errors=True
        )

    def run_leanscaffold() -> None:
        run_status(root, library)

    print_heading("Work", "Baseline", "leanscaffold", "Ratio")
    print_comparison("nothing changed", run_leanscaffold, run_axiom_audit, runs=run_count)
    print_comparison(
        "built, first `status`", run_leanscaffold, run_axiom_audit_and_leanchecker, prepare=clear_cache, runs=run_count
    )
    print_comparison(
        "the same with `--no-replay`",
        lambda: run_status(root, library, "--no-replay"),
        run_axiom_audit,
        prepare=clear_cache,
        runs=run_count,
    )


def print_disagreements(root: Path, library: str, report: str, temp_directory: Path) -> None:
    (temp_directory / "Axioms.lean").write_text(PRINT_AXIOMS_SOURCE.replace("LIBRARY", library), encoding="utf-8")
    rows = map(json.loads, run_command(root, "lake", "env", "lean", temp_directory / "Axioms.lean").splitlines())
    printed_axioms = {(module, name): set(axioms) for module, (name, axioms) in rows}
    counts = Counter[str]()
    for declaration in json.loads(report)["declarations"]:
        module = re.sub(r"\.lean$", "", declaration["file"]).replace("/", ".")
        printed, reported = printed_axioms.get((module, declaration["name"])), set(declaration["axioms"])
        reported |= {"sorryAx"} if "sorry" in declaration["status"] else set()
        outcome = "not imported by the root" if printed is None else "agree" if printed == reported else "differ"
        counts[f"{declaration['status']}, {outcome}"] += 1
        if printed is not None and printed != reported:
            print(f"{declaration['name']}: extra {sorted(reported - printed)}, missing {sorted(printed - reported)}")
    print("\n| Status, and the axioms against `#print axioms` | Declarations |\n|---|--:|")
    print(*(f"| {outcome} | {count} |" for outcome, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("library")
    parser.add_argument("--axiom-audit", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        report = run_status(arguments.project, arguments.library)
        if arguments.axiom_audit:
            measure_status(arguments.project, arguments.library, arguments.axiom_audit.resolve(), arguments.runs)
        print_disagreements(arguments.project, arguments.library, report, Path(temp_directory))
