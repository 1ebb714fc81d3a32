"""Link missions to their published theorems through the library's index.

To link a target is to give it the name of the published theorem that states it.
"""

from collections.abc import Sequence
from copy import replace
from itertools import islice

from leanscaffold.library.download_cache import DOWNLOAD_MAX_AGE_SECONDS
from leanscaffold.library.index import SearchIndex
from leanscaffold.library.index_sync import INDEX_MAX_AGE_SECONDS, open_index
from leanscaffold.library.item_fetcher import ItemFetcher
from leanscaffold.model.library import IndexEntry, MissionMatch, NamespaceCandidate
from leanscaffold.model.sources import Mission, Target
from leanscaffold.scaffold.citations import build_citation_query
from leanscaffold.scaffold.matching import MAX_MISSION_THEOREMS, RankedNamespace, find_rejection_reason, rank_namespaces
from leanscaffold.syntax.item_code import MAX_NAME_BYTES, UNQUOTED_NAME_PATTERN

_MAX_REFERENCES = 12
_MAX_NAMESPACES = 200
_MAX_CANDIDATES = 5
_MAX_TARGETS = 200
# A reference after the first is usually background, which other missions formalize.
_MIN_SCORE_FOR_LATER_REFERENCE = 0.75

type LinkedMission = tuple[Mission, MissionMatch]


def is_matchable(mission: Mission, namespace: str | None) -> bool:
    """Return whether `mission` has an unlinked target, and references or a `namespace` to search for."""
    has_unlinked_target = any(not target.name for target in mission.targets) and len(mission.targets) <= _MAX_TARGETS
    return has_unlinked_target and not mission.id and bool(mission.references or namespace)


def link_missions(
    requests: Sequence[tuple[Mission, str | None]], item_fetcher: ItemFetcher, mathlib_commit: str | None
) -> list[LinkedMission]:
    """Link each mission of `requests`, which pairs it with the namespace that the user selected, if any.

    Raise `FetchError` if there is no index.
    """
    results: list[LinkedMission] = []
    # A mission that a cached index lacks may have been published since, so a miss updates the index.
    for max_age_seconds in (INDEX_MAX_AGE_SECONDS, DOWNLOAD_MAX_AGE_SECONDS):
        with open_index(
            item_fetcher.library_store, mathlib_commit, item_fetcher.context, max_age=max_age_seconds
        ) as search_index:
            results = [link_mission(mission, namespace, search_index) for mission, namespace in requests]
        if item_fetcher.library_store.http_service is None or all(match.namespace for _, match in results):
            break
    return results


def list_published_theorems(search_index: SearchIndex, namespace: str) -> list[IndexEntry]:
    """Return the theorems of `namespace` whose names are valid in file names."""
    namespace_theorems = search_index.list_theorems(namespace)
    return [
        theorem
        for theorem in namespace_theorems
        if UNQUOTED_NAME_PATTERN.fullmatch(theorem.name) and len(theorem.name.encode()) <= MAX_NAME_BYTES
    ]


def link_mission(mission: Mission, namespace: str | None, search_index: SearchIndex) -> LinkedMission:
    """Return `mission` with the names of its published theorems, or unchanged if no namespace matches reliably."""
    if goal_name := mission.targets[0].name:  # Lean code in the mission's text takes precedence over the index.
        namespace = goal_name.rpartition(".")[0]
        if all(theorem.name != goal_name for theorem in search_index.list_theorems(namespace)):
            return mission, MissionMatch(mission=mission.title, reason=f"its goal {goal_name} is not in the index")
    reference_indexes = {namespace: 0} if namespace else _find_citing_namespaces(mission, search_index)
    theorems_by_namespace = {
        name: namespace_theorems
        for name in reference_indexes
        if (namespace_theorems := list_published_theorems(search_index, name))
    }
    ranking = rank_namespaces(mission, theorems_by_namespace)
    if namespace:
        rejection_reason = None if ranking else f"the namespace {namespace} has no published theorem"
    else:
        rejection_reason = find_rejection_reason(ranking)
        if (
            not rejection_reason
            and reference_indexes[ranking[0].namespace]
            and ranking[0].score < _MIN_SCORE_FOR_LATER_REFERENCE
        ):
            rejection_reason = "the most similar namespace does not cite its first reference"
    candidates = tuple(map(_make_candidate, ranking[:_MAX_CANDIDATES]))
    if rejection_reason:
        return mission, MissionMatch(mission=mission.title, reason=rejection_reason, candidates=candidates)

    best_ranked = ranking[0]
    targets = _link_targets(mission, best_ranked)
    if namespace:
        reason = "the mission's text names its goal" if goal_name else "the namespace was selected by name"
    else:
        matched_feature = "label" if best_ranked.matches_goal_theorem_number else "words"
        reference_number = reference_indexes[best_ranked.namespace] + 1
        reason = f"it cites reference {reference_number}, and its goal has the {matched_feature} of the mission's goal"
    if len(best_ranked.theorems) > MAX_MISSION_THEOREMS:
        reason += f"; of its {len(best_ranked.theorems):,} theorems, only those that match a target were taken"
    published_names = {theorem.name for theorem in best_ranked.theorems}
    match = MissionMatch(
        mission=mission.title,
        namespace=best_ranked.namespace,
        goal=targets[0].name,
        theorems=tuple(target.name for target in targets if target.name and target.name in published_names),
        reason=reason,
        candidates=candidates,
    )
    return replace(mission, targets=targets), match


def _find_citing_namespaces(mission: Mission, search_index: SearchIndex) -> dict[str, int]:
    """Map each namespace that cites a reference of `mission` to the index of the first such reference."""
    reference_indexes: dict[str, int] = {}
    for reference_index, reference in enumerate(mission.references[:_MAX_REFERENCES]):
        if query := build_citation_query(reference.text):
            for namespace in islice(search_index.find_citing_namespaces(query), _MAX_NAMESPACES):
                reference_indexes.setdefault(namespace, reference_index)
    return reference_indexes


def _make_candidate(ranked: RankedNamespace) -> NamespaceCandidate:
    closest_theorem = ranked.closest_theorem
    return NamespaceCandidate(
        ranked.namespace, round(ranked.score, 2), len(ranked.theorems), closest_theorem.name, closest_theorem.title
    )


def _link_targets(mission: Mission, ranked: RankedNamespace) -> tuple[Target, ...]:
    """Name the targets, drop those that another target's theorem covers, and append the remaining theorems."""
    used_names = {target.name for target in mission.targets}
    targets = []
    for target_index, target in enumerate(mission.targets):
        theorem = ranked.assignments.get(target_index)
        if not target.name and theorem and theorem.name not in used_names:
            used_names.add(theorem.name)
            targets.append(replace(target, name=theorem.name))
        elif target.name or target_index == 0 or target_index not in ranked.covered_target_indexes:
            targets.append(target)
    if len(ranked.theorems) <= MAX_MISSION_THEOREMS:
        remaining_theorems = (theorem for theorem in ranked.theorems if theorem.name not in used_names)
        targets += (
            Target("milestone", theorem.title or theorem.name, "", name=theorem.name) for theorem in remaining_theorems
        )
    return tuple(targets)
