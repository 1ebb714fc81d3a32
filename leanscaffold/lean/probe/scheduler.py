"""Send modules and comparisons to the probe in one request, and in smaller groups after a crash or a name conflict.

A name conflict is a name that is declared twice.
"""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.probe import protocol
from leanscaffold.lean.probe.client import AxiomCache, ProbeError, ProbeProcess
from leanscaffold.lean.runner.limits import Limits
from leanscaffold.model.facts import ModuleFacts, StatementComparison
from leanscaffold.progress import Progress
from leanscaffold.util.graphs import find_reachable

_MAX_CRASHES = 60  # enough to find several faulty modules among 20,000 by bisection


@dataclass(frozen=True)
class CompiledModule:
    """A module that the probe reads as data. It loads every other module with a normal import."""

    olean: str
    content_key: str  # identifies the content of `olean`
    direct_imports: tuple[str, ...]


@dataclass(frozen=True)
class ProbeTask:
    """Inspect a module or, with a `target`, compare its `solution` with that module's theorem `slug`."""

    module: str
    replay: bool = False
    canonical_forms: bool = False
    replay_cache_key: str | None = None  # identifies its imports, so that an earlier replay over them can be reused
    target: str | None = None
    slug: str = ""


@dataclass
class ProbeResults:
    modules: dict[str, ModuleFacts] = field(default_factory=dict)
    comparisons: dict[str, StatementComparison] = field(default_factory=dict)

    def has_result(self, task: ProbeTask) -> bool:
        return task.module in (self.comparisons if task.target else self.modules)

    def mark_unchecked(self, tasks: Iterable[ProbeTask], reason: str, *, may_differ_on_retry: bool = False) -> None:
        for task in tasks:
            if task.target:
                self.comparisons[task.module] = StatementComparison("interrupted", reason=reason)
            else:
                self.modules[task.module] = ModuleFacts(
                    unchecked_reason=reason, may_differ_on_retry=may_differ_on_retry
                )


class ProbeProcessPool:
    """Keeps up to `max_idle_count` idle probe processes, for later requests with the same imports."""

    def __init__(self, build_context: BuildContext, max_idle_count: int) -> None:
        self._build_context, self._max_idle_count = build_context, max_idle_count
        self._idle_probes: list[ProbeProcess] = []
        self._lock = threading.Lock()

    def start_probe(self, imports: frozenset[str]) -> None:
        """Start a process that loads `imports`, for a later `use_probe`."""
        with self.use_probe(imports):
            pass

    @contextlib.contextmanager
    def use_probe(self, imports: frozenset[str]) -> Iterator[ProbeProcess]:
        with self._lock:
            matching_probes = [probe for probe in self._idle_probes if probe.imports == imports]
            if matching_probes:
                self._idle_probes.remove(matching_probes[-1])
        probe = matching_probes[-1] if matching_probes else ProbeProcess(self._build_context, imports)
        try:
            yield probe
        finally:
            with self._lock:
                if probe.is_reusable:
                    self._idle_probes.append(probe)
                else:
                    probe.close()
                while len(self._idle_probes) > self._max_idle_count:
                    self._idle_probes.pop(0).close()

    def close(self) -> None:
        self._max_idle_count = 0
        self.discard_idle()

    def discard_idle(self) -> None:
        with self._lock:
            while self._idle_probes:
                self._idle_probes.pop().close()


@dataclass(frozen=True)
class ProbeScheduler:
    probe_pool: ProbeProcessPool
    modules: Mapping[str, CompiledModule]  # each after those that it imports
    axiom_cache: AxiomCache
    limits: Limits
    progress: Progress

    def run_tasks(self, tasks: list[ProbeTask]) -> ProbeResults:
        results, groups, crash_count = ProbeResults(), [tasks] if tasks else [], 0
        while groups:
            group, name_conflicts = groups.pop(), dict[ProbeTask, str]()
            try:
                self._run_group(group, results, name_conflicts, len(tasks))
            except ProbeError as error:
                crash_count += not error.exceeded_limit
                remaining = [task for task in group if not results.has_result(task) and task not in name_conflicts]
                if len({task.module for task in group}) == 1 or crash_count > _MAX_CRASHES:
                    results.mark_unchecked(remaining, str(error), may_differ_on_retry=True)
                else:
                    split_index = 1 if error.exceeded_limit else len(remaining) // 2
                    groups += filter(None, [remaining[split_index:], remaining[:split_index]])
            groups += self._regroup_name_conflicts(group, name_conflicts, results)
        return results

    def _run_group(
        self, group: list[ProbeTask], results: ProbeResults, name_conflicts: dict[ProbeTask, str], task_count: int
    ) -> None:
        module_tasks = {task.module: task for task in group if not task.target}
        comparison_tasks = {task.module: task for task in group if task.target}
        progress_label = (
            "Checking with the kernel" if any(task.replay or task.target for task in group) else "Inspecting"
        )
        self.progress.report_step(progress_label, len(results.modules) + len(results.comparisons), task_count)
        with self.probe_pool.use_probe(self._get_external_imports(group)) as probe:
            for reply in probe.inspect_modules(self._make_request(group, module_tasks), self.axiom_cache, self.limits):
                task = module_tasks.get(reply.module)
                if isinstance(reply, protocol.ComparisonReply):
                    results.comparisons[reply.module] = reply.comparison
                    if reply.comparison.has_name_conflict:
                        name_conflicts[comparison_tasks[reply.module]] = reply.comparison.redefined_name
                elif task and isinstance(reply, protocol.ModuleReply):
                    results.modules[task.module] = ModuleFacts(
                        reply.imports, reply.constants, replayed=task.replay, has_canonical_forms=task.canonical_forms
                    )
                elif task and isinstance(reply, protocol.NameConflictReply):
                    name_conflicts[task] = reply.name
                elif task and isinstance(reply, protocol.MalformedReply):
                    results.mark_unchecked([task], f"its compiled file is malformed: {reply.reason}")
                self.progress.report_step(progress_label, len(results.modules) + len(results.comparisons), task_count)

    def _make_request(self, group: list[ProbeTask], module_tasks: Mapping[str, ProbeTask]) -> protocol.InspectRequest:
        import_closure = self._get_import_closure(group)
        modules = tuple(
            protocol.ModuleRequest(
                name,
                module.olean,
                module.content_key,
                name in module_tasks,
                task.replay,
                task.canonical_forms,
                task.replay_cache_key,
            )
            for name, module in self.modules.items()
            if name in import_closure and (task := module_tasks.get(name, ProbeTask(name)))
        )
        comparisons = tuple(
            protocol.ComparisonRequest(task.module, task.target, task.slug) for task in group if task.target
        )
        return protocol.InspectRequest(modules, comparisons, str(self.axiom_cache.path))

    def _get_import_closure(self, tasks: Iterable[ProbeTask]) -> set[str]:
        """Return the modules of `tasks`, all of `modules` that they import, and what those import directly."""
        names = (name for task in tasks for name in (task.module, task.target) if name)
        return find_reachable(names, lambda name: self.modules[name].direct_imports if name in self.modules else ())

    def _get_external_imports(self, tasks: Iterable[ProbeTask]) -> frozenset[str]:
        return frozenset(self._get_import_closure(tasks) - self.modules.keys())

    def _regroup_name_conflicts(
        self, group: list[ProbeTask], name_conflicts: Mapping[ProbeTask, str], results: ProbeResults
    ) -> list[list[ProbeTask]]:
        """Group the tasks with a name conflict by their own imports, since it may come from another module's."""
        groups: dict[frozenset[str], list[ProbeTask]] = {}
        group_imports = self._get_external_imports(group) if name_conflicts else None
        for task, name in name_conflicts.items():
            imports = self._get_external_imports([task])
            if imports != group_imports:
                results.comparisons.pop(task.module if task.target else "", None)
                groups.setdefault(imports, []).append(task)
            elif not task.target:
                results.mark_unchecked([task], f"`{name}` is declared twice among this module and what it imports")
        return list(groups.values())
