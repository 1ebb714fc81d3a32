"""The `lint` rule for a target that was deleted, or that lost its proof."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from leanscaffold.gate.approvals import make_approvable_finding
from leanscaffold.gate.baseline import PROVED_OR_DISPROVED, TargetEntry
from leanscaffold.gate.lint_scope import LintScope
from leanscaffold.gate.violations import RootCause
from leanscaffold.layout import get_file_slug, get_module_file
from leanscaffold.model.findings import Finding, RuleId
from leanscaffold.model.outline import Import
from leanscaffold.syntax.masking import mask_non_code

_SOLUTION_TOKEN = re.compile(r"\bsolution\b")


def find_target_regressions(scope: LintScope) -> Iterator[Finding]:
    """Report each target in `scope` that is gone, or that was proved or disproved and has no candidate proof left."""
    tree, baseline = scope.tree, scope.baseline
    accepted_files = defaultdict(list)
    for solution in baseline.solutions:
        if solution.verdict == "accepted":
            accepted_files[solution.target].append(solution.file)
    # A target that a macro generated has no token hash, and is assumed to exist while its file does.
    generated_names = {lock.name for lock in baseline.locks if not lock.token_hash}
    locator = _ProofLocator(scope)
    for target in baseline.targets:
        name = target.name
        if not (scope.is_changed(target.file) or any(map(scope.is_changed, accepted_files.get(name, ())))):
            continue
        is_declared = name in generated_names or name in tree.parse_file(target.file).declarations
        if target.file not in tree.files or not is_declared:
            yield make_approvable_finding(
                RootCause(RuleId.PROTECTED_NAME_MISSING, name, target.file, f"the target `{name}` is gone")
            )
        elif target.state in PROVED_OR_DISPROVED and (
            regression := locator.find_regression(target, accepted_files[name])
        ):
            file, line, description = regression
            message = f"the target `{name}` was {target.state}, and {description}"
            yield make_approvable_finding(RootCause(RuleId.REGRESSION, name, file, message, line))


class _ProofLocator:
    """Finds the files whose text may still contain a proof of a target."""

    def __init__(self, scope: LintScope) -> None:
        self._scope, self._tree, self._baseline = scope, scope.tree, scope.baseline

    def find_regression(self, target: TargetEntry, accepted_files: list[str]) -> tuple[str, int, str] | None:
        """Return the file, line and description of the lost proof, or None if any file may still contain one."""
        if any(self._may_prove(file, target) for file in accepted_files):
            return None
        stub = self._tree.parse_file(target.file)
        theorems = stub.declarations.get(target.name, [])
        stub_sorries = [token for syntax in theorems for token in stub.get_sorries(syntax)]
        recorded_count = self._recorded_sorry_counts.get((target.file, target.name), 0)
        if len(stub_sorries) <= recorded_count and target.state == "proved":
            return None
        if any(self._may_prove(file, target) for file in self._solutions_to_recheck.get(target.file, ())):
            return None
        if not accepted_files:
            return (target.file, stub_sorries[0].line, f"now has `{stub_sorries[0].keyword}`") if stub_sorries else None
        solution = accepted_files[0]
        if tokens := self._scope.get_sorry_tokens(solution):
            return solution, tokens[0].line, f"its solution now has `{tokens[0].keyword}`"
        if import_clause := self._find_unproved_import(solution):
            return (
                solution,
                import_clause.line,
                f"its solution now imports `{import_clause.module}`, which is not proved",
            )
        return target.file, theorems[0].line if stub_sorries else 1, f"its solution {solution} is gone"

    def _may_prove(self, file: str, target: TargetEntry) -> bool:
        return (
            file in self._tree.files
            and not self._scope.get_sorry_tokens(file)
            and _SOLUTION_TOKEN.search(mask_non_code(self._tree.read_text(file))) is not None
            and self._tree.find_target_file(file, self._scope.policy) == target.file
            and not self._find_unproved_import(file)
        )

    def _find_unproved_import(self, solution: str) -> Import | None:
        """Return an import of a target for which no file may contain a proof."""
        get_sorry_tokens = self._scope.get_sorry_tokens
        for import_clause in self._tree.parse_file(solution).imports:
            stub = get_module_file(import_clause.module)
            if not get_file_slug("theorem", stub) or stub in self._files_with_valid_proofs:
                continue
            if get_sorry_tokens(stub) and all(map(get_sorry_tokens, self._solutions_to_recheck.get(stub, ()))):
                return import_clause
        return None

    @cached_property
    def _files_with_valid_proofs(self) -> set[str]:
        return {target.file for target in self._baseline.targets if target.state in ("proved", "sketch")}

    @cached_property
    def _recorded_sorry_counts(self) -> dict[tuple[str, str], int]:
        return {
            (entry.file, entry.name): entry.sorry_count for entry in self._baseline.declarations if entry.sorry_count
        }

    @cached_property
    def _solutions_to_recheck(self) -> dict[str, list[str]]:
        """The solutions that may have become proofs since the baseline was recorded, by theorem file."""
        verified_files = {solution.file for solution in self._baseline.solutions if solution.verdict != "sorry"}
        verified_files -= self._scope.changed_files or set()
        by_target_file = defaultdict(list)
        for file in self._tree.files:
            if file not in verified_files and (target_file := self._tree.find_target_file(file, self._scope.policy)):
                by_target_file[target_file].append(file)
        return by_target_file
