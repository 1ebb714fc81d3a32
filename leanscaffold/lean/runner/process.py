"""Start Lean's programs with filtered environment variables, and kill them when the run ends."""

import contextlib
import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import psutil

from leanscaffold.config import Config
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.toolchain.discovery import Toolchain

type Command = Sequence[str | Path]

# Building runs the workspace's code, so this is an allow-list.
_ALLOWED_VARIABLE = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TERM|TMPDIR|TMP|TEMP|CI|XDG_(CACHE|CONFIG|DATA)_HOME"
    r"|CC|CXX|AR|CFLAGS|LDFLAGS|CPATH|(DY)?(LD_)?LIBRARY_PATH|PKG_CONFIG_PATH|SDKROOT|DEVELOPER_DIR|NIX_\w+"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE"
    r"|GIT_(SSL_CA(INFO|PATH)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|ALLOW_PROTOCOL|EXEC_PATH)"
    r"|ELAN_HOME|LEAN_(CC|AR|STACK_SIZE_KB)|LAKE_(NO_CACHE|PKG_URL_MAP)|MATHLIB_\w+"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERPROFILE|HOMEDRIVE|HOMEPATH|(LOCAL)?APPDATA|PROGRAMDATA",
    re.IGNORECASE,
)
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|KEY|PASSWORD|CREDENTIAL|AUTH|_SAS", re.IGNORECASE)


def is_passed_to_lean(variable: str) -> bool:
    return bool(_ALLOWED_VARIABLE.fullmatch(variable)) and not _SECRET_VARIABLE.search(variable)


def make_child_environment_variables(toolchain: Toolchain, config: Config) -> dict[str, str]:
    """Return the variables without tokens, keys or those of a git hook, and with `toolchain` first on PATH."""
    environment_variables = {name: value for name, value in config.environment.items() if is_passed_to_lean(name)}
    # The wrapper around Lean needs the system's basic programs, whatever the user's PATH is.
    directories = [
        str(toolchain.prefix / "bin"),
        environment_variables.get("PATH"),
        os.defpath if os.name == "posix" else None,
    ]
    environment_variables["PATH"] = os.pathsep.join(filter(None, directories))
    environment_variables["GIT_TERMINAL_PROMPT"] = "0"
    return environment_variables


class ProcessGroup:
    """The child processes of one session. Closing it kills them, whichever thread started them."""

    def __init__(self) -> None:
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False

    @contextlib.contextmanager
    def start_process(
        self, command: Command, directory: Path, environment_variables: Mapping[str, str], **streams: Any
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Yield a running process. It and its descendants are killed when the block exits."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        with self._lock:
            if self._closed:
                raise EnvironmentFailure("the run was stopped")
            process = subprocess.Popen(command, cwd=directory, env=environment_variables, **streams)
            self._processes.add(process)
        with contextlib.suppress(BrokenPipeError), process:
            try:
                yield process
            finally:
                self._processes.discard(process)
                if process.poll() is None:
                    kill_process_tree(process.pid)

    def run_process(
        self, command: Command, directory: Path, environment_variables: Mapping[str, str], timeout: float | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run `command` to its end, whatever the exit code. Raises `subprocess.TimeoutExpired`."""
        with self.start_process(command, directory, environment_variables) as process:
            stdout, stderr = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(
            command, process.returncode, stdout.decode(errors="replace"), stderr.decode(errors="replace")
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process in list(self._processes):
            kill_process_tree(process.pid)


def kill_process_tree(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        parent.suspend()  # or Lake would start another Lean between the listing and the kill
        for process in [*parent.children(recursive=True), parent]:
            with contextlib.suppress(psutil.Error):
                process.kill()


def describe_exit(exit_code: int) -> str:
    """Describe how a process ended. The sandbox reports signal N as the exit code 128 + N."""
    signal_number = -exit_code if exit_code < 0 else exit_code - 128 if 128 < exit_code < 160 else 0
    return f"was killed by signal {signal_number}" if signal_number else f"exited with code {exit_code}"


@contextlib.contextmanager
def call_periodically(interval: float, action: Callable[[], None]) -> Iterator[None]:
    """Call `action` in another thread every `interval` seconds while the block runs."""
    finished = threading.Event()

    def run_loop() -> None:
        while not finished.wait(interval):
            action()

    threading.Thread(target=run_loop, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
