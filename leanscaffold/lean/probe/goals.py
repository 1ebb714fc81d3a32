"""Find Lean's proof goal at each sorry. Compiled files lack the goals, so the source is elaborated again."""

from collections.abc import Sequence

from leanscaffold.cache.store import get_code_version
from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.builder import Builder
from leanscaffold.lean.probe.client import ProbeError
from leanscaffold.lean.probe.elaboration import elaborate_for_goals, map_modules_in_parallel
from leanscaffold.model.facts import Diagnostic

type Goals = tuple[Diagnostic, ...]


def find_goals(build_context: BuildContext, names: Sequence[str]) -> dict[str, Goals]:
    """Return the goals of the modules `names`, by file. One that cannot be elaborated is left out, with a notice."""
    session, graph = build_context.session, build_context.graph
    builder = Builder(build_context)
    if any(imported_module in builder.pending_modules for name in names for imported_module in graph.imports[name]):
        builder.build_modules()
    names = [name for name in names if builder.records.are_imports_built(name)]
    build_keys = {name: builder.records.compute_build_key(name) for name in names}
    cached_goals = (
        session.workspace_cache.load_value("goals", get_code_version(), dict[str, tuple[str, tuple[Diagnostic, ...]]])
        or {}
    )
    goals = {
        name: cached_goals[name][1]
        for name in names
        if name in cached_goals and cached_goals[name][0] == build_keys[name]
    }

    def elaborate_goals(name: str) -> tuple[Goals, bool] | str:
        if (failure := builder.failures.get(name)) and failure.unchecked_reason:
            return failure.unchecked_reason
        try:
            elaboration, is_cacheable = elaborate_for_goals(build_context, graph.modules[name])
        except ProbeError as error:
            return str(error)
        return elaboration.reply.goals, is_cacheable

    if uncached_names := [name for name in names if name not in goals]:
        for name, result in zip(
            uncached_names,
            map_modules_in_parallel(build_context, "Reading the goals", elaborate_goals, uncached_names),
            strict=True,
        ):
            if isinstance(result, str):
                session.progress.report_notice(f"no goals for {graph.modules[name].source.file}: {result}")
                continue
            goals[name] = result[0]
            cached_goals |= {name: (build_keys[name], goals[name])} if result[1] else {}
        builder.integrity_monitor.verify_files()
        sources = graph.workspace_graph.sources
        session.workspace_cache.save_value(
            "goals",
            get_code_version(),
            {name: keyed_goals for name, keyed_goals in cached_goals.items() if name in sources},
        )
    return {graph.modules[name].source.file: module_goals for name, module_goals in goals.items()}
