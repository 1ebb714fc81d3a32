"""Collect facts: build what changed, inspect what the build changed, and take the rest from the cache.

To recover a module that Lake did not build is to elaborate it for its errors and remaining constants.
"""

import contextlib
from collections.abc import Collection, Iterable, Mapping
from copy import replace
from dataclasses import dataclass

from leanscaffold.layout import get_file_slug
from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.builder import Builder
from leanscaffold.lean.build.graph import BuildGraph
from leanscaffold.lean.build.inputs import ExternalInputs, merge_inputs
from leanscaffold.lean.build.lake_build import LakeBuild
from leanscaffold.lean.fact_cache import FactCache
from leanscaffold.lean.input_files import record_input_paths
from leanscaffold.lean.inspection import InspectionContext, merge_module_facts
from leanscaffold.lean.kernels.bugs import ModuleSourceInfo
from leanscaffold.lean.kernels.checkers import Checker
from leanscaffold.lean.packages.readiness import get_mathlib_commit, verify_packages
from leanscaffold.lean.probe.client import AxiomCache, ProbeError
from leanscaffold.lean.probe.elaboration import elaborate_module, map_modules_in_parallel, may_silence_sorries
from leanscaffold.lean.probe.recovery import RecoveredModule, recover_failed_module
from leanscaffold.lean.probe.scheduler import CompiledModule, ProbeProcessPool, ProbeTask
from leanscaffold.lean.propagation import find_import_failures, propagate_failures
from leanscaffold.lean.runner.limits import Limits
from leanscaffold.model.facts import Facts, ModuleFacts, StatementComparison
from leanscaffold.util.hashing import FileStat, hash_values, stat_file


@dataclass(frozen=True)
class FactRequest:
    reported_modules: frozenset[str]  # the build graph also has the modules that these depend on
    replay: bool
    all_canonical_forms: bool
    checkers: list[Checker]


@dataclass(frozen=True)
class CollectedFacts:
    facts: Facts
    external_inputs: ExternalInputs  # the files and environment variables that the modules read
    compiled_modules: Mapping[str, CompiledModule]  # the workspace modules that Lake built
    import_failures: Mapping[str, str]  # for each module that cannot be imported, the end of a sentence that says why
    artifact_stats: Mapping[str, tuple[FileStat | None, ...]]  # of each module that is built
    inspection_context: InspectionContext
    next_build_modules: list[str]  # those that the next build is predicted to need


def collect_facts(
    build_context: BuildContext, request: FactRequest, probe_pool: ProbeProcessPool, prestarted_build: LakeBuild | None
) -> CollectedFacts:
    """Build and inspect the modules of `build_context`. The caller holds the workspace's file lock."""
    session, graph = build_context.session, build_context.graph
    with session.reject_new_package_overrides():
        builder = Builder(build_context, prestarted_build)
        _build_modules(builder, build_context, probe_pool)
        build_records = builder.records.built
        dependency_hashes = sorted(
            (name, record.output_hash) for name, record in build_records.items() if not graph.is_in_workspace(name)
        )
        inspection_context = InspectionContext(
            build_context,
            probe_pool,
            AxiomCache(build_context, dependency_hashes),
            request.checkers,
            Limits(session.config.timeout),
            session.progress,
        )
        collector = _FactCollector(builder, inspection_context, request)
        # A dependency that is not pinned is replayed like the workspace, and before anything imports it.
        unpinned_modules = [
            name
            for name in graph.import_order
            if not graph.is_in_workspace(name) and not graph.modules[name].package.is_unedited_checkout
        ]
        collector.collect_modules([name for name in unpinned_modules if name in build_records])
        import_failures = find_import_failures(graph, builder, collector.modules)
        workspace_modules = [name for name in graph.import_order if graph.is_in_workspace(name)]
        collector.collect_modules(
            [name for name in workspace_modules if import_failures.keys().isdisjoint(graph.imports[name])]
        )
    builder.integrity_monitor.verify_files()
    collector.cache.save_facts(graph.workspace_graph.sources.keys() | graph.modules.keys())

    import_failures = find_import_failures(graph, builder, collector.modules)
    modules = propagate_failures(graph, collector.modules, import_failures)
    workspace, toolchain = graph.workspace_graph, session.toolchain
    facts = Facts(
        toolchain.pinned_name,
        toolchain.version,
        get_mathlib_commit(build_context.root),
        request.replay,
        {name: workspace.sources[name].file for name in modules},
        modules,
        {name: target for name, target in workspace.target_module_by_solution.items() if name in modules},
        collector.comparisons,
        request.reported_modules,
        workspace.files_outside_lake_targets,
    )
    inputs = merge_inputs(
        [
            *(record.inputs for record in build_records.values()),
            *(compilation.inputs for compilation in builder.compiler.compilations.values()),
        ]
    )
    artifact_stats = {name: record.artifact_stats for name, record in build_records.items()}
    record_input_paths(session.workspace_cache, inputs)
    return CollectedFacts(
        facts,
        inputs,
        collector.get_compiled_modules(workspace_modules),
        import_failures,
        artifact_stats,
        inspection_context,
        builder.predict_next_build_modules(),
    )


def _build_modules(builder: Builder, build_context: BuildContext, probe_pool: ProbeProcessPool) -> None:
    graph = build_context.graph
    if builder.pending_modules:
        verify_packages(build_context.make_lake(), build_context.session.progress)
        builder.compiler.worker_compiler.start_workers()
        # The probe's import takes about as long as building one module, and need not wait for that.
        pending_modules = set(builder.pending_modules)
        solution_target_pairs = [
            pair
            for pair in graph.workspace_graph.target_module_by_solution.items()
            if pair[0] in graph.modules and pending_modules & {*pair}
        ]
        import_closure = graph.get_import_closure(pending_modules.union(*solution_target_pairs))
        if build_context.session.job_count > 1 and all(map(graph.is_in_workspace, pending_modules)):
            imports = {
                imported
                for name in filter(graph.is_in_workspace, import_closure)
                for imported in graph.modules[name].direct_imports
            }
            probe_pool.start_probe(frozenset(name for name in imports if not graph.is_in_workspace(name)))
    builder.build_modules()
    if builder.compiler.has_recompiled_mathlib:
        probe_pool.discard_idle()


class _FactCollector:
    def __init__(self, builder: Builder, inspection_context: InspectionContext, request: FactRequest) -> None:
        self._builder, self._inspection_context, self._request = builder, inspection_context, request
        self._build_context, self._graph, self._build_records = (
            inspection_context.build_context,
            inspection_context.build_context.graph,
            builder.records.built,
        )
        self.cache = FactCache(self._build_context.session.workspace_cache)
        self.modules: dict[str, ModuleFacts] = {}
        self.comparisons: dict[str, StatementComparison] = {}
        workspace = self._graph.workspace_graph
        self._statement_modules = workspace.get_import_closure(workspace.list_modules("theorem"))
        self._always_replayed_modules = self._statement_modules | workspace.get_import_closure(
            workspace.target_module_by_solution
        )
        self._checkers_cache_key = [(checker.command, stat_file(checker.command[0])) for checker in request.checkers]

    def collect_modules(self, names: list[str]) -> None:
        """Add the facts of `names`, which are in import order. The probe imports every other module."""
        graph, failures = self._graph, self._builder.failures
        cache_keys = {
            name: self._compute_cache_key(name) for name in names if self._builder.records.are_imports_built(name)
        }
        tasks = []
        for name, cache_key in cache_keys.items():
            task = self._make_task(name)
            cached_facts = self.cache.get_module(
                name, cache_key, replay=task.replay, canonical_forms=task.canonical_forms
            )
            if cached_facts and (name not in failures or failures[name].deterministic):
                self.modules[name] = cached_facts
            else:
                tasks.append(task)
        comparison_cache_keys = self._add_cached_comparisons(cache_keys)
        targets = graph.workspace_graph.target_module_by_solution
        # A module that the globs exclude has no compiled file except the one from `_recover_modules`.
        modules_to_load = {task.module for task in tasks}.union(
            *((name, targets[name]) for name in comparison_cache_keys)
        )
        recovered_modules = self._recover_modules(sorted(modules_to_load - self._build_records.keys()))
        with contextlib.ExitStack() as stack:
            compiled_modules = self.get_compiled_modules(names)
            for name, module in recovered_modules.items():
                if module.olean_bytes is not None:
                    imports = graph.modules[name].direct_imports
                    compiled_modules[name] = stack.enter_context(
                        self._inspection_context.write_temp_olean(module.olean_bytes, imports)
                    )
                else:
                    self.modules[name] = module.facts
            tasks += [make_comparison_task(graph, name, targets[name]) for name in comparison_cache_keys]
            tasks = [
                task
                for task in tasks
                if task.module in compiled_modules and (not task.target or task.target in compiled_modules)
            ]
            tasks = self._add_replay_cache_key(tasks, compiled_modules)
            source_infos = {task.module: self._get_source_info(task.module) for task in tasks}
            results = self._inspection_context.run_tasks(tasks, compiled_modules, source_infos)
        for name, probe_facts in results.modules.items():
            elaboration_facts = (
                recovered_modules[name].facts if name in recovered_modules else self._get_build_facts(name)
            )
            self.modules[name] = merge_module_facts(probe_facts, elaboration_facts)
        self._add_silenced_sorries(list(filter(graph.is_in_workspace, results.modules)))
        for name, cache_key in cache_keys.items():
            self.cache.add_module(name, cache_key, self.modules[name])
        for name, comparison in results.comparisons.items():
            self.comparisons[name] = comparison
            if not any(self.modules[module_name].may_differ_on_retry for module_name in (name, targets[name])):
                self.cache.add_comparison(name, comparison_cache_keys[name], comparison)

    def get_compiled_modules(self, names: Iterable[str]) -> dict[str, CompiledModule]:
        modules = (self._graph.modules[name] for name in names if name in self._build_records)
        return {
            module.name: CompiledModule(
                module.artifact_prefix + ".olean", self._build_records[module.name].output_hash, module.direct_imports
            )
            for module in modules
        }

    def _compute_cache_key(self, name: str) -> str:
        record = self._build_records.get(name)
        build_key = record.build_key if record else self._builder.records.compute_build_key(name)
        is_solution = name in self._graph.workspace_graph.target_module_by_solution
        return hash_values(build_key, record and record.output_hash, is_solution, self._checkers_cache_key)

    def _make_task(self, name: str) -> ProbeTask:
        if not self._graph.is_in_workspace(name):
            return ProbeTask(name, replay=True)
        replay = self._request.replay or name in self._always_replayed_modules
        return ProbeTask(name, replay, self._request.all_canonical_forms or name in self._statement_modules)

    def _add_replay_cache_key(
        self, tasks: list[ProbeTask], compiled_modules: Mapping[str, CompiledModule]
    ) -> list[ProbeTask]:
        """Let a reused probe process skip the constants that it has replayed before, if only one module has changed."""
        module_tasks = [task for task in tasks if not task.target]
        if len(module_tasks) != 1:
            return tasks
        imports_hash = self._build_context.hash_imports(compiled_modules[module_tasks[0].module].direct_imports)
        return [task if task.target else replace(task, replay_cache_key=imports_hash) for task in tasks]

    def _get_source_info(self, name: str) -> ModuleSourceInfo:
        graph, module = self._graph, self._graph.modules[name]
        # Flags for what the code can do while it is elaborated. A metaprogram could exploit a bug of the kernel.
        effects = graph.get_elaboration_effects(name, include_unedited_checkouts=False)
        return ModuleSourceInfo(
            module.source.text,
            module.own_elaboration_effects,
            effects,
            name in graph.workspace_graph.target_module_by_solution,
        )

    def _get_build_facts(self, name: str) -> ModuleFacts:
        record = self._build_records[name]
        return ModuleFacts(built=True, sorry_warnings=record.sorry_warnings, compile_seconds=record.compile_seconds)

    def _add_silenced_sorries(self, names: list[str]) -> None:
        """Add the sorries of each `example` whose warning is disabled. The probe misses them: it has no constant."""
        names = [name for name in names if may_silence_sorries(self._graph.modules[name])]

        def add_sorries(name: str) -> ModuleFacts:
            module = self.modules[name]
            try:
                goals = elaborate_module(self._build_context, self._graph.modules[name])[0].reply.goals
            except ProbeError as error:
                return ModuleFacts(unchecked_reason=str(error), may_differ_on_retry=True)
            return replace(module, sorry_warnings=tuple(sorted({*module.sorry_warnings, *(goal.at for goal in goals)})))

        self.modules |= zip(
            names, map_modules_in_parallel(self._build_context, "Reading the examples", add_sorries, names), strict=True
        )

    def _add_cached_comparisons(self, cache_keys: Mapping[str, str]) -> dict[str, str]:
        """Add the comparisons that are cached, and return the key of each solution that has yet to be compared."""
        uncached_keys = {}
        for name, target in self._graph.workspace_graph.target_module_by_solution.items():
            if all(
                module_name in cache_keys and module_name not in self._builder.failures
                for module_name in (name, target)
            ):
                cache_key = hash_values(cache_keys[name], target, cache_keys[target])
                if cached_comparison := self.cache.get_comparison(name, cache_key):
                    self.comparisons[name] = cached_comparison
                else:
                    uncached_keys[name] = cache_key
        return uncached_keys

    def _recover_modules(self, names: Collection[str]) -> dict[str, RecoveredModule]:
        def recover_module(name: str) -> RecoveredModule:
            compilation = self._builder.compiler.compilations.get(name)
            files = compilation.partial_result_files if compilation else {}
            return recover_failed_module(
                self._build_context, self._graph.modules[name], self._builder.failures.get(name), files
            )

        graph, progress_label = self._graph, "Reading the modules that did not build"
        recovered = {
            name: recover_module(name)
            for name in names
            if graph.find_missing_imports(graph.modules[name].direct_imports)
        }
        names_to_elaborate = [name for name in names if name not in recovered]
        return recovered | dict(
            zip(
                names_to_elaborate,
                map_modules_in_parallel(self._build_context, progress_label, recover_module, names_to_elaborate),
                strict=True,
            )
        )


def make_comparison_task(graph: BuildGraph, solution: str, target: str) -> ProbeTask:
    return ProbeTask(solution, target=target, slug=get_file_slug("theorem", graph.modules[target].source.file) or "")
