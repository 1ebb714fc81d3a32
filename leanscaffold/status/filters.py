"""Filters that narrow a report. No filter changes a status."""

from collections import defaultdict
from collections.abc import Callable, Collection
from copy import replace
from fnmatch import fnmatchcase
from typing import get_args

from leanscaffold.errors import InputError
from leanscaffold.model.report import Mission, Report, State, Status, Verdict
from leanscaffold.util.graphs import find_reachable
from leanscaffold.util.text import match_missions
lazy from leanscaffold.status.summary import build_summary

STATUS_NAMES: tuple[str, ...] = tuple(dict.fromkeys(get_args(Status) + get_args(State) + get_args(Verdict)))


def filter_by_status(report: Report, statuses: Collection[str]) -> Report:
    """Keep the declarations, targets and solutions that have one of `statuses`.

    The summary is unchanged: if it were recounted, `--status proved` would make any project look finished.
    """
    declarations = tuple(declaration for declaration in report.declarations if declaration.status in statuses)
    declaration_keys = {(declaration.file, declaration.name) for declaration in declarations}
    return _drop_filtered_target_references(
        replace(
            report,
            declarations=declarations,
            targets=tuple(target for target in report.targets if target.state in statuses),
            solutions=tuple(solution for solution in report.solutions if solution.verdict in statuses),
            sorries=tuple(
                s for s in report.sorries if "sorry" in statuses or (s.file, s.declaration) in declaration_keys
            ),
            errors=report.errors if "error" in statuses or "compile-error" in statuses else (),
        )
    )


def filter_by_path(report: Report, paths: Collection[str]) -> Report:
    """Keep the entries in `paths`: files, directories or glob patterns, relative to the workspace."""
    sections = (report.declarations, report.targets, report.solutions, report.sorries, report.errors, report.notices)
    selected_files = {
        file
        for file in {entry.file for section in sections for entry in section}
        for path in paths
        if path in (".", file) or file.startswith(path + "/") or fnmatchcase(file, path)
    }
    return _filter_by_file(report, selected_files.__contains__)


def filter_by_mission(report: Report, query: str) -> Report:
    """Keep the mission that matches `query`, the targets that its solutions import, and all shared files."""
    mission = _find_mission(report.missions, query)
    imported_targets: dict[str, list[str]] = defaultdict(list)
    for solution in report.solutions:
        # `children` has the names of the targets that the solution imports.
        imported_targets[solution.target] += solution.children
    selected_targets = find_reachable(mission.targets, imported_targets.__getitem__)
    excluded_files = {target.file for target in report.targets if target.name not in selected_targets}
    excluded_files |= {solution.file for solution in report.solutions if solution.target not in selected_targets}
    return _filter_by_file(replace(report, missions=(mission,)), lambda file: file not in excluded_files)


def _find_mission(missions: tuple[Mission, ...], query: str) -> Mission:
    indexes = match_missions(query, [mission.title for mission in missions], [mission.goal for mission in missions])
    matches = [missions[index] for index in indexes]
    if len(matches) == 1:
        return matches[0]
    titles = "".join(f"\n  {mission.title!r}" for mission in matches or missions)
    raise InputError(
        f"{'several missions match' if matches else 'no mission matches'} {query!r}",
        hint=f"Give a part of one of these titles:{titles}" if missions else "No target here belongs to a mission.",
    )


def _filter_by_file(report: Report, is_selected: Callable[[str], bool]) -> Report:
    declarations = tuple(declaration for declaration in report.declarations if is_selected(declaration.file))
    targets = tuple(target for target in report.targets if is_selected(target.file))
    solutions = tuple(solution for solution in report.solutions if is_selected(solution.file))
    return _drop_filtered_target_references(
        replace(
            report,
            summary=build_summary(declarations, targets, solutions),
            declarations=declarations,
            targets=targets,
            solutions=solutions,
            sorries=tuple(sorry for sorry in report.sorries if is_selected(sorry.file)),
            errors=tuple(error for error in report.errors if is_selected(error.file)),
            notices=tuple(notice for notice in report.notices if is_selected(notice.file)),
        )
    )


def _drop_filtered_target_references(report: Report) -> Report:
    """Drop the missions and frontier entries without a remaining target. A mission keeps its full target list."""
    names = {target.name for target in report.targets}
    # `frontier` has the open targets to prove next.
    return replace(
        report,
        missions=tuple(mission for mission in report.missions if not names.isdisjoint(mission.targets)),
        frontier=tuple(frontier_entry for frontier_entry in report.frontier if frontier_entry.name in names),
    )
