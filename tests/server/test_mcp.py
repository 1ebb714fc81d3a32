"""`mcp`, through the SDK's client on standard input and output."""

import json
import os
import subprocess

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from leanscaffold.server.truncation import MAX_RESULT_LENGTH
from tests.library.workspaces import make_index
from tests.server.processes import SLEEPING_SOURCE, is_running, wait_until
from tests.support import create_lake_project, make_cli_command, write_files


@pytest.fixture(scope="module")
def call_tool(example_root, tmp_path_factory):
    library = write_files(tmp_path_factory.mktemp("library"), make_index([("Demo.pigeonhole", "Boxes", "")]))
    program, *arguments = make_cli_command("mcp", "--dir", example_root, "--offline", "--library", library)
    parameters = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(parameters)) as client:
        assert all(tool.description for tool in portal.call(client.list_tools).tools)

        def call_tool(tool_name, *, is_error=False, **arguments):
            result = portal.call(client.call_tool, tool_name, arguments)
            (content,) = result.content
            assert result.is_error == is_error, content.text
            assert len(content.text) <= MAX_RESULT_LENGTH
            return json.loads(content.text) if content.text.startswith("{") else content.text

        yield call_tool


def test_an_agent_proves_and_exports_the_open_target(call_tool, example_root):
    original_files = set(example_root.glob("Solutions/*"))
    (target,) = call_tool("list_next_targets")["targets"]
    assert (target["name"], target["unblocks"]) == ("Stairs.square_step", 1)
    assert "⊢" in call_tool("explain_declaration", name="nicomachus")
    template = call_tool("get_target", target=target["name"])["skeleton"]
    attempt = call_tool("verify_candidate", target=target["name"], source=template, save=True)
    assert attempt["verdict"] == "sorry"
    assert "⊢ triangle (n + 1) ^ 2" in attempt["goals"][0]["goal"]
    assert set(example_root.glob("Solutions/*")) == original_files

    proof = template.replace("import ", "import Theorems.Thm_Stairs_closed_form\nimport ", 1)
    proof = proof.replace("sorry", "have := closed_form n; rw [triangle]; grind")
    result = call_tool("verify_candidate", target=target["name"], source=proof, save=True)
    assert result["verdict"] == "accepted"
    assert set(example_root.glob("Solutions/*")) - original_files == {example_root / result["saved_as"]}
    status = call_tool("get_status", limit=1)
    assert status["counts"]["targets"] == {"proved": 4, "disproved": 1}
    assert (len(status["unaccepted_solutions"]), status["unaccepted_solutions_omitted"]) == (1, 2)
    assert {"kind": "solution", "file": result["saved_as"]} in call_tool("export_uploads")["items"]
    assert "grind" in call_tool("export_uploads", file=result["saved_as"])["content"]


def test_long_output_is_truncated_and_keeps_the_error(call_tool):
    source = "#eval IO.println (\"\".pushn 'x' 5000)\n" * 12 + "theorem wrong : False := trivial\n"
    result = call_tool("verify_candidate", source=source)
    assert (result["verdict"], result["messages"][0]["severity"]) == ("compile-error", "error")
    assert len(result["messages"]) + result["messages_omitted"] == 13


def test_search_and_pull_read_the_configured_library(call_tool):
    assert [hit["name"] for hit in call_tool("search_library", query="pigeonhole")["results"]] == ["Demo.pigeonhole"]
    assert "Stairs.nicomachus" in call_tool("pull_updates")["unpublished"]


def test_an_imported_proof_is_extracted_and_bundled(call_tool, example_root):
    result = call_tool("import_proofs", name="Pairs", source="theorem pair : 1 = 1 ∧ 2 = 2 := ⟨rfl, rfl⟩\n")
    file = "Solutions/Sol_pair.lean"
    assert {"file": file, "outcome": "created"} in result["files"]
    assert "updated" not in {file_result["outcome"] for file_result in result["files"]}, result
    write_files(example_root, {file: "theorem solution : 1 = 1 ∧ 2 = 2 := ⟨rfl, by sorry⟩\n"})
    result = call_tool("extract_sorries", file=file, name="pair_right")
    assert (result["verdict"], [target["name"] for target in result["targets"]]) == ("sketch", ["pair_right"])
    assert "import Theorems.Thm_pair_right" in call_tool("bundle_solution", file=file)["code"]


@pytest.mark.parametrize(
    ("tool_name", "arguments", "expected_text"),
    [
        ("get_target", {"target": "square_stop"}, "Stairs.square_step"),
        ("verify_candidate", {"target": "absent", "source": ""}, "no target is named"),
        ("verify_candidate", {"source": "", "save": True}, "requires a `target`"),
        ("extract_sorries", {"file": "lakefile.toml"}, "not a solution"),
        ("get_status", {"limit": 0}, "limit"),
    ],
)
def test_bad_input_is_a_tool_error(call_tool, tool_name, arguments, expected_text):
    assert expected_text in call_tool(tool_name, is_error=True, **arguments)


@pytest.mark.parametrize("use_signal", [True, False])
def test_sigterm_or_end_of_input_stops_running_tools(tmp_path, use_signal):
    marker = tmp_path / "started"
    source = f'#eval IO.FS.writeFile {json.dumps(str(marker))} ""\n{SLEEPING_SOURCE}'
    root = create_lake_project(tmp_path / "project", {"Demo.lean": source})
    handshake = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "get_status"} if use_signal else {"name": "verify_candidate", "arguments": {"source": source}}
    command = make_cli_command("mcp", "--dir", root, "--offline", "--no-sandbox")
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for message in (
            {"id": 1, "method": "initialize", "params": handshake},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)
        wait_until(marker.exists)
        descendants = process.children(recursive=True)
        process.terminate() if use_signal else process.stdin.close()
        assert process.wait(20) == (130 if use_signal else 0)
    wait_until(lambda: not any(map(is_running, descendants)), timeout=2)
