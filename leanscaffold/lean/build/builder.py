"""Build every module that can be built, and record which were built and which failed.

A module counts as built if this process compiled it, or if it has a record and a `lake build` that named it exited with
0. Lake's log, which the workspace's code can write to, only tells which modules to leave out of the next attempt.

A build record has the hashes of a module's source and compiled files.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.compilation import ModuleCompiler
from leanscaffold.lean.build.inputs import ExternalInputs
from leanscaffold.lean.build.integrity import IntegrityMonitor
from leanscaffold.lean.build.lake_build import LakeBuild, make_lake_targets
from leanscaffold.lean.build.records import BuildRecords
from leanscaffold.lean.runner.artifacts import hash_artifacts, invalidate_artifacts
from leanscaffold.lean.runner.lake import FILE_SYSTEM_ERROR, BuildResult, LakeJob, make_lake_error
from leanscaffold.lean.runner.limits import describe_timeout
from leanscaffold.syntax.effects import may_read_files
from leanscaffold.syntax.metadata import read_header_comment

_MAX_COMMAND_LENGTH = 24_000 if os.name == "nt" else 200_000
_POSITIONED_ERROR = re.compile(r"^error: .*\.lean:\d+:\d+: ", re.MULTILINE)
# A failure that mentions one of these may not happen again, though no source has changed.
_TRANSIENT_CAUSE = re.compile(r"error code: \d|external process|execute|memory|timed out|object file|signal", re.I)


@dataclass(frozen=True)
class BuildFailure:
    log: str = ""
    deterministic: bool = False  # it follows from the sources alone
    unchecked_reason: str | None = None  # why it must not be elaborated again, such as a timeout


class Builder:
    def __init__(self, build_context: BuildContext, prestarted_build: LakeBuild | None = None) -> None:
        """`prestarted_build` is a Lake that started in advance and waits before the workspace. The caller closes it."""
        self._prestarted_build = prestarted_build
        self._build_context, self._graph, self._session = build_context, build_context.graph, build_context.session
        self.records = BuildRecords(self._session, self._graph, build_context.configuration)
        self.integrity_monitor = IntegrityMonitor(self._graph, self.records)
        self.failures: dict[str, BuildFailure] = {}
        self._buildable_modules = [
            name for name in self._graph.import_order if self._graph.modules[name].source.location.buildable
        ]
        self._graph.check_library_shadowing()
        self.records.verify_artifacts(self._buildable_modules)
        for name in self._graph.import_order:
            if name not in self.records.built and (failure := self._predict_failure(name)):
                self.failures[name] = failure
        self.pending_modules = self._list_pending_modules(self._buildable_modules)
        self.compiler = ModuleCompiler(build_context, self._list_stale_modules())

    def _predict_failure(self, name: str) -> BuildFailure | None:
        module = self._graph.modules[name]
        header = None if self._build_context.sandbox else read_header_comment(module.source.text)
        # `solve` writes no fields.
        is_fetched = bool(header and (header.solution_number is None or header.metadata_fields))
        if reason := self._build_context.find_reason_not_to_elaborate(module.source.text, is_third_party=is_fetched):
            return BuildFailure(unchecked_reason=reason)
        if self._graph.find_missing_imports(module.direct_imports):
            return BuildFailure(deterministic=True)
        log = self.records.get_failure_log(name)
        return BuildFailure(log, deterministic=True) if log else None

    def _list_stale_modules(self) -> list[str]:
        """Return the pending modules that Lake is likely to compile."""
        stale_modules: dict[str, None] = {}
        for name in self.pending_modules:
            if name not in self.records.source_verified or any(
                imported in stale_modules for imported in self._graph.imports[name]
            ):
                stale_modules[name] = None
        return list(stale_modules)

    def build_modules(self) -> None:
        """Build the pending modules. A module that ends up neither built nor failed imports one that failed."""
        workspace, phases = self._graph.workspace_graph, [set(self._buildable_modules)]
        if not self._build_context.sandbox:  # no solution's code may run while the statements are being written to disk
            statement_modules = {*workspace.list_modules("theorem"), *workspace.list_modules("definition")}
            phases.insert(0, self._graph.get_import_closure(statement_modules & self._graph.modules.keys()))
        try:
            for phase_modules in phases:
                while pending := self._list_pending_modules(phase_modules):
                    self._run_build(_take_command_line_batch(pending))
        except BaseException:
            self._session.processes.close()
            with contextlib.suppress(OSError):
                self._confirm_modules(self._list_pending_modules(self._buildable_modules), ())
            raise
        finally:
            if not self.integrity_monitor.find_changed_project_files():
                self.records.save_records()
        self.integrity_monitor.verify_files()

    def _list_pending_modules(self, names: Collection[str]) -> list[str]:
        """Return the unbuilt `names` that import no failed module, in import order."""
        names, pending = set(names), dict[str, None]()
        for name in self._buildable_modules:
            if name not in names or name in self.records.built or name in self.failures:
                continue
            if all(imported in self.records.built or imported in pending for imported in self._graph.imports[name]):
                pending[name] = None
        return list(pending)

    def _run_build(self, batch: list[str]) -> None:
        result = self._run_lake(batch)
        self._confirm_modules(batch, batch if result.succeeded else ())
        if (
            changed_paths := self.integrity_monitor.find_changed_project_files()
            + self.integrity_monitor.find_changed_sources(batch)
        ):
            raise self.integrity_monitor.make_error(changed_paths[0])
        if result.succeeded and (unconfirmed := [name for name in batch if name not in self.records.built]):
            raise self.integrity_monitor.make_error(self._graph.modules[unconfirmed[0]].artifact_prefix + ".olean")
        if not result.succeeded and not self._add_failures(batch, result):
            self._bisect_failures(batch, result.format_log())

    def _run_lake(self, batch: list[str]) -> BuildResult:
        session, build_context, finished_modules = self._session, self._build_context, set(self.records.built)
        module_count = len(finished_modules) + len(self._list_pending_modules(self._buildable_modules))

        def handle_job(job: LakeJob) -> None:
            # Only Lake's first line on a module counts, since a failing file can print lines that look like Lake's.
            if job.built and not job.failed and job.name in self._graph.modules and job.name not in finished_modules:
                finished_modules.add(job.name)
                if os.name == "nt":
                    self._add_compilation_with_unknown_reads(job.name)
            session.progress.report_step("Building", min(len(finished_modules), module_count), module_count)

        session.progress.report_step("Building", len(finished_modules), module_count)
        if os.name == "nt":  # Lake cannot be given a script in place of lean.exe
            self.compiler.has_recompiled_mathlib = True
            return build_context.make_lake().build_targets(
                make_lake_targets(self._graph, batch), handle_job, timeout=session.config.timeout
            )
        ready_modules = [
            name for name in batch if name not in self.records.source_verified and self.records.are_imports_built(name)
        ]
        with self.compiler.worker_compiler.compile_speculatively(ready_modules), self._get_lake_build(batch) as build:
            return build.finish_build(self.compiler.compile_module, handle_job)

    def _get_lake_build(self, batch: list[str]) -> LakeBuild:
        prestarted_build, self._prestarted_build = self._prestarted_build, None
        if prestarted_build:
            if prestarted_build.modules - self.records.built.keys() == set(batch) and prestarted_build.can_resume(
                self._build_context
            ):
                return prestarted_build
            prestarted_build.close()
        return LakeBuild(self._build_context, batch)

    def predict_next_build_modules(self) -> list[str]:
        """Return the modules that the next edit is likely to be in: those that are built, or have just failed."""
        return _take_command_line_batch(
            [
                name
                for name in self._buildable_modules
                if name in self.records.built or name in self.compiler.compilations
            ]
        )

    def _add_compilation_with_unknown_reads(self, name: str) -> None:
        inputs = ExternalInputs(has_unknown_inputs=may_read_files(self._graph.get_elaboration_effects(name)))
        self.records.add_compilation(name, hash_artifacts(self._graph.modules[name].artifact_prefix), inputs, None)

    def _confirm_modules(self, batch: Iterable[str], confirmed_by_lake: Collection[str]) -> None:
        """Record the modules of `batch` that were compiled here or that Lake has confirmed, if nothing has changed."""
        confirmed_by_lake = set(confirmed_by_lake)
        for name in batch:
            compilation = self.compiler.compilations.get(name)
            if compilation and compilation.succeeded:
                self.records.add_compilation(name, compilation.output_hash, compilation.inputs, compilation.seconds)
            elif compilation or name not in confirmed_by_lake:
                continue
            if self.integrity_monitor.find_changed_sources([name]):
                invalidate_artifacts(self._graph.modules[name].artifact_prefix)
            else:
                self.records.mark_module_built(name)

    def _add_failures(self, batch: list[str], result: BuildResult) -> bool:
        """Record the modules of `batch` that failed. Returns False if Lake names none of them."""
        failed_modules = [name for name in batch if name in result.failures and name not in self.records.built]
        for name in failed_modules:
            log, compilation = "\n".join(result.failures[name]), self.compiler.compilations.get(name)
            has_source_error = bool(_POSITIONED_ERROR.search(log))
            if FILE_SYSTEM_ERROR.search(log) and (not has_source_error or not self._has_disk_space()):
                raise make_lake_error(log)
            if compilation:
                has_inputs, limit_violation = bool(compilation.inputs), compilation.limit_violation
            else:
                timed_out = Path(self._graph.modules[name].ir_prefix + ".setup.json") in result.timed_out
                has_inputs = may_read_files(self._graph.get_elaboration_effects(name))
                limit_violation = describe_timeout(self._session.config.timeout) if timed_out else None
            are_imports_built = self.records.are_imports_built(name)
            deterministic = has_source_error and not (has_inputs or limit_violation or _TRANSIENT_CAUSE.search(log))
            if are_imports_built or compilation:
                self.failures[name] = BuildFailure(log, deterministic, limit_violation)
            if are_imports_built and deterministic:
                self.records.add_failure(name, log)
        return any(name in self.failures for name in failed_modules)

    def _has_disk_space(self) -> bool:
        """Return whether the disk has space. Lean's message cannot show that, since a proof can print it too."""
        path = self._session.root / ".lake" / f"space-{os.urandom(6).hex()}"
        try:
            path.write_bytes(bytes(2**22))
        except OSError:
            return False
        finally:
            path.unlink(missing_ok=True)
        return True

    def _bisect_failures(self, batch: Sequence[str], log: str) -> None:
        """Find the modules of `batch` that are affected by a failed trusted dependency or custom Lake target."""
        if FILE_SYSTEM_ERROR.search(log) or "✖" not in log:
            raise make_lake_error(log)
        lake, groups = self._build_context.make_lake(), [batch]
        while groups:
            group = self._list_pending_modules(groups.pop())
            if group and not lake.run_command("build", "--no-build", *make_lake_targets(self._graph, group)).returncode:
                self._confirm_modules(group, group)
            if not (group := [name for name in group if name not in self.records.built]):
                continue
            if len(group) > 1:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            else:
                self.failures[group[0]] = BuildFailure(log)


def _take_command_line_batch(names: list[str]) -> list[str]:
    """Return as many of `names` as fit on one command line."""
    lengths = accumulate(len(name) + 12 for name in names)
    return [name for name, length in zip(names, lengths, strict=True) if length <= _MAX_COMMAND_LENGTH]
