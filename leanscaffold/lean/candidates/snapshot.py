"""The built and inspected modules that candidates import, kept until one of their inputs changes.

A candidate is a Lean text sent for verification. A `LeanProcessManager` that has been replaced is closed when its last
request ends.
"""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.configuration import load_configuration
from leanscaffold.lean.collect import CollectedFacts, FactRequest
from leanscaffold.lean.input_files import stat_input_files
from leanscaffold.lean.kernels.checkers import find_independent_checkers
from leanscaffold.lean.runner.artifacts import stat_artifacts
from leanscaffold.lean.runtime import LeanProcessManager
from leanscaffold.lean.session import Session
from leanscaffold.lean.toolchain.discovery import ensure_toolchain
from leanscaffold.util.hashing import FileStat
from leanscaffold.workspace.module_graph import ModuleGraph
from leanscaffold.workspace.policy import load_policy


@dataclass(frozen=True)
class WorkspaceSnapshot:
    build_context: BuildContext
    collected_facts: CollectedFacts
    imports: frozenset[str]  # modules that are included with the solutions of the theorems among them
    targets: frozenset[str]  # modules that are included without their solutions
    input_stats: dict[str, FileStat | None]

    def are_artifacts_unchanged(self, imports: Iterable[str]) -> bool:
        graph, artifact_stats = self.build_context.graph, self.collected_facts.artifact_stats
        names = graph.get_import_closure(filter(graph.modules.__contains__, imports)) & artifact_stats.keys()
        return all(stat_artifacts(graph.modules[name].artifact_prefix) == artifact_stats[name] for name in names)


class WorkspaceSnapshotCache:
    """Caches one `WorkspaceSnapshot` for any number of threads. It locks the workspace only while it builds one."""

    def __init__(self, root: Path, context: Context) -> None:
        self._root, self._context = root, context
        self._runtime: LeanProcessManager | None = None
        self._session: Session | None = None  # the most recent; set before its `LeanProcessManager` is constructed
        self._snapshot: WorkspaceSnapshot | None = None
        self._replaced_runtimes: list[LeanProcessManager] = []
        self._active_request_counts = Counter[LeanProcessManager]()
        self._lock = threading.Lock()
        self._is_closed = False

    @contextlib.contextmanager
    def use_snapshot(self, imports: frozenset[str], targets: frozenset[str]) -> Iterator[WorkspaceSnapshot]:
        """Yield a snapshot of the current files that includes the modules `imports` and `targets`."""
        with self._lock:
            input_stats = stat_input_files(self._root, self._context.config)
            if not (self._snapshot and self._is_current(self._snapshot, imports, targets, input_stats)):
                if self._snapshot and self._snapshot.input_stats == input_stats:
                    imports, targets = imports | self._snapshot.imports, targets | self._snapshot.targets
                self._snapshot = None
                try:
                    self._snapshot = self._build_snapshot(imports, targets, input_stats)
                except BaseException:
                    self._discard_runtime()
                    raise
            snapshot, runtime = self._snapshot, self._runtime
            assert runtime
            self._active_request_counts[runtime] += 1
        try:
            yield snapshot
        finally:
            with self._lock:
                self._active_request_counts -= Counter([runtime])
                self._close_replaced_runtimes()

    def _is_current(
        self, snapshot: WorkspaceSnapshot, imports: frozenset[str], targets: frozenset[str], input_stats: object
    ) -> bool:
        graph, inputs = snapshot.build_context.graph, snapshot.collected_facts.external_inputs
        return (
            snapshot.input_stats == input_stats
            and all(name in snapshot.imports or graph.is_trusted_module(name) for name in imports)
            and targets <= snapshot.targets
            and snapshot.are_artifacts_unchanged(imports | targets)
            and inputs.are_unchanged(self._context.config)
        )

    def _build_snapshot(
        self, imports: frozenset[str], targets: frozenset[str], input_stats: dict[str, FileStat | None]
    ) -> WorkspaceSnapshot:
        runtime = self._ensure_runtime()
        session, configuration, policy = runtime.session, runtime.configuration, load_policy(self._root)
        workspace = ModuleGraph(self._root, configuration.lakefile, policy)
        required_modules = (
            workspace.get_modules_needed_for_report(imports & workspace.sources.keys()) | imports | targets
        )
        request = FactRequest(frozenset(), True, False, find_independent_checkers(session, policy))
        with session.lock_workspace():
            build_context, collected = runtime.collect_modules(workspace, required_modules, request)
        return WorkspaceSnapshot(build_context, collected, imports, targets, input_stats)

    def _ensure_runtime(self) -> LeanProcessManager:
        if runtime := self._runtime:
            is_same_toolchain = ensure_toolchain(self._root, self._context) == runtime.session.toolchain
            if is_same_toolchain and load_configuration(runtime.session) == runtime.configuration:
                return runtime
            self._discard_runtime()
        with contextlib.ExitStack() as stack:
            session = stack.enter_context(Session(self._root, self._context))
            self._session = session
            if self._is_closed:  # checked after the assignment, so that `close` stops this session or is seen here
                raise EnvironmentFailure("the verifier is closed")
            self._runtime = LeanProcessManager(
                session, load_configuration(session), max_idle_probes=2 * session.job_count
            )
            stack.pop_all()
        return self._runtime

    def _discard_runtime(self) -> None:
        self._replaced_runtimes += filter(None, [self._runtime])
        self._runtime = self._snapshot = None
        self._close_replaced_runtimes()

    def _close_replaced_runtimes(self, *, force: bool = False) -> None:
        for runtime in [
            runtime for runtime in self._replaced_runtimes if force or not self._active_request_counts[runtime]
        ]:
            self._replaced_runtimes.remove(runtime)
            runtime.session.close()

    def wait_for_import_snapshots(self) -> None:
        """Let the workers finish saving their imports to the user cache, which `close` would interrupt."""
        if (snapshot := self._snapshot) and snapshot.build_context.workers:
            snapshot.build_context.workers.wait_for_import_snapshots()

    def release_workers(self) -> None:
        """Stop the Lean processes once the running requests have ended. A later request starts them again."""
        with self._lock:
            self._discard_runtime()

    def close(self) -> None:
        """Stop every process now. Running and later requests fail."""
        self._is_closed = True
        if self._session:
            self._session.processes.close()  # ends a build, which holds the lock
        with self._lock:
            self._discard_runtime()
            self._close_replaced_runtimes(force=True)
