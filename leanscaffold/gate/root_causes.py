"""Trace each violation to its root cause, so that one edit produces one finding."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from leanscaffold.gate.baseline import Baseline
from leanscaffold.gate.baseline_builder import normalize_axiom_name
from leanscaffold.gate.matching import DeclarationMatching
from leanscaffold.gate.violations import RootCause, Violation, strip_dependency_hash
from leanscaffold.model.findings import RuleId, quote_names
from leanscaffold.model.report import Analysis, Declaration, Ref, Report, Solution


def assign_root_causes(
    violations: Sequence[Violation], old: Baseline, new: Baseline, matching: DeclarationMatching, analysis: Analysis
) -> list[Violation]:
    """Return `violations` with their root causes and lines.

    A regression whose cause is an unchecked declaration is dropped: that fails the gate as `unchecked`.
    """
    if not violations:
        return []
    declarations = {Ref(entry.file, entry.name): entry for entry in analysis.report.declarations}
    by_rule = defaultdict(list)
    for violation in violations:
        by_rule[violation.rule].append(violation)
    pin_cause = next((violation.cause for violation in by_rule[RuleId.PIN_CHANGED]), None)
    regressions = by_rule[RuleId.REGRESSION]
    regression_causes = (
        _RegressionTracer(regressions, old, analysis.report, declarations).trace_causes(matching) if regressions else {}
    )
    statement_tracer = _StatementChangeTracer(old, new, analysis, declarations, pin_cause)
    axiom_causes = _trace_axiom_causes(by_rule[RuleId.NEW_AXIOM], declarations)
    traced = []
    for violation in violations:
        ref = Ref(violation.file, violation.name)
        own_cause = violation.cause._replace(line=_get_line(declarations, ref))
        cause: RootCause | None = own_cause
        if violation.rule == RuleId.REGRESSION:
            cause = regression_causes[ref]
        elif violation.rule == RuleId.NEW_AXIOM:
            cause = axiom_causes[violation.new_state]
        elif violation.rule == RuleId.STATEMENT_CHANGED and strip_dependency_hash(
            violation.old_state
        ) == strip_dependency_hash(violation.new_state):
            cause = pin_cause or own_cause  # only definitions in dependencies changed
        elif violation.rule == RuleId.STATEMENT_CHANGED:
            cause = statement_tracer.trace_cause(ref) or own_cause
        if cause:
            traced.append(violation._replace(cause=cause))
    return traced


def _get_line(declarations: Mapping[Ref, Declaration], ref: Ref) -> int:
    return declarations[ref].line if ref in declarations else 1


class _RegressionTracer:
    """Searches a graph whose edges lead from a declaration to its dependents. A target and its stub are one node."""

    def __init__(
        self, regressions: list[Violation], old: Baseline, report: Report, declarations: Mapping[Ref, Declaration]
    ) -> None:
        self._declarations = declarations
        self._regressions = {Ref(violation.file, violation.name): violation for violation in reversed(regressions)}
        self._targets = {target.name: Ref(target.file, target.name) for target in report.targets}
        self._proved_stubs = {self._targets[target.name] for target in report.targets if target.state == "proved"}
        self._solutions = {solution.file: solution for solution in report.solutions}
        self._accepted_files: dict[str, list[str]] = defaultdict(list)  # by target, in `old`
        for entry in old.solutions:
            if entry.verdict == "accepted":
                self._accepted_files[entry.target].append(entry.file)
        self._sorry_lines = {Ref(sorry.file, sorry.declaration or ""): sorry.line for sorry in reversed(report.sorries)}

    def trace_causes(self, matching: DeclarationMatching) -> dict[Ref, RootCause | None]:
        """Return the root cause of each regression, or None if that is an unchecked declaration."""
        dependents = self._build_dependents()
        # A regression does not propagate through the stub of a proved target.
        causes: dict[Ref, RootCause | None] = dict.fromkeys(self._proved_stubs - self._regressions.keys())

        def propagate_causes(roots: Iterable[Ref]) -> None:
            queue = deque(ref for ref in roots if ref not in causes)
            causes.update({ref: self._make_root_cause(ref) for ref in queue})
            while queue:
                ref = queue.popleft()
                for dependent in dependents[ref]:
                    if dependent not in causes:
                        causes[dependent] = causes[ref]
                        queue.append(dependent)

        new_failures = [
            Ref(entry.file, entry.name)
            for old_entry, entry in matching.pairs
            if entry.status in ("error", "unchecked", "sorry")
            and (old_entry is None or old_entry.status != entry.status)
        ]
        propagate_causes(sorted(new_failures, key=lambda ref: (ref not in self._regressions, ref)))
        indirect = {dependent for ref in self._regressions for dependent in dependents[ref] if dependent != ref}
        propagate_causes(ref for ref in self._regressions if ref not in indirect)
        for ref in sorted(self._regressions):  # the remaining ones are on a cycle
            propagate_causes([ref])
        return causes

    def _build_dependents(self) -> dict[Ref, list[Ref]]:
        dependents = defaultdict(list)
        targets = {file: self._targets.get(name) for name, files in self._accepted_files.items() for file in files}
        for ref, declaration in self._declarations.items():
            # `rests_on` has the direct dependencies that are not `proved`.
            for dependency in declaration.rests_on:
                dependents[dependency].append(ref)
            if target := targets.get(ref.file):
                dependents[ref].append(target)
        for file, target in targets.items():
            if target and file in self._solutions:
                # `children` has the names of the targets that the solution imports.
                for imported_target in self._solutions[file].children:
                    if imported_target in self._targets:
                        dependents[self._targets[imported_target]].append(target)
        return dependents

    def _make_root_cause(self, ref: Ref) -> RootCause | None:
        declaration, regression = self._declarations.get(ref), self._regressions.get(ref)
        if declaration and declaration.status == "unchecked":
            return None
        line = _get_line(self._declarations, ref)
        accepted_files = self._accepted_files.get(ref.name) if self._targets.get(ref.name) == ref else None
        if regression and accepted_files:
            solution = self._solutions.get(accepted_files[0])
            if solution and solution.verdict == "unchecked":
                return None
            message = f"{regression.cause.message}: {_describe_solution(accepted_files[0], solution)}"
            return RootCause(RuleId.REGRESSION, ref.name, ref.file, message, line)
        message = regression.cause.message if regression else f"`{ref.name}` is `{declaration and declaration.status}`"
        if declaration and declaration.status == "depends-on-sorry":
            message += f": it depends on {quote_names(declaration.blocked_by)}"
        name = ref.name
        if name == "solution" and (solution := self._solutions.get(ref.file)):
            name = solution.target  # the name that a user would pass to `--approve`
            message += f", in the solution of `{name}`"
        return RootCause(RuleId.REGRESSION, name, ref.file, message, self._sorry_lines.get(ref, line))


def _describe_solution(file: str, solution: Solution | None) -> str:
    return f"its solution {file} is " + (f"now `{solution.verdict}`" if solution else "gone")


def _trace_axiom_causes(violations: list[Violation], declarations: Mapping[Ref, Declaration]) -> dict[str, RootCause]:
    """Return, for each axiom, the new dependent that is nearest to it."""
    causes = {}
    axiom_uses = {(violation.new_state, Ref(violation.file, violation.name)) for violation in violations}
    for violation in reversed(violations):
        axiom, declaration = violation.new_state, declarations[Ref(violation.file, violation.name)]
        if axiom not in causes or not any((axiom, dependency) in axiom_uses for dependency in declaration.rests_on):
            cause = violation.cause._replace(line=declaration.line)
            if axiom != violation.name and axiom not in declaration.axioms:  # its name was normalized
                full_names = quote_names(name for name in declaration.axioms if normalize_axiom_name(name) == axiom)
                cause = cause._replace(message=f"`{violation.name}` now depends on the axiom {full_names}")
            causes[axiom] = cause
    return causes


class _StatementChangeTracer:
    def __init__(
        self,
        old: Baseline,
        new: Baseline,
        analysis: Analysis,
        declarations: Mapping[Ref, Declaration],
        pin_cause: RootCause | None,
    ) -> None:
        self._locks, self._declarations, self._pin_cause = analysis.locks, declarations, pin_cause
        self._old_lock_names = {lock.name for lock in old.locks}
        self._old_statements = {(lock.name, lock.statement_hash) for lock in old.locks}
        self._old_definitions = {(entry.name, entry.combined_hash) for entry in old.definitions}
        self._old_definition_names = {entry.name for entry in old.definitions}
        token_hashes = {(entry.name, entry.token_hash) for entry in old.locks_and_definitions}
        self._edited = {
            Ref(entry.file, entry.name)
            for entry in new.locks_and_definitions
            if not entry.token_hash or (entry.name, entry.token_hash) not in token_hashes
        }

    def trace_cause(self, ref: Ref) -> RootCause | None:
        """Return the pin, definition or statement that changed the lock of `ref`, or None if it has no lock."""
        lock = self._locks.get(ref)
        if lock is None or ref.name not in self._old_lock_names:
            return None
        changed = sorted(
            definition_ref
            for definition_ref, digest in lock.definition_hashes.items()
            if (definition_ref.name, digest) not in self._old_definitions
        )
        # A new pin can change how the same tokens elaborate. It does not explain edited tokens.
        if self._pin_cause and self._edited.isdisjoint([ref, *changed]):
            return self._pin_cause
        modified = [definition_ref for definition_ref in changed if definition_ref.name in self._old_definition_names]
        names = quote_names(definition_ref.name for definition_ref in modified or changed)
        if changed and (ref.name, lock.statement_hash) in self._old_statements:
            ref, message = (modified or changed)[0], f"the definition of {names} changed"
        else:
            message = f"the locked statement of `{ref.name}` changed"
            message += f", and so did {names}, which it uses" if modified else ""
        return RootCause(RuleId.STATEMENT_CHANGED, ref.name, ref.file, message, _get_line(self._declarations, ref))
