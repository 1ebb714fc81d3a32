"""Collect every item that a workspace needs: those in the sources, those that they name, and their imports.

An item that is in neither the library nor the Prove2Me API gets a placeholder file.
"""

import functools
from collections.abc import Sequence
from copy import replace
from pathlib import Path

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.layout import get_item_file, get_module_file
from leanscaffold.library.formalpedia import parse_item_module
from leanscaffold.library.imports import fetch_import_closure
from leanscaffold.library.item_fetcher import ItemFetcher
from leanscaffold.library.references import resolve_references
from leanscaffold.model.sources import Item, ParseResult, Source
from leanscaffold.scaffold.items import make_placeholder, read_local_item
from leanscaffold.scaffold.merge import get_stated_mathlib_commit, index_items_by_file
from leanscaffold.scaffold.mission_files import NamespacedMission
from leanscaffold.scaffold.writer import WorkspaceWriter
from leanscaffold.sources.read import read_sources


class CollectedItems(msgspec.Struct, frozen=True):
    items: dict[str, Item]  # theorems and definitions, by file
    solutions: list[Item]  # whose file names are not final
    missing_reasons: dict[str, str]  # for each module that has a placeholder, why it was not found


def load_sources(
    sources: Sequence[Source], base_directory: Path, item_fetcher: ItemFetcher, mathlib_commit: str | None
) -> ParseResult:
    """Return the missions and items that `sources` contain or name, without their imports."""
    parsed = read_sources(sources, item_fetcher.context.progress, base_directory)
    available_identifiers = {key for item in parsed.items for key in (item.name, item.id, item.url)}
    if unresolved_identifiers := [
        identifier for identifier in parsed.references_to_fetch if identifier not in available_identifiers
    ]:
        parsed.extend(
            resolve_references(
                unresolved_identifiers, item_fetcher, get_stated_mathlib_commit(parsed) or mathlib_commit
            )
        )
    return ParseResult(parsed.missions, parsed.items)


def _validate_imports(writer: WorkspaceWriter, item: Item) -> None:
    for module in item.imports:
        if not module.startswith(("Definitions.", "Theorems.")) or parse_item_module(module):
            continue
        if "/" in module or not (writer.root / get_module_file(module)).is_file():
            message = f"{item.name} imports {module[:200]}, which is not a valid theorem or definition module"
            raise InputError(message, file=item.origin, line=item.line)


def collect_items(
    writer: WorkspaceWriter,
    source_items: Sequence[Item],
    missions: Sequence[NamespacedMission],
    item_fetcher: ItemFetcher,
    mathlib_commit: str | None,
    *,
    include_solutions: bool,
    required_modules: Sequence[str] = (),
) -> CollectedItems:
    """Fetch the imports of `source_items`, the targets of `missions` and `required_modules`, transitively."""
    solutions = [item for item in source_items if item.kind == "solution"]
    items = index_items_by_file(item for item in source_items if item.kind != "solution" and not item.placeholder)
    for item in (*items.values(), *solutions):
        _validate_imports(writer, item)
    target_names = (target.name for namespaced in missions for target in namespaced.mission.targets if target.name)
    unassigned_targets = {name: make_placeholder("theorem", name, "") for name in target_names}
    placeholders = {item.module: item for item in (*source_items, *unassigned_targets.values()) if item.placeholder}
    # Targets and placeholders are fetched as the imports of a synthetic item.
    synthetic_importer = Item(kind="definition", name="", imports=(*placeholders, *required_modules), code="")
    import_closure = fetch_import_closure(
        [*items.values(), *solutions, synthetic_importer],
        functools.partial(read_local_item, writer),
        item_fetcher,
        mathlib_commit,
        include_solutions=include_solutions,
    )
    for item in import_closure.items:
        if item.kind == "solution":
            solutions.append(item)
        else:
            items.setdefault(item.file, item)
    for module in import_closure.missing:
        kind_and_slug = parse_item_module(module)
        assert kind_and_slug
        placeholder = placeholders.get(module) or make_placeholder(*kind_and_slug, f"import {module[:200]}")
        items[get_module_file(module)] = placeholder
    for namespaced in missions:
        for target_index, target in enumerate(namespaced.mission.targets):
            # A theorem that several missions name belongs to the first.
            if target.name and (target_placeholder := unassigned_targets.pop(target.name, None)):
                file = get_item_file("theorem", target.name)
                if theorem := items.get(file) or read_local_item(writer, target_placeholder.module):
                    items[file] = namespaced.assign_target(replace(theorem, name=target.name), target_index)
    return CollectedItems(items, solutions, import_closure.missing)
