"""The steps of `init`: read the sources, resolve the pins, fetch, plan the changes, and write.

A stub that is generated from a mission's text is a draft: the gate does not lock its statement.
"""

from collections.abc import Callable, Sequence
from copy import replace
from pathlib import Path

import msgspec

from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.layout import find_lakefile
from leanscaffold.library.item_fetcher import ItemFetcher
from leanscaffold.model.library import FileResult, InitResult, MissingModule, MissionMatch
from leanscaffold.model.sources import Item, Mission, ParseResult, Source
from leanscaffold.progress import Progress
from leanscaffold.scaffold import plan
from leanscaffold.scaffold.dependencies import CollectedItems, collect_items, load_sources
from leanscaffold.scaffold.merge import get_stated_mathlib_commit
from leanscaffold.scaffold.mission_files import (
    NamespacedMission,
    generate_draft_items,
    read_mission_headers,
    render_mission_markdown,
)
from leanscaffold.scaffold.missions import link_published_theorems, select_missions
from leanscaffold.scaffold.notices import generate_notices
from leanscaffold.scaffold.pins import PinOptions, resolve_pins
from leanscaffold.scaffold.solutions import plan_solution_changes
from leanscaffold.scaffold.writer import FileChange, WorkspaceWriter, acquire_write_lock
from leanscaffold.vcs.create import create_repository
from leanscaffold.vcs.remote import is_hash
from leanscaffold.vcs.tracked import find_repository_root
from leanscaffold.workspace.pins import Pins, read_pins


class InitOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The arguments of `api.initialize.create_workspace`, which documents them."""

    sources: Sequence[Source]
    base_directory: Path
    pins: PinOptions
    library: str | None
    solutions: bool
    mission: str | None
    namespace: str | None
    match_published_theorems: bool
    shards: int | None
    # Replaces the reading of `sources`. Lean has checked its items together, so a conflict with one is an error.
    build_checked_items: Callable[[Pins], list[Item]] | None = None


def initialize_workspace(root: Path, options: InitOptions, context: Context) -> InitResult:
    """Create the workspace at `root`, or add to it."""
    writer = WorkspaceWriter(root)
    existing_pins = read_pins(writer.root)
    if existing_pins is None:
        _reject_nested_workspace(writer.root)
    requested_commit = (options.pins.mathlib or "").lower()
    mathlib_commit = existing_pins.mathlib if existing_pins else requested_commit if is_hash(requested_commit) else None
    with ItemFetcher(options.library, writer.root, context) as item_fetcher:
        sources = () if options.build_checked_items else options.sources
        parsed = load_sources(sources, options.base_directory, item_fetcher, mathlib_commit)
        mission_headers = read_mission_headers(writer)
        missions = select_missions(parsed.missions, mission_headers, options.mission, options.namespace)
        parsed = _remove_unselected_missions(parsed, missions)
        pins = _resolve_source_pins(parsed, options.pins, existing_pins, context)
        if options.build_checked_items:
            parsed = ParseResult(items=options.build_checked_items(pins))
        mathlib_commit = get_stated_mathlib_commit(parsed) or pins.mathlib
        matches: list[MissionMatch] = []
        if options.match_published_theorems:
            missions, matches = link_published_theorems(
                missions, mission_headers, options.namespace, item_fetcher, mathlib_commit
            )
        collected_items = collect_items(
            writer, parsed.items, missions, item_fetcher, mathlib_commit, include_solutions=options.solutions
        )
    with acquire_write_lock(context.config):
        if existing_pins is None and (concurrent_pins := read_pins(writer.root)):  # Another run created the workspace.
            offline_context = Context(replace(context.config, offline=True))
            resolve_pins(
                options.pins, stated_mathlib_commit=pins.mathlib, existing_pins=concurrent_pins, context=offline_context
            )
        changes, draft_names = _plan_content_changes(writer, pins, collected_items, missions)
        if options.build_checked_items:
            _reject_conflicts(changes)
        changes += _plan_repository_changes(writer, options.shards, context.progress)
        changes += plan.plan_project_changes(writer, pins)
        writer.apply_changes(changes)
        _ensure_repository(writer, context.progress)
    for notice in generate_notices(writer, pins, collected_items, changes):
        context.progress.report_notice(notice)
    return InitResult(
        toolchain=pins.toolchain,
        mathlib=pins.mathlib,
        files=tuple(
            FileResult(change.file, change.outcome) for change in sorted(changes, key=lambda change: change.file)
        ),
        drafts=tuple(draft_names),
        missing=tuple(MissingModule(module, reason) for module, reason in collected_items.missing_reasons.items()),
        matches=tuple(matches),
    )


def _reject_nested_workspace(root: Path) -> None:
    for directory in (root, *root.parents):
        if directory.name in (*plan.LEAN_LIBRARIES, "Missions") and find_lakefile(directory.parent):
            message = f"a workspace cannot be created inside {directory.name}/ of another workspace"
            raise InputError(message, file=str(root), hint=f"To add to that one, pass --dir {directory.parent}.")


def _reject_conflicts(changes: Sequence[FileChange]) -> None:
    if conflict := next((change for change in changes if change.outcome == "conflict"), None):
        message = "this file differs from the one that the proofs were checked with, so nothing was written"
        raise InputError(message, file=conflict.file, hint="Move it away, or pass another --dir.")


def _remove_unselected_missions(parsed: ParseResult, selected: Sequence[NamespacedMission]) -> ParseResult:
    """Return `parsed` without the other missions, and without the theorems that only those missions name."""
    selected_names = {name for namespaced in selected for name in namespaced.theorem_names}
    removed_names = {target.name for mission in parsed.missions for target in mission.targets} - selected_names
    items = [item for item in parsed.items if item.kind == "definition" or item.name not in removed_names]
    return ParseResult([namespaced.mission for namespaced in selected], items)


def _resolve_source_pins(
    parsed: ParseResult, options: PinOptions, existing_pins: Pins | None, context: Context
) -> Pins:
    sources: list[Item | Mission] = [*parsed.items, *parsed.missions]
    toolchain = next((source.toolchain for source in sources if source.toolchain), None)
    return resolve_pins(
        options,
        stated_mathlib_commit=get_stated_mathlib_commit(parsed),
        stated_toolchain=None if options.no_mathlib else toolchain,  # A source states the toolchain of its Mathlib.
        existing_pins=existing_pins,
        context=context,
    )


def _plan_content_changes(
    writer: WorkspaceWriter, pins: Pins, collected_items: CollectedItems, missions: Sequence[NamespacedMission]
) -> tuple[list[FileChange], list[str]]:
    """Plan the policy, the Lean files and the files in `Missions/`. Also return the names of the new drafts."""
    changes = [plan.plan_item_change(writer, item) for item in collected_items.items.values()]
    draft_names = []
    for namespaced in missions:
        for item in generate_draft_items(namespaced, has_mathlib=bool(pins.mathlib)):
            if item.file in collected_items.items:
                continue
            changes.append(plan.plan_item_change(writer, item))
            if item.kind == "theorem" and changes[-1].outcome == "created":  # An existing stub may have been locked.
                draft_names.append(item.name)
    changes += plan_solution_changes(writer, collected_items.solutions, collected_items.items)
    changes += (
        writer.plan_creation(namespaced.markdown_file, render_mission_markdown(namespaced)) for namespaced in missions
    )
    # The policy is written first, so that a killed run leaves no stub that `drafts` does not list.
    policy_change = plan.plan_policy_change(writer, draft_names)
    return [policy_change, *changes] if policy_change else changes, draft_names


def _plan_repository_changes(writer: WorkspaceWriter, shards: int | None, progress: Progress) -> list[FileChange]:
    repository_root = find_repository_root(writer.root)
    if repository_root in (None, writer.root):
        return list(plan.plan_workflow_changes(writer, shards))
    if shards or read_pins(writer.root) is None:
        progress.report_notice(f"the workspace is inside the repository {repository_root}, so no workflow was written")
    return []


def _ensure_repository(writer: WorkspaceWriter, progress: Progress) -> None:
    if find_repository_root(writer.root) is None:
        try:
            with writer.open_staging_directory() as temp_directory:
                create_repository(writer.root, temp_directory)
        except EnvironmentFailure as error:
            progress.report_notice(f"no git repository was created: {error}")
