"""Filter, render and write a report as the options of `status` request."""

import os
from pathlib import Path
from typing import NamedTuple
lazy from urllib.parse import quote

from leanscaffold.api.filters import ReportFilter
from leanscaffold.cli.output import get_output_style, write_output
from leanscaffold.model.report import Analysis
from leanscaffold.render.formats import REPORT_FORMATS, ReportFormatName, ReportInput


class ReportWriter(NamedTuple):
    format: ReportFormatName = "text"
    output: Path | None = None
    report_filter: ReportFilter = ReportFilter()
    show_all: bool = False
    source_url: str | None = None
    modules: tuple[str, ...] = ()  # the arguments that restricted the build

    @property
    def selected_modules_and_paths(self) -> tuple[str, ...]:
        return (*self.modules, *self.report_filter.paths)

    def write_report(self, analysis: Analysis) -> None:
        report = self.report_filter.filter_by_mission_and_paths(analysis.report)
        renderer_input = ReportInput(
            report=report,
            filtered=self.report_filter.filter_by_statuses(report),
            selected_paths=self.selected_modules_and_paths,
            show_all=self.show_all,
            style=get_output_style(self.output, analysis.root),
            sources=analysis.sources,
            source_url=self._get_source_url(analysis.root),
        )
        write_output(REPORT_FORMATS[self.format].render(renderer_input), self.output)

    def _get_source_url(self, root: Path) -> str:
        """Return `source_url`, else the URL of the commit in GitHub Actions, else the path from `output` to `root`."""
        if self.source_url is not None:
            return self.source_url and self.source_url.rstrip("/") + "/"
        server, repository, commit, checkout = (
            os.environ.get(f"GITHUB_{name}", "") for name in ("SERVER_URL", "REPOSITORY", "SHA", "WORKSPACE")
        )
        if server and repository and commit and checkout and root.is_relative_to(Path(checkout).resolve()):
            base_url, directory = f"{server}/{repository}/blob/{commit}/", root.relative_to(Path(checkout).resolve())
        elif self.output and self.output.resolve().anchor == root.anchor:
            base_url, directory = "", Path(os.path.relpath(root, self.output.resolve().parent))
        else:
            return ""
        return base_url + "".join(f"{quote(os.fsencode(part))}/" for part in directory.parts)
