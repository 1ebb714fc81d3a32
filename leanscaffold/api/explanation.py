"""`why`: explain a status, with the goal at each sorry."""

from pathlib import Path

from leanscaffold.api.analysis import AnalysisOptions, analyse_workspace
from leanscaffold.config import Context
from leanscaffold.lean.build.configuration import load_configuration
from leanscaffold.lean.session import Session
from leanscaffold.model.explanation import Explanation
from leanscaffold.status.explanation import attach_goals, build_explanation, list_files_with_sorries
from leanscaffold.workspace.module_graph import ModuleGraph
from leanscaffold.workspace.policy import load_policy
lazy from leanscaffold.lean.build.build_context import BuildContext
lazy from leanscaffold.lean.build.graph import BuildGraph
lazy from leanscaffold.lean.probe.goals import find_goals


def explain_declaration(root: Path, name: str, max_goal_files: int, context: Context) -> Explanation:
    """Return everything that `name` depends on and that is not proved."""
    policy = load_policy(root)
    report = analyse_workspace(root, policy, AnalysisOptions(use_blocked_by_bitsets=True), context).report
    explanation = build_explanation(report, name, policy.allowed_axioms)
    files = list_files_with_sorries(explanation)
    if 0 < max_goal_files < len(files):
        context.progress.report_notice(
            f"{len(files)} files contain sorries; --goal-files shows the goals of more than {max_goal_files}"
        )
    if not files[:max_goal_files]:
        return explanation
    with Session(root, context) as session:
        configuration = load_configuration(session)
        graph = ModuleGraph(root, configuration.lakefile, policy)
        module_names = [name for name, source in graph.sources.items() if source.file in files[:max_goal_files]]
        with session.lock_workspace(), session.reject_new_package_overrides():
            goals = find_goals(
                BuildContext(session, configuration, BuildGraph(graph, configuration, module_names)), module_names
            )
    return attach_goals(explanation, report, goals)
