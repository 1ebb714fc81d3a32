"""Resolve references (theorem names, ids and Prove2Me URLs) to items and missions."""

import contextlib
import functools
import re
import threading
from collections.abc import Sequence
from copy import replace
from urllib.parse import unquote

from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.library.formalpedia import LibraryItemFinder, parse_item_module
from leanscaffold.library.http import FetchError
from leanscaffold.library.item_fetcher import NO_KEY_MESSAGE, ItemFetcher, ItemFinder
from leanscaffold.library.jobs import JobQueue
from leanscaffold.model.sources import Item, Mission, ParseResult
from leanscaffold.progress import Progress
from leanscaffold.syntax.item_code import UNQUOTED_NAME_PATTERN, UUID
lazy from leanscaffold.library.index_sync import IndexMissing, open_index

_PAGE_URL = re.compile(r"[^?#]*?/(theorems|definitions|missions|submissions)/([^?#]+?)/?(?:[?#].*)?")


def resolve_references(references: Sequence[str], item_fetcher: ItemFetcher, mathlib_commit: str | None) -> ParseResult:
    """Return the missions and items that `references` name, without their imports. Raise if one is not found."""
    resolver = _ReferenceResolver(item_fetcher, mathlib_commit)
    resolved: dict[str, Item | Mission] = {}
    target_items: dict[str, Item | None] = {}
    jobs = JobQueue("Looking up names and URLs", item_fetcher.context.progress)

    def record_result(reference: str, result: Item | Mission) -> None:
        resolved[reference] = result
        for target in result.targets if isinstance(result, Mission) else ():
            if target.id and target.id not in target_items:
                target_items[target.id] = None
                job = functools.partial(resolver.fetch_target, target.id)
                jobs.submit_job(job, functools.partial(target_items.__setitem__, target.id))

    for reference in dict.fromkeys(references):
        job = functools.partial(resolver.resolve_reference, reference)
        jobs.submit_job(job, functools.partial(record_result, reference))
    jobs.run_jobs()

    combined = ParseResult()
    for result in (resolved[reference] for reference in dict.fromkeys(references)):
        if isinstance(result, Mission):
            combined.extend(_attach_items(result, target_items, item_fetcher.context.progress))
        else:
            combined.items.append(result)
    return combined


class _ReferenceResolver:
    def __init__(self, item_fetcher: ItemFetcher, mathlib_commit: str | None) -> None:
        self._item_fetcher, self._mathlib_commit = item_fetcher, mathlib_commit
        self._index_lock = threading.Lock()

    def resolve_reference(self, reference: str) -> Item | Mission:
        url_match = _PAGE_URL.fullmatch(reference)
        identifier = unquote(url_match[2].partition("/")[0]) if url_match else reference
        if url_match and url_match[1] == "missions":
            return self._fetch_mission(identifier, reference)
        if (url_match and url_match[1] != "submissions") or UUID.fullmatch(reference):
            result = self._item_fetcher.query_library_and_api(
                self._mathlib_commit, functools.partial(self._find_by_id, identifier)
            )
            if (
                result.value is None
                and result.all_finders_responded
                and not (url_match and self._item_fetcher.get_api_finder(self._mathlib_commit))
            ):
                # A bare id may identify a mission. Without a key, this reports that one is needed.
                return self._fetch_mission(identifier, reference)
        elif UNQUOTED_NAME_PATTERN.fullmatch(reference):
            result = self._item_fetcher.query_library_and_api(
                self._mathlib_commit, lambda finder: finder.find_by_name(reference)
            )
        else:
            raise InputError(f"{reference} is neither a theorem name nor the URL of a theorem or a mission")
        if result.value is None:
            error_type = InputError if result.all_finders_responded else EnvironmentFailure
            raise error_type(f"could not find {reference}: {result.reason}")
        return result.value

    def fetch_target(self, identifier: str) -> Item | None:
        api_finder = self._item_fetcher.get_api_finder(self._mathlib_commit)
        try:
            return api_finder.find_by_id(identifier) if api_finder else None
        except FetchError as error:
            raise EnvironmentFailure(f"could not fetch the theorem {identifier} of the mission: {error}") from error

    def _find_by_id(self, identifier: str, finder: ItemFinder) -> Item | None:
        """Find an item by its id. A library maps ids to files only through its index."""
        if not isinstance(finder, LibraryItemFinder):
            return finder.find_by_id(identifier)
        store, context = self._item_fetcher.library_store, self._item_fetcher.context
        commit = self._mathlib_commit[:7].lower() if self._mathlib_commit else None
        # One id does not justify the download of the public index, so that index is used only if it is cached.
        commits = (
            [commit]
            if store.is_formalpedia
            else [directory.commit for directory in store.get_directories(commit, all_commits=True)]
        )
        for index_commit in dict.fromkeys(commits):
            with (
                self._index_lock,
                contextlib.suppress(IndexMissing),
                open_index(store, index_commit, context, cached_only=store.is_formalpedia) as index,
            ):
                entry = index.find_by_id(identifier)
                if entry and (kind_and_slug := parse_item_module(entry.module)):
                    item = self._item_fetcher.get_library_finder(index_commit).find_by_slug(*kind_and_slug, None)
                    return item if item and item.id in (None, identifier) else None
        return None

    def _fetch_mission(self, name_or_id: str, reference: str) -> Mission:
        try:
            api_finder = self._item_fetcher.get_api_finder(self._mathlib_commit)
            if api_finder is None:
                hint = "Without a key, pass a theorem's name, or paste the page into a file."
                raise EnvironmentFailure(f"could not look up {reference}: {NO_KEY_MESSAGE}", hint=hint)
            mission = api_finder.find_mission(name_or_id)
        except FetchError as error:
            raise EnvironmentFailure(f"could not look up {reference}: {error}") from error
        if mission is None:
            raise InputError(f"could not find {reference}: your Prove2Me account sees nothing with that name or id")
        return mission


def _attach_items(mission: Mission, items_by_id: dict[str, Item | None], progress: Progress) -> ParseResult:
    """Return `mission` with the theorems of its targets, and unlink each target whose theorem is inaccessible."""
    items, targets = {}, []
    for target in mission.targets:
        if item := items_by_id.get(target.id or ""):
            items[item.module] = item
        elif target.id:
            progress.report_notice(f"{target.name} is private or deleted, so `{target.title}` has no statement yet")
        targets.append(target if item or not target.id else replace(target, name=None, id=None))
    mathlib_commit = mission.mathlib or next((item.mathlib for item in items.values()), None)
    return ParseResult([replace(mission, targets=tuple(targets), mathlib=mathlib_commit)], list(items.values()))
