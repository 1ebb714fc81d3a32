"""Authentication, limits and process lifetime of `serve`, in a project that is not a mission."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.server.processes import SLEEPING_SOURCE, is_running, start_server, wait_until
from tests.support import create_lake_project, run_cli

PROOF = "import Demo\ntheorem value_eq : value = 1 := rfl\n"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return create_lake_project(tmp_path_factory.mktemp("library"), {"Demo.lean": "def value := 1\n"})


@pytest.fixture(scope="module")
def server(root):
    with start_server(root, "--jobs", 1, "--queue-size", 3, "--max-request-size", 1, "--timeout", 8) as server:
        yield server


def test_an_edit_applies_to_the_next_request(server, root):
    assert server.url.startswith("http://127.0.0.1:")
    (root / "Demo.lean").write_text("def value := 2\n")
    assert server.get_verdict(PROOF) == "compile-error"
    (root / "Demo.lean").write_text("def value := 1\n")
    assert server.get_verdict(PROOF) == "accepted"


@pytest.mark.parametrize("path", ["/api/check", "/verify"])
def test_a_missing_or_wrong_token_is_rejected_before_the_body_is_parsed(server, path):
    for value in (None, b"Bearer", b"Bearer wrong", b"Bearer \xff", f"Basic {server.token}".encode()):
        headers = {"Authorization": value} if value else {}
        assert server.post_request(path, headers=headers, content=b"{").status_code == 401


def test_health_and_documentation_need_no_token(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        assert [client.get(path).status_code for path in ("/health", "/docs")] == [200, 200]
        paths = client.get("/openapi.json").json()["paths"]
    assert paths.keys() == {"/health", "/api/check", "/verify"}
    assert paths["/api/check"]["post"]["security"] == [{"HTTPBearer": []}]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/check", "{"),
        ("/api/check", '{"snippets": []}'),
        ("/api/check", '{"snippets": [{"id": "a", "code": ""}, {"id": "a", "code": ""}]}'),
        ("/api/check", '{"snippets": [{"id": "\\ud800", "code": ""}]}'),
        ("/api/check", '{"snippets": [{"id": "a", "code": ""}], "timeout": NaN}'),
        ("/verify", '{"codes": [{"custom_id": 1}]}'),
    ],
)
def test_an_invalid_body_gets_422(server, path, body):
    assert server.post_request(path, content=body).status_code == 422


def test_an_oversized_request_gets_413(server):
    assert server.check_sources("-" * 2**20).status_code == 413
    assert server.post_request("/verify", content=iter([b" " * 2**19] * 3)).status_code == 413  # chunked
    assert server.check_sources(*[""] * 4).status_code == 413


def test_a_full_queue_gets_429_until_its_client_disconnects(server):
    with ThreadPoolExecutor() as executor:
        request = executor.submit(server.check_sources, *[SLEEPING_SOURCE] * 3, http_timeout=3)
        with pytest.raises(TimeoutError):
            request.result(1.5)
        response = server.check_sources("")
        assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
        assert isinstance(request.exception(), httpx.ReadTimeout)
    # The two waiting snippets are dropped, and the server's --timeout ends the running one.
    wait_until(lambda: server.check_sources("", "", http_timeout=14).status_code == 200, timeout=2)


def test_idle_workers_are_released_and_restarted(root):
    with start_server(root, "--idle-timeout", 1) as server:
        for _ in range(2):
            assert server.get_verdict(PROOF) == "accepted"
            wait_until(lambda: not server.process.children())


@pytest.mark.parametrize("arguments", [(), ("--no-sandbox",)])
def test_sigterm_fails_unfinished_requests_and_leaves_no_process(root, arguments):
    with start_server(root, "--jobs", 1, *arguments) as server, ThreadPoolExecutor() as executor:
        assert server.get_verdict("def one := 1") == "accepted"
        idle_processes = set(server.process.children(recursive=True))
        request = executor.submit(server.check_sources, SLEEPING_SOURCE, SLEEPING_SOURCE)
        wait_until(lambda: set(server.process.children(recursive=True)) - idle_processes)
        descendants = server.process.children(recursive=True)
        server.process.terminate()
        assert request.result(20).status_code == 503
        assert server.process.wait(20) == 130
        wait_until(lambda: not any(map(is_running, descendants)), timeout=2)


def test_startup_errors_name_their_cause(server, root):
    assert "--port" in run_cli("serve", "--dir", root, "--port", server.url.rpartition(":")[2], exit_code=3).stderr
    environment_variables = {"LEANSCAFFOLD_SERVER_TOKEN": "two words"}
    assert "ASCII" in run_cli("serve", "--dir", root, "--port", 0, env=environment_variables, exit_code=2).stderr


@pytest.mark.parametrize(("command", "package"), [("serve", "fastapi"), ("mcp", "mcp")])
def test_a_missing_package_names_the_extra(root, command, package):
    script = f"import sys; sys.modules[{package!r}] = None; from leanscaffold.__main__ import main; main()"
    process = subprocess.run([sys.executable, "-c", script, command], cwd=root, capture_output=True, text=True)
    assert process.returncode == 3
    assert f"{sys.executable} -m pip install 'leanscaffold[server]'" in process.stderr
