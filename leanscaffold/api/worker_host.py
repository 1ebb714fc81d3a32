"""Keep Lean's imports loaded between commands, and analyse the workspace for each command that connects.

The host is the process that does so. Its `LeanProcessManager` owns the Lean processes.
"""

import contextlib
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from leanscaffold.api.analysis import WORKER_SOCKET_NAME, AnalysisOptions, analyse_workspace
from leanscaffold.api.worker_socket import (
    AnalysisRequest,
    ServerMessage,
    compute_settings_key,
    read_message,
    send_message,
    shorten_socket_path,
)
from leanscaffold.cache.store import WorkspaceCache
from leanscaffold.config import Config, Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.build.configuration import LakeConfiguration
from leanscaffold.lean.runner.process import ProcessGroup
from leanscaffold.lean.runtime import LeanProcessManager
from leanscaffold.lean.session import Session
from leanscaffold.progress import Progress
from leanscaffold.status.packing import pack_report
from leanscaffold.util.hashing import hash_values
from leanscaffold.workspace.policy import load_policy


class _ClientProgress(Progress):
    """Forwards progress to the client that is being served."""

    def __init__(self) -> None:
        self.connection: socket.socket | None = None
        self._lock = threading.Lock()

    def report_step(self, label: str, done: int = 0, total: int = 0) -> None:
        self.send_to_client(ServerMessage(step=(label, done, total)))

    def report_notice(self, message: str) -> None:
        self.send_to_client(ServerMessage(notice=message))

    def send_to_client(self, message: ServerMessage) -> None:
        with self._lock, contextlib.suppress(OSError):
            if connection := self.connection:
                send_message(connection, message)


class WorkerHost:
    """Serves one client at a time. After any failure the client does the work itself, and so reports the error."""

    def __init__(self, root: Path, config: Config, idle_timeout: float) -> None:
        self._root, self._idle_timeout = root, idle_timeout
        self._progress = _ClientProgress()
        self._context = Context(config, self._progress)
        self._runtime: LeanProcessManager | None = None
        self._runtime_processes: ProcessGroup | None = None  # other threads stop a build through it
        self._waiting_connections: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._executor = ThreadPoolExecutor(1)  # a sandbox ends with the thread that started it
        self._socket_path = WorkspaceCache(root, config.cache_directory).directory / WORKER_SOCKET_NAME
        self._listener: socket.socket | None = None
        self._socket_inode = 0
        if sys.platform == "linux":  # elsewhere there are no workers to keep
            with contextlib.suppress(OSError):
                self._start_listener()

    def _start_listener(self) -> None:
        self._socket_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._socket_path.unlink(missing_ok=True)  # a new host replaces the previous one
        with shorten_socket_path(self._socket_path) as address:
            self._listener = socket.create_server(address, family=socket.AF_UNIX)
        self._socket_inode = self._socket_path.stat().st_ino
        self._listener.settimeout(min(self._idle_timeout, 10**6) or None)
        threading.Thread(target=self._accept_clients, args=(self._listener,), daemon=True).start()

    def _accept_clients(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # raised once the host is closed
            while True:
                try:
                    connection = listener.accept()[0]
                except TimeoutError:
                    self._executor.submit(self._close_runtime)
                else:
                    threading.Thread(target=self._handle_client, args=(connection,), daemon=True).start()

    def _handle_client(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream:
            with contextlib.suppress(OSError, RuntimeError, msgspec.DecodeError):
                request = read_message(stream, AnalysisRequest)
                send_message(connection, ServerMessage())
                with self._lock:
                    self._waiting_connections.add(connection)
                self._executor.submit(self._serve_request, connection, request)
                stream.read(1)  # returns when either side closes the connection
            self._cancel_request(connection)

    def _cancel_request(self, connection: socket.socket) -> None:
        """Stop the build for `connection` if it is still running, as after Ctrl-C in the client."""
        with self._lock:
            self._waiting_connections.discard(connection)
            if self._progress.connection is connection and self._runtime_processes:
                self._runtime_processes.close()
                self._runtime_processes = None

    def _serve_request(self, connection: socket.socket, request: AnalysisRequest) -> None:
        try:
            policy = load_policy(self._root)
            if request.settings_key != compute_settings_key(self._context.config, policy):
                return
            with self._lock:
                if connection not in self._waiting_connections:
                    return
                self._progress.connection = connection
            options = AnalysisOptions(
                request.modules, request.replay, compute_locks=request.locks, use_blocked_by_bitsets=True
            )
            analysis = analyse_workspace(self._root, policy, options, self._context, self._get_runtime)
            with self._lock:
                self._progress.connection = None
            report = pack_report(analysis.report, analysis.locks)
            send_message(connection, ServerMessage(report=report, source_hash=hash_values(analysis.sources)))
            if self._runtime and self._runtime_processes:
                self._runtime.prepare_next_build()
        except Exception:
            self._close_runtime()
        finally:
            self._progress.connection = None
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _get_runtime(self, session: Session, configuration: LakeConfiguration) -> LeanProcessManager:
        """Return the warm runtime, or a new one if it was stopped, or `session` has found other settings."""
        runtime, expected_settings = self._runtime, (session.toolchain, configuration)
        if not (
            runtime
            and self._runtime_processes
            and (runtime.session.toolchain, runtime.configuration) == expected_settings
        ):
            self._close_runtime()
            runtime = self._runtime = LeanProcessManager(Session(self._root, self._context), configuration)
        with self._lock:
            if self._progress.connection not in self._waiting_connections:
                raise EnvironmentFailure("the run was stopped")
            self._runtime_processes = runtime.session.processes
        return runtime

    def _close_runtime(self) -> None:
        runtime, self._runtime, self._runtime_processes = self._runtime, None, None
        if runtime:
            runtime.session.close()

    def close(self) -> None:
        """Stop every process. Each waiting client then runs its own build."""
        if listener := self._listener:
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
                if self._socket_path.stat().st_ino == self._socket_inode:
                    self._socket_path.unlink()
            listener.close()
        for connection in list(self._waiting_connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            self._cancel_request(connection)
        self._executor.submit(self._close_runtime)
        self._executor.shutdown()
