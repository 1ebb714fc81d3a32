"""A `lake build` whose compilations this process runs. It can start in advance, and pause at the first source."""

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future
from pathlib import Path

from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.build.graph import BuildGraph
from leanscaffold.lean.build.wrapper import CompileFunction, LeanOutput, serve_compilations
from leanscaffold.lean.runner.lake import BuildResult, LakeJob, read_build_output
from leanscaffold.util.hashing import INODE_INDEX, stat_file

_PAUSE_VARIABLE = "LEANSCAFFOLD_PAUSE_FIFO"  # read by `access_log.c`


class LakeBuild(contextlib.ExitStack):
    """Closing it stops Lake. The thread that creates it has to outlive it, since the sandbox ends with that thread."""

    def __init__(self, build_context: BuildContext, modules: Sequence[str], *, paused: bool = False) -> None:
        """Start Lake. If `paused`, it checks the dependencies, and reads no workspace source before `finish_build`."""
        super().__init__()
        self.modules, self._mount_state = frozenset(modules), _get_mount_state(build_context)
        self._compile_function_future: Future[CompileFunction] = Future()
        with contextlib.ExitStack() as stack:
            directory = stack.enter_context(build_context.session.make_temp_directory())
            # `wrapper` is a script that Lake runs in place of `lean`, and that forwards each compilation to this
            # process.
            wrapper = stack.enter_context(
                serve_compilations(build_context.session.toolchain, directory, self._handle_compilation)
            )
            stack.callback(self._compile_function_future.cancel)
            lake = build_context.make_lake([wrapper.directory], [wrapper.request_directory])
            lake_targets, extra_variables = (
                make_lake_targets(build_context.graph, modules),
                dict(wrapper.environment_variables),
            )
            self._pause_fifo = directory / "pause"
            if paused:
                os.mkfifo(self._pause_fifo)
                extra_variables |= {
                    "LD_PRELOAD": str(build_context.native_programs.access_logger),
                    _PAUSE_VARIABLE: str(self._pause_fifo),
                }
                lake_targets = [
                    *(f"+{name}" for name in build_context.graph.list_trusted_package_imports()),
                    *lake_targets,
                ]
            self._process = stack.enter_context(lake.start_build(lake_targets, extra_variables))
            self.enter_context(stack.pop_all())

    def _handle_compilation(self, arguments: Sequence[str], directory: Path) -> LeanOutput:
        try:
            compile_module = self._compile_function_future.result()
        except CancelledError:
            return LeanOutput(1)
        return compile_module(arguments, directory)

    def can_resume(self, build_context: BuildContext) -> bool:
        """Return whether this paused Lake still runs, and sees the directories that a new one would."""
        return self._process.poll() is None and self._mount_state == _get_mount_state(build_context)

    def finish_build(self, compile_module: CompileFunction, on_job: Callable[[LakeJob], None]) -> BuildResult:
        self._compile_function_future.set_result(compile_module)
        if self._pause_fifo.exists():
            self.callback(os.close, os.open(self._pause_fifo, os.O_RDWR))
        return read_build_output(self._process, on_job)


def make_lake_targets(graph: BuildGraph, names: Iterable[str]) -> list[str]:
    return [f"/+{name}" if graph.modules[name].package is graph.root_package else f"+{name}" for name in names]


def _get_mount_state(build_context: BuildContext) -> object:
    """Return what cannot change for a running Lake: its sandbox, and the inodes that are mounted there."""
    paths = [build_context.root, build_context.root / ".lake", build_context.root / ".lake" / "packages"]
    paths += build_context.sandbox.build_directories if build_context.sandbox else ()
    return build_context.sandbox, [stat and stat[INODE_INDEX] for stat in map(stat_file, paths)]
