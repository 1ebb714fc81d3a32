"""Fork servers: each has imported one header, or elaborated one prefix of a file, and forks a child for each job.

They run the probe. A root server has no parent, and imports only trusted modules: those of Lean and of the unedited
Mathlib. An import snapshot is its finished import, saved to disk. Plain Lean is a new `lean` process.
"""

import contextlib
import socket
import subprocess
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from leanscaffold.lean.runner.limits import Limits, enforce_limits
from leanscaffold.lean.runner.sandbox import Sandbox
from leanscaffold.lean.session import Session
from leanscaffold.lean.workers.channel import Channel, connect_child
from leanscaffold.lean.workers.prefixes import PrefixPlanner
from leanscaffold.lean.workers.snapshots import MIN_MODULES_FOR_SNAPSHOT, ImportSnapshotCache
from leanscaffold.syntax.header import read_header

# `import` and `prefix` start a fork server, `inspect` runs `probe inspect`, and `save` produces an import snapshot.
type Operation = Literal["import", "prefix", "elaborate", "compile", "inspect", "save"]

MAX_ROOT_SERVERS = 3
MAX_CHILD_SERVERS = 8  # for each server


class SourceRequest(msgspec.Struct, frozen=True, rename="camel"):
    """A file to elaborate."""

    file_name: str
    text: str
    setup: dict[str, object]  # as in the output of `lake setup-file`


@dataclass(frozen=True)
class JobOutput:
    files: Mapping[str, bytes] | None  # None if the process ended before it sent them
    limit_violation: str | None = None  # the limit that it exceeded
    needs_standalone_lean: bool = (
        False  # no worker could be started, or the header has a message that only Lean can give
    )


@dataclass(eq=False)
class ForkServer:
    """A process that forks a child for each job. Its thread runs until it stops, since the sandbox ends with that."""

    connection: socket.socket | None = None
    started: threading.Event = field(default_factory=threading.Event)
    stopped: threading.Event = field(default_factory=threading.Event)
    children: OrderedDict[Hashable, ForkServer] = field(default_factory=OrderedDict)
    active_job_count: int = 0  # including the jobs of its descendants
    has_forked: bool = False
    parent: ForkServer | None = None

    def wait_until_ready(self) -> bool:
        self.started.wait()
        return self.connection is not None and not self.stopped.is_set()

    def serve_jobs(self, connection: socket.socket | None) -> None:
        """Set `started`, and block until `stopped` is set. `connection` is None if the startup failed."""
        self.connection = connection
        self.started.set()
        self.stopped.wait()

    def stop_server(self) -> None:
        self.stopped.set()
        for child in list(self.children.values()):
            child.stop_server()


class WorkerPool:
    def __init__(
        self,
        session: Session,
        sandbox: Sandbox | None,
        environment_variables: Mapping[str, str],
        search_path: Sequence[str],
        probe_input_directory: Path,
        import_snapshots: ImportSnapshotCache,
    ) -> None:
        self.prefix_planner, self._import_snapshots = PrefixPlanner(), import_snapshots
        self._snapshot_writers: list[threading.Thread] = []
        self._session, self._sandbox, self._environment_variables = session, sandbox, environment_variables
        self._processes, self._search_path, self._probe_input_directory = (
            session.processes,
            search_path,
            probe_input_directory,
        )
        self._child_temp_directory = session.run_directory / "worker"  # each isolated child mounts its own here
        self._child_temp_directory.mkdir(exist_ok=True)
        self._root_servers: OrderedDict[Hashable, ForkServer] = OrderedDict()
        self._threads: list[threading.Thread] = []
        self._lock = threading.RLock()

    def get_root_server(self, imports: tuple[str, ...], options: Mapping[str, object]) -> ForkServer:
        """Return the server that imports the trusted modules `imports`. This does not wait for the import."""
        header = "".join(f"import {name}\n" for name in imports[1:])
        request = SourceRequest("header", header, make_module_setup("header", options))
        return self._get_server(
            None,
            imports,
            lambda server: self._run_root_server(
                server, request, self._import_snapshots.get_snapshot_directory(imports, options)
            ),
        )

    def find_root_server(self, imports: frozenset[str]) -> ForkServer | None:
        """Return the running server that has the most of `imports`, and no other."""
        with self._lock:
            keys = [key for key in self._root_servers if isinstance(key, tuple) and imports.issuperset(key)]
            return self._root_servers[max(keys, key=len)] if keys else None

    def get_header_server(self, root_server: ForkServer, imports_hash: str, request: SourceRequest) -> ForkServer:
        """Return the server that has also imported the rest of the header of `request`."""
        header = SourceRequest(request.file_name, request.text[: read_header(request.text).end], request.setup)
        return self.get_child_server(
            root_server, (imports_hash, repr(request.setup["options"])), "import", header, Limits()
        )

    def get_child_server(
        self, parent: ForkServer, key: Hashable, operation: Operation, request: SourceRequest, limits: Limits
    ) -> ForkServer:
        """Return the server that continues from `parent` with `request`. `key` identifies all that it depends on."""
        return self._get_server(parent, key, lambda server: self._run_child_server(server, operation, request, limits))

    def _get_server(self, parent: ForkServer | None, key: Hashable, run: Callable[[ForkServer], None]) -> ForkServer:
        servers, capacity = (parent.children, MAX_CHILD_SERVERS) if parent else (self._root_servers, MAX_ROOT_SERVERS)

        def run_server(server: ForkServer) -> None:
            try:
                run(server)
            finally:
                server.started.set()

        with self._lock:
            if key not in servers or servers[key].stopped.is_set():
                servers[key] = ForkServer(parent=parent)
                thread = threading.Thread(target=run_server, args=(servers[key],), daemon=True)
                self._threads = [*(other for other in self._threads if other.is_alive()), thread]
                thread.start()
            servers.move_to_end(key)
            idle_keys = [other for other, server in servers.items() if not server.active_job_count and other != key]
            for other in idle_keys[: max(0, len(servers) - capacity)]:
                servers.pop(other).stop_server()
            return servers[key]

    def _run_root_server(self, server: ForkServer, request: SourceRequest, snapshot_directory: Path) -> None:
        if self._import_snapshots.is_valid(snapshot_directory):
            with self._start_root_server(request, snapshot_directory) as (connection, module_count):
                if module_count:  # otherwise it is damaged, or has just been removed
                    server.serve_jobs(connection)
                    return
        start_time = time.time_ns()
        with self._start_root_server(request, None) as (connection, module_count):
            if module_count >= MIN_MODULES_FOR_SNAPSHOT and self._import_snapshots.record_import_and_check_repeat(
                snapshot_directory
            ):
                arguments = (
                    snapshot_directory,
                    lambda: self.run_job(server, "save", request, Limits()).files,
                    start_time,
                )
                writer_thread = threading.Thread(
                    target=self._import_snapshots.save_snapshot, args=arguments, daemon=True
                )
                writer_thread.start()
                self._snapshot_writers.append(writer_thread)
            server.serve_jobs(connection if module_count else None)

    @contextlib.contextmanager
    def _start_root_server(
        self, request: SourceRequest, snapshot_directory: Path | None
    ) -> Iterator[tuple[socket.socket, int]]:
        """Yield the connection to a new process, and the number of modules that it has imported: 0 if it failed."""
        directories = [self._probe_input_directory, self._child_temp_directory, *filter(None, [snapshot_directory])]
        sandbox_command = (
            self._sandbox.make_worker_command_prefix(directories, self._child_temp_directory) if self._sandbox else ()
        )
        command = [*sandbox_command, str(self._session.native_programs.probe), "worker"]
        message = self._make_message("import", request, self._child_temp_directory)
        message |= {
            "searchPath": self._import_snapshots.trusted_directories,
            "snapshotDirectory": snapshot_directory and str(snapshot_directory),
        }
        local_socket, child_socket = socket.socketpair()
        streams = {"stdin": child_socket, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with (
            local_socket,
            self._processes.start_process(command, self._session.root, self._environment_variables, **streams),
        ):
            child_socket.close()
            reply = b""
            with contextlib.suppress(OSError):
                local_socket.sendall(msgspec.json.encode(message) + b"\n")
                reply = local_socket.recv(32)
            yield local_socket, int(reply or 0)

    def _run_child_server(
        self, server: ForkServer, operation: Operation, request: SourceRequest, limits: Limits
    ) -> None:
        assert server.parent
        with self._fork_child(server.parent, operation, request) as child:
            if child is None:
                return
            channel, connection = child
            with self.use_server(server), enforce_limits(channel.pid, limits):
                line = channel.read_line()
            server.serve_jobs(connection if line.strip().isdigit() else None)

    @contextlib.contextmanager
    def use_server(self, server: ForkServer | None) -> Iterator[None]:
        """Keep `server` and its ancestors from being evicted."""
        used_servers = []
        while server:
            used_servers.append(server)
            server = server.parent
        with self._lock:
            for used_server in used_servers:
                used_server.active_job_count += 1
        try:
            yield
        finally:
            with self._lock:
                for used_server in used_servers:
                    used_server.active_job_count -= 1

    @contextlib.contextmanager
    def _fork_child(
        self, server: ForkServer, operation: Operation, request: SourceRequest
    ) -> Iterator[tuple[Channel, socket.socket] | None]:
        with contextlib.ExitStack() as stack:
            child = None
            if server.wait_until_ready() and server.connection:
                child = connect_child(server.connection, untrusted=operation not in ("inspect", "save"))
                if child is None:
                    server.connection = None
                    if server.has_forked:  # it has died, so the next request starts another
                        server.stop_server()
                server.has_forked |= child is not None
            if child:
                stack.callback(child[0].close)
                directory = self._child_temp_directory
                directory = directory if self._sandbox else stack.enter_context(self._session.make_temp_directory())
                child[0].send_request(self._make_message(operation, request, directory))
            yield child

    def _make_message(self, operation: Operation, request: SourceRequest, directory: Path) -> dict[str, object]:
        return msgspec.to_builtins(request) | {  # type: ignore[no-any-return]
            "operation": operation,
            "searchPath": self._search_path,
            "outputDirectory": str(directory),
            "inputDirectory": str(self._probe_input_directory),
            "isolate": self._sandbox is not None,
        }

    def run_job(self, server: ForkServer, operation: Operation, request: SourceRequest, limits: Limits) -> JobOutput:
        """Elaborate or compile one file in a child of `server`."""
        with self.use_server(server), self._fork_child(server, operation, request) as child:
            if child is None:
                return JobOutput(None, needs_standalone_lean=True)
            with enforce_limits(child[0].pid, limits) as status:
                files = child[0].read_files()
            if files and "needs-plain-lean" in files:
                return JobOutput(None, needs_standalone_lean=True)
            return JobOutput(None if status.limit_violation else files, status.limit_violation)

    @contextlib.contextmanager
    def fork_probe(self, server: ForkServer) -> Iterator[Channel | None]:
        """Yield a child of the root `server` that acts as `probe inspect`. No workspace code has run in either."""
        request = SourceRequest("", "", make_module_setup("inspect", {}))
        with self.use_server(server), self._fork_child(server, "inspect", request) as child:
            yield child[0] if child else None

    def stop_servers(self) -> None:
        with self._lock:
            while self._root_servers:
                self._root_servers.popitem()[1].stop_server()

    def wait_for_import_snapshots(self) -> None:
        for writer_thread in list(self._snapshot_writers):
            if writer_thread.is_alive():
                self._session.progress.report_step("Saving a snapshot of the imports, for later runs")
                writer_thread.join()

    def close(self) -> None:
        self.stop_servers()
        self._processes.close()
        for thread in [*self._threads, *self._snapshot_writers]:
            thread.join()


def make_module_setup(module: str, options: Mapping[str, object], package: str | None = None) -> dict[str, object]:
    """Return a module setup without artifacts, for which Lean finds the imports on its search path."""
    setup = {"name": module, "package": package, "options": dict(sorted(options.items()))}
    return setup | {"isModule": False, "importArts": {}, "dynlibs": [], "plugins": []}
