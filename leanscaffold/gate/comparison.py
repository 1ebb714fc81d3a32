"""Compare the workspace with one recorded baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from leanscaffold.gate.baseline import Baseline, DeclarationEntry
from leanscaffold.gate.baseline_builder import add_signature_hashes
from leanscaffold.gate.file_tree import FileTree
from leanscaffold.gate.import_changes import find_replaced_imports
from leanscaffold.gate.matching import DeclarationMatching, SolutionFiles, match_declarations
from leanscaffold.gate.root_causes import assign_root_causes
from leanscaffold.gate.violations import Violation, find_required_signature_changes, find_violations, make_violation
from leanscaffold.model.findings import RuleId, quote_names
from leanscaffold.model.report import Analysis


class RecordedState(NamedTuple):
    baseline: Baseline
    tree: FileTree | None  # the commit that contains the baseline, for the fields that release 0.1.0 did not record


class CurrentState(NamedTuple):
    baseline: Baseline
    tree: FileTree
    analysis: Analysis


class BaselineComparison(NamedTuple):
    recorded: Baseline  # the part that the current policy protects
    matching: DeclarationMatching
    violations: list[Violation]  # with their root causes


def compare_with_baseline(
    recorded: RecordedState, current: CurrentState, required_names: Collection[str]
) -> BaselineComparison:
    """Find the violations between `recorded` and `current`. `recorded` must have the current policy applied."""
    old = _complete_signature_hashes(recorded, current.tree)
    recorded_kinds = {(entry.file, entry.name): entry.kind for entry in old.declarations}

    def needs_signature(entry: DeclarationEntry) -> bool:
        return recorded_kinds.get((entry.file, entry.name)) not in (entry.kind, "") or entry.name in required_names

    new = add_signature_hashes(current.baseline, current.tree, needs_signature)
    matching = match_declarations(old, new)
    violations = [
        *find_violations(old, new, matching),
        *find_required_signature_changes(old, new, matching, required_names),
        *_find_unchecked_declarations(matching.unpaired, SolutionFiles(old, new), current),
    ]
    if recorded.tree:
        violations += find_replaced_imports(old, new, recorded.tree, current.tree, current.analysis.sources)
    return BaselineComparison(old, matching, assign_root_causes(violations, old, new, matching, current.analysis))


def _complete_signature_hashes(recorded: RecordedState, current_tree: FileTree) -> Baseline:
    """Read the kinds and signatures that the baseline lacks from its commit, for the files that have changed."""
    baseline, tree = recorded
    if tree is None:
        return baseline
    files = {entry.file for entry in baseline.declarations if not entry.kind}
    changed_files = {file for file in files if tree.read_text(file) != current_tree.read_text(file)}
    return add_signature_hashes(baseline, tree, lambda entry: not entry.kind and entry.file in changed_files)


def _find_unchecked_declarations(
    missing_entries: list[DeclarationEntry], solution_files: SolutionFiles, current: CurrentState
) -> Iterator[Violation]:
    """Yield a violation for each unchecked file that contains one of the `missing_entries` declarations."""
    if not missing_entries:
        return
    tree, sources, policy = current.tree, current.analysis.sources, current.baseline.policy
    unchecked_files = tree.index_declarations(
        file for file in tree.files if file not in sources or policy.is_ignored(file)
    )
    names_by_file: dict[str, list[str]] = defaultdict(list)
    for entry in missing_entries:
        if entry.file not in sources and tree.read_bytes(entry.file) is not None:
            names_by_file[entry.file].append(entry.name)
        elif entry.status == "proved" and entry.name != "solution":
            candidates = unchecked_files.get(entry.name_or_instance_hash, ())
            if file := next(
                (file for file in candidates if solution_files.allows_move(entry.name, entry.file, file)), None
            ):
                names_by_file[file].append(entry.name)
    for file, names in names_by_file.items():
        message = f"this file contains {quote_names(names)}, but no `lean_lib` covers it or the policy ignores it"
        yield make_violation(RuleId.PROTECTED_NAME_MISSING, file, file, "checked", "not checked", message)
