"""The filters of `status`, which select a part of a report and change no status."""

from collections.abc import Iterable
from typing import NamedTuple

from leanscaffold.errors import InputError
from leanscaffold.model.report import Report
lazy from leanscaffold.status.filters import STATUS_NAMES, filter_by_mission, filter_by_path, filter_by_status


class ReportFilter(NamedTuple):
    statuses: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # files, directories or globs, relative to the workspace
    mission: str | None = None

    def filter_by_mission_and_paths(self, report: Report) -> Report:
        """Return the part of `report` in `mission` and `paths`, with its own totals."""
        if self.mission is not None:
            report = filter_by_mission(report, self.mission)
        return filter_by_path(report, self.paths) if self.paths else report

    def filter_by_statuses(self, report: Report) -> Report | None:
        """Return the part of `report` that has one of `statuses`, or None if `statuses` is empty."""
        return filter_by_status(report, self.statuses) if self.statuses else None


def list_status_names() -> list[str]:
    """Return every status, state and verdict."""
    return list(STATUS_NAMES)


def parse_status_names(arguments: Iterable[str]) -> tuple[str, ...]:
    """Split the comma-separated `arguments`, and raise `InputError` for an unknown status."""
    statuses = tuple(status.strip().lower() for argument in arguments for status in argument.split(","))
    for status in statuses:
        if status not in STATUS_NAMES:
            raise InputError(f"unknown status {status!r}", hint=f"--status takes {', '.join(STATUS_NAMES)}.")
    return statuses
