"""Elaborate one file outside Lake, for its messages, its goals and the constants that did elaborate."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import msgspec

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.compilation import read_output_file
from leanscaffold.lean.build.graph import BuildModule
from leanscaffold.lean.build.worker_compiler import get_imports_worth_preloading, predict_compile_request
from leanscaffold.lean.build.worker_job import WorkerJob, run_worker_job
from leanscaffold.lean.probe.client import ProbeError, make_exit_error
from leanscaffold.lean.probe.protocol import ElaborationReply
from leanscaffold.lean.runner.lake import FILE_SYSTEM_ERROR, make_lake_error
from leanscaffold.lean.runner.limits import Limits, enforce_limits
from leanscaffold.lean.workers.pool import SourceRequest
from leanscaffold.model.facts import Diagnostic

_OUTPUT_FILES = ("result.json", "constants.olean", "accesses")


@dataclass(frozen=True)
class Elaboration:
    reply: ElaborationReply
    olean_bytes: bytes  # a compiled module for the probe
    access_log: bytes | None = None

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        messages = (message for message in self.reply.messages if message.severity == "error")
        return tuple(Diagnostic((message.pos.line, message.pos.column), message.data) for message in messages)


def parse_elaboration(files: Mapping[str, bytes]) -> Elaboration:
    """Read the output files of `probe elaborate`. Raises `ProbeError`."""
    try:
        reply = msgspec.json.decode(files.get("result.json", b""), type=ElaborationReply)
    except msgspec.DecodeError as error:
        raise ProbeError("Lean ended without a result") from error
    return Elaboration(reply, files.get("constants.olean", b""), files.get("accesses"))


def elaborate_source(
    build_context: BuildContext, request: SourceRequest, limits: Limits, *, is_candidate: bool = False
) -> Elaboration:
    """Elaborate `request` in a new process. Raises `ProbeError`.

    With `is_candidate`, the text is not a file of the workspace, and its code can write nothing there.
    """
    with build_context.session.make_temp_directory() as directory:
        extra_fields = {"searchPath": build_context.configuration.search_path, "outputDirectory": str(directory)}
        encoded_request = msgspec.json.encode(msgspec.to_builtins(request) | extra_fields) + b"\n"
        command = [
            *build_context.make_isolation_prefix(directory, can_write_lake_directory=not is_candidate),
            str(build_context.native_programs.probe),
            "elaborate",
        ]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        with (
            build_context.session.processes.start_process(
                command, build_context.root, build_context.environment_variables, **streams
            ) as process,
            enforce_limits(process.pid, limits) as status,
        ):
            stderr = process.communicate(encoded_request)[1].decode(errors="replace")
        files = {name: content for name in _OUTPUT_FILES if (content := read_output_file(directory / name)) is not None}
    if status.limit_violation:
        raise ProbeError(status.limit_violation, exceeded_limit=True)
    if process.returncode and FILE_SYSTEM_ERROR.search(stderr):
        raise make_lake_error(stderr)
    if process.returncode or "result.json" not in files:
        raise make_exit_error(process.returncode, stderr)
    return parse_elaboration(files)


def elaborate_module(build_context: BuildContext, module: BuildModule) -> tuple[Elaboration, bool]:
    """Elaborate `module` with the options that Lake would give it. Raises `ProbeError`.

    Also returns whether the result depends on its source and imports alone.
    """
    location, start_time = module.source.location, time.time_ns()
    result = build_context.make_lake().run_command("setup-file", location.path, "--no-build")
    if result.returncode:
        raise make_exit_error(result.returncode, result.stderr)
    setup, lakefile = msgspec.json.decode(result.stdout.splitlines()[-1]), module.package.lakefile
    options = lakefile.get_command_line_options(location.lean_lib) | lakefile.get_setup_options(location.lean_lib)
    setup |= {"name": module.name, "options": options | setup.get("options", {})}
    request = SourceRequest(location.path, module.source.text, setup)
    elaboration = elaborate_source(build_context, request, Limits(build_context.session.config.timeout))
    effects = build_context.graph.get_elaboration_effects(module.name)
    return elaboration, not build_context.get_external_inputs(
        elaboration.access_log, effects, start_time, [location.path]
    )


def elaborate_for_goals(build_context: BuildContext, module: BuildModule) -> tuple[Elaboration, bool]:
    """Elaborate `module` in a worker, which avoids a call to Lake, or else with `elaborate_module`."""
    preloaded_imports, request = get_imports_worth_preloading(build_context, module), predict_compile_request(module)
    if not preloaded_imports or not request:
        return elaborate_module(build_context, module)
    job = WorkerJob("elaborate", request, module.direct_imports, preloaded_imports)
    result = run_worker_job(build_context, job, Limits(build_context.session.config.timeout))
    if result.output.limit_violation:
        raise ProbeError(result.output.limit_violation, exceeded_limit=True)
    if result.output.files is None:
        return elaborate_module(build_context, module)
    elaboration, effects = (
        parse_elaboration(result.output.files),
        build_context.graph.get_elaboration_effects(module.name),
    )
    return elaboration, not build_context.get_external_inputs(
        elaboration.access_log, effects, result.start_time, [request.file_name]
    )


def may_silence_sorries(module: BuildModule) -> bool:
    """Return whether `module` has an `example`, and its text or its options mention the warning about a sorry."""
    text, lakefile, library = module.source.text, module.package.lakefile, module.source.location.lean_lib
    if "example" not in text:
        return False
    options = lakefile.get_setup_options(library) | lakefile.get_command_line_options(library)
    return "warn.sorry" in text or any(name.endswith("warn.sorry") for name in options)


def map_modules_in_parallel[T](
    build_context: BuildContext, progress_label: str, function: Callable[[str], T], names: Sequence[str]
) -> Iterator[T]:
    """Yield `function` of each of `names` in order, computed in parallel, with progress under `progress_label`."""
    executor = ThreadPoolExecutor(build_context.session.job_count)
    try:
        for index, future in enumerate([executor.submit(function, name) for name in names]):
            build_context.session.progress.report_step(progress_label, index, len(names))
            yield future.result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
