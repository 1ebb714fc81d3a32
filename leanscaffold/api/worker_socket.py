"""The socket protocol through which a command requests a report from the host: a process with warm Lean workers."""

import contextlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from leanscaffold.cache.store import get_code_version
from leanscaffold.config import Config, Context
from leanscaffold.lean.runner.process import is_passed_to_lean
from leanscaffold.model.policy import Policy
from leanscaffold.status.packing import PackedReport
from leanscaffold.util.hashing import hash_values

_HANDSHAKE_TIMEOUT_SECONDS = 1  # a suspended process still has its socket


class AnalysisRequest(NamedTuple):
    settings_key: str
    modules: tuple[str, ...]
    replay: bool
    locks: bool  # also compute the statement locks


class ServerMessage(msgspec.Struct):
    """A message to the client. The first is an empty handshake. A host without a report closes the connection."""

    step: tuple[str, int, int] | None = None  # progress: label, done, total
    notice: str | None = None
    report: PackedReport | None = None
    source_hash: str = ""  # of the texts that `report` describes


def compute_settings_key(config: Config, policy: Policy) -> str:
    """Return a hash of the settings that a host has to share with its client, whose `policy` can be stricter."""
    environment_variables = {
        name: value
        for name, value in config.environment.items()
        if is_passed_to_lean(name) or name.startswith("LEANSCAFFOLD_NO")
    }
    settings = (config.offline, config.jobs, config.timeout, config.sandbox)
    return hash_values(get_code_version(), settings, environment_variables, repr(policy))


@contextlib.contextmanager
def shorten_socket_path(path: Path) -> Iterator[str]:
    """Yield an alias of `path` that fits the 108 bytes of a socket address."""
    descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{path.name}"
    finally:
        os.close(descriptor)


def send_message(connection: socket.socket, message: AnalysisRequest | ServerMessage) -> None:
    body = msgspec.msgpack.encode(message)
    connection.sendall(len(body).to_bytes(8) + body)


def read_message[T](stream: BinaryIO, message_type: type[T]) -> T:
    """Read one length-prefixed message. Raises `msgspec.DecodeError` at the end of `stream`."""
    return msgspec.msgpack.decode(stream.read(int.from_bytes(stream.read(8))), type=message_type)


def request_analysis(path: Path, request: AnalysisRequest, source_hash: str, context: Context) -> PackedReport | None:
    """Return the report of the host at `path` on the sources with `source_hash`, or None if it gives none."""
    message = ServerMessage()
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
        try:
            connection.settimeout(_HANDSHAKE_TIMEOUT_SECONDS)
            with shorten_socket_path(path) as address:
                connection.connect(address)
            send_message(connection, request)
            read_message(stream, ServerMessage)
            connection.settimeout(None)
            while message.report is None:
                message = read_message(stream, ServerMessage)
                if message.step:
                    context.progress.report_step(*message.step)
                if message.notice:
                    context.progress.report_notice(message.notice)
        except OSError, msgspec.DecodeError:
            return None
    return message.report if message.source_hash == source_hash else None
