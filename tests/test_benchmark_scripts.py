"""The benchmarks run on tiny inputs, and print complete tables. No test asserts on a time."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, create_lake_project, create_prove2me_workspace, run_lake, write_files

# The options that follow a command of the manual to make it quick. The last value of an option counts.
SMALL_INPUT_OPTIONS = {
    "commands": "--targets 2 --runs 1 --header ''",
    "library": "--runs 1",
    "load": "--requests 16 --clients 2",
    "mission": "--targets 1 --steps 2 --runs 1 --idle-seconds 0 --header '' --rows edit",
    "outline": "sources .lake/build/lib/lean",
    "search": "--rows 2000",
    "verify": "--runs 1 --header 'import Init'",
}
# The programs that the benchmarks compare with, and the real Mathlib, are not part of this repository.
EXTERNAL_INPUT_OPTION = re.compile(r" --(mathlib|repl|axiom-audit) \S+")


def list_documented_commands():
    """Return the arguments of each benchmark in the manual, without those that differ only in their sizes."""
    manual = "\n".join(path.read_text() for path in [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
    lines = re.findall(r"python benchmarks/(\w+)\.py([^`\n]*)", EXTERNAL_INPUT_OPTION.sub("", manual))
    return sorted({name + re.sub(r" --(targets|steps|runs|header) \S+", "", options) for name, options in lines})


def run_benchmark(tmp_path, name, *arguments):
    """Run the script `name`, and return the cells of each row of its first table, without the heading."""
    command = [sys.executable, REPOSITORY / "benchmarks" / f"{name}.py", *arguments]
    process = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    first_table = re.search(r"(?m)(^\|.*\n)+", process.stdout)[0]
    heading, _, *rows = (line.split("|")[1:-1] for line in first_table.splitlines())
    assert all(len(row) == len(heading) for row in rows)
    return [[cell.strip() for cell in row] for row in rows]


def test_init_benchmark_measures_each_kind_of_source(tmp_path):
    rows = run_benchmark(tmp_path, "init", "--sizes", "10")
    kinds = ("theorem pages", "mission text", "API rows", "one Lean file")
    assert [row[:2] for row in rows] == [[kind, "10"] for kind in kinds]
    assert all(re.fullmatch(r"[\d.]+", cell) for row in rows for cell in row[2:])


def test_lint_benchmark_measures_lint_check_and_each_format(tmp_path):
    sources = write_files(tmp_path / "sources", {"A.lean": "theorem a : True := trivial\ndef b := 1\n"})
    rows = run_benchmark(tmp_path, "lint", sources, "--files", "10", "12", "--targets", "4", "6", "--rounds", "1")
    cells = {label: values for label, *values in rows}
    assert len(cells) == 14
    assert "`lint` over 0.0 MB, 2 declarations in the baseline" in cells
    assert cells["`lint --staged`, one theorem, by files"][1].endswith(" s at 12")
    assert all(cells[label][1].endswith(" s at 6") for label in ("the findings as sarif", "`lint`, by targets"))


def test_views_benchmark_renders_and_keeps_each_view(tmp_path):
    rows = run_benchmark(tmp_path, "views", "50", "--keep", tmp_path)
    assert [row[0] for row in rows] == ["missions"] * 9 + ["library"] * 9
    assert all(row[2].endswith(" ms") and row[3].endswith(" kB") for row in rows)
    assert len(list(tmp_path.glob("*-50.*"))) == len(rows)
    assert "of 50 targets proved" in (tmp_path / "missions-50.txt").read_text()


def test_scale_benchmark_runs_each_command_on_generated_facts(tmp_path):
    rows = run_benchmark(tmp_path, "scale", "6")
    assert [label.split()[0].strip("`,") for label, _ in rows] == ["status"] * 3 + ["check"] * 2 + ["why"]
    assert all(re.fullmatch(r"[\d.]+ s, \d+ MB", cell) for _, cell in rows)


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(
    "command",
    [
        pytest.param(command, marks=pytest.mark.needs("nginx") if "PATH" in command else ())
        for command in list_documented_commands()
    ],
)
def test_documented_benchmark_prints_results(command, tmp_path):
    name, *arguments = shlex.split(command.replace("PATH", shutil.which("nginx") or ""))
    theorem = "theorem {} : 1 = 1 := by {}\n"
    files = {
        "Theorems/Thm_one.lean": theorem.format("one", "sorry"),
        "Solutions/Sol_one.lean": theorem.format("solution", "rfl"),
    }
    sample = create_prove2me_workspace(tmp_path / "sample", files | {"Definitions/Def_none.lean": ""})
    shutil.copy(REPOSITORY / "lean-workspace/lakefile.toml", sample)
    library = create_lake_project(tmp_path / "batteries", {"sources/Batteries.lean": theorem.format("one", "rfl")})
    write_files(library, {"lakefile.toml": 'name = "demo"\nsrcDir = "sources"\n[[lean_lib]]\nname = "Batteries"\n'})
    run_lake(library, "build", "Batteries")
    rows = run_benchmark(library, name, *arguments, *shlex.split(SMALL_INPUT_OPTIONS[name]))
    assert rows and all(re.search(r"\d", row[-1]) for row in rows)
