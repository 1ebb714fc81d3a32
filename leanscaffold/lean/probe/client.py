"""Run `probe inspect`, which decodes compiled modules, replays them through the kernel and compares statements."""

import contextlib
import hashlib
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from copy import replace
from pathlib import Path

import msgspec

from leanscaffold.cache.store import get_code_version
from leanscaffold.lean.build.build_context import BuildContext
from leanscaffold.lean.probe import protocol
from leanscaffold.lean.runner.limits import Limits, enforce_limits
from leanscaffold.lean.runner.process import describe_exit
from leanscaffold.lean.workers.channel import Channel
from leanscaffold.model.facts import ConstantFacts
from leanscaffold.util.files import write_atomically
from leanscaffold.util.hashing import hash_values

_DECODER = msgspec.json.Decoder(
    protocol.ReadyReply | protocol.DoneReply | protocol.AxiomCacheReply | protocol.InspectReply.__value__
)


class ProbeError(Exception):
    """The probe crashed, or exceeded a limit."""

    def __init__(self, reason: str, *, exceeded_limit: bool = False) -> None:
        super().__init__(reason)
        self.exceeded_limit = exceeded_limit


class AxiomCache:
    """The axioms and sorries that the constants of the dependencies depend on, in the probe's own format."""

    def __init__(self, build_context: BuildContext, dependency_hashes: object) -> None:
        self._workspace_cache = build_context.session.workspace_cache
        self._key = hash_values(get_code_version(), build_context.configuration.key, dependency_hashes)
        self.path = build_context.probe_input_directory / f"axioms-{self._key[:16]}"
        if not self.path.exists() and (content := self._workspace_cache.load_value("axioms", self._key, bytes)):
            write_atomically(self.path, content)

    def save_content(self, content: bytes) -> None:
        write_atomically(self.path, content)
        self._workspace_cache.save_value("axioms", self._key, content)


class ProbeProcess:
    """A `probe inspect` process that has imported `imports`. It reads workspace modules as data, and runs none."""

    def __init__(self, build_context: BuildContext, imports: frozenset[str]) -> None:
        """Start the import in the background."""
        self.imports, self.is_reusable = imports, True
        self._build_context, self._is_ready = build_context, False
        self._channel: Channel | None = None
        self._stderr_file = build_context.session.run_directory / f"errors-{os.urandom(6).hex()}"
        self._get_exit_code: Callable[[], int] = int
        self._connected, self._closed = threading.Event(), threading.Event()
        self._startup_error: BaseException | None = None
        # The sandbox ends with the thread that started it, so this thread runs until `close`.
        threading.Thread(target=self._run_until_closed, daemon=True).start()

    def _run_until_closed(self) -> None:
        build_context = self._build_context
        try:
            with contextlib.ExitStack() as stack:
                # A root server has imported only Lean and Mathlib, so a fork of it need not import them again.
                server = build_context.workers and build_context.workers.find_root_server(self.imports)
                channel = (
                    build_context.workers and server and stack.enter_context(build_context.workers.fork_probe(server))
                )
                self._channel = channel or self._start_process(stack)
                workspace_library_directory = build_context.graph.root_package.library_directory
                search_path = tuple(
                    path
                    for path in build_context.configuration.search_path
                    if Path(path) != workspace_library_directory
                )
                self._channel.send_request(protocol.ImportRequest(search_path, tuple(sorted(self.imports))))
                self._connected.set()
                self._closed.wait()
        except Exception as error:
            self._startup_error = error
        finally:
            self._connected.set()

    def _start_process(self, stack: contextlib.ExitStack) -> Channel:
        build_context = self._build_context
        sandbox_command = (
            build_context.sandbox.make_read_only_command_prefix([build_context.probe_input_directory])
            if build_context.sandbox
            else ()
        )
        stack.callback(self._stderr_file.unlink, missing_ok=True)
        streams = {"stdin": subprocess.PIPE, "stderr": stack.enter_context(self._stderr_file.open("wb"))}
        command = [*sandbox_command, str(build_context.native_programs.probe), "inspect"]
        process = stack.enter_context(
            build_context.session.processes.start_process(
                command, build_context.root, build_context.environment_variables, **streams
            )
        )
        assert process.stdin and process.stdout
        self._get_exit_code = process.wait
        return Channel(process.pid, process.stdout, process.stdin, process.kill)

    def inspect_modules(
        self, request: protocol.InspectRequest, axiom_cache: AxiomCache, limits: Limits
    ) -> Iterator[protocol.InspectReply]:
        """Send `request`, and yield the replies as they arrive. `limits` apply to each. Raises `ProbeError`."""
        self._connected.wait()
        if self._channel is None:
            raise self._startup_error or ProbeError("the probe did not start")
        self.is_reusable = False
        if not self._is_ready:  # the import does not count against the limits
            self._is_ready = isinstance(self._read_reply(self._channel, Limits()), protocol.ReadyReply)
        self._channel.send_request(request)
        while not isinstance(reply := self._read_reply(self._channel, limits), protocol.DoneReply):
            if isinstance(reply, protocol.AxiomCacheReply):
                axiom_cache.save_content(self._channel.reader.read(reply.size))
            elif isinstance(reply, protocol.ModuleReply):
                yield protocol.ModuleReply(
                    reply.module, reply.imports, tuple(map(_hash_canonical_form, reply.constants))
                )
            elif not isinstance(reply, protocol.ReadyReply):
                yield reply
        self.is_reusable = reply.reusable

    def _read_reply(
        self, channel: Channel, limits: Limits
    ) -> protocol.ReadyReply | protocol.DoneReply | protocol.AxiomCacheReply | protocol.InspectReply:
        with enforce_limits(channel.pid, limits) as status:
            line = channel.read_line()
        if status.limit_violation:
            raise ProbeError(status.limit_violation, exceeded_limit=True)
        try:
            return _DECODER.decode(line)  # type: ignore[no-any-return]
        except msgspec.DecodeError as error:
            if line.endswith(b"\n"):
                raise ProbeError(f"the probe's reply cannot be read: {error}") from error
        if not self._stderr_file.exists():
            raise ProbeError("Lean ended without an answer")
        exit_code = self._get_exit_code()
        raise make_exit_error(exit_code, self._stderr_file.read_text(errors="replace"))

    def close(self) -> None:
        self._closed.set()


def make_exit_error(exit_code: int, stderr: str) -> ProbeError:
    return ProbeError(f"Lean {describe_exit(exit_code)}" + (f": {stderr.strip()[-500:]}" if stderr.strip() else ""))


def _hash_canonical_form(constant: ConstantFacts) -> ConstantFacts:
    if constant.canonical_form is None:
        return constant
    text_hash = hashlib.sha256(constant.canonical_form.text.encode()).hexdigest()
    return replace(constant, canonical_form=replace(constant.canonical_form, text=text_hash))
