"""Detect that a source or a compiled module changed during a run."""

import os
from collections.abc import Iterable

from leanscaffold.errors import EnvironmentFailure
from leanscaffold.layout import LAKEFILES, PROJECT_FILES
from leanscaffold.lean.build.graph import BuildGraph
from leanscaffold.lean.build.records import BuildRecords
from leanscaffold.lean.runner.artifacts import stat_artifacts
from leanscaffold.util.hashing import stat_file


class IntegrityMonitor:
    """Checks that no source has changed since it was read, and no artifact since its hash was recorded."""

    def __init__(self, graph: BuildGraph, records: BuildRecords) -> None:
        self._graph, self._records, self._root = graph, records, graph.workspace_graph.root
        project_files = [self._root / name for name in PROJECT_FILES]
        project_files += [package.directory / name for package in graph.packages for name in LAKEFILES]
        self._project_file_stats = {str(path): stat_file(path) for path in project_files}

    def find_changed_project_files(self) -> list[str]:
        return [path for path, stat in self._project_file_stats.items() if stat_file(path) != stat]

    def find_changed_sources(self, names: Iterable[str]) -> list[str]:
        sources = (self._graph.modules[name].source for name in names)
        return [source.location.path for source in sources if stat_file(source.location.path) != source.stat]

    def verify_files(self) -> None:
        """Raise `EnvironmentFailure` if any file has changed."""
        changed_paths = self.find_changed_project_files() + self.find_changed_sources(self._graph.modules)
        for name, record in self._records.built.items():
            if stat_artifacts(artifact_prefix := self._graph.modules[name].artifact_prefix) != record.artifact_stats:
                changed_paths.append(artifact_prefix + ".olean")
        if changed_paths:
            raise self.make_error(changed_paths[0])

    def make_error(self, path: str) -> EnvironmentFailure:
        file = os.path.relpath(path, self._root).replace(os.sep, "/")
        return EnvironmentFailure(
            f"{file} changed while Lean was running, so there is no report that can be trusted",
            hint="Run it again. If neither you nor your editor wrote that file, Lean code did: use --sandbox.",
        )
