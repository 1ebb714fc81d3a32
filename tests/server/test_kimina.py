"""`serve` on the example mission, through the real Kimina client."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from kimina_client import KiminaClient, Snippet, VerifyResponse
from kimina_client.proof_utils import parse_client_response

from tests.server.processes import SLEEPING_SOURCE, start_server
from tests.support import REPOSITORY, get_status

TARGET = "Stairs.square_step"
SOLUTIONS_DIRECTORY = REPOSITORY / "lean-workspace" / "Solutions"
SOLUTION_WITH_SORRY = (SOLUTIONS_DIRECTORY / "Sol_Stairs_square_step.lean").read_text(encoding="utf-8")
PROOF = SOLUTION_WITH_SORRY.replace("  sorry", "  grind")
KERNEL_BYPASS_PROOF = """import Lean
open Lean in
run_meta withOptions (debug.skipKernelTC.set · true) do
  addDecl (.thmDecl { name := `forged, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro })
"""
# name: (target, source, verdict, Kimina's status)
CASES = {
    "proof": (TARGET, PROOF, "accepted", "valid"),
    "sorry": (TARGET, SOLUTION_WITH_SORRY, "sorry", "sorry"),
    "sketch": (
        "nicomachus",
        (SOLUTIONS_DIRECTORY / "Sol_Stairs_nicomachus.lean").read_text("utf-8"),
        "sketch",
        "sorry",
    ),
    "wrong statement": (TARGET, "theorem solution : True := trivial", "wrong-statement", "lean_error"),
    "compile error": (TARGET, "theorem solution : False := trivial", "compile-error", "lean_error"),
    "leading exit": (TARGET, "#exit\ntheorem solution : False := trivial", "wrong-statement", "lean_error"),
    "leading exit without target": (None, "#exit\ntheorem t : False := trivial", "unchecked", "server_error"),
    "unknown target": ("absent", PROOF, "unchecked", "server_error"),
    "empty target": ("", "theorem other : True := trivial", "unchecked", "server_error"),
    "snippet": (None, "theorem other : True := trivial", "accepted", "valid"),
    "hidden sorry": (None, "set_option warn.sorry false\ntheorem t : False := sorryAx _ false", "sorry", "sorry"),
    "axiom": (None, "axiom a : False\ntheorem t : False := a", "failed", "lean_error"),
    "sorry in example": (None, "set_option warn.sorry false\nexample : False := sorryAx _ false", "sorry", "sorry"),
    "unchecked addDecl": (None, KERNEL_BYPASS_PROOF, "failed", "lean_error"),
    "process exit": (None, "#eval (IO.Process.exit 0 : IO Unit)", "unchecked", "server_error"),
}


@pytest.fixture(scope="module")
def server(example_root):
    with start_server(example_root, "--jobs", 2, token="test-token") as server:
        yield server


def create_client(server, target=None):
    headers = {} if target is None else {"Leanscaffold-Target": target}
    return KiminaClient(server.url, server.token, headers, n_retries=1)


@pytest.mark.parametrize("name", CASES)
def test_kimina_client_finds_only_accepted_snippets_valid(server, name):
    target, source, _, expected_status = CASES[name]
    (result,) = create_client(server, target).api_check([Snippet(id=name, code=source)], timeout=100).results
    assert (result.id, result.analyze().status) == (name, expected_status), result


def test_legacy_route_returns_each_verdict_in_order(server):
    codes = [{"custom_id": name, "proof": source, "target": target} for name, (target, source, *_) in CASES.items()]
    body = server.post_request("/verify", json={"codes": codes}).json()
    assert [(result["custom_id"], result["verdict"]) for result in body["results"]] == [
        (name, case[2]) for name, case in CASES.items()
    ]
    assert [parse_client_response(result)["is_valid_no_sorry"] for result in VerifyResponse(**body).results] == [
        case[2] == "accepted" for case in CASES.values()
    ]


def test_kimina_self_test_and_health_check_pass(server):
    client = create_client(server)
    client.test()
    assert client.health() == {"status": "ok"}


def test_sorry_has_its_position_and_goal(server):
    (sorry,) = server.check_sources(SOLUTION_WITH_SORRY, target=TARGET).json()["results"][0]["response"]["sorries"]
    assert sorry["pos"] == {"line": 12, "column": 2}
    assert "rectangle :" in sorry["goal"]


def test_timeout_affects_only_its_snippet(server):
    snippets = [Snippet(id="slow", code=SLEEPING_SOURCE), Snippet(id="fast", code="def one := 1")]
    results = create_client(server).api_check(snippets, timeout=3).results
    assert [result.analyze().status for result in results] == ["timeout_error", "valid"]


def test_status_runs_during_a_request_and_no_source_has_changed(example_root):
    with ThreadPoolExecutor() as executor, start_server(example_root) as server:
        assert server.get_verdict(PROOF, target=TARGET) == "accepted"
        request = executor.submit(server.check_sources, SLEEPING_SOURCE, timeout=200)
        report = get_status(example_root)
        assert not request.done()
    assert {target["name"]: target["state"] for target in report["targets"]}[TARGET] == "open"
