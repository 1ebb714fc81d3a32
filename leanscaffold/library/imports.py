"""Fetch the items that other items import, and optionally their solutions."""

import functools
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass

from leanscaffold.library.formalpedia import parse_item_module
from leanscaffold.library.http import LimitExceeded
from leanscaffold.library.item_fetcher import ItemFetcher, LookupResult
from leanscaffold.library.jobs import JobQueue
from leanscaffold.model.sources import Item, ItemKind
from leanscaffold.util.text import format_name_list

MAX_ITEMS = 50_000


@dataclass(frozen=True)
class ImportClosure:
    items: list[Item]  # the fetched items, sorted by file
    missing: dict[str, str]  # for each `Theorems.` or `Definitions.` module that was not found, the reason


def fetch_import_closure(
    items: Sequence[Item],
    read_local_item: Callable[[str], Item | None],
    item_fetcher: ItemFetcher,
    mathlib_commit: str | None,
    *,
    include_solutions: bool,
) -> ImportClosure:
    """Fetch everything that `items` import transitively, except `items` themselves.

    `read_local_item` returns the workspace's item for a module, whose imports are followed too, or None if the module
    must be fetched. An unavailable library or API is not an error: its items are reported as missing.
    """
    visited_modules = {item.module for item in items}
    unvisited_items = list(items)
    fetched_items: list[Item] = []
    missing: dict[str, str] = {}
    unsolved_theorems_by_reason: dict[str, list[str]] = {}
    jobs = JobQueue("Fetching imported items", item_fetcher.context.progress)

    def visit_items() -> None:
        while unvisited_items:
            item = unvisited_items.pop()
            if include_solutions and item.kind == "theorem":
                jobs.submit_job(functools.partial(query_solutions, item), functools.partial(record_solutions, item))
            for module in item.imports:
                if module in visited_modules or not (kind_and_slug := parse_item_module(module)):
                    continue
                visited_modules.add(module)
                if local_item := read_local_item(module):
                    unvisited_items.append(local_item)
                else:
                    job = functools.partial(query_item, *kind_and_slug, item)
                    jobs.submit_job(job, functools.partial(record_item, module))

    def query_item(kind: ItemKind, slug: str, importing_item: Item) -> LookupResult[Item]:
        return item_fetcher.query_library_and_api(
            mathlib_commit, lambda finder: finder.find_by_slug(kind, slug, importing_item)
        )

    def query_solutions(theorem: Item) -> LookupResult[list[Item]]:
        return item_fetcher.query_library_and_api(mathlib_commit, lambda finder: finder.list_solutions(theorem))

    def add_items(new_items: list[Item]) -> None:
        fetched_items.extend(new_items)
        if len(fetched_items) > MAX_ITEMS:
            raise LimitExceeded(f"the imports exceed the limit of {MAX_ITEMS:,} items")
        unvisited_items.extend(new_items)
        visit_items()

    def record_item(module: str, result: LookupResult[Item]) -> None:
        if result.value:
            add_items([result.value])
        else:
            missing[module] = result.reason

    def record_solutions(theorem: Item, result: LookupResult[list[Item]]) -> None:
        if not result.value and (
            not result.all_finders_responded or theorem.platform_status in ("Proved", "Disproved")
        ):
            unsolved_theorems_by_reason.setdefault(result.reason, []).append(theorem.name)
        add_items([_mark_as_fetched(solution) for solution in result.value or ()])

    visit_items()
    jobs.run_jobs()
    for reason, names in sorted(unsolved_theorems_by_reason.items()):
        item_fetcher.context.progress.report_notice(
            f"no solution was found for {format_name_list(sorted(names), 1)}: {reason}"
        )
    return ImportClosure(sorted(fetched_items, key=lambda item: (item.file, item.name)), dict(sorted(missing.items())))


def _mark_as_fetched(solution: Item) -> Item:
    """Ensure that the header of `solution` has a field, unlike the header that `solve` writes for the user."""
    if solution.platform_status or solution.url:
        return solution
    # An item's `source` is the work that it cites.
    return replace(solution, source=solution.source or "Fetched from a library.")
