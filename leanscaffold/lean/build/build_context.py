"""A workspace that is ready to be built: its configuration, its modules, and the means to run Lean on them."""

import os
from collections.abc import Iterable, Iterator
from copy import replace
from pathlib import Path

from leanscaffold.cache.paths import SNAPSHOTS_SUBDIRECTORY
from leanscaffold.errors import InputError
from leanscaffold.lean.build.configuration import LakeConfiguration
from leanscaffold.lean.build.graph import BuildGraph, Package
from leanscaffold.lean.build.inputs import ExternalInputs, parse_access_log
from leanscaffold.lean.native.compiler import ACCESS_LOG_VARIABLE
from leanscaffold.lean.runner.artifacts import stat_artifacts
from leanscaffold.lean.runner.lake import Lake
from leanscaffold.lean.runner.process import make_child_environment_variables
from leanscaffold.lean.runner.sandbox import Sandbox
from leanscaffold.lean.session import Session
from leanscaffold.lean.workers.pool import WorkerPool
from leanscaffold.lean.workers.snapshots import ImportSnapshotCache
from leanscaffold.syntax.effects import ElaborationEffect, find_executable_token, may_read_files
from leanscaffold.util.hashing import hash_values
from leanscaffold.workspace.lakefile import get_lakefile_path

_BUILD_SUBDIRECTORIES = {"lib", "ir", "bin"}


class BuildContext:
    def __init__(
        self,
        session: Session,
        configuration: LakeConfiguration,
        graph: BuildGraph,
        previous_build_context: BuildContext | None = None,
    ) -> None:
        """`previous_build_context` has the same session and configuration, and its workers are kept."""
        self.session, self.configuration, self.graph = session, configuration, graph
        self.root, self.native_programs = session.root, session.native_programs
        self.sandbox = self._make_sandbox()
        self.environment_variables = make_child_environment_variables(session.toolchain, session.config)
        self.environment_variables["LEAN_PATH"] = os.pathsep.join(configuration.search_path[:-1])
        self.probe_input_directory = session.run_directory / "inputs"  # modules cannot read it
        self.probe_input_directory.mkdir(exist_ok=True)
        is_same_sandbox = previous_build_context and previous_build_context.sandbox == self.sandbox
        self.workers: WorkerPool | None = (
            previous_build_context.workers if previous_build_context and is_same_sandbox else self._make_workers()
        )

    def _make_sandbox(self) -> Sandbox | None:
        sandbox, packages = self.session.make_sandbox(), self.graph.packages
        if sandbox is None:
            return None
        real_paths = (Path(os.path.realpath(module.source.location.path)) for module in self.graph.modules.values())
        external_sources = (
            path for path in real_paths if not any(path.is_relative_to(package.directory) for package in packages)
        )
        custom_target_candidates = (
            package
            for package in packages
            if package.lakefile.has_non_source_inputs and not package.is_unedited_checkout
        )
        return replace(
            sandbox,
            build_directories=tuple(path for package in packages for path in _list_custom_directories(package)),
            custom_target_packages=tuple(
                package.directory
                for package in custom_target_candidates
                if get_lakefile_path(package.directory).suffix == ".lean"
            ),
            source_paths=tuple(
                sorted(
                    {
                        path if sandbox.distrusts_lakefiles else path.parent
                        for path in external_sources
                        if path.suffix == ".lean"
                    }
                )
            ),
        )

    def _make_workers(self) -> WorkerPool | None:
        """Return the pool of workers, or None where they cannot be used."""
        if not self.native_programs.has_worker or self.session.config.environment.get("LEANSCAFFOLD_NO_SNAPSHOTS"):
            return None
        environment_variables = self.environment_variables | {"LD_PRELOAD": str(self.native_programs.access_logger)}
        session, search_path = self.session, self.configuration.search_path
        directory = session.config.cache_directory / SNAPSHOTS_SUBDIRECTORY
        trusted_directories = list(map(os.path.realpath, self.graph.trusted_directories))
        import_snapshots = ImportSnapshotCache(directory, self.native_programs.probe, trusted_directories)
        pool = WorkerPool(
            session, self.sandbox, environment_variables, search_path, self.probe_input_directory, import_snapshots
        )
        session.callback(pool.close)
        session.push(lambda error_type, *_: None if error_type else pool.wait_for_import_snapshots())
        return pool

    def hash_imports(self, direct_imports: tuple[str, ...]) -> str:
        """Return a hash that identifies the state of a process that has imported `direct_imports`."""
        names = sorted(self.graph.get_import_closure(filter(self.graph.modules.__contains__, direct_imports)))
        return hash_values(direct_imports, [stat_artifacts(self.graph.modules[name].artifact_prefix) for name in names])

    def make_lake(self, readable_paths: Iterable[Path] = (), writable_paths: Iterable[Path] = ()) -> Lake:
        sandbox_command = self.sandbox.make_lake_command_prefix(readable_paths, writable_paths) if self.sandbox else ()
        return self.session.make_lake(sandbox_command, self.configuration.lake_options)

    def make_isolation_prefix(self, output_directory: Path, *, can_write_lake_directory: bool = True) -> list[str]:
        """Return the start of a command line that runs a module's code, and logs its reads in `output_directory`."""
        command = list(
            self.sandbox.make_module_command_prefix(output_directory, can_write_lake_directory=can_write_lake_directory)
            if self.sandbox
            else ()
        )
        if access_logger := self.native_programs.access_logger:
            command += ["env", f"LD_PRELOAD={access_logger}", f"{ACCESS_LOG_VARIABLE}={output_directory / 'accesses'}"]
        return command

    def get_external_inputs(
        self,
        access_log: bytes | None,
        effects: ElaborationEffect,
        start_time: int,
        source_and_setup_files: Iterable[str],
    ) -> ExternalInputs:
        """Return what a module read. Without `access_log`, that is unknown if its `effects` allow reading files."""
        if access_log is None or not self.native_programs.access_logger:
            return ExternalInputs(has_unknown_inputs=may_read_files(effects))
        session = self.session
        ignored_paths: list[str | Path] = [
            *source_and_setup_files,
            *self.configuration.search_path,
            session.toolchain.prefix,
            session.run_directory,
        ]
        ignored_paths.append(self.native_programs.probe.parent)
        return parse_access_log(
            access_log,
            self.root,
            session.config,
            ignored_paths=ignored_paths,
            start_time=start_time,
            is_sandboxed=bool(self.sandbox),
        )

    def find_reason_not_to_elaborate(self, text: str, *, is_third_party: bool) -> str | None:
        """Return why `text` must not be elaborated: it is from a third party and can run code without a sandbox."""
        if self.sandbox or self.session.config.sandbox is False or not is_third_party:
            return None
        token = find_executable_token(text)
        return token and (
            f"it is not your own file and can run code (`{token}`), and no sandbox is available; "
            "read it, and pass --no-sandbox to check it"
        )


def _list_custom_directories(package: Package) -> Iterator[Path]:
    """Yield the build directories of `package` that are outside its `.lake`."""
    build_directory = package.lakefile.get_build_directory(package.directory)
    output_directories = [package.library_directory, package.ir_directory]
    if not package.directory.is_relative_to(build_directory):
        output_directories = [
            build_directory,
            *(path for path in output_directories if not path.is_relative_to(build_directory)),
        ]
    for directory in output_directories:
        if directory.is_relative_to(package.directory / ".lake" / "build"):
            continue
        is_inside = directory.resolve().is_relative_to(package.directory.resolve()) and directory != package.directory
        if not is_inside and directory.is_dir() and {path.name for path in directory.iterdir()} - _BUILD_SUBDIRECTORIES:
            raise InputError(
                f"the build directory {directory} is outside the package and has other files in it",
                file=str(get_lakefile_path(package.directory)),
                hint="The sandbox does not make it writable. Choose an empty `buildDir`, or pass --no-sandbox.",
            )
        yield directory
