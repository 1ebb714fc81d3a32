"""Compile the probe and the access logger, once for each Lean.

The access logger is a preloaded C library that logs what a module reads.
"""

import os
import platform
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from leanscaffold.cache.entry import lock_entry, mark_complete, read_completion_key, touch_entry
from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.runner.process import ProcessGroup, make_child_environment_variables
from leanscaffold.lean.toolchain.discovery import Toolchain
from leanscaffold.syntax.header import read_header
from leanscaffold.util.hashing import hash_values, stat_file

ACCESS_LOG_VARIABLE = "LEANSCAFFOLD_ACCESS_LOG"
_SOURCE_DIRECTORY = Path(__file__).with_name("src")
# The worker repeats steps of the `lean` program, so it is used only where its output was compared with that program's.
_WORKER_VERSIONS = ("4.33.",)
_ACCESS_LOGGER_TEST = """#eval show IO Unit from do
  discard (System.FilePath.pathExists "a")
  discard (IO.FS.readFile "b").toBaseIO
  discard (System.FilePath.readDir "c").toBaseIO
  discard (IO.Process.output { cmd := "d" }).toBaseIO
"""


@dataclass(frozen=True)
class NativePrograms:
    probe: Path
    has_worker: bool  # whether the probe has the `worker` command
    access_logger: Path | None  # a library to preload, on the systems where it works


def get_native_programs_directory(context: Context) -> Path:
    return context.config.cache_directory / "probe"


def ensure_native_programs(toolchain: Toolchain, context: Context, processes: ProcessGroup) -> NativePrograms:
    """Return the programs for `toolchain`, and compile them if the cache lacks them."""
    sources = {
        path.relative_to(_SOURCE_DIRECTORY).as_posix(): path.read_text(encoding="utf-8")
        for path in _SOURCE_DIRECTORY.rglob("*.[lc]*")
    }
    sources_hash = hash_values(sources, toolchain.commit, toolchain.prefix)
    directory = get_native_programs_directory(context) / f"{toolchain.version}-{sources_hash[:16]}"
    probe = directory / ("probe.exe" if os.name == "nt" else "probe")
    worker, access_logger = directory / "worker", directory / "access_log.so"

    def hash_program_stats() -> str:
        return hash_values([stat_file(path) for path in (probe, worker, access_logger)])

    if read_completion_key(directory) != hash_program_stats():
        with lock_entry(directory, context.progress):
            if read_completion_key(directory) != hash_program_stats():
                context.progress.report_step(f"Compiling the probe, once for Lean {toolchain.version}")
                directory.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=directory) as temp_directory:
                    compiler = _Compiler(toolchain, context, processes, Path(temp_directory))
                    outputs = compiler.compile_programs(probe.name, worker.name, access_logger.name)
                    for path in (probe, worker, access_logger):
                        path.unlink(missing_ok=True)
                    for name in outputs:
                        Path(temp_directory, name).replace(directory / name)
                mark_complete(directory, hash_program_stats())
    touch_entry(directory)
    return NativePrograms(
        worker if worker.exists() else probe, worker.exists(), access_logger if access_logger.exists() else None
    )


@dataclass(frozen=True)
class _Compiler:
    toolchain: Toolchain
    context: Context
    processes: ProcessGroup
    directory: Path

    def compile_programs(self, probe: str, worker: str, access_logger: str) -> list[str]:
        """Compile what this system supports, and return the names of the outputs. The worker includes the probe."""
        is_supported = sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64")
        outputs = [access_logger] if is_supported and self._compile_access_logger(access_logger) else []
        supports_worker = outputs and self.toolchain.version.startswith(_WORKER_VERSIONS)
        if supports_worker and not self._compile_probe("WorkerMain", worker, _SOURCE_DIRECTORY / "Worker" / "fork.c"):
            return [*outputs, worker]
        if error := self._compile_probe("Main", probe):
            raise EnvironmentFailure(
                f"the probe does not compile with Lean {self.toolchain.version}:\n{error[-3000:]}",
                hint="If that names no fault of this machine, this Lean is not supported yet: please report it.",
            )
        return [*outputs, probe]

    def _run_tool(self, tool: str, *arguments: str | Path, **extra_variables: str) -> str | None:
        """Run a program of the toolchain, and return its output if it fails."""
        environment_variables = make_child_environment_variables(self.toolchain, self.context.config) | extra_variables
        command = [self.toolchain.prefix / "bin" / tool, *arguments]
        result = self.processes.run_process(command, self.directory, environment_variables)
        return f"{tool} failed: {result.stdout}{result.stderr}" if result.returncode else None

    def _compile_probe(self, main_module: str, output: str, *c_files: Path) -> str | None:
        """Compile `main_module` to `output`, and return the error output if that fails.

        Linking against Lean's shared libraries takes a third of the time and a thousandth of the space.
        """
        (self.directory / "Probe.lean").write_text(
            "import Lean\n" + "".join(read_module_bodies(main_module, {}).values()), encoding="utf-8"
        )
        library_directory = self.toolchain.prefix / "lib" / "lean"
        library_names = {
            path.name[len("lib") :].partition(".")[0] for path in library_directory.glob("lib[lI]*shared*")
        }
        flags = [
            "-leanshared",
            f"-L{library_directory}",
            *(f"-l{name}" for name in sorted(library_names) if "Lake" not in name),
        ]
        if os.name != "nt":
            flags += ["-Xlinker", "-rpath", "-Xlinker", str(library_directory)]
        return self._run_tool("lean", "Probe.lean", "-c", "probe.c") or self._run_tool(
            "leanc", "-O1", "-DNDEBUG", "probe.c", *c_files, "-o", output, *flags
        )

    def _compile_access_logger(self, output: str) -> bool:
        """Compile the access logger, and return whether it records each kind of access that this Lean makes."""
        log = self.directory / "accesses"
        (self.directory / "Test.lean").write_text(_ACCESS_LOGGER_TEST, encoding="utf-8")
        flags = ["-O1", "-shared", "-leanshared", "-fPIC", "-fno-builtin", "-w"]
        extra_variables = {"LD_PRELOAD": str(self.directory / output), ACCESS_LOG_VARIABLE: str(log)}
        if self._run_tool("leanc", *flags, _SOURCE_DIRECTORY / "access_log.c", "-o", output):
            return False
        if self._run_tool("lean", "Test.lean", **extra_variables) or not log.exists():
            return False
        # Each log record is a kind (F for a path, X for a program) followed by a name from `_ACCESS_LOGGER_TEST`.
        return {b"Fa", b"Fb", b"Fc", b"Xd"} <= set(log.read_bytes().split(b"\0"))


def read_module_bodies(module: str, bodies: dict[str, str]) -> dict[str, str]:
    """Return each file without its header, after those that it imports. As one file they import Lean only once."""
    if module != "Lean" and module not in bodies:
        text = _SOURCE_DIRECTORY.joinpath(module.replace(".", "/") + ".lean").read_text(encoding="utf-8")
        header = read_header(text)
        for import_statement in header.imports:
            read_module_bodies(import_statement.module, bodies)
        bodies[module] = text[header.end :]
    return bodies
