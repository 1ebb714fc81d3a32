"""Select the missions of a run, and assign each a namespace: a published one if possible, or else a generated one."""

from collections.abc import Sequence
from copy import replace

from leanscaffold.errors import InputError
from leanscaffold.layout import make_slug
from leanscaffold.library.http import FetchError
from leanscaffold.library.item_fetcher import ItemFetcher
from leanscaffold.model.library import MissionMatch
from leanscaffold.model.sources import Mission
from leanscaffold.scaffold.mission_files import MissionFileHeader, NamespacedMission, hash_mission_titles
from leanscaffold.scaffold.naming import NAMESPACE, NameAllocator, suggest_namespaces, validate_namespace
from leanscaffold.util.text import format_name_list, match_missions
lazy from leanscaffold.scaffold.published import is_matchable, link_missions

_MAX_LISTED_MISSIONS = 20


def select_missions(
    missions: Sequence[Mission], mission_headers: Sequence[MissionFileHeader], query: str | None, namespace: str | None
) -> list[NamespacedMission]:
    """Return the missions that `query` selects, or all. `mission_headers` describe the workspace's `Missions/`.

    Names are allocated before the selection, so that a mission gets the same names alone as with the others.
    """
    if not missions:
        if query is not None or namespace is not None:
            raise InputError("--mission and --namespace apply to missions, and the sources contain none")
        return []
    existing_namespaces = {header.title_hash: header.namespace for header in mission_headers}
    title_allocator, namespace_allocator = NameAllocator("{} ({})"), NameAllocator("{}{}")
    for header in mission_headers:
        namespace_allocator.allocate_name(make_slug(header.namespace))
    selected_missions = []
    for mission in {replace(mission, origin="", line=1): mission for mission in missions}.values():
        mission = replace(mission, title=title_allocator.allocate_name(mission.title))
        existing_namespace = existing_namespaces.get(hash_mission_titles(mission))
        mission_namespace = existing_namespace or namespace_allocator.allocate_name(*suggest_namespaces(mission.title))
        selected_missions.append(NamespacedMission(mission, mission_namespace))
    if query is not None:
        selected_missions = [_find_mission(selected_missions, query)]
    if namespace is None:
        return selected_missions
    if len(selected_missions) > 1:
        hint = "Select one with --mission:" + _format_titles(selected_missions)
        raise InputError(
            f"--namespace applies to one mission, and the sources contain {len(selected_missions)}", hint=hint
        )
    title_hash = hash_mission_titles(selected_missions[0].mission)
    if any(header.namespace == namespace and header.title_hash != title_hash for header in mission_headers):
        hint = "Use another namespace, or delete that mission's page in Missions/."
        raise InputError(f"the namespace {namespace} belongs to another mission", hint=hint)
    return [replace(selected_missions[0], namespace=validate_namespace(namespace))]


def _format_titles(missions: Sequence[NamespacedMission]) -> str:
    lines = [
        f"\n  {number}. {namespaced.mission.title}"
        for number, namespaced in enumerate(missions[:_MAX_LISTED_MISSIONS], 1)
    ]
    return "".join(lines) + ("\n  ... `leanscaffold parse` lists them all." if len(missions) > len(lines) else "")


def _find_mission(missions: Sequence[NamespacedMission], query: str) -> NamespacedMission:
    goal_names = [namespaced.mission.targets[0].name if namespaced.mission.targets else None for namespaced in missions]
    indexes = match_missions(query, [namespaced.mission.title for namespaced in missions], goal_names)
    if query.strip().isdecimal():  # A position that is out of range must not select "Theorem 3" by its digit.
        indexes = [index for index in indexes if str(index + 1) == query.strip().lstrip("0")]
    if len(indexes) != 1:
        problem = f"matches {len(indexes)} missions" if indexes else "matches no mission"
        hint = "Pass a number, or part of a title:" + _format_titles(missions)
        raise InputError(f"--mission {query} {problem}", hint=hint)
    return missions[indexes[0]]


def link_published_theorems(
    missions: Sequence[NamespacedMission],
    mission_headers: Sequence[MissionFileHeader],
    namespace: str | None,
    item_fetcher: ItemFetcher,
    mathlib_commit: str | None,
) -> tuple[list[NamespacedMission], list[MissionMatch]]:
    """Return `missions` with the names of their published theorems, and the result of each search of the index."""
    progress = item_fetcher.context.progress
    published_namespaces = {header.title_hash: header.namespace for header in mission_headers if header.is_published}
    search_requests = {
        mission_index: (namespaced.mission, selected_namespace)
        for mission_index, namespaced in enumerate(missions)
        for selected_namespace in [namespace or published_namespaces.get(hash_mission_titles(namespaced.mission))]
        if is_matchable(namespaced.mission, selected_namespace)
    }
    if not search_requests:
        return list(missions), []
    try:
        results = link_missions(list(search_requests.values()), item_fetcher, mathlib_commit)
    except FetchError as error:
        reason = f"the library's index is unavailable ({error})"
        progress.report_notice(f"published theorems were not looked up, because {reason}")
        # The workspace already has the theorems of a mission that an earlier run linked; stubs would duplicate them.
        unlinked_missions = [
            namespaced for namespaced in missions if hash_mission_titles(namespaced.mission) not in published_namespaces
        ]
        return unlinked_missions, [
            MissionMatch(mission=mission.title, reason=reason) for mission, _ in search_requests.values()
        ]

    linked_missions = list(missions)
    unmatched_titles: dict[str, list[str]] = {}
    title_hashes_by_slug = {make_slug(header.namespace).lower(): header.title_hash for header in mission_headers}
    title_hashes_by_slug |= {
        make_slug(namespaced.namespace).lower(): hash_mission_titles(namespaced.mission) for namespaced in missions
    }
    for mission_index, (mission, match) in zip(search_requests, results, strict=True):
        if not match.namespace:
            unmatched_titles.setdefault(match.reason, []).append(mission.title)
            continue
        title_hash, previous_namespace = hash_mission_titles(mission), missions[mission_index].namespace
        # A file in `Missions/` is named after its namespace, so a namespace cannot be given to a second mission.
        is_available = title_hashes_by_slug.setdefault(make_slug(match.namespace).lower(), title_hash) == title_hash
        if is_available and NAMESPACE.fullmatch(match.namespace):
            linked_missions[mission_index] = NamespacedMission(mission, match.namespace, is_published=True)
        else:
            linked_missions[mission_index] = NamespacedMission(mission, previous_namespace)
        has_stubs = title_hash not in published_namespaces and any(
            header.namespace == previous_namespace for header in mission_headers
        )
        if has_stubs and linked_missions[mission_index].namespace != previous_namespace:
            progress.report_notice(
                f"the earlier stubs in {previous_namespace} were kept; {match.namespace} replaces them"
            )
    for reason, titles in unmatched_titles.items():
        progress.report_notice(f"no published theorems were taken for {format_name_list(titles, 2, repr)}: {reason}")
    return linked_missions, [match for _, match in results]
