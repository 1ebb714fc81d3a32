"""Run the HTTP application until a signal stops it."""

import asyncio
import socket

import uvicorn

from leanscaffold.errors import EnvironmentFailure
from leanscaffold.server.http_app import create_application
from leanscaffold.server.service import VerificationService

_SHUTDOWN_TIMEOUT = 3  # seconds for clients to finish sending or receiving
_KEEP_ALIVE_TIMEOUT = 75  # seconds; longer than a load balancer usually keeps an idle connection


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: VerificationService) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stop Lean first, so that unfinished requests get a 503 response and can be retried elsewhere."""
        await asyncio.to_thread(self._service.close)
        await super().shutdown(sockets)


def open_listener(host: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 selects a free port."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError: `host` cannot be encoded
        hint = "Choose another --host or --port. --port 0 selects a free port."
        raise EnvironmentFailure(f"cannot listen on {host} port {port}: {error}", hint=hint) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only for its own listeners
    return listener


def get_listener_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_http_server(service: VerificationService, listener: socket.socket, token: str, max_request_bytes: int) -> None:
    """Serve on `listener` until SIGINT or SIGTERM, and then close `service`."""
    config = uvicorn.Config(
        create_application(service, token, max_request_bytes),
        lifespan="off",
        ws="none",
        log_level="warning",
        timeout_keep_alive=_KEEP_ALIVE_TIMEOUT,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT,
    )
    _Server(config, service).run([listener])
