"""A line-based connection to a process of the probe.

A fork server is a probe process that keeps its imports loaded, and forks a child, the worker, for each job.
"""

import contextlib
import socket
import struct
from collections.abc import Callable
from typing import IO

import msgspec
import psutil

MAX_REPLY_BYTES = 2**30
_CREDENTIALS = struct.Struct("3i")  # process, user and group


class Channel:
    def __init__(self, pid: int, reader: IO[bytes], writer: IO[bytes], close: Callable[[], object]) -> None:
        self.pid, self.reader, self._writer, self.close = pid, reader, writer, close

    def send_request(self, request: object) -> None:
        """Send one line of JSON. If the process has exited, reading its reply shows that."""
        with contextlib.suppress(OSError, ValueError):
            self._writer.write(msgspec.json.encode(request) + b"\n")
            self._writer.flush()

    def read_line(self) -> bytes:
        """Return the next line, or nothing if the process has exited."""
        with contextlib.suppress(OSError, ValueError):
            return self.reader.readline(MAX_REPLY_BYTES)
        return b""

    def read_files(self) -> dict[str, bytes] | None:
        """Return the files that a worker sends, or None if it exits first. The worker may be running hostile code."""
        files, remaining_bytes = {}, MAX_REPLY_BYTES
        with contextlib.suppress(OSError, ValueError):
            while (line := self.reader.readline(4096)) != b"\n":
                name, size = msgspec.json.decode(line, type=tuple[str, int])
                remaining_bytes -= size + 4096
                if size < 0 or remaining_bytes < 0:
                    return None
                files[name] = self.reader.read(size)
            return files
        return None


def connect_child(server_socket: socket.socket, *, untrusted: bool) -> tuple[Channel, socket.socket] | None:
    """Ask a fork server for a child. Returns None if the server has exited or cannot isolate one."""
    local_socket, child_socket = socket.socketpair()
    try:
        with child_socket:
            local_socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            socket.send_fds(server_socket, [bytes([untrusted])], [child_socket.fileno()])
        ready_byte, ancillary_data, _, _ = local_socket.recvmsg(1, socket.CMSG_SPACE(_CREDENTIALS.size))
        if not ready_byte:
            raise ConnectionResetError
        pid = _CREDENTIALS.unpack(ancillary_data[0][2])[0]
        process = psutil.Process(pid)
    except OSError, psutil.Error:
        local_socket.close()
        return None
    resources = contextlib.ExitStack()
    resources.enter_context(local_socket)
    stream = resources.enter_context(local_socket.makefile("rwb"))

    def kill_child() -> None:
        with contextlib.suppress(psutil.Error):
            process.kill()
        with contextlib.suppress(OSError):
            local_socket.shutdown(socket.SHUT_RDWR)

    def close_channel() -> None:
        with contextlib.suppress(OSError):
            resources.close()

    resources.callback(kill_child)
    return Channel(pid, stream, stream, close_channel), local_socket  # type: ignore[arg-type]
