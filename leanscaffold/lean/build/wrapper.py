"""A replacement for `lean` that passes each compilation of `lake build` to this process, and installs the result.

Lake gets a copy of the toolchain whose `bin/lean` is a shell script. The script writes its arguments to a file, sends
its process ID through a FIFO, waits, and then runs the commands that this process has left for it.
"""

import contextlib
import os
import shlex
import shutil
import stat
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leanscaffold.lean.toolchain.discovery import Toolchain

_SCRIPT = """#!/bin/sh
unset LAKE_OVERRIDE_LEAN LEAN_SYSROOT LD_PRELOAD
case " $* " in
  " --githash ") echo {commit}; exit;;
  *" --setup "*) ;;
  *) exec {lean} "$@";;
esac
cd {requests} && printf '%s\\0' "$@" > $$.arguments && mkfifo $$.done && echo $$ > queue && read -r result < $$.done &&
  cd {results}/"$result" && . ./finish
exit 1
"""


@dataclass(frozen=True)
class LeanOutput:
    exit_code: int
    stdout: bytes = b""
    stderr: bytes = b""
    files: Mapping[str, Path] = field(default_factory=dict)  # by the path that Lake expects each at


type CompileFunction = Callable[[Sequence[str], Path], LeanOutput]


@dataclass(frozen=True)
class LeanWrapper:
    directory: Path  # Lake needs read access
    request_directory: Path  # Lake needs write access
    environment_variables: Mapping[str, str]


@contextlib.contextmanager
def serve_compilations(toolchain: Toolchain, directory: Path, compile_module: CompileFunction) -> Iterator[LeanWrapper]:
    """Yield a wrapper that calls `compile_module` with Lean's arguments and an empty directory, in a thread each."""
    request_directory, results_directory = directory / "requests", directory / "results"
    for path in (request_directory, results_directory):
        path.mkdir()
    os.mkfifo(request_directory / "queue")
    sysroot = _write_sysroot(toolchain, directory / "toolchain", request_directory, results_directory)
    errors: list[BaseException] = []
    threads: list[threading.Thread] = []
    finished_requests: list[tuple[str, Path]] = []

    def handle_request(pid: str, result_directory: Path) -> None:
        try:
            result_directory.mkdir()
            with open(
                _open_request_file(request_directory / f"{pid}.arguments", os.O_RDONLY, stat.S_ISREG), "rb"
            ) as stream:
                arguments = [os.fsdecode(argument) for argument in stream.read().split(b"\0")[:-1]]
            _write_result(compile_module(arguments, result_directory), result_directory, pid, request_directory)
        except BaseException as error:
            errors.append(error)
        with contextlib.suppress(OSError):  # the FIFO stays open, so it buffers the line until the script reads it
            descriptor = _open_request_file(request_directory / f"{pid}.done", os.O_RDWR, stat.S_ISFIFO)
            reply_descriptors[pid] = descriptor
            os.write(descriptor, f"{result_directory.name}\n".encode())
        finished_requests.append((pid, result_directory))

    def remove_installed_results() -> None:
        for pid, result_directory in list(finished_requests):
            if not (request_directory / f"{pid}.done").exists():
                finished_requests.remove((pid, result_directory))
                shutil.rmtree(result_directory, ignore_errors=True)
                if pid in reply_descriptors:
                    os.close(reply_descriptors.pop(pid))

    def read_queue() -> None:
        for index, line in enumerate(iter(request_queue.readline, b"\n")):
            remove_installed_results()
            if line.strip().isdigit():
                arguments = (line.strip().decode(), results_directory / str(index))
                threads.append(threading.Thread(target=handle_request, args=arguments, daemon=True))
                threads[-1].start()

    reply_descriptors: dict[str, int] = {}
    with (request_directory / "queue").open("r+b", buffering=0) as request_queue:
        reader_thread = threading.Thread(target=read_queue, daemon=True)
        reader_thread.start()
        try:
            yield LeanWrapper(
                directory, request_directory, {"LAKE_OVERRIDE_LEAN": "true", "LEAN_SYSROOT": str(sysroot)}
            )
            for thread in threads:
                thread.join()
        finally:
            request_queue.write(b"\n")
            reader_thread.join()
            while reply_descriptors:
                os.close(reply_descriptors.popitem()[1])
    if errors:
        raise errors[0]


def _open_request_file(path: Path, mode: int, has_expected_type: Callable[[int], bool]) -> int:
    """Open a file that a sandboxed process has created, which may have been replaced with a link or a device."""
    descriptor = os.open(path, mode | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not has_expected_type(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise PermissionError(f"{path} has the wrong file type")
    return descriptor


def _write_result(output: LeanOutput, directory: Path, pid: str, request_directory: Path) -> None:
    commands = [
        f"cp {shlex.join([str(source), destination])} || exit 1" for destination, source in output.files.items()
    ]
    for name, content, redirection in (("stdout", output.stdout, ""), ("stderr", output.stderr, " >&2")):
        if content:
            (directory / name).write_bytes(content)
            commands.append(f"cat {name}{redirection}")
    commands += [
        shlex.join(["rm", str(request_directory / f"{pid}.done"), str(request_directory / f"{pid}.arguments")])
    ]
    (directory / "finish").write_bytes(os.fsencode("\n".join([*commands, f"exit {output.exit_code}\n"])))


def _write_sysroot(toolchain: Toolchain, sysroot: Path, request_directory: Path, results_directory: Path) -> Path:
    (sysroot / "bin").mkdir(parents=True)
    paths = {"lean": toolchain.prefix / "bin" / "lean", "requests": request_directory, "results": results_directory}
    script = _SCRIPT.format(commit=toolchain.commit, **{name: shlex.quote(str(path)) for name, path in paths.items()})
    (sysroot / "bin" / "lean").write_bytes(os.fsencode(script))
    (sysroot / "bin" / "lean").chmod(0o755)
    for toolchain_path in [*toolchain.prefix.iterdir(), *(toolchain.prefix / "bin").iterdir()]:
        with contextlib.suppress(FileExistsError):
            (sysroot / toolchain_path.relative_to(toolchain.prefix)).symlink_to(toolchain_path)
    return sysroot
