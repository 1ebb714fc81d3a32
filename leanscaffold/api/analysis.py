"""`status`: build a workspace, inspect it, and make its report.

A run that finds nothing changed reads the cached report and starts no program, so everything else is imported lazily.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from leanscaffold.cache.store import get_code_version
from leanscaffold.config import Context
from leanscaffold.lean.build.configuration import LakeConfiguration, load_configuration
from leanscaffold.lean.build.inputs import ExternalInputs, fingerprint_path
from leanscaffold.lean.runner.artifacts import get_artifact_prefix, stat_artifacts
from leanscaffold.lean.session import Session
from leanscaffold.model.policy import Policy
from leanscaffold.model.report import Analysis
from leanscaffold.status.packing import PackedReport, pack_report, unpack_report
from leanscaffold.util.hashing import hash_values, stat_file
from leanscaffold.workspace.module_graph import ModuleGraph
lazy from leanscaffold.api.worker_socket import AnalysisRequest, compute_settings_key, request_analysis
lazy from leanscaffold.lean.collect import CollectedFacts, FactRequest
lazy from leanscaffold.lean.kernels.checkers import find_independent_checkers
lazy from leanscaffold.lean.runtime import LeanProcessManager
lazy from leanscaffold.model.facts import Facts
lazy from leanscaffold.status.report_builder import ReportBuilder
lazy from leanscaffold.workspace.shards import (
    ShardPart,
    encode_shard,
    hash_workspace,
    merge_shards,
    select_shard_modules,
)

WORKER_SOCKET_NAME = "workers"  # in the workspace's cache directory


@dataclass(frozen=True)
class AnalysisOptions:
    modules: tuple[str, ...] = ()  # module names, files or directories; empty for all
    replay: bool = True
    shard: str | None = None  # "I/N": build only part I of N, as one of N parallel CI jobs
    merge: tuple[Path, ...] = ()  # the files that the shards wrote; nothing is built
    compute_locks: bool = False  # also compute the locks of all targets and of the names in the policy's `lock`
    use_blocked_by_bitsets: bool = False  # a long `blocked_by` may be a sequence other than a tuple, which saves memory


class _CachedReport(NamedTuple):
    report: PackedReport
    inputs: ExternalInputs


def analyse_workspace(
    root: Path,
    policy: Policy,
    options: AnalysisOptions,
    context: Context,
    get_warm_runtime: Callable[[Session, LakeConfiguration], LeanProcessManager] | None = None,
) -> Analysis:
    """Return the report from the cache, from a process with warm workers, or from a build.

    The process with the warm workers passes `get_warm_runtime`, which returns the owner of its Lean processes.
    """
    if options.merge:
        graph, facts = merge_shards(
            root, options.merge, policy, options.modules, replay=options.replay, fingerprint_path=fingerprint_path
        )
        return _build_analysis(graph, facts, options)
    with Session(root, context) as session:
        lake_configuration = load_configuration(session)
        graph = ModuleGraph(root, lake_configuration.lakefile, policy)
        reported_modules = graph.select_modules(options.modules)
        checker_file_stats = (
            [stat_file(checker.command[0]) for checker in find_independent_checkers(session, policy)]
            if policy.checkers
            else []
        )
        settings = (
            repr(policy),
            options.replay,
            sorted(reported_modules),
            checker_file_stats,
            session.toolchain.pinned_name,
        )
        source_cache_key = hash_values(get_code_version(), lake_configuration.key, graph.content_hash, settings)

        def compute_cache_key() -> str:
            artifact_prefixes = (get_artifact_prefix(graph.library_directory, name) for name in graph.sources)
            return hash_values(source_cache_key, list(map(stat_artifacts, artifact_prefixes)))

        cache_entry_name = "locked-report" if options.compute_locks else "report"
        cached_report = (
            None
            if lake_configuration.has_non_source_inputs
            else session.workspace_cache.load_value(cache_entry_name, compute_cache_key(), _CachedReport)
        )
        packed_report = (
            cached_report.report if cached_report and cached_report.inputs.are_unchanged(context.config) else None
        )
        if (
            not packed_report
            and not get_warm_runtime
            and (socket_path := session.workspace_cache.directory / WORKER_SOCKET_NAME).exists()
        ):
            settings_key = compute_settings_key(context.config, policy)
            request = AnalysisRequest(settings_key, options.modules, options.replay, options.compute_locks)
            packed_report = request_analysis(socket_path, request, hash_values(graph.texts), context)
        if packed_report:
            report, locks = unpack_report(packed_report, use_bitsets=options.use_blocked_by_bitsets)
            return Analysis(root, report, graph.texts, locks)
        with session.lock_workspace():
            runtime = (get_warm_runtime or LeanProcessManager)(session, lake_configuration)
            collected_facts = _collect_facts(
                runtime, graph, graph.get_modules_needed_for_report(reported_modules), reported_modules, options
            )
            analysis = _build_analysis(graph, collected_facts.facts, options)
            if collected_facts.facts.is_cacheable:
                packed_report = pack_report(analysis.report, analysis.locks)
                session.workspace_cache.save_value(
                    cache_entry_name, compute_cache_key(), _CachedReport(packed_report, collected_facts.external_inputs)
                )
        return analysis


def analyse_shard(root: Path, policy: Policy, options: AnalysisOptions, context: Context) -> bytes:
    """Return the facts about the modules of `options.shard`, for a later run to merge."""
    shard = ShardPart.parse_text(options.shard or "")
    with Session(root, context) as session:
        lake_configuration = load_configuration(session)
        graph = ModuleGraph(root, lake_configuration.lakefile, policy)
        reported_modules, workspace_hash = graph.select_modules(options.modules), hash_workspace(graph)
        modules = select_shard_modules(graph, graph.get_modules_needed_for_report(reported_modules), shard)
        with session.lock_workspace():
            shard_options = AnalysisOptions(replay=options.replay, compute_locks=True)
            collected_facts = _collect_facts(
                LeanProcessManager(session, lake_configuration), graph, modules, reported_modules, shard_options
            )
        return encode_shard(graph, workspace_hash, shard, collected_facts.facts, collected_facts.external_inputs.files)


def _collect_facts(
    runtime: LeanProcessManager,
    graph: ModuleGraph,
    modules: set[str],
    reported_modules: set[str],
    options: AnalysisOptions,
) -> CollectedFacts:
    """Build and inspect `modules`. The caller holds the workspace's file lock."""
    needs_all_canonical_forms = options.compute_locks and bool(graph.policy.non_target_locked_names)
    request = FactRequest(
        frozenset(reported_modules),
        options.replay,
        needs_all_canonical_forms,
        find_independent_checkers(runtime.session, graph.policy),
    )
    return runtime.collect_modules(graph, modules, request)[1]


def _build_analysis(graph: ModuleGraph, facts: Facts, options: AnalysisOptions) -> Analysis:
    builder = ReportBuilder(facts, graph.texts, graph.policy)
    report, locks = builder.build_report(), builder.build_locks() if options.compute_locks else {}
    return Analysis(graph.root, report, graph.texts, locks, builder.get_outlines())
