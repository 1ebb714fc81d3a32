"""Run the MCP server on standard input and output."""

import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from importlib.metadata import version

import anyio.to_thread
import psutil
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from leanscaffold.errors import LeanscaffoldError
from leanscaffold.lean.runner.process import kill_process_tree
from leanscaffold.server.mcp_tools import WorkspaceTools
from leanscaffold.server.truncation import MAX_STRING_LENGTH, truncate_text

_INSTRUCTIONS = (
    "Proves theorems in one Lean 4 workspace. Choose a target with list_next_targets, get its template with"
    " get_target, and call verify_candidate until the verdict is `accepted`. Pass save=true to store the proof."
)
_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def create_mcp_server(tools: WorkspaceTools) -> MCPServer:
    server = MCPServer("leanscaffold", instructions=_INSTRUCTIONS, version=version("leanscaffold"), log_level="WARNING")
    annotations: dict[Callable[..., str], ToolAnnotations] = {
        tools.get_status: _READ_ONLY,
        tools.list_next_targets: _READ_ONLY,
        tools.get_target: _READ_ONLY,
        tools.explain_declaration: _READ_ONLY,
        tools.verify_candidate: ToolAnnotations(destructive_hint=False, open_world_hint=False),
        tools.extract_sorries: ToolAnnotations(destructive_hint=True, open_world_hint=False),
        tools.bundle_solution: _READ_ONLY,
        tools.import_proofs: ToolAnnotations(destructive_hint=False, open_world_hint=True),
        tools.search_library: ToolAnnotations(read_only_hint=True, open_world_hint=True),
        tools.pull_updates: ToolAnnotations(destructive_hint=False, open_world_hint=True),
        tools.export_uploads: _READ_ONLY,
    }
    for tool, hints in annotations.items():
        server.add_tool(_wrap_tool(tool), description=inspect.getdoc(tool), annotations=hints, structured_output=False)
    return server


def _wrap_tool[**Parameters](tool: Callable[Parameters, str]) -> Callable[Parameters, Awaitable[str]]:
    """Run `tool` in a thread that a cancellation does not wait for, and convert its errors to tool errors."""

    @functools.wraps(tool)
    async def call_tool(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> str:
        try:
            call = functools.partial(tool, *arguments, **keywords)
            return await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
        except (LeanscaffoldError, OSError) as error:
            hint = f"\nhint: {error.hint}" if isinstance(error, LeanscaffoldError) and error.hint else ""
            raise ToolError(truncate_text(f"{error}{hint}", MAX_STRING_LENGTH)) from error

    return call_tool


def run_mcp_server(tools: WorkspaceTools) -> None:
    """Serve until standard input ends or a signal interrupts the calling thread."""
    server, outcome = create_mcp_server(tools), Future[None]()

    def serve_requests() -> None:
        try:
            server.run()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    # The SDK's read of standard input cannot be interrupted, so it must not run in a thread that the exit waits for.
    threading.Thread(target=serve_requests, daemon=True).start()
    outcome.result()


def kill_child_processes() -> None:
    """Kill the builds that unfinished tool calls have started. Call this only before the process exits."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(os.getpid()).children():
            kill_process_tree(child.pid)
