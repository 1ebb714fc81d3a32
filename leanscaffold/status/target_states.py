"""Decide the state of each target and the verdict of each solution, and list the targets to prove next."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from leanscaffold.model.report import Leaf, Mission, Solution, State, Target, Verdict
from leanscaffold.status.resolution import TargetImplication, count_dependents, find_provable_targets
from leanscaffold.status.targets import TargetDeclaration
from leanscaffold.status.verdicts import ValidationResult

_RESOLVED_PLATFORM_STATUSES = ("Proved", "Disproved")


class TargetStates(NamedTuple):
    targets: tuple[Target, ...]
    solutions: tuple[Solution, ...]
    frontier: tuple[Leaf, ...]
    missions: tuple[Mission, ...]


class _Resolution(NamedTuple):
    provable: Set[str]  # includes the targets that are also disproved or invalid
    proved: Set[str]
    disproved: Set[str]
    proved_on_prove2me: Set[str]
    sketches: Mapping[str, Sequence[Set[str]]]  # by unresolved target: the unproved targets that each sketch assumes
    viable_sketches: Mapping[str, Sequence[Set[str]]]  # those that assume no disproved target
    dependent_counts: Mapping[str, int]
    cyclic: Set[str]


def resolve_target_states(
    declarations: Sequence[TargetDeclaration],
    validation_results: Sequence[ValidationResult],
    inline_proofs: Mapping[str, Sequence[str]],
) -> TargetStates:
    """Combine the solutions in `validation_results` with `inline_proofs`, the proofs in the targets' own files."""
    resolution = _resolve_implications(declarations, validation_results, inline_proofs)
    targets = tuple(_build_target(declaration, resolution) for declaration in declarations)
    # The report's `frontier` lists the targets to prove next, each as a `Leaf` whose `unblocks` is its number of
    # transitive dependents.
    frontier = (
        Leaf(target.name, resolution.dependent_counts.get(target.name, 0))
        for target in targets
        if target.state in ("open", "unstated") and target.platform_status not in _RESOLVED_PLATFORM_STATUSES
    )
    return TargetStates(
        targets=targets,
        solutions=tuple(_build_solution(result, resolution) for result in validation_results),
        frontier=tuple(sorted(frontier, key=lambda leaf: (-leaf.unblocks, leaf.name))),
        missions=tuple(_group_missions(declarations)),
    )


def _resolve_implications(
    declarations: Sequence[TargetDeclaration],
    validation_results: Sequence[ValidationResult],
    inline_proofs: Mapping[str, Sequence[str]],
) -> _Resolution:
    valid_results = [result for result in validation_results if result.rejection is None]
    disproved = {result.target for result in valid_results if result.is_disproof}
    implications: list[TargetImplication] = [
        (result.target, result.imported_targets) for result in valid_results if not result.is_disproof
    ]
    implications += inline_proofs.items()
    unusable_targets = disproved | {declaration.name for declaration in declarations if declaration.state_override}
    provable = find_provable_targets(implications, unusable_targets)
    proved = provable - unusable_targets
    sketches: dict[str, list[set[str]]] = {}
    for name, premises in implications:
        if name not in proved and name not in unusable_targets:
            sketches.setdefault(name, []).append(set(premises) - proved)
    viable = {name: list(filter(disproved.isdisjoint, premise_sets)) for name, premise_sets in sketches.items()}
    dependent_counts, cyclic = count_dependents(
        {name: set().union(*premise_sets) for name, premise_sets in viable.items()}
    )
    proved_on_prove2me = {target.name for target in declarations if target.metadata.platform_status == "Proved"}
    return _Resolution(provable, proved, disproved, proved_on_prove2me, sketches, viable, dependent_counts, cyclic)


def _build_target(declaration: TargetDeclaration, resolution: _Resolution) -> Target:
    name, metadata, reason = declaration.name, declaration.metadata, declaration.reason
    waiting_on = tuple(sorted(set().union(*resolution.sketches.get(name, ()))))
    state: State = "open"
    if declaration.state_override:
        state = declaration.state_override
    elif name in resolution.disproved and name in resolution.provable:
        state, reason = "error", "it is both proved and disproved, so the allowed axioms contradict each other"
    elif name in resolution.disproved:
        state = "disproved"
    elif name in resolution.proved:
        state = "proved"
    elif name in resolution.sketches:
        state, reason = "sketch", _describe_sketches(name, waiting_on, resolution)
    return Target(
        name,
        declaration.file,
        declaration.line,
        state,
        waiting_on,
        reason,
        title=metadata.title,
        mission=metadata.mission,
        role=metadata.role,
        platform_status=metadata.platform_status,
        url=metadata.url,
    )


def _describe_sketches(name: str, waiting_on: tuple[str, ...], resolution: _Resolution) -> str | None:
    if not resolution.viable_sketches[name]:
        disproved_premise = min(premise for premise in waiting_on if premise in resolution.disproved)
        return f"no sketch of it can be finished: `{disproved_premise}` is disproved"
    for premises in resolution.viable_sketches[name]:
        if premises <= resolution.proved_on_prove2me:
            return (
                "it waits only on targets that Prove2Me lists as proved; get their solutions with "
                f"`leanscaffold init --solutions {' '.join(sorted(premises))}`"
            )
    return "its sketches lead back to it, and a cycle proves nothing" if name in resolution.cyclic else None


def _build_solution(result: ValidationResult, resolution: _Resolution) -> Solution:
    unproved = (premise for premise in result.imported_targets if premise not in resolution.proved)
    labels = [f"`{premise}`" + (" (disproved)" if premise in resolution.disproved else "") for premise in unproved]
    reasons, line = [f"it waits on {', '.join(labels)}"] if labels else [], result.line
    verdict: Verdict = "sketch" if labels else "accepted"
    if result.rejection:
        verdict, reasons, line = result.rejection.verdict, [result.rejection.reason], result.rejection.line
    elif result.submission_rule_violations:
        verdict, line = "refused", result.submission_rule_violations[0].line
        reasons = [*(f"{refusal.problem}; {refusal.fix}" for refusal in result.submission_rule_violations), *reasons]
    reason = "\n".join(reasons) or None
    seconds = None if result.compile_seconds is None else round(result.compile_seconds, 2)
    return Solution(
        result.file, result.target, verdict, reason, line, result.is_disproof, result.imported_targets, seconds
    )


def _group_missions(declarations: Sequence[TargetDeclaration]) -> Iterator[Mission]:
    by_title: dict[str, list[TargetDeclaration]] = defaultdict(list)
    # `position` is an item's index among the targets of its mission.
    for target in sorted(
        declarations, key=lambda target: (target.metadata.role != "goal", target.metadata.position, target.name)
    ):
        if target.metadata.mission:
            by_title[target.metadata.mission].append(target)
    for title, members in sorted(by_title.items()):
        goal = members[0].name if members[0].metadata.role == "goal" else None
        yield Mission(title, goal, tuple(member.name for member in members))
