"""Missions and items from the Prove2Me API, and the failure modes of that service."""

import itertools
import json
import shutil

import pytest

from tests.library.prove2me import (
    API_KEY,
    DEFAULT_MATHLIB_COMMIT,
    MISSION_FILES,
    MISSION_NAME,
    MISSION_URL,
    OLDER_MATHLIB_COMMIT,
    FakeProve2MeApi,
    make_fake_api_with_mission,
    make_id,
)
from tests.library.workspaces import get_missing_reasons, list_lean_files, make_definition, make_page, run_init
from tests.support import run_cli, write_files

HTML_ERROR_PAGE = "<html><body><h1>Bad gateway</h1></body></html>"


@pytest.fixture
def start_api(start_server, monkeypatch):
    def start_with_handler(handler):
        server = start_server(handler)
        monkeypatch.setenv("PROVE2ME_API_URL", f"{server.url}/api/v1")
        monkeypatch.setenv("PROVE2ME_API_KEY", API_KEY)
        return server

    return start_with_handler


def has_complete_mission(root, result):
    """Return whether `root` has the goal, both linked milestones, their imports, and one draft."""
    # `drafts` lists the stubs that `init` generated from the mission's text, for targets that have no published
    # theorem.
    return not result["missing"] and list_lean_files(root) >= MISSION_FILES and len(result["drafts"]) == 1


def test_mission_url_fetches_goal_milestones_and_imports(start_api, tmp_path):
    fake_api = make_fake_api_with_mission()
    fake_api.max_page_size = 2
    server = start_api(fake_api)
    root = tmp_path / "w"
    result = json.loads(run_cli("init", MISSION_URL, "--dir", root, "--format", "json").stdout)
    assert has_complete_mission(root, result) and result["mathlib"] == DEFAULT_MATHLIB_COMMIT
    assert "import Definitions.Def_Top" in (root / "Theorems/Thm_Euler_goal.lean").read_text()
    assert [request.path for request in server.requests if request.method != "GET"] == ["/api/v1/agent/refresh"]

    server.requests.clear()
    assert has_complete_mission(tmp_path / "again", run_init(tmp_path / "again", MISSION_URL, "--offline"))
    assert not server.requests


def test_mission_id_fetches_imports_for_its_mathlib_commit(start_api, tmp_path):
    fake_api = make_fake_api_with_mission(OLDER_MATHLIB_COMMIT)
    fake_api.max_page_size = 2
    start_api(fake_api)
    root = tmp_path / "w"
    assert has_complete_mission(root, run_init(root, f"https://prove2.me/missions/{make_id(MISSION_NAME)}"))
    assert '"c5ea003"' in (root / "Definitions/Def_Bottom.lean").read_text()


@pytest.mark.parametrize(
    "fault",
    [
        (429, {"error": "Slow down"}, {"Retry-After": "0"}),
        (502, HTML_ERROR_PAGE),
        (200, '{"theorems": [', {"Content-Length": 999}),
        None,
        "stall",
    ],
    ids=["429", "502 in HTML", "truncated", "disconnected", "timeout"],
)
def test_transient_failure_is_retried(fault, start_api, tmp_path):
    fake_api, failed_endpoints = make_fake_api_with_mission(), set()

    def handle_request(request):
        endpoint = request.path.split("/")[3]
        if endpoint in failed_endpoints:
            return fake_api(request)
        failed_endpoints.add(endpoint)
        return fault if fault != "stall" else server.closing.wait() and None

    server = start_api(handle_request)
    timeout_variables = {"LEANSCAFFOLD_HTTP_TIMEOUT": "1"} if fault == "stall" else {}
    assert has_complete_mission(tmp_path / "w", run_init(tmp_path / "w", MISSION_URL, env=timeout_variables))
    assert failed_endpoints == {"agent", "missions", "theorems", "definitions"}


def test_expired_token_is_exchanged_once_for_all_threads(start_api, tmp_path):
    fake_api, theorem_request_counter = make_fake_api_with_mission(), itertools.count()

    def handle_request(request):
        if "/theorems/" in request.path and next(theorem_request_counter) == 0:
            fake_api.tokens.clear()
        return fake_api(request)

    start_api(handle_request)
    assert has_complete_mission(tmp_path / "w", run_init(tmp_path / "w", MISSION_URL))
    assert fake_api.token_exchange_count == 2


@pytest.mark.parametrize(
    ("path", "response", "cause", "attempt_count"),
    [
        ("refresh", (401, {"error": "Invalid"}), "expired or been revoked", 1),
        ("refresh", (400, {"detail": f"bad key {API_KEY}"}), "bad key ***", 1),
        ("missions", (401, {"error": "Unauthorized"}), "HTTP 401", 2),
        ("missions", (403, HTML_ERROR_PAGE), "HTTP 403", 1),
        ("missions", (200, HTML_ERROR_PAGE), "not JSON", 1),
        ("missions", (200, {"missions": 7}), "unexpected list", 1),
        ("missions", (429, {}, {"Retry-After": "3600"}), "3600 seconds", 1),
        ("missions", "stall", "timed out", 2),
    ],
)
def test_permanent_failure_is_reported_and_writes_nothing(path, response, cause, attempt_count, start_api, tmp_path):
    fake_api = make_fake_api_with_mission()

    def handle_request(request):
        if not request.path.endswith(path):
            return fake_api(request)
        return response if response != "stall" else server.closing.wait() and None

    server = start_api(handle_request)
    timeout_variables = {"LEANSCAFFOLD_HTTP_TIMEOUT": "1"} if response == "stall" else {}
    message = run_init(tmp_path / "w", MISSION_URL, exit_code=3, env=timeout_variables)
    assert cause in message and API_KEY not in message and "<html>" not in message
    assert sum(request.path.endswith(path) for request in server.requests) == attempt_count
    assert not (tmp_path / "w").exists()


def test_failing_import_is_placeholder_until_next_run(start_api, tmp_path):
    fake_api, root = make_fake_api_with_mission(), tmp_path / "w"
    server = start_api(
        lambda request: (
            (503, HTML_ERROR_PAGE) if request.query.get("definition_name") == "Middle" else fake_api(request)
        )
    )
    assert "HTTP 503" in get_missing_reasons(run_init(root, MISSION_URL))["Definitions.Def_Middle"]
    server.handler = fake_api
    assert not run_init(root, MISSION_URL)["missing"]
    assert "def Middle" in (root / "Definitions/Def_Middle.lean").read_text() and list_lean_files(root) >= MISSION_FILES


@pytest.mark.parametrize("path", ["refresh", "missions"])
def test_authenticated_requests_follow_no_redirect(path, start_api, start_server, tmp_path):
    fake_api, other_host = make_fake_api_with_mission(), start_server()
    redirect_response = (307, "", {"Location": f"{other_host.url}/api/v1/{path}"})
    start_api(lambda request: redirect_response if request.path.endswith(path) else fake_api(request))
    assert "redirect" in run_init(tmp_path / "w", MISSION_URL, exit_code=3)
    assert not other_host.requests


def test_key_reaches_no_library_proxy_file_or_child_process(start_api, start_server, tmp_path, monkeypatch):
    server, library = start_api(make_fake_api_with_mission()), start_server()
    wrapper_directory = write_files(
        tmp_path / "bin",
        {"git": f'#!/bin/sh\nenv >> "{tmp_path}/git-environment"\nexec "{shutil.which("git")}" "$@"\n'},
    )
    (wrapper_directory / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper_directory), prepend=":")
    result = run_cli("init", MISSION_URL, "--dir", "w", "--library", library.url, env={"HTTP_PROXY": library.url})
    assert list_lean_files(tmp_path / "w") >= MISSION_FILES and (tmp_path / "git-environment").exists()
    assert library.requests and not any("/api/" in request.path for request in library.requests)
    outputs = [result.stdout, result.stderr, repr(library.requests)]
    outputs += [path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(secret in text for text in outputs for secret in (API_KEY, "token-1"))
    assert [request.path for request in server.requests if API_KEY in repr(request)] == ["/api/v1/agent/refresh"]


def test_unencrypted_api_url_is_rejected(tmp_path):
    environment_variables = {"PROVE2ME_API_URL": "http://example.invalid", "PROVE2ME_API_KEY": API_KEY}
    assert "https://" in run_init(tmp_path / "w", MISSION_URL, "--offline", exit_code=2, env=environment_variables)


def test_first_unexpired_credentials_are_used(start_api, tmp_path, monkeypatch):
    server = start_api(make_fake_api_with_mission())
    monkeypatch.delenv("PROVE2ME_API_KEY")
    assert "PROVE2ME_API_KEY" in run_init(tmp_path / "w", MISSION_URL, exit_code=3)
    write_files(tmp_path, {"w/credentials.json": '{"refresh_token": "old"}'})
    assert "has no `api_key`" in run_init(tmp_path / "w", MISSION_URL, exit_code=3)
    assert not server.requests

    expired_credentials = json.dumps({"api_key": "p2m_old", "api_key_expires_at": "2020-01-01T00:00:00Z"})
    valid_credentials = f'\ufeff{{\r\n"api_key": "{API_KEY} "\r\n}}\r\n'
    write_files(
        tmp_path,
        {"w/credentials.json": expired_credentials, "home/prove2me_workspace/credentials.json": valid_credentials},
    )
    assert has_complete_mission(tmp_path / "w", run_init(tmp_path / "w", MISSION_URL))


def test_library_is_queried_before_api(start_api, tmp_path):
    server = start_api(make_fake_api_with_mission())
    write_files(tmp_path, {"page.txt": make_page("t", "Definitions.Def_Top", "Definitions.Def_Absent")})
    write_files(tmp_path / "library", make_definition("Top", "Definitions.Def_Bottom"))
    result = run_init(tmp_path / "w", "page.txt", "--library", "library")
    assert get_missing_reasons(result) == {
        "Definitions.Def_Absent": "not in library for Mathlib 0df444a; not in the Prove2Me API for Mathlib 0df444a"
    }
    assert {request.query.get("definition_name") for request in server.requests} == {None, "Absent", "Bottom"}


def test_names_and_theorem_urls_are_resolved(start_api, tmp_path):
    start_api(make_fake_api_with_mission(OLDER_MATHLIB_COMMIT))
    run_init(tmp_path / "a", "Euler.second")  # it does not exist for the default Mathlib commit
    assert '"c5ea003"' in (tmp_path / "a/Definitions/Def_Bottom.lean").read_text()
    run_init(tmp_path / "b", f"https://prove2.me/theorems/{make_id('Middle', DEFAULT_MATHLIB_COMMIT)}?tab=code")
    assert list_lean_files(tmp_path / "b") == {"Definitions/Def_Middle.lean", "Definitions/Def_Bottom.lean"}
    for unknown in ("Euler.third", "https://prove2.me/missions/Unknown"):
        assert "could not find" in run_init(tmp_path / "c", unknown, exit_code=2)


def test_solution_imports_are_fetched_when_search_misses(start_api, tmp_path):
    fake_api = FakeProve2MeApi()
    fake_api.search_returns_nothing = True
    goal, child = fake_api.add_theorem("goal", status="Proved"), fake_api.add_theorem("a_b.c_d.leaf")
    fake_api.decompositions_by_theorem_id[goal["theorem_id"]] = [
        [{key: child[key] for key in ("theorem_id", "theorem_name", "status")}]
    ]
    fake_api.add_submission(
        goal, "import Theorems.Thm_a_b_c_d_leaf\ntheorem solution : True := .intro", "SKETCH_ACCEPTED"
    )
    fake_api.add_submission(goal, "theorem solution : False := trivial", "CE")
    fake_api.add_submission(goal, "theorem solution : True := trivial")
    start_api(fake_api)
    root = tmp_path / "w"
    run_init(root, "goal")
    assert list_lean_files(root) == {"Theorems/Thm_goal.lean"}
    assert not run_init(root, "goal", "--solutions")["missing"]
    assert "True := trivial" in (root / "Solutions/Sol_goal.lean").read_text()
    assert "theorem a_b.c_d.leaf" in (root / "Theorems/Thm_a_b_c_d_leaf.lean").read_text()
    assert len(list_lean_files(root)) == 4
