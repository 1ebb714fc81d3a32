"""The steps of `pull`: refresh the status of each target, and fetch new theorems, imports and solutions."""

import functools
from collections.abc import Sequence
from copy import replace
from pathlib import Path

from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.layout import make_slug
from leanscaffold.library.download_cache import DOWNLOAD_MAX_AGE_SECONDS
from leanscaffold.library.http import FetchError, LimitExceeded
from leanscaffold.library.index_sync import open_index
from leanscaffold.library.item_fetcher import ItemFetcher, LookupResult
from leanscaffold.library.jobs import JobQueue
from leanscaffold.library.references import resolve_references
from leanscaffold.model.library import FileResult, MissingModule, PullResult, StatusChange
from leanscaffold.model.sources import Item, Role
from leanscaffold.scaffold.dependencies import collect_items
from leanscaffold.scaffold.header_edits import set_header_status
from leanscaffold.scaffold.items import list_item_modules, make_placeholder, read_local_item
from leanscaffold.scaffold.matching import MAX_MISSION_THEOREMS
from leanscaffold.scaffold.merge import has_same_code
from leanscaffold.scaffold.mission_files import MissionFileHeader, read_mission_headers
from leanscaffold.scaffold.plan import plan_item_change
from leanscaffold.scaffold.published import list_published_theorems
from leanscaffold.scaffold.solutions import plan_solution_changes
from leanscaffold.scaffold.writer import FileChange, WorkspaceWriter, acquire_write_lock
from leanscaffold.syntax.item_code import find_theorem_by_slug
from leanscaffold.workspace.environments import TOOLCHAIN_BY_MATHLIB_COMMIT
from leanscaffold.workspace.pins import read_pins
from leanscaffold.workspace.toolchain_file import read_pinned_toolchain


def pull_workspace(root: Path, library: str | None, context: Context, *, include_solutions: bool) -> PullResult:
    """Update the workspace at `root` from the library and the Prove2Me API.

    All lookups finish before any file is written.
    """
    writer = WorkspaceWriter(root)
    modules = list_item_modules(writer)
    local_items = [item for module in modules if (item := read_local_item(writer, module))]
    mathlib_commit = find_workspace_mathlib_commit(writer.root, local_items)
    # A definition has no status to refresh, but its header records that it is published.
    queried_items = [item for item in local_items if item.kind == "theorem" or not item.platform_status]
    with ItemFetcher(library, writer.root, context, is_write_only=True) as item_fetcher:
        lookup_results = _look_up_items(queried_items, item_fetcher, mathlib_commit)
        _require_any_response(lookup_results)
        published_results = {item: result for item, result in lookup_results.items() if result.value}
        matching_results = {item: result for item, result in published_results.items() if _is_same_item(item, result)}
        new_targets = _find_new_targets(writer, local_items, item_fetcher, mathlib_commit)
        new_statuses = {item: _get_new_status(item, result) for item, result in matching_results.items()}
        collected_items = collect_items(
            writer,
            [],
            [],
            item_fetcher,
            mathlib_commit,
            include_solutions=include_solutions,
            required_modules=[*modules, *new_targets],
        )

    changes = [FileChange(item.file, "conflict") for item in published_results if item not in matching_results]
    status_changes = {}
    with acquire_write_lock(context.config):
        for item, status in new_statuses.items():
            content, remote_item = writer.read_file(item.file), matching_results[item].value
            if status != item.platform_status and status and content and remote_item:
                updated_content = set_header_status(content, replace(remote_item, platform_status=status))
                changes.append(writer.plan_update(item.file, content, updated_content))
                if item.kind == "theorem":
                    status_changes[item.file] = StatusChange(remote_item.name, item.platform_status, status)
        for item in collected_items.items.values():
            if target := new_targets.get(item.module):
                # `position` is an item's index among the targets of its mission.
                item = replace(
                    item, name=target.name, mission=target.mission, role=target.role, position=target.position
                )
            changes.append(plan_item_change(writer, item))
        conflicting_slugs = {make_slug(item.name) for item in published_results if item not in matching_results}
        solutions = [item for item in collected_items.solutions if make_slug(item.name) not in conflicting_slugs]
        changes += plan_solution_changes(writer, solutions, collected_items.items)
        writer.apply_changes(changes)

    changes.sort(key=lambda change: change.file)
    failed_lookups = {
        item.module: result.reason
        for item, result in lookup_results.items()
        if not result.value and not result.all_finders_responded
    }
    absent_items = (
        item for item, result in lookup_results.items() if not result.value and result.all_finders_responded
    )
    return PullResult(
        checked=sum(item.kind == "theorem" for item in published_results),
        statuses=tuple(
            status_changes[change.file]
            for change in changes
            if change.outcome == "updated" and change.file in status_changes
        ),
        files=tuple(FileResult(change.file, change.outcome) for change in changes if change.outcome != "unchanged"),
        unpublished=tuple(_get_declared_name(item) for item in absent_items if item.kind == "theorem"),
        missing=tuple(
            MissingModule(*module_and_reason)
            for module_and_reason in sorted((collected_items.missing_reasons | failed_lookups).items())
        ),
    )


def _get_declared_name(theorem: Item) -> str:
    """Return the full name of `theorem`. A file without a header provides only the slug."""
    return theorem.name if "." in theorem.name else find_theorem_by_slug(theorem.code, theorem.name) or theorem.name


def find_workspace_mathlib_commit(root: Path, items: Sequence[Item]) -> str | None:
    """Return the workspace's Mathlib commit on Prove2Me, from its pins, else the `items`, else its toolchain."""
    pins = read_pins(root)
    pinned_commit = pins.mathlib if pins else None
    if pinned_commit in TOOLCHAIN_BY_MATHLIB_COMMIT:
        return pinned_commit
    stated_commit = next((item.mathlib for item in items if item.mathlib), None)
    toolchain = read_pinned_toolchain(root) if pins is None else None
    return (
        stated_commit
        or pinned_commit
        or next(
            (commit for commit in TOOLCHAIN_BY_MATHLIB_COMMIT if TOOLCHAIN_BY_MATHLIB_COMMIT[commit] == toolchain), None
        )
    )


def _look_up_items(
    items: Sequence[Item], item_fetcher: ItemFetcher, mathlib_commit: str | None
) -> dict[Item, LookupResult[Item]]:
    def look_up_item(item: Item) -> LookupResult[Item]:
        slug = make_slug(item.name)
        return item_fetcher.query_library_and_api(
            mathlib_commit, lambda finder: finder.find_by_slug(item.kind, slug, None)
        )

    results: dict[Item, LookupResult[Item]] = {}
    jobs = JobQueue("Refreshing statuses", item_fetcher.context.progress)
    for item in items:
        jobs.submit_job(functools.partial(look_up_item, item), functools.partial(results.__setitem__, item))
    jobs.run_jobs()
    return {item: results[item] for item in items}


def _require_any_response(lookup_results: dict[Item, LookupResult[Item]]) -> None:
    if lookup_results and not any(result.value or result.all_finders_responded for result in lookup_results.values()):
        raise EnvironmentFailure(f"no status could be refreshed: {next(iter(lookup_results.values())).reason}")


def _is_same_item(local_item: Item, result: LookupResult[Item]) -> bool:
    """Return whether the local file is a download of the published item, perhaps edited, or has the same code."""
    assert result.value
    is_download = local_item.platform_status and local_item.name == result.value.name
    return bool(is_download) or has_same_code(local_item, result.value)


def _get_new_status(local_item: Item, result: LookupResult[Item]) -> str | None:
    """Return the published status. A library can lag behind the platform, so only the API reopens a theorem."""
    assert result.value
    status = result.value.platform_status
    return local_item.platform_status or status if status in (None, "Open") and not result.from_api else status


def _find_new_targets(
    writer: WorkspaceWriter, local_items: Sequence[Item], item_fetcher: ItemFetcher, mathlib_commit: str | None
) -> dict[str, Item]:
    """Return a placeholder, by module, for each theorem that was added to a mission of the workspace."""
    items_by_name = {item.name: item for item in local_items if item.kind == "theorem"}
    new_targets: dict[str, Item] = {}
    for mission_header in read_mission_headers(writer):
        try:
            names = _list_mission_theorems(mission_header, item_fetcher, mathlib_commit)
        except LimitExceeded:
            raise
        except (FetchError, EnvironmentFailure, InputError) as error:
            item_fetcher.context.progress.report_notice(
                f"new theorems of {mission_header.namespace} were not looked up: {error}"
            )
            continue
        title = next((item.mission for name in names if (item := items_by_name.get(name)) and item.mission), None)
        last_position = max((item.position for item in local_items if item.mission == title), default=0)
        for name in names:
            target = make_placeholder("theorem", name, mission_header.namespace)
            if writer.read_file(target.file) is None:
                last_position += 1
                role: Role | None = "milestone" if title else None
                new_targets.setdefault(target.module, replace(target, mission=title, role=role, position=last_position))
    return new_targets


def _list_mission_theorems(
    mission_header: MissionFileHeader, item_fetcher: ItemFetcher, mathlib_commit: str | None
) -> list[str]:
    if mission_header.url:
        missions = resolve_references([mission_header.url], item_fetcher, mathlib_commit).missions
        return [target.name for mission in missions for target in mission.targets if target.name]
    if not mission_header.is_published:
        return []
    with open_index(
        item_fetcher.library_store, mathlib_commit, item_fetcher.context, max_age=DOWNLOAD_MAX_AGE_SECONDS
    ) as search_index:
        names = [theorem.name for theorem in list_published_theorems(search_index, mission_header.namespace)]
    return names if len(names) <= MAX_MISSION_THEOREMS else []
