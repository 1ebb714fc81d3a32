"""`leanscaffold serve`: verify candidate proofs over HTTP."""

import gc
import importlib.util
import re
import secrets
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from leanscaffold.api.workspace import Workspace
from leanscaffold.cli import options
from leanscaffold.cli.invocation import find_root
from leanscaffold.cli.output import StderrProgress
from leanscaffold.config import Config
from leanscaffold.errors import EnvironmentFailure, InputError
lazy from leanscaffold.server.http_server import get_listener_url, open_listener, run_http_server
lazy from leanscaffold.server.service import VerificationService

TOKEN_VARIABLE = "LEANSCAFFOLD_SERVER_TOKEN"

IdleTimeout = Annotated[
    int, typer.Option("--idle-timeout", min=1, metavar="SECONDS", help="Stop the warm workers after this idle time.")
]
MaxTimeout = Annotated[
    float | None,
    typer.Option(
        "--timeout", min=1, metavar="SECONDS", help="The longest time limit that a request can set. Default: 300."
    ),
]
MaxMemory = Annotated[
    int | None,
    typer.Option(
        "--max-memory",
        min=1,
        metavar="MIB",
        help="The memory limit for each candidate. Default: a share of the free memory.",
    ),
]


class _NoticeOnlyProgress(StderrProgress):
    """Prints only notices, because a server's steps repeat indefinitely."""

    def report_step(self, label: str, done: int = 0, total: int = 0) -> None:
        pass


def prepare_server(directory: Path | None, required_packages: tuple[str, ...], **settings: object) -> Workspace:
    """Configure this process for a long run, and return the workspace. `settings` are fields of `Config`."""
    if missing := [name for name in required_packages if not importlib.util.find_spec(name)]:
        # Under pipx, the `pip` on PATH belongs to another virtual environment.
        hint = f"Install the extra `server`: {shlex.quote(sys.executable)} -m pip install 'leanscaffold[server]'"
        raise EnvironmentFailure(f"this command needs {' and '.join(missing)}", hint=hint)
    gc.set_threshold(2000, 10, 10)  # Python's defaults; the entry point's thresholds suit only a short run
    return Workspace(find_root(directory), Config.from_environment(**settings), progress=_NoticeOnlyProgress())


def run_command(
    directory: options.WorkspaceDirectory = None,
    host: Annotated[str, typer.Option("--host", metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="N", help="The port. 0 selects a free one.")
    ] = 8000,
    queue_size: Annotated[
        int, typer.Option("--queue-size", min=1, metavar="N", help="The maximum number of unfinished snippets.")
    ] = 1024,
    max_request_size: Annotated[
        int, typer.Option("--max-request-size", min=1, max=256, metavar="MIB", help="The size limit of a request body.")
    ] = 16,
    max_memory: MaxMemory = None,
    idle_timeout: IdleTimeout = 600,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: MaxTimeout = None,
    sandbox: options.Sandbox = None,
) -> None:
    """Verify candidate proofs over HTTP.

    It serves the API of the Kimina Lean Server, which /docs describes. The bearer token is $LEANSCAFFOLD_SERVER_TOKEN,
    or else generated and printed.

    \b
    Examples:
      leanscaffold serve
      leanscaffold serve --port 0 --jobs 8 --sandbox
    """
    workspace = prepare_server(
        directory, ("fastapi", "uvicorn"), offline=offline, jobs=jobs, timeout=timeout, sandbox=sandbox
    )
    configured_token = workspace.context.config.environment.get(TOKEN_VARIABLE, "").strip()
    token = configured_token or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"${TOKEN_VARIABLE} must consist of printable ASCII characters without spaces")
    if not host:  # which would bind every interface
        raise InputError("--host is empty")
    with (
        open_listener(host, port) as listener,
        VerificationService(
            workspace, idle_timeout=idle_timeout, queue_size=queue_size, max_memory=max_memory and max_memory << 20
        ) as service,
    ):
        print(f"Listening on {get_listener_url(listener)}", flush=True)
        if not configured_token:
            print(f"Bearer token: {token}", flush=True)
        run_http_server(service, listener, token, max_request_size << 20)
