"""Time `lint`, and the work of `check` after the build, on small and large workspaces.

    python benchmarks/lint.py [LEAN_SOURCES] [--files SMALL LARGE] [--targets SMALL LARGE] [--rounds N]

LEAN_SOURCES is a directory of Lean files; the default is the source of the toolchain on PATH. The missions and their
reports are generated, so no Lean runs. Half of a mission's targets form one chain: each of their solutions imports
the previous target.
"""

import argparse
import hashlib
import shutil
import tempfile
from functools import partial
from pathlib import Path

import msgspec
from harness import LEANSCAFFOLD_COMMAND, measure_seconds, print_heading, run_command
from views import make_report

from leanscaffold.api.check import check_analysis
from leanscaffold.gate.inputs import CheckOptions, load_gate_inputs
from leanscaffold.layout import get_item_file
from leanscaffold.model.report import Analysis, Declaration, Lock, Ref, Solution, Target
from leanscaffold.progress import Progress
from leanscaffold.render.findings.github import render_annotations
from leanscaffold.render.findings.junit import render_junit
from leanscaffold.render.findings.markdown import render_findings_markdown
from leanscaffold.render.findings.sarif import render_sarif
from leanscaffold.render.findings.text import render_findings_text
from leanscaffold.render.terminal_style import TerminalStyle
from leanscaffold.syntax.outline import read_outline

DEFINITION_REF = Ref("Definitions/Def_size.lean", "size")
RENDERERS = {
    "text": partial(render_findings_text, style=TerminalStyle()),
    "json": msgspec.json.encode,
    "sarif": partial(render_sarif, workspace_prefix=""),
    "junit": partial(render_junit, workspace_prefix=""),
    "github": partial(render_annotations, workspace_prefix=""),
    "markdown": partial(render_findings_markdown, workspace_prefix=""),
}


def hash_text(text):
    return hashlib.sha256(text.encode()).hexdigest()


def make_analysis(root, sources, declarations, targets=(), solutions=(), locks=None):
    return Analysis(root, make_report(declarations, targets, solutions), sources, locks or {})


def generate_mission(root, size, *, regressed=False):
    """Generate a mission. With `regressed`, the chain's first solution and each one outside it has a sorry."""
    sources = {DEFINITION_REF.file: "def size (n : Nat) : Nat := n\n"}
    declarations = [Declaration("size", "def", DEFINITION_REF.file, 1, "proved")]
    targets, solutions, locks, definitions = [], [], {}, frozendict({DEFINITION_REF: hash_text("size")})
    for number in range(size):
        name, imported_target = f"Paper.bound{number}", f"Paper.bound{number - 1}" if 0 < number < size // 2 else None
        stub_file, solution_file = get_item_file("theorem", name), get_item_file("solution", name)
        statement, header = f"(n : Nat) : size n ≤ n + {number}", "import Definitions.Def_size\n"
        sources[stub_file] = f"{header}\ntheorem {name} {statement} := by sorry\n"
        header += f"import Theorems.Thm_{imported_target.replace('.', '_')}\n" if imported_target else ""
        sources[solution_file] = (
            f"{header}\ntheorem solution {statement} := by\n" + "  have : n ≤ n := Nat.le_refl n\n" * 20
        )
        status = "depends-on-sorry" if imported_target else "sorry" if regressed else "proved"
        verdict = "accepted" if not regressed else "sketch" if imported_target else "sorry"
        dependencies = (Ref(get_item_file("theorem", imported_target), imported_target),) if imported_target else ()
        declarations.append(Declaration(name, "theorem", stub_file, 3, "sorry"))
        # `rests_on` has the direct dependencies that are not `proved`.
        declarations.append(Declaration("solution", "theorem", solution_file, 3, status, rests_on=dependencies))
        targets.append(
            Target(name, stub_file, 3, "proved" if not regressed else "sketch" if imported_target else "open")
        )
        solutions.append(Solution(solution_file, name, verdict, children=(imported_target,) if imported_target else ()))
        locks[Ref(stub_file, name)] = Lock(hash_text(name), hash_text(statement), definitions, hash_text("Init"))
    return make_analysis(root, sources, declarations, targets, solutions, locks)


def analyse_lean_sources(root, directory):
    """Load real sources, and record each named declaration as proved."""
    paths = sorted(directory.rglob("*.lean"))
    sources = {f"Demo/{path.relative_to(directory).as_posix()}": path.read_text(encoding="utf-8") for path in paths}
    declarations = {
        (file, declaration.name): Declaration(declaration.name, declaration.keyword, file, declaration.line, "proved")
        for file, text in sources.items()
        for declaration in read_outline(text).declarations
        if declaration.name
    }
    return make_analysis(root, sources, declarations.values())


def run_git(root, *arguments):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    run_command(root, "git", *identity, *arguments)


def run_gate(analysis, **options):
    return check_analysis(load_gate_inputs(analysis.root, CheckOptions(**options), Progress()), analysis, Progress())


def commit_workspace(analysis):
    for file, text in {"lakefile.toml": 'name = "demo"\n', **analysis.sources}.items():
        (analysis.root / file).parent.mkdir(parents=True, exist_ok=True)
        (analysis.root / file).write_text(text, encoding="utf-8")
    assert run_gate(analysis, update=True).passed
    for arguments in (["init"], ["add", "."], ["commit", "-m", "start"]):
        run_git(analysis.root, *arguments)
    return analysis


def run_lint(root, *arguments):
    run_command(root, *LEANSCAFFOLD_COMMAND, "lint", *arguments)


def measure_minimum_times(actions, rounds=1):
    """Return the minimum duration of each action. They are interleaved, so that load affects them equally."""
    times = [[measure_seconds(action) for action in actions] for _ in range(rounds)]
    return [min(duration) for duration in zip(*times, strict=True)]


def print_row(label, times, sizes):
    cells = " | ".join(f"{duration:.3f} s at {size:,}" for duration, size in zip(times, sizes, strict=True))
    print(f"| {label} | {cells} | {times[1] / times[0]:.2f}x |", flush=True)


def benchmark_staged_lint(temp_directory, sizes, rounds):
    roots = [commit_workspace(generate_mission(temp_directory / f"files{size}", size // 2)).root for size in sizes]
    for kind in ("solution", "theorem"):
        for root in roots:
            run_git(root, "reset", "--hard")
            with (root / get_item_file(kind, "Paper.bound4")).open("a") as stream:
                stream.write("-- no sorry here\n")
            run_git(root, "add", ".")
        print_row(
            f"`lint --staged`, one {kind}, by files",
            measure_minimum_times([partial(run_lint, root, "--staged") for root in roots], rounds),
            sizes,
        )


def benchmark_check(temp_directory, sizes, rounds):
    unchanged_analyses = [commit_workspace(generate_mission(temp_directory / f"targets{size}", size)) for size in sizes]
    regressed_analyses = [
        generate_mission(analysis.root, size, regressed=True)
        for analysis, size in zip(unchanged_analyses, sizes, strict=True)
    ]
    print_row(
        "`lint`, by targets",
        measure_minimum_times([partial(run_lint, analysis.root) for analysis in unchanged_analyses]),
        sizes,
    )
    print_row(
        "`check --base`, no change",
        measure_minimum_times([partial(run_gate, analysis, base="HEAD") for analysis in unchanged_analyses]),
        sizes,
    )
    results = []
    print_row(
        "`check --base`, all regressed",
        measure_minimum_times(
            [
                lambda analysis=analysis: results.append(run_gate(analysis, base="HEAD"))
                for analysis in regressed_analyses
            ]
        ),
        sizes,
    )
    assert [len(result.findings) for result in results] == [size // 2 + 1 for size in sizes]
    for name, renderer in RENDERERS.items():
        print_row(
            f"the findings as {name}",
            measure_minimum_times([partial(renderer, result) for result in results], rounds),
            sizes,
        )
    approval_options = {"update": True, "approve": ("Paper.*",), "reason": "benchmark"}
    print_row(
        "`check --update --approve`, all regressed",
        measure_minimum_times([partial(run_gate, analysis, **approval_options) for analysis in regressed_analyses]),
        sizes,
    )
    print_row(
        "`check --base`, all approved",
        measure_minimum_times([partial(run_gate, analysis, base="HEAD") for analysis in regressed_analyses]),
        sizes,
    )


def benchmark_real_sources(temp_directory, directory, rounds):
    analysis = commit_workspace(analyse_lean_sources(temp_directory / "library", directory))
    megabytes = sum(len(text.encode()) for text in analysis.sources.values()) / 1e6
    (duration,) = measure_minimum_times([partial(run_lint, analysis.root)], rounds)
    description = f"{megabytes:.1f} MB, {len(analysis.report.declarations):,} declarations in the baseline"
    print(f"| `lint` over {description} | | {duration:.3f} s | {megabytes / duration:.1f} MB/s |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="?", type=Path)
    parser.add_argument("--files", type=int, nargs=2, default=[20, 4000], help="for `lint --staged`; at least 10")
    parser.add_argument("--targets", type=int, nargs=2, default=[1000, 10_000], help="for `lint` and `check`")
    parser.add_argument("--rounds", type=int, default=9, help="repetitions of the short rows")
    arguments = parser.parse_args()
    directory = arguments.sources or Path(shutil.which("lean")).resolve().parent.parent / "src/lean"
    print_heading("Work", "Small", "Large", "Ratio")
    with tempfile.TemporaryDirectory() as name:
        temp_directory = Path(name).resolve()
        benchmark_staged_lint(temp_directory, arguments.files, arguments.rounds)
        benchmark_real_sources(temp_directory, directory, arguments.rounds)
        benchmark_check(temp_directory, arguments.targets, arguments.rounds)


if __name__ == "__main__":
    main()
