"""Measure the time and the peak memory of the CLI on large missions.

Usage: python benchmarks/scale.py [TARGETS...]

Building 20,000 modules takes hours, so the facts are generated: the sources are real, but Lean never reads them.
Each target has a solution with eight lemmas, which makes ten declarations. The first half of the targets form one
chain, in which each solution imports the next target. `lake` must be on PATH.
"""

import argparse
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from harness import LEANSCAFFOLD_COMMAND, print_heading
from mission import LAKEFILE

from leanscaffold.api import analysis
from leanscaffold.config import Config, Context
from leanscaffold.lean.build.inputs import ExternalInputs
from leanscaffold.model.facts import (
    CanonicalForm,
    ConstantFacts,
    Facts,
    ModuleFacts,
    SorryLocation,
    StatementComparison,
    TermDependencies,
)
from leanscaffold.model.policy import Policy

LEMMAS_PER_SOLUTION = 8
DEFINITION_MODULE = "Definitions.Def_size"


def generate_facts(root: Path, target_count: int) -> Facts:
    modules, files = {}, {}

    def add_module(module: str, imports: list[str], declarations: list[tuple[str, str, str, dict]]) -> None:
        lines, constants = [f"import {name}" for name in imports], []
        for keyword, name, signature_and_body, fields in declarations:
            lines.append(f"{keyword} {name} {signature_and_body}")
            span = ((len(lines), 0), (len(lines), len(lines[-1])), (len(lines), len(keyword) + 1))
            constants.append(ConstantFacts(name, keyword, span=span, **fields))
        files[module] = module.replace(".", "/") + ".lean"
        (root / files[module]).parent.mkdir(parents=True, exist_ok=True)
        (root / files[module]).write_text("\n".join(lines) + "\n")
        modules[module] = ModuleFacts(
            tuple(imports), tuple(constants), built=True, replayed=True, has_canonical_forms=True
        )

    size_reference = ((DEFINITION_MODULE, 0),)
    add_module(
        DEFINITION_MODULE, [], [("def", "size", ": Nat := 1", {"canonical_form": CanonicalForm("1" * 64, ("Nat",))})]
    )
    for target_index in range(target_count):
        stub_fields = {
            "sorries": (SorryLocation(),),
            "type_dependencies": TermDependencies(imported_constants=size_reference),
            "canonical_form": CanonicalForm(f"{target_index:064}", size_reference),
        }
        stub = (
            "theorem",
            f"claim{target_index}",
            f": size < {target_index + 2} := sorry",
            {"imported_constants": size_reference, **stub_fields},
        )
        add_module(f"Theorems.Thm_claim{target_index}", [DEFINITION_MODULE], [stub])
    target_modules = {}
    for target_index in range(target_count):
        imported_stubs = [f"Theorems.Thm_claim{target_index + 1}"] if target_index < target_count // 2 else []
        lemmas = [
            (
                "theorem",
                f"step{lemma_index}",
                ": size = 1 := rfl",
                {"imported_constants": size_reference, "axioms": ("propext",)},
            )
            for lemma_index in range(LEMMAS_PER_SOLUTION)
        ]
        proof_fields = {
            "local_constant_indexes": tuple(range(LEMMAS_PER_SOLUTION)),
            "imported_constants": (*size_reference, *((imported_stub, 0) for imported_stub in imported_stubs)),
        }
        signature_and_body = f": size < {target_index + 2} := by " + (
            "sorry" if target_index == target_count // 2 else "decide"
        )
        proof_fields |= {"sorries": (SorryLocation(),)} if target_index == target_count // 2 else {}
        add_module(
            f"Solutions.Sol_claim{target_index}",
            [DEFINITION_MODULE, *imported_stubs],
            [*lemmas, ("theorem", "solution", signature_and_body, proof_fields)],
        )
        target_modules[f"Solutions.Sol_claim{target_index}"] = f"Theorems.Thm_claim{target_index}"
    (root / "lakefile.toml").write_text(LAKEFILE)
    comparisons = dict.fromkeys(target_modules, StatementComparison("proof"))
    return Facts(None, "generated", None, True, files, modules, target_modules, comparisons, frozenset(modules))


def prepare_workspace(root: Path, target_count: int) -> None:
    """Write the sources, the cached reports of a completed run, and a shard file with the facts."""
    facts, policy, context = (
        generate_facts(root, target_count),
        Policy(),
        Context(Config.from_environment(offline=True)),
    )
    with mock.patch.object(
        analysis, "_collect_facts", return_value=mock.Mock(facts=facts, external_inputs=ExternalInputs())
    ):
        for locks in (False, True):
            analysis.analyse_workspace(root, policy, analysis.AnalysisOptions(compute_locks=locks), context)
        shard = analysis.analyse_shard(root, policy, analysis.AnalysisOptions(shard="1/1"), context)
    (root / "shard.json").write_bytes(shard)


def measure_command(root: Path, *arguments: str) -> str:
    start = time.perf_counter()
    process = subprocess.Popen([*LEANSCAFFOLD_COMMAND, *arguments, "--offline"], cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss // 1024} MB"


COMMANDS = {
    "`status`, nothing changed": ("status",),
    "`status --format json`, nothing changed": ("status", "--format", "json"),
    "`status`, from facts (`--merge`)": ("status", "--merge", "shard.json"),
    "`check --update`, from facts": ("check", "--update", "--merge", "shard.json"),
    "`check`, nothing changed": ("check",),
    "`why` on the deepest chain": ("why", "claim0", "--goal-files", "0"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 10_000], metavar="TARGETS")
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as temp_directory:
        os.environ["XDG_CACHE_HOME"] = temp_directory
        roots = [Path(temp_directory, str(size)).resolve() for size in sizes]
        with ProcessPoolExecutor(1) as executor:  # a child's peak memory starts at its parent's
            list(executor.map(prepare_workspace, roots, sizes))
        print_heading("Work", *(f"{size:,} targets" for size in sizes))
        for label, arguments in COMMANDS.items():
            print(f"| {label} | {' | '.join(measure_command(root, *arguments) for root in roots)} |", flush=True)


if __name__ == "__main__":
    main()
