"""Compile one module for Lake, isolated from all others: in a worker if its output equals that of `lean`.

An access log lists the files and environment variables that a compilation read.
"""

import os
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.graph import BuildModule
from leanscaffold.lean.build.inputs import ExternalInputs
from leanscaffold.lean.build.worker_compiler import WorkerCompiler
from leanscaffold.lean.build.wrapper import LeanOutput
from leanscaffold.lean.runner.artifacts import IMPORTED_SUFFIXES, hash_artifacts
from leanscaffold.lean.runner.limits import Limits, enforce_limits

_OUTPUT_SUFFIXES = {"-o": ".olean", "-i": ".ilean", "-c": ".c", "-b": ".bc"}
_PARTIAL_RESULT_FILES = ("result.json", "constants.olean")


@dataclass(frozen=True)
class Compilation:
    succeeded: bool
    output_hash: str
    inputs: ExternalInputs
    seconds: float
    limit_violation: str | None  # the limit that it exceeded
    partial_result_files: Mapping[str, bytes] = field(default_factory=dict)  # after errors, those of `probe elaborate`


@dataclass(frozen=True)
class _LeanInvocation:
    """Lake's command line for Lean."""

    arguments: Sequence[str]

    def get_flag_value(self, flag: str) -> str:
        return self.arguments[self.arguments.index(flag) + 1] if flag in self.arguments[:-1] else ""

    @property
    def source(self) -> str:
        return self.arguments[self.arguments.index("-o") - 1]

    @property
    def has_only_standard_flags(self) -> bool:
        """Whether it has no argument besides the source and the usual flags."""
        return [*self.arguments[1::2]] == ["-o", "-i", "-c", "--setup", "--json"]

    def get_output_paths(self) -> dict[str, str]:
        """Return the path at which Lake expects each file, by suffix, in the order in which Lean writes them."""
        prefix = self.get_flag_value("-o").removesuffix(".olean")
        output_paths = {suffix: prefix + suffix for suffix in IMPORTED_SUFFIXES}
        return output_paths | {
            suffix: path for flag, suffix in _OUTPUT_SUFFIXES.items() if (path := self.get_flag_value(flag))
        }


@dataclass(frozen=True)
class _CompilerRun:
    exit_code: int
    stdout: bytes
    stderr: bytes
    access_log: bytes | None
    start_time: int  # in nanoseconds since the epoch
    seconds: float
    limit_violation: str | None
    partial_result_files: Mapping[str, bytes] = field(default_factory=dict)


class ModuleCompiler:
    def __init__(self, build_context: BuildContext, pending_modules: Iterable[str]) -> None:
        """Prepare to compile `pending_modules`."""
        self._build_context, self._graph = build_context, build_context.graph
        self._limits = Limits(build_context.session.config.timeout)
        self._modules_by_olean = {module.artifact_prefix + ".olean": module for module in self._graph.modules.values()}
        self.compilations: dict[str, Compilation] = {}
        self.has_recompiled_mathlib = False  # or one of its dependencies; a process that has imported it is stale
        self._job_semaphore = threading.Semaphore(build_context.session.job_count)
        self.worker_compiler = WorkerCompiler(build_context, pending_modules, self._job_semaphore)

    def compile_module(self, arguments: Sequence[str], directory: Path) -> LeanOutput:
        """Compile as `lean` does for `arguments`, but write the output files to `directory`."""
        invocation, output_directory = _LeanInvocation(arguments), directory / "output"
        module = self._modules_by_olean.get(os.path.normpath(invocation.get_flag_value("-o")))
        if module and os.path.realpath(invocation.source) != os.path.realpath(module.source.location.path):
            return LeanOutput(1, stderr=f"{module.name} was expected to have the source {module.source.file}".encode())
        if module is None:
            self.has_recompiled_mathlib = True
            self.worker_compiler.stop_workers()
        output_directory.mkdir()
        output_paths = invocation.get_output_paths()
        compiler_run = module and self._run_worker(module, invocation, output_directory)
        compiler_run = compiler_run or self._run_lean(invocation, output_directory)
        outputs = {destination: output_directory / f"module{suffix}" for suffix, destination in output_paths.items()}
        outputs = {destination: path for destination, path in outputs.items() if path.is_file(follow_symlinks=False)}
        exit_code = compiler_run.exit_code or int(invocation.get_flag_value("-o") not in outputs)
        if module:
            source_and_setup_files = [invocation.source, invocation.get_flag_value("--setup")]
            effects = self._graph.get_elaboration_effects(module.name)
            inputs = self._build_context.get_external_inputs(
                compiler_run.access_log, effects, compiler_run.start_time, source_and_setup_files
            )
            for path in set(output_directory.glob("module*")) - set(outputs.values()):
                path.rename(path.with_name(f"ignored-{path.name}"))
            output_hash = hash_artifacts(str(output_directory / "module"))
            self.compilations[module.name] = Compilation(
                not exit_code,
                output_hash,
                inputs,
                compiler_run.seconds,
                compiler_run.limit_violation,
                compiler_run.partial_result_files,
            )
        return LeanOutput(exit_code, compiler_run.stdout, compiler_run.stderr, {} if exit_code else outputs)

    def _run_lean(self, invocation: _LeanInvocation, directory: Path) -> _CompilerRun:
        build_context, arguments = self._build_context, list(invocation.arguments)
        for flag, suffix in _OUTPUT_SUFFIXES.items():
            if flag in arguments[:-1]:
                arguments[arguments.index(flag) + 1] = str(directory / f"module{suffix}")
        command = [
            *build_context.make_isolation_prefix(directory),
            str(build_context.session.toolchain.prefix / "bin" / "lean"),
        ]
        start_time = time.time_ns()
        with (
            self._job_semaphore,
            build_context.session.processes.start_process(
                [*command, *arguments], build_context.root, build_context.environment_variables
            ) as lean,
            enforce_limits(lean.pid, self._limits) as status,
        ):
            stdout, stderr = lean.communicate()
        exit_code = 128 - lean.returncode if lean.returncode < 0 else lean.returncode
        access_log = read_output_file(directory / "accesses")
        return _CompilerRun(exit_code, stdout, stderr, access_log, start_time, status.seconds, status.limit_violation)

    def _run_worker(self, module: BuildModule, invocation: _LeanInvocation, directory: Path) -> _CompilerRun | None:
        """Compile `module` in a worker. Returns None if it needs a new `lean` process."""
        setup_file = Path(invocation.get_flag_value("--setup"))
        result = invocation.has_only_standard_flags and self.worker_compiler.compile_module(
            module, invocation.source, setup_file
        )
        if not result:
            return None
        files = result.output.files or {}
        for name in ("module.olean", "module.ilean", "module.c"):
            if name in files:
                (directory / name).write_bytes(files[name])
        return _CompilerRun(
            int("module.olean" not in files),
            files.get("stdout", b""),
            files.get("stderr", b""),
            files.get("accesses"),
            result.start_time,
            result.seconds,
            result.output.limit_violation,
            {name: files[name] for name in _PARTIAL_RESULT_FILES if name in files},
        )


def read_output_file(path: Path) -> bytes | None:
    """Read a file that a module's code may have replaced with a link or a device."""
    return path.read_bytes() if path.is_file(follow_symlinks=False) else None
