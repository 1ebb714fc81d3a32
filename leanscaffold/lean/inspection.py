"""Derive facts from compiled modules, with the probe, the table of kernel bugs and the independent checkers."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from copy import replace
from dataclasses import dataclass

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.kernels.bugs import ModuleSourceInfo, mark_untrusted_constants
from leanscaffold.lean.kernels.checkers import Checker, run_checkers
from leanscaffold.lean.probe.client import AxiomCache
from leanscaffold.lean.probe.elaboration import map_modules_in_parallel
from leanscaffold.lean.probe.scheduler import CompiledModule, ProbeProcessPool, ProbeResults, ProbeScheduler, ProbeTask
from leanscaffold.lean.runner.limits import Limits
from leanscaffold.model.facts import ModuleFacts
from leanscaffold.progress import Progress
from leanscaffold.util.graphs import find_reachable


@dataclass(frozen=True)
class InspectionContext:
    build_context: BuildContext
    probe_pool: ProbeProcessPool
    axiom_cache: AxiomCache
    checkers: list[Checker]
    limits: Limits
    progress: Progress

    def run_tasks(
        self,
        tasks: list[ProbeTask],
        modules: Mapping[str, CompiledModule],
        source_infos: Mapping[str, ModuleSourceInfo],
    ) -> ProbeResults:
        """Run `tasks`. `modules` is in import order, and `source_infos` has each module that is to be inspected."""
        results = ProbeScheduler(self.probe_pool, modules, self.axiom_cache, self.limits, self.progress).run_tasks(
            tasks
        )
        lean_version = self.build_context.session.toolchain.version
        facts = {
            name: mark_untrusted_constants(module, source_infos[name], lean_version)
            for name, module in results.modules.items()
        }
        names_to_check = [
            name for name, module in facts.items() if self.checkers and module.replayed and module.constants
        ]

        def run_checkers_on_module(name: str) -> ModuleFacts:
            import_closure = find_reachable(
                [name], lambda module_name: filter(modules.__contains__, modules[module_name].direct_imports)
            )
            oleans = {module_name: modules[module_name].olean for module_name in import_closure}
            constants = facts[name].constants
            axioms = {axiom for constant in constants for axiom in constant.axioms}
            axioms |= {constant.name for constant in constants if constant.kind == "axiom"}
            if not (reason := run_checkers(self.build_context, self.checkers, name, oleans, axioms)):
                return facts[name]
            constants = tuple(
                replace(constant, untrusted_reason=constant.untrusted_reason or reason) for constant in constants
            )
            return replace(facts[name], constants=constants, may_differ_on_retry=True)

        checked_facts = map_modules_in_parallel(
            self.build_context, "Running the independent checkers", run_checkers_on_module, names_to_check
        )
        return ProbeResults(facts | dict(zip(names_to_check, checked_facts, strict=True)), results.comparisons)

    @contextlib.contextmanager
    def write_temp_olean(self, content: bytes, direct_imports: tuple[str, ...]) -> Iterator[CompiledModule]:
        """Write `content` to a temporary `.olean` file for the probe, for a module that Lake did not build."""
        path = self.build_context.probe_input_directory / f"{os.urandom(8).hex()}.olean"
        try:
            path.write_bytes(content)
            yield CompiledModule(str(path), path.stem, direct_imports)
        finally:
            path.unlink(missing_ok=True)


def merge_module_facts(probe_facts: ModuleFacts, elaboration_facts: ModuleFacts) -> ModuleFacts:
    """Combine the constants and imports in `probe_facts` with the errors and warnings in `elaboration_facts`."""
    return replace(
        elaboration_facts,
        imports=probe_facts.imports,
        constants=probe_facts.constants,
        unchecked_reason=probe_facts.unchecked_reason,
        may_differ_on_retry=probe_facts.may_differ_on_retry or elaboration_facts.may_differ_on_retry,
        replayed=probe_facts.replayed,
        has_canonical_forms=probe_facts.has_canonical_forms,
    )
