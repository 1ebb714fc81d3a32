"""`export`: list what a workspace has not published, as the platform's upload fields."""

from pathlib import Path

from leanscaffold.config import Context
from leanscaffold.model.library import ExportResult
from leanscaffold.scaffold.items import list_item_modules, read_local_item
from leanscaffold.scaffold.pull import find_workspace_mathlib_commit
from leanscaffold.scaffold.upload import plan_uploads
from leanscaffold.scaffold.writer import WorkspaceWriter
from leanscaffold.workspace.policy import load_policy
lazy from leanscaffold.api.analysis import AnalysisOptions, analyse_workspace


def export_uploads(root: Path, context: Context, *, solutions: bool = True) -> ExportResult:
    """Return the upload fields of each unpublished definition, theorem and solution, in a valid upload order.

    Lean checks the solutions, so that only valid proofs, disproofs and sketches are included. `solutions=False` omits
    them, and then needs no Lean.
    """
    writer = WorkspaceWriter(root)
    items = [item for module in list_item_modules(writer) if (item := read_local_item(writer, module))]
    policy = load_policy(root)
    needs_lean = solutions and (policy.target_by_solution_file or any(root.glob("Solutions/**/*.lean")))
    judged_solutions = (
        analyse_workspace(root, policy, AnalysisOptions(), context).report.solutions if needs_lean else ()
    )
    uploads, skipped = plan_uploads(writer, items, judged_solutions)
    return ExportResult(
        mathlib=find_workspace_mathlib_commit(root, items), items=tuple(uploads), skipped=tuple(skipped)
    )
