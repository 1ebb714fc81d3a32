"""Run `extract`, `bundle` and `init --keep-proofs` on existing Lean code, and report the share that round-trips.

    python benchmarks/rewrite.py files PACKAGE FILE...       library files, relative to PACKAGE's source directory
    python benchmarks/rewrite.py solutions WORKSPACE         the accepted solutions and sketches in its Solutions/
    python benchmarks/rewrite.py timing                      each command on a small and a large generated input

Nothing is written to PACKAGE, or to the sources of WORKSPACE. Each result is judged again by `status` or `verify`:
`ok` is a round trip, `refused` an error that wrote nothing, and `WRONG` a written result that Lean rejects.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from leanscaffold import Config, InputError, Workspace, create_workspace
from leanscaffold.api.bundle import bundle_solution
from leanscaffold.api.extract import extract_sorries
from leanscaffold.api.temporary_project import load_module_graph, open_temporary_project
from leanscaffold.config import Context
from leanscaffold.layout import get_module_file
from leanscaffold.model.candidates import VALID_VERDICTS
from leanscaffold.model.outline import Declaration
from leanscaffold.scaffold.rewrite.imports import format_imports
from leanscaffold.scaffold.rewrite.source import LeanSource, blank_header
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS, get_imports
from leanscaffold.util.files import write_atomically

COMMANDS = ("keep-proofs", "bundle", "extract")
TOOLCHAIN = "leanprover/lean4:v4.33.0"
SOLUTION_FILE = "Solutions/Sol_goal.lean"
MAX_SORRIES = 6  # for each file

type TrialOutcome = tuple[str, str]  # `ok`, `partial`, `refused`, `skipped` or `WRONG`, and the details


def create_project(root: Path, files: dict[str, str], libraries: tuple[str, ...] = ()) -> Workspace:
    """Create a mission workspace on core Lean. Its further `libraries` have Lean's default options."""
    sections = [f'[[lean_lib]]\nname = "{name}"\n' for name in libraries]
    sections += [
        f'[[lean_lib]]\nname = "{name}"\nleanOptions = {{ autoImplicit = false }}\n'
        for name in ("Definitions", "Theorems", "Solutions")
    ]
    lakefile = "\n".join(['name = "trial"\n', *sections])
    for file, text in {"lean-toolchain": f"{TOOLCHAIN}\n", "lakefile.toml": lakefile, **files}.items():
        write_atomically(root / file, text)
    return Workspace(root, Config.from_environment(offline=True))


def read_package_imports(package: Path, text: str) -> dict[str, str]:
    """Return the files of `package` that `text` imports, directly or not."""
    files, pending = {}, list(get_imports(text))
    while pending:
        if (file := get_module_file(pending.pop())) not in files and (package / file).is_file():
            files[file] = (package / file).read_text(encoding="utf-8")
            pending += get_imports(files[file])
    return files


def list_theorems(source: LeanSource) -> list[Declaration]:
    return [
        declaration
        for declaration in source.outline.declarations
        if declaration.name and declaration.keyword in THEOREM_KEYWORDS
    ]


def insert_sorries(text: str) -> str:
    """Replace the last line of some tactic proofs with `sorry`, and some term proofs as a whole."""
    theorems = [
        theorem
        for theorem in list_theorems(LeanSource(text))
        # Later proofs may need an attributed lemma to be proved by `rfl`.
        if re.match(r":=\s*by\b" if theorem.attributes else ":=", text[theorem.signature_end : theorem.end])
    ]
    sampled_theorems = random.Random(0).sample(theorems, min(MAX_SORRIES, len(theorems)))
    for theorem in sorted(sampled_theorems, key=lambda theorem: -theorem.start):
        proof = text[theorem.signature_end : theorem.end]
        last_tactic = re.search(r"\n +(?:· |\| [^\n]*? => )?((?:exact|simp|omega|rw|grind|apply|rfl)[^\n]*)\Z", proof)
        if last_tactic and re.match(r":=\s*by\b", proof):
            text = f"{text[: theorem.signature_end + last_tactic.start(1)]}sorry{text[theorem.end :]}"
        elif "termination_by" not in proof:
            text = f"{text[: theorem.signature_end]}:= sorry{text[theorem.end :]}"
    return text


def run_keep_proofs_trial(workspace: Workspace, file: Path) -> TrialOutcome:
    result = create_workspace(workspace.root, file, workspace.context.config, keep_proofs=True)
    modules = [
        written_file.file
        for written_file in result.files
        if written_file.file.endswith(".lean") and written_file.outcome == "created"
    ]
    report = workspace.get_status(modules)
    theorem_count = len(list_theorems(LeanSource(file.read_text(encoding="utf-8"))))
    states = Counter(target.state for target in report.targets)
    details = f"{states['proved']} of {theorem_count} theorems are proved targets"
    return "WRONG" if report.errors or states.keys() - {"proved"} else "ok", details


def run_bundle_trial(workspace: Workspace, file: str) -> TrialOutcome:
    result = bundle_solution(workspace.root, file, workspace.context)
    (verdict,) = workspace.verify_candidates(result.target, [result.code])
    details = f"{result.code.count('\n')} lines, {len(result.removed_declarations)} declarations removed"
    return "ok" if verdict.verdict in VALID_VERDICTS else "WRONG", details


def run_extract_trial(workspace: Workspace, file: str) -> TrialOutcome:
    if not LeanSource((workspace.root / file).read_text(encoding="utf-8")).sorries:
        return "skipped", "no proof could be replaced with a sorry"
    result = extract_sorries(workspace.root, file, workspace.context)
    report = workspace.get_status([file])
    verdict = next(solution.verdict for solution in report.solutions if solution.file == file)
    # `result.refused` has the sorries that `extract` could not turn into targets; it is unrelated to the verdict
    # `refused`.
    details = "; ".join(
        [f"{len(result.targets)} targets", *(f"{refusal.line}: {refusal.reason}" for refusal in result.refused)]
    )
    if report.errors or verdict not in (("sorry",) if result.refused else (*VALID_VERDICTS, "refused")):
        return "WRONG", verdict
    return "partial" if result.refused else "ok", details


def iter_file_trials(package: Path, file: str, directory: Path) -> Iterator[tuple[str, Callable[[], TrialOutcome]]]:
    """Yield the trials of a library file: as a helper module, as a solution with sorries, and as input of `init`."""
    text = (package / file).read_text(encoding="utf-8")
    imported, libraries = read_package_imports(package, text), (file.partition("/")[0],)
    source, module = LeanSource(text), file.removesuffix(".lean").replace("/", ".")
    name = next(
        (declaration.name for declaration in reversed(list_theorems(source)) if "private" not in declaration.modifiers),
        None,
    )
    if name is None:
        yield from ((command, lambda: ("skipped", "it has no public theorem")) for command in COMMANDS)
        return
    # The statement of `name` needs its scope, so `solution` refers to it through `used`.
    solution = f"import {module}\ntheorem used : type_of% @{name} := @{name}\n"
    solution += "theorem solution : True := by\n  have := ``used\n  trivial\n"
    files = {
        **imported,
        "Theorems/Thm_goal.lean": "theorem goal : True := by sorry\n",
        file: text,
        SOLUTION_FILE: solution,
    }
    workspace = create_project(directory, files, libraries)
    yield "bundle", partial(run_bundle_trial, workspace, SOLUTION_FILE)
    body = f"{insert_sorries(blank_header(text))}\ntheorem _root_.solution : True := trivial\n"
    write_atomically(
        directory / SOLUTION_FILE, f"{format_imports(get_imports(text))}\nset_option autoImplicit true\n{body}"
    )
    yield "extract", partial(run_extract_trial, workspace, SOLUTION_FILE)
    yield "keep-proofs", partial(run_keep_proofs_trial, workspace, package / file)


def iter_solution_trials(original_workspace: Workspace, file: str) -> Iterator[tuple[str, Callable[[], TrialOutcome]]]:
    """Yield the trials of a solution, in a temporary copy of its workspace."""
    graph = load_module_graph(original_workspace.root, original_workspace.context)
    module = next(name for name in graph.target_module_by_solution if graph.sources[name].file == file)
    with open_temporary_project(original_workspace.context) as temp_project:
        temp_project.copy_workspace(graph, [module, graph.target_module_by_solution[module]])
        workspace, text = Workspace(temp_project.root, original_workspace.context.config), graph.sources[module].text
        yield "bundle", partial(run_bundle_trial, workspace, file)
        write_atomically(temp_project.root / file, insert_sorries(text))
        yield "extract", partial(run_extract_trial, workspace, file)
        (temp_project.root / file).unlink()
        standalone_source = re.sub(r"\b(theorem|lemma)(\s+(?:_root_\.)?)solution\b", r"\1\2trial_result", text)
        write_atomically(path := temp_project.root / ".trial" / "Trial.lean", standalone_source)
        yield "keep-proofs", partial(run_keep_proofs_trial, workspace, path)


def run_trials(
    label: str, trials: Iterator[tuple[str, Callable[[], TrialOutcome]]], commands: list[str]
) -> Counter[tuple[str, str]]:
    counts = Counter[tuple[str, str]]()
    for command, run_trial in trials:
        if command in commands:
            start_time = time.perf_counter()
            try:
                outcome, details = run_trial()
            except InputError as error:
                outcome, details = "refused", f"{error} {error.hint}"
            counts[command, outcome] += 1
            seconds = time.perf_counter() - start_time
            print(
                f"| {label} | {command} | {outcome} | {seconds:.1f} | {' '.join(details.split())[:400]} |", flush=True
            )
    return counts


def time_commands(directory: Path, size: int) -> None:
    """Print the wall time of each command on a chain of `size` lemmas, or on `size` sorries."""
    lemmas = "theorem step0 (n : Nat) : n ≤ n + 0 := Nat.le_refl n\n" + "".join(
        f"theorem step{i} (n : Nat) : n ≤ n + {i} := Nat.le_succ_of_le (step{i - 1} n)\n" for i in range(1, size)
    )
    statement = f"(n : Nat) : n ≤ n + {size - 1}"
    sorry_steps = "".join(f"  have : n ≤ n + {index} := sorry\n  clear this\n" for index in range(size))
    files = {
        "Helpers/Steps.lean": lemmas,
        "Theorems/Thm_goal.lean": f"theorem goal {statement} := by sorry\n",
        SOLUTION_FILE: f"import Helpers.Steps\ntheorem solution {statement} := step{size - 1} n\n",
        "Solutions/Sol_goal_2.lean": f"theorem solution {statement} := by\n{sorry_steps}  omega\n",
    }
    workspace = create_project(directory, files, ("Helpers",))
    root, context = workspace.root, workspace.context
    for command, run_command in {
        "bundle": partial(bundle_solution, root, SOLUTION_FILE, context),
        "extract": partial(extract_sorries, root, "Solutions/Sol_goal_2.lean", context),
        "keep-proofs": partial(create_workspace, root, root / "Helpers/Steps.lean", context.config, keep_proofs=True),
    }.items():
        start_time = time.perf_counter()
        run_command()
        print(f"| {command} | {size} | {time.perf_counter() - start_time:.1f} s |", flush=True)


def run_benchmark() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=("files", "solutions", "timing"))
    parser.add_argument("path", type=Path, nargs="?", default=Path())
    parser.add_argument("files", nargs="*", help="for `solutions`, the default is all of them")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--sizes", nargs="+", type=int, default=(2, 100), help="for `timing`")
    arguments, counts = parser.parse_args(), Counter[tuple[str, str]]()
    if arguments.mode == "solutions":
        workspace = Workspace(arguments.path)
        for solution in workspace.get_status(arguments.files).solutions:
            is_selected = not arguments.files or solution.file in arguments.files
            if is_selected and solution.verdict in VALID_VERDICTS and not solution.disproof:
                counts += run_trials(solution.file, iter_solution_trials(workspace, solution.file), arguments.commands)
    for file_or_size in {"files": arguments.files, "timing": arguments.sizes}.get(arguments.mode, ()):
        with open_temporary_project(Context(Config.from_environment())) as temp_project:
            if arguments.mode == "timing":
                time_commands(temp_project.root, file_or_size)
            else:
                counts += run_trials(
                    file_or_size,
                    iter_file_trials(arguments.path.resolve(), file_or_size, temp_project.root),
                    arguments.commands,
                )
    for (command, outcome), count in sorted(counts.items()):
        print(f"{command}: {count} {outcome}")


if __name__ == "__main__":
    run_benchmark()
