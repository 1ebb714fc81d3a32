"""`leanscaffold mcp`: serve the workspace to an agent over the Model Context Protocol."""

from leanscaffold.cli import options
from leanscaffold.cli.commands.parse import Library
from leanscaffold.cli.commands.serve import IdleTimeout, MaxMemory, MaxTimeout, prepare_server
lazy from leanscaffold.server.mcp_server import kill_child_processes, run_mcp_server
lazy from leanscaffold.server.mcp_tools import WorkspaceTools
lazy from leanscaffold.server.service import VerificationService


def run_command(
    directory: options.WorkspaceDirectory = None,
    library: Library = None,
    max_memory: MaxMemory = None,
    idle_timeout: IdleTimeout = 600,
    offline: options.Offline = False,
    jobs: options.Jobs = None,
    timeout: MaxTimeout = None,
    sandbox: options.Sandbox = None,
) -> None:
    """Run an MCP server on standard input and output.

    Its tools report the status, list and state the open targets, and verify and save proofs.

    \b
    Examples:
      leanscaffold mcp
      leanscaffold mcp --dir work --offline --sandbox
    """
    workspace = prepare_server(directory, ("mcp",), offline=offline, jobs=jobs, timeout=timeout, sandbox=sandbox)
    try:
        with VerificationService(
            workspace, idle_timeout=idle_timeout, max_memory=max_memory and max_memory << 20
        ) as service:
            run_mcp_server(WorkspaceTools(workspace, service, library))
    finally:
        kill_child_processes()
