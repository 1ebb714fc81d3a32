"""Build records: the hashes that show which source text, imports and inputs each module was compiled from.

A trace is Lake's `.trace` file of a module. An artifact prefix is the path of a module's compiled files without a
suffix.
"""

import re
from collections.abc import Iterable
from copy import replace
from pathlib import Path

import msgspec

from leanscaffold.lean.build.artifact_reuse import can_reuse_lake_artifacts
from leanscaffold.lean.build.configuration import LakeConfiguration
from leanscaffold.lean.build.graph import BuildGraph
from leanscaffold.lean.build.inputs import ExternalInputs
from leanscaffold.lean.runner.artifacts import (
    ILEAN_INDEX,
    TRACE_INDEX,
    hash_artifacts,
    invalidate_artifacts,
    stat_artifacts,
)
from leanscaffold.lean.session import Session
from leanscaffold.model.facts import Position
from leanscaffold.syntax.effects import may_read_files
from leanscaffold.util.hashing import FileStat, hash_file, hash_values

SORRY_WARNING = re.compile(r"declaration uses .sorry.")
RECORDS_CACHE_NAME, RECORDS_FORMAT_VERSION = "build-records", "1"


class BuildRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """One compilation. It is compared by content, so it stays valid when a CI cache restores the files."""

    source_hash: str
    output_hash: str = ""
    inputs: ExternalInputs = ExternalInputs()
    compile_seconds: float | None = None
    build_key: str = ""  # a hash of the source, the configuration and the imports, when Lake last confirmed it
    trace_hash: str | None = None
    artifact_stats: tuple[FileStat | None, ...] = ()
    sorry_warnings: tuple[Position, ...] = ()
    failure: str | None = None  # Lake's log


class _LogEntry(msgspec.Struct):
    message: str


class _Trace(msgspec.Struct):
    log: list[_LogEntry] = []


class BuildRecords:
    def __init__(self, session: Session, graph: BuildGraph, configuration: LakeConfiguration) -> None:
        self._session, self._graph, self._configuration = session, graph, configuration
        self._saved_records = (
            session.workspace_cache.load_value(RECORDS_CACHE_NAME, RECORDS_FORMAT_VERSION, dict[str, BuildRecord]) or {}
        )
        self._source_hashes = {name: hash_values(module.source.text) for name, module in graph.modules.items()}
        # The modules whose artifacts are known to come from their sources. Lake decides whether they are up to date.
        self.source_verified: dict[str, BuildRecord] = {}
        # The modules that Lake has confirmed, now or in an earlier run, with all that they import.
        self.built: dict[str, BuildRecord] = {}

    def compute_build_key(self, name: str) -> str:
        """Return a hash of the configuration, source and imports of `name`. Its imports have to be built."""
        imports = [
            (self.built[imported].build_key, self.built[imported].output_hash) for imported in self._graph.imports[name]
        ]
        return hash_values(self._configuration.key, self._source_hashes[name], imports)

    def get_failure_log(self, name: str) -> str | None:
        """Return the log of an earlier failure that would happen again."""
        record = self._saved_records.get(name)
        if not record or self._configuration.has_non_source_inputs or not self.are_imports_built(name):
            return None
        return record.failure if record.build_key == self.compute_build_key(name) else None

    def verify_artifacts(self, names: Iterable[str]) -> None:
        """Sort `names`, given in import order, into built and verified, and invalidate the artifacts of the rest."""
        for name in names:
            record = self._find_matching_record(name) or self._reuse_lake_artifacts(name)
            if record is None:
                invalidate_artifacts(self._graph.modules[name].artifact_prefix)
                continue
            self.source_verified[name] = record
            is_current = self.are_imports_built(name) and record.build_key == self.compute_build_key(name)
            if is_current and not self._configuration.has_non_source_inputs:
                self.built[name] = record

    def are_imports_built(self, name: str) -> bool:
        return all(imported in self.built for imported in self._graph.imports[name])

    def _find_matching_record(self, name: str) -> BuildRecord | None:
        record, artifact_prefix = self._saved_records.get(name), self._graph.modules[name].artifact_prefix
        if not record or record.failure or record.source_hash != self._source_hashes[name]:
            return None
        if not record.inputs.are_unchanged(self._session.config):
            return None
        artifact_stats = stat_artifacts(artifact_prefix)
        if artifact_stats == record.artifact_stats:
            return record
        if (hash_artifacts(artifact_prefix), hash_file(artifact_prefix + ".trace")) == (
            record.output_hash,
            record.trace_hash,
        ):
            return replace(
                record, artifact_stats=artifact_stats, build_key=record.build_key if artifact_stats[ILEAN_INDEX] else ""
            )
        return None

    def _reuse_lake_artifacts(self, name: str) -> BuildRecord | None:
        graph, module = self._graph, self._graph.modules[name]
        artifact_stats, saved_record = stat_artifacts(module.artifact_prefix), self._saved_records.get(name)
        if (
            (saved_record and saved_record.inputs)
            or not artifact_stats[TRACE_INDEX]
            or not all(imported in self.source_verified for imported in graph.imports[name])
        ):
            return None
        if any(self.source_verified[imported].inputs for imported in graph.imports[name]) or may_read_files(
            graph.get_elaboration_effects(name)
        ):
            return None
        if not can_reuse_lake_artifacts(module, map(graph.modules.__getitem__, graph.imports[name])):
            return None
        return BuildRecord(
            self._source_hashes[name], hash_artifacts(module.artifact_prefix), artifact_stats=artifact_stats
        )

    def add_compilation(self, name: str, output_hash: str, inputs: ExternalInputs, seconds: float | None) -> None:
        self.source_verified[name] = BuildRecord(self._source_hashes[name], output_hash, inputs, seconds)

    def mark_module_built(self, name: str) -> bool:
        """Mark `name` as built. Returns False if its artifacts are not those that were verified."""
        record, artifact_prefix = self.source_verified.get(name), self._graph.modules[name].artifact_prefix
        artifact_stats = stat_artifacts(artifact_prefix)
        if not record or not artifact_stats[TRACE_INDEX] or not self.are_imports_built(name):
            return False
        if artifact_stats != record.artifact_stats and hash_artifacts(artifact_prefix) != record.output_hash:
            return False
        self.built[name] = replace(
            record,
            build_key=self.compute_build_key(name),
            trace_hash=hash_file(artifact_prefix + ".trace"),
            artifact_stats=artifact_stats,
            sorry_warnings=_read_sorry_warnings(artifact_prefix + ".trace"),
        )
        return True

    def add_failure(self, name: str, log: str) -> None:
        self._saved_records[name] = BuildRecord(
            self._source_hashes[name], build_key=self.compute_build_key(name), failure=log
        )

    def save_records(self) -> None:
        self._session.workspace_cache.save_value(
            RECORDS_CACHE_NAME, RECORDS_FORMAT_VERSION, self._saved_records | self.built
        )


def _read_sorry_warnings(trace_file: str) -> tuple[Position, ...]:
    try:
        log = msgspec.json.decode(Path(trace_file).read_bytes(), type=_Trace).log
    except msgspec.DecodeError:
        return ()
    pattern = re.compile(rf"[^\n]*?:(\d+):(\d+): {SORRY_WARNING.pattern}")
    return tuple((int(match[1]), int(match[2])) for log_entry in log if (match := pattern.match(log_entry.message)))
