"""Collect the facts of a candidate, a Lean text sent for verification, as if it were a file in `Solutions/`.

`WorkspaceSnapshot` has the built modules that candidates import.
"""

import time
from copy import replace
from dataclasses import dataclass

from leanscaffold.lean.build.worker_job import WorkerJob, get_preloadable_imports, run_worker_job
from leanscaffold.lean.candidates.snapshot import WorkspaceSnapshot
from leanscaffold.lean.collect import make_comparison_task
from leanscaffold.lean.inspection import merge_module_facts
from leanscaffold.lean.kernels.bugs import ModuleSourceInfo
from leanscaffold.lean.probe.client import ProbeError
from leanscaffold.lean.probe.elaboration import Elaboration, elaborate_source, parse_elaboration
from leanscaffold.lean.probe.protocol import ElaborationReply
from leanscaffold.lean.probe.recovery import describe_missing_imports, make_recovered_module
from leanscaffold.lean.probe.scheduler import ProbeTask
from leanscaffold.lean.propagation import make_import_failure_facts
from leanscaffold.lean.runner.limits import Limits
from leanscaffold.lean.workers.pool import SourceRequest, make_module_setup
from leanscaffold.model.facts import Facts, ModuleFacts, StatementComparison
from leanscaffold.progress import Progress
from leanscaffold.syntax.effects import ElaborationEffect, find_effects


@dataclass(frozen=True)
class Candidate:
    module: str  # a name that no file of the workspace has
    file: str
    text: str
    direct_imports: tuple[str, ...]
    target: str | None  # the module of its target
    untrusted_text: str  # the code that must not run without a sandbox: `text`, unless leanscaffold generated it


@dataclass(frozen=True)
class CandidateFacts:
    facts: Facts  # of the candidate, and of the modules that its verdict depends on
    reply: ElaborationReply


def collect_candidate_facts(snapshot: WorkspaceSnapshot, candidate: Candidate, limits: Limits) -> CandidateFacts:
    build_context, workspace_facts = snapshot.build_context, snapshot.collected_facts
    graph, reply, comparison = build_context.graph, ElaborationReply(), None
    module = make_import_failure_facts(graph, candidate.text, candidate.direct_imports, workspace_facts.import_failures)
    if not module and (
        reason := build_context.find_reason_not_to_elaborate(candidate.untrusted_text, is_third_party=True)
    ):
        module = ModuleFacts(unchecked_reason=reason, may_differ_on_retry=True)
    if not module and (
        missing_import_errors := describe_missing_imports(graph, candidate.text, candidate.direct_imports)
    ):
        module = ModuleFacts(errors=missing_import_errors, unchecked_reason=missing_import_errors[0].text)
    if not module:
        try:
            module, comparison, reply = _check_candidate(snapshot, candidate, limits)
        except ProbeError as error:
            module = ModuleFacts(unchecked_reason=str(error), may_differ_on_retry=True)

    imports = tuple(sorted(filter(graph.is_in_workspace, {*candidate.direct_imports, *module.imports})))
    required_modules = graph.workspace_graph.get_modules_needed_for_report(
        imports
    ) | graph.workspace_graph.get_import_closure(filter(None, [candidate.target]))
    facts = workspace_facts.facts
    modules = {name: module_facts for name, module_facts in facts.modules.items() if name in required_modules}
    targets = {name: target for name, target in facts.target_module_by_solution.items() if name in modules}
    facts = replace(
        facts,
        files={name: facts.files[name] for name in modules} | {candidate.module: candidate.file},
        modules=modules | {candidate.module: replace(module, imports=imports)},
        target_module_by_solution=targets | ({candidate.module: candidate.target} if candidate.target else {}),
        comparisons=facts.comparisons | ({candidate.module: comparison} if comparison else {}),
        reported_modules=frozenset([candidate.module]),
        files_outside_lake_targets=(),
    )
    return CandidateFacts(facts, reply)


def _check_candidate(
    snapshot: WorkspaceSnapshot, candidate: Candidate, limits: Limits
) -> tuple[ModuleFacts, StatementComparison | None, ElaborationReply]:
    """Elaborate `candidate` in an untrusted process, and inspect the result in a process that runs none of its code."""
    graph, workspace_facts = snapshot.build_context.graph, snapshot.collected_facts
    own_elaboration_effects = effects = local_code_effects = find_effects(candidate.text)
    for name in filter(graph.modules.__contains__, candidate.direct_imports):
        effects |= graph.get_elaboration_effects(name)
        local_code_effects |= graph.get_elaboration_effects(name, include_unedited_checkouts=False)
    elaboration, seconds = _elaborate_candidate(snapshot, candidate, effects, limits)
    recovered = make_recovered_module(elaboration, candidate.text)
    if recovered.olean_bytes is None:
        return recovered.facts, None, elaboration.reply

    inspection_context = replace(workspace_facts.inspection_context, limits=limits, progress=Progress())
    tasks = [
        ProbeTask(
            candidate.module,
            replay=True,
            replay_cache_key=snapshot.build_context.hash_imports(candidate.direct_imports),
        )
    ]
    if recovered.facts.built and candidate.target and candidate.target in workspace_facts.compiled_modules:
        tasks.append(make_comparison_task(graph, candidate.module, candidate.target))
    source_info = ModuleSourceInfo(candidate.text, own_elaboration_effects, local_code_effects, is_solution=True)
    with inspection_context.write_temp_olean(recovered.olean_bytes, candidate.direct_imports) as compiled_module:
        results = inspection_context.run_tasks(
            tasks,
            {**workspace_facts.compiled_modules, candidate.module: compiled_module},
            {candidate.module: source_info},
        )
    if not snapshot.are_artifacts_unchanged([*candidate.direct_imports, candidate.target or ""]):
        raise ProbeError("a module that it depends on was rebuilt while it was being checked; send it again")
    module = merge_module_facts(results.modules[candidate.module], replace(recovered.facts, compile_seconds=seconds))
    return module, results.comparisons.get(candidate.module), elaboration.reply


def _elaborate_candidate(
    snapshot: WorkspaceSnapshot, candidate: Candidate, effects: ElaborationEffect, limits: Limits
) -> tuple[Elaboration, float]:
    """Return the elaboration of `candidate`, and the seconds that it took. Raises `ProbeError`."""
    build_context, workspace = snapshot.build_context, snapshot.build_context.graph.workspace_graph
    lakefile, library = workspace.lakefile, workspace.solution_library
    options = lakefile.get_command_line_options(library) | lakefile.get_setup_options(library)
    setup = make_module_setup(candidate.module, options, lakefile.name)
    request = SourceRequest(str(build_context.root / candidate.file), candidate.text, setup)
    preloaded_imports = get_preloadable_imports(build_context.graph, candidate.text, candidate.direct_imports, effects)
    if build_context.workers and preloaded_imports:
        job = WorkerJob("elaborate", request, candidate.direct_imports, preloaded_imports, expects_import_reuse=True)
        result = run_worker_job(build_context, job, limits)
        output = result.output
        if output.limit_violation:
            raise ProbeError(output.limit_violation, exceeded_limit=True)
        if not output.needs_standalone_lean:
            return parse_elaboration(output.files or {}), result.seconds
    start_time = time.monotonic()
    return elaborate_source(build_context, request, limits, is_candidate=True), time.monotonic() - start_time
