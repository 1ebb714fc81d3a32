"""Run one file in a worker, forked from the server that has already processed the most of that file.

A fork server is a Lean process that forks a child, the worker, for each job. A root server has loaded the file's
leading imports from Lean and Mathlib, a header server all its imports, and a prefix server has also elaborated its
first commands.
"""

import time
from copy import replace
from dataclasses import dataclass

import msgspec

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.graph import BuildGraph
from leanscaffold.lean.runner.limits import Limits, describe_timeout
from leanscaffold.lean.workers.pool import ForkServer, JobOutput, Operation, SourceRequest, WorkerPool
from leanscaffold.syntax.effects import NO_EFFECT, ElaborationEffect, may_read_files
from leanscaffold.syntax.header import read_header


@dataclass(frozen=True)
class WorkerJob:
    operation: Operation
    request: SourceRequest
    direct_imports: tuple[str, ...]
    preloaded_imports: tuple[str, ...]  # from `get_preloadable_imports`
    expects_import_reuse: bool = False  # other jobs are expected to have the same imports


@dataclass(frozen=True)
class JobResult:
    output: JobOutput
    start_time: int  # in nanoseconds since the epoch
    seconds: float  # without the shared imports


def get_preloadable_imports(
    graph: BuildGraph, text: str, direct_imports: tuple[str, ...], effects: ElaborationEffect
) -> tuple[str, ...] | None:
    """Return the trusted imports of `text` that a worker can load in advance, or None if it needs `lean`."""
    imports = graph.get_leading_trusted_imports(direct_imports)
    if imports[:1] != ("Init",) or read_header(text).is_module or "\ufffd" in text or text.startswith("#lang"):
        return None
    return None if ElaborationEffect.INITIALIZER in effects or may_read_files(effects) else imports


def run_worker_job(build_context: BuildContext, job: WorkerJob, limits: Limits) -> JobResult:
    pool, request = build_context.workers, job.request
    assert pool
    imports_hash = build_context.hash_imports(job.direct_imports)
    file_key = repr((imports_hash, request.file_name, request.setup))
    server = pool.get_root_server(job.preloaded_imports, request.setup["options"])  # type: ignore[arg-type]
    if job.direct_imports != job.preloaded_imports and (
        job.expects_import_reuse or pool.prefix_planner.has_recorded_version(file_key)
    ):
        server = pool.get_header_server(server, imports_hash, request)
    with pool.use_server(server):
        server.wait_until_ready()
        start_time, start_ns = time.monotonic(), time.time_ns()

        def run_in_child(parent: ForkServer) -> JobOutput:
            remaining_seconds = limits.timeout and max(limits.timeout - (time.monotonic() - start_time), 0.01)
            output = pool.run_job(parent, job.operation, request, replace(limits, timeout=remaining_seconds))
            is_timeout = output.limit_violation == describe_timeout(remaining_seconds or 0)
            return replace(output, limit_violation=describe_timeout(limits.timeout)) if is_timeout else output

        prefix_server = _get_prefix_server(pool, server, file_key, request, limits)
        output = run_in_child(prefix_server or server)
        # A file that the prefix has read may have changed since then.
        access_log = (output.files or {}).get("accesses")
        if prefix_server and build_context.get_external_inputs(access_log, NO_EFFECT, start_ns, [request.file_name]):
            output = run_in_child(server)
    seconds = time.monotonic() - start_time
    if output.files is not None:
        pool.prefix_planner.record_file_version(file_key, request.text, seconds)
    return JobResult(output, start_ns, seconds)


def _get_prefix_server(
    pool: WorkerPool, server: ForkServer, file_key: str, request: SourceRequest, limits: Limits
) -> ForkServer | None:
    """Return a child of `server` that has elaborated the start of `request`, or None if that would save no time."""
    existing_prefixes = [key[1] for key in list(server.children) if isinstance(key, tuple) and key[0] == file_key]
    if not (prefix := pool.prefix_planner.choose_prefix(file_key, request.text, existing_prefixes)):
        return None
    child = pool.get_child_server(
        server, (file_key, prefix), "prefix", msgspec.structs.replace(request, text=prefix), limits
    )
    return child if child.wait_until_ready() else None
