"""The Lean processes for one toolchain and one configuration. They can outlive edits to the workspace's sources.

A paused build is a `lake build` that was started in advance, and has stopped before it reads a workspace source.
"""

import contextlib
from collections.abc import Iterable

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.configuration import LakeConfiguration
from leanscaffold.lean.build.graph import BuildGraph
from leanscaffold.lean.build.lake_build import LakeBuild
from leanscaffold.lean.collect import CollectedFacts, FactRequest, collect_facts
from leanscaffold.lean.probe.scheduler import ProbeProcessPool
from leanscaffold.lean.session import Session
from leanscaffold.workspace.module_graph import ModuleGraph


class LeanProcessManager:
    def __init__(self, session: Session, configuration: LakeConfiguration, *, max_idle_probes: int = 1) -> None:
        """Closing `session` stops the processes. Do so after any exception from `collect_modules`."""
        self.session, self.configuration = session, configuration
        self._max_idle_probes = max_idle_probes
        self._build_context: BuildContext | None = None  # the most recent; the next one reuses its workers
        self._probe_pools: dict[BuildContext | None, ProbeProcessPool] = {}
        self._next_build_modules: list[str] = []
        self._prestarted_build: LakeBuild | None = None

    def collect_modules(
        self, workspace: ModuleGraph, modules: Iterable[str], request: FactRequest
    ) -> tuple[BuildContext, CollectedFacts]:
        """Build and inspect `modules`. The caller holds the workspace's lock."""
        graph = BuildGraph(workspace, self.configuration, modules)
        previous_build_context = self._build_context
        build_context = self._build_context = BuildContext(
            self.session, self.configuration, graph, previous_build_context
        )
        if previous_build_context is None:
            self.session.callback(self._stop_processes)
        # A probe process has mapped the compiled files of the dependencies, which this build may replace.
        pool_key = None if all(map(graph.is_in_workspace, graph.modules)) else build_context
        for stale_pool_key in [key for key in self._probe_pools if key is not None]:
            self._probe_pools.pop(stale_pool_key).close()
        if pool_key not in self._probe_pools:
            self._probe_pools[pool_key] = ProbeProcessPool(build_context, self._max_idle_probes)
        prestarted_build, self._prestarted_build = self._prestarted_build, None
        with prestarted_build or contextlib.nullcontext():
            collected_facts = collect_facts(build_context, request, self._probe_pools[pool_key], prestarted_build)
        self._next_build_modules = collected_facts.next_build_modules if pool_key is None else []
        return build_context, collected_facts

    def prepare_next_build(self) -> None:
        """Let Lake check the dependencies now, and wait for the next `collect_modules` of this thread."""
        build_context = self._build_context
        if (
            build_context
            and build_context.workers
            and self._next_build_modules
            and not self.configuration.has_non_source_inputs
        ):
            self._prestarted_build = self._prestarted_build or LakeBuild(
                build_context, self._next_build_modules, paused=True
            )

    def _stop_processes(self) -> None:
        if self._prestarted_build:
            self._prestarted_build.close()
        for probe_pool in self._probe_pools.values():
            probe_pool.close()
