"""Compile modules in workers, and start on those that Lake is certain to request while it still checks Mathlib.

A root server is a process that has loaded the first imports of a file, and forks a worker for each job.
"""

import contextlib
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.graph import BuildModule
from leanscaffold.lean.build.worker_job import JobResult, WorkerJob, get_preloadable_imports, run_worker_job
from leanscaffold.lean.runner.limits import Limits
from leanscaffold.lean.workers.pool import MAX_ROOT_SERVERS, SourceRequest, make_module_setup

# Any other import is so fast that a worker would save no time.
_SLOW_IMPORT = re.compile(r"(Lean|Std)$|Lean\.(Elab|Meta)\b|(Mathlib|Batteries|Aesop)\b")


class _ModuleSetup(msgspec.Struct, rename="camel"):
    """Lake's setup file, without its megabytes of paths to the imports."""

    name: str
    package: str | None = None
    options: dict[str, object] = {}
    is_module: bool = False
    imports: list[object] | None = None
    plugins: list[object] = []
    dynlibs: list[object] = []


class _SpeculativeJob(NamedTuple):
    request: SourceRequest
    imports_hash: str
    future: Future[JobResult]


class WorkerCompiler:
    def __init__(
        self, build_context: BuildContext, pending_modules: Iterable[str], job_semaphore: threading.Semaphore
    ) -> None:
        """Select the `pending_modules` that a worker can compile. Each job acquires `job_semaphore`."""
        self._build_context, self._graph, self._job_semaphore = build_context, build_context.graph, job_semaphore
        modules = [self._graph.modules[name] for name in pending_modules] if build_context.workers else []
        imports = {
            module.name: import_list
            for module in modules
            if (import_list := get_imports_worth_preloading(build_context, module))
        }
        # Where each module imports another part of a library, a worker would only add its startup time.
        import_list_counts = Counter(imports.values()).most_common(MAX_ROOT_SERVERS)
        shared_import_lists = {
            import_list for index, (import_list, count) in enumerate(import_list_counts) if not index or count > 2
        }
        self._preloaded_imports = {
            name: import_list for name, import_list in imports.items() if import_list in shared_import_lists
        }
        self._module_counts_by_imports = Counter(
            self._graph.modules[name].direct_imports for name in self._preloaded_imports
        )
        self._speculative_jobs: dict[str, _SpeculativeJob] = {}

    def start_workers(self) -> None:
        """Start the shared imports now, so that they run while Lake checks the dependencies."""
        for imports, name in {imports: name for name, imports in self._preloaded_imports.items()}.items():
            module, pool = self._graph.modules[name], self._build_context.workers
            assert pool
            pool.get_root_server(imports, module.package.lakefile.get_setup_options(module.source.location.lean_lib))

    def stop_workers(self) -> None:
        self._speculative_jobs.clear()
        if self._build_context.workers:
            self._build_context.workers.stop_servers()

    @contextlib.contextmanager
    def compile_speculatively(self, names: Sequence[str]) -> Iterator[None]:
        """Start compiling the first of `names`, whose imports are built, with Lake's predicted setup."""
        job_count = self._build_context.session.job_count
        modules = [self._graph.modules[name] for name in names if name in self._preloaded_imports]
        executor = ThreadPoolExecutor(job_count)
        for module in modules[:job_count]:
            if request := predict_compile_request(module):
                imports_hash = self._build_context.hash_imports(module.direct_imports)
                self._speculative_jobs[module.name] = _SpeculativeJob(
                    request, imports_hash, executor.submit(self._run_job, module, request)
                )
        try:
            yield
        finally:
            if any(not job.future.done() for job in self._speculative_jobs.values()):
                self.stop_workers()
            self._speculative_jobs.clear()
            executor.shutdown(wait=False)

    def compile_module(self, module: BuildModule, source: str, setup_file: Path) -> JobResult | None:
        """Compile `module` as Lake requests. Return None if it needs a new `lean` process."""
        if module.name not in self._preloaded_imports:
            return None
        setup = msgspec.json.decode(setup_file.read_bytes(), type=_ModuleSetup)
        if setup.plugins or setup.dynlibs or setup.imports or setup.is_module:
            return None
        request = SourceRequest(source, module.source.text, make_module_setup(setup.name, setup.options, setup.package))
        speculative_job = self._speculative_jobs.get(module.name)
        if speculative_job and (speculative_job.request, speculative_job.imports_hash) == (
            request,
            self._build_context.hash_imports(module.direct_imports),
        ):
            result = speculative_job.future.result()
        else:
            result = self._run_job(module, request)
        return None if result.output.files is None and not result.output.limit_violation else result

    def _run_job(self, module: BuildModule, request: SourceRequest) -> JobResult:
        expects_import_reuse = self._module_counts_by_imports[module.direct_imports] > 2
        job = WorkerJob(
            "compile", request, module.direct_imports, self._preloaded_imports[module.name], expects_import_reuse
        )
        with self._job_semaphore:
            return run_worker_job(self._build_context, job, Limits(self._build_context.session.config.timeout))


def get_imports_worth_preloading(build_context: BuildContext, module: BuildModule) -> tuple[str, ...] | None:
    """Return the imports of the root server for `module`, or None if it cannot use a worker or would gain nothing."""
    effects = build_context.graph.get_elaboration_effects(module.name)
    imports = get_preloadable_imports(build_context.graph, module.source.text, module.direct_imports, effects)
    return imports if build_context.workers and imports and any(map(_SLOW_IMPORT.match, imports)) else None


def predict_compile_request(module: BuildModule) -> SourceRequest | None:
    """Return what Lake would ask Lean to do for `module`, or None if its lakefile adds arguments or other inputs."""
    lakefile, location = module.package.lakefile, module.source.location
    if lakefile.has_non_source_inputs or lakefile.get_lean_arguments(location.lean_lib):
        return None
    setup = make_module_setup(module.name, lakefile.get_setup_options(location.lean_lib), lakefile.name)
    return SourceRequest(location.path, module.source.text, setup)
