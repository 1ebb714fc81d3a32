"""Measure the rendering time and the output size of each report format, at 1,000 and 10,000 targets.

    python benchmarks/views.py [--keep DIRECTORY] [SIZE...]

The reports are generated, so Lean does not run. Each time is CPU time, the best of three, without Python's start-up.
"""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path

from harness import print_heading

from leanscaffold.layout import get_item_file
from leanscaffold.model.report import Declaration, Leaf, Mission, Ref, Report, Solution, Target, Toolchain
from leanscaffold.render.formats import render_json
from leanscaffold.render.html.page import render_html
from leanscaffold.render.report.badge import render_badge
from leanscaffold.render.report.changes import render_changes
from leanscaffold.render.report.diagrams import render_dot, render_mermaid
from leanscaffold.render.report.markdown import render_report_markdown
from leanscaffold.render.report.text import render_report_text
from leanscaffold.render.terminal_style import TerminalStyle
from leanscaffold.status.summary import build_summary
from leanscaffold.util.graphs import find_reachable

MISSION_SIZE = 25
AXIOMS = ("Classical.choice", "Quot.sound", "propext")


def make_report(declarations, targets=(), solutions=(), **fields):
    return Report(
        toolchain=Toolchain(None, "leanprover/lean4:v4.33.0"),
        mathlib=None,
        replayed=True,
        summary=build_summary(declarations, targets, solutions),
        declarations=tuple(declarations),
        targets=tuple(targets),
        solutions=tuple(solutions),
        **fields,
    )


def make_stub_source(name, exponent):
    """Return a target file whose formulas are unique to `exponent`, so that the formula cache has no effect."""
    return (
        f"-- Prove2me | Theorems.Thm_{name}\n-- statement:\n"
        f"--   For every natural number $n$, the **partial sum** $\\sum_{{k<n}} k^{{{exponent}}}$ is at most\n"
        f"--   $$n^{{{exponent}+1}}.$$\n\n"
        f"theorem {name} (n : Nat) :\n    powerSum {exponent} n ≤ n ^ ({exponent} + 1) := by\n  sorry\n"
    )


def rank_frontier(targets):
    """Rank the open targets by the number of sketches that transitively wait on each."""
    dependents = defaultdict(list)
    for target in targets:
        for imported_target in target.waiting_on:
            dependents[imported_target].append(target.name)
    frontier = [
        Leaf(target.name, len(find_reachable([target.name], dependents.__getitem__) - {target.name}))
        for target in targets
        if target.state == "open"
    ]
    return tuple(sorted(frontier, key=lambda leaf: (-leaf.unblocks, leaf.name)))


def generate_solution_imports(size):
    """Map each mission to its targets, and each target to the imports of its solution, or to None if it has none."""
    rng = random.Random(size)
    chain = {f"Chain.step_{index}": [f"Chain.step_{index + 1}"] for index in range(size // 2 - 1)}
    imports_by_mission = {"The long chain": {**chain, f"Chain.step_{size // 2 - 1}": None}}
    for mission_index in range(size // 2 // MISSION_SIZE):
        names = [f"Paper{mission_index}.Bounds.lemma_{index}" for index in range(MISSION_SIZE)]
        imports_by_mission[f"Bounds on power sums, part {mission_index + 1}"] = {
            name: rng.sample(names[index + 1 : index + 8], 2) if index < 14 else rng.choice([None, [], []])
            for index, name in enumerate(names)
        }
    return imports_by_mission


def generate_missions(size):
    """Return a report and its sources. Half of the targets form one chain, and the rest are in small missions."""
    imports_by_mission = generate_solution_imports(size)
    declarations, targets, solutions, sources, proved_names = [], [], [], {}, set()
    for title, imports in imports_by_mission.items():
        for name, imported_targets in reversed(imports.items()):
            file = get_item_file("theorem", name)
            waiting_on = tuple(
                imported_target for imported_target in imported_targets or () if imported_target not in proved_names
            )
            state = "open" if imported_targets is None else "sketch" if waiting_on else "proved"
            if state == "proved":
                proved_names.add(name)
            role = "goal" if name == next(iter(imports)) else "milestone"
            target_title = f"Bound {len(targets)}"
            targets.append(Target(name, file, 6, state, waiting_on, title=target_title, mission=title, role=role))
            declarations.append(Declaration(name, "theorem", file, 6, "sorry"))
            sources[file] = make_stub_source(name, len(targets))
            if imported_targets is not None:
                file, verdict = get_item_file("solution", name), "sketch" if waiting_on else "accepted"
                solutions.append(Solution(file, name, verdict, children=tuple(imported_targets)))
                status = "depends-on-sorry" if imported_targets else "proved"
                refs = tuple(
                    Ref(get_item_file("theorem", imported_target), imported_target)
                    for imported_target in imported_targets
                )
                # `rests_on` has the direct dependencies that are not `proved`.
                declarations.append(
                    Declaration("solution", "theorem", file, 1, status, tuple(imported_targets), AXIOMS, rests_on=refs)
                )
                sources[file] = "theorem solution (n : Nat) : powerSum 1 n ≤ n ^ 2 := by\n  omega\n"
    missions = tuple(
        Mission(title, next(iter(imports)), tuple(imports)) for title, imports in imports_by_mission.items()
    )
    return make_report(declarations, targets, solutions, missions=missions, frontier=rank_frontier(targets)), sources


def generate_lake_project(size):
    """Return a plain Lake project's report and sources: 20 theorems a file, and a sorry in one of 50."""
    rng = random.Random(size)
    declarations, sources, unfinished = [], {}, []
    for number in range(size):
        file, name = f"Demo/Part{number // 500}/File{number // 20}.lean", f"Demo.fact_{number}"
        dependencies = rng.sample(unfinished[-100:], 3) if len(unfinished) > 3 and rng.random() < 0.5 else []
        root_causes = tuple(sorted({cause for d in dependencies for cause in d.blocked_by or [d.name]})[:20])
        status = "sorry" if number % 50 == 0 else "depends-on-sorry" if dependencies else "proved"
        refs = tuple(Ref(dependency.file, dependency.name) for dependency in dependencies)
        declarations.append(
            Declaration(name, "theorem", file, 2 * (number % 20) + 2, status, root_causes, AXIOMS, None, refs)
        )
        if status != "proved":
            unfinished.append(declarations[-1])
        text = f"/-- Adding `{number}` makes *no* number smaller. -/\n"
        text += f"theorem {name} (n : Nat) : n ≤ n + {number} := by omega\n"
        sources[file] = sources.get(file, "") + text
    return make_report(declarations), sources


REPORT_GENERATORS = {"missions": generate_missions, "library": generate_lake_project}
RENDERERS = {
    "text": ("txt", lambda report, _: render_report_text(report, TerminalStyle())),
    "text --all": ("all.txt", lambda report, _: render_report_text(report, TerminalStyle(), show_all=True)),
    "--watch": ("changes.txt", lambda report, _: render_changes(make_report([]), report, TerminalStyle())),
    "json": ("json", lambda report, _: render_json(report).decode()),
    "html": ("html", render_html),
    "mermaid": ("mmd", lambda report, _: render_mermaid(report)),
    "dot": ("dot", lambda report, _: render_dot(report)),
    "markdown --all": ("md", lambda report, _: render_report_markdown(report, show_all=True)),
    "badge": ("svg", lambda report, _: render_badge(report)),
}


def measure_renderer(render, report, sources):
    start = time.process_time()
    text = render(report, sources)
    return time.process_time() - start, text


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 10_000])
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="also write each output to this directory")
    arguments = parser.parse_args()
    print_heading("Report", "View", *(column for size in arguments.sizes for column in (f"Time at {size:,}", "Size")))
    for workload, generate_input in REPORT_GENERATORS.items():
        inputs = {size: generate_input(size) for size in arguments.sizes}
        for name, (suffix, render) in RENDERERS.items():
            cells = [workload, name]
            for size, (report, sources) in inputs.items():
                seconds, text = min(measure_renderer(render, report, sources) for _ in range(3))
                cells += [f"{seconds * 1000:,.0f} ms", f"{len(text.encode()) / 1000:,.0f} kB"]
                if arguments.keep:
                    (arguments.keep / f"{workload}-{size}.{suffix}").write_text(text)
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
