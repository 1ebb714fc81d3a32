"""Start servers, and observe their processes."""

import contextlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass

import httpx
import psutil

from tests.support import make_cli_command

SLEEPING_SOURCE = "#eval IO.sleep 100000\n"


@dataclass
class Server:
    process: psutil.Popen
    url: str
    token: str

    def post_request(self, path, **options):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return httpx.post(self.url + path, **{"headers": headers, "timeout": 200, "trust_env": False} | options)

    def check_sources(self, *sources, target=None, timeout=100, http_timeout=200):
        snippets = [{"id": str(index), "code": source, "target": target} for index, source in enumerate(sources)]
        return self.post_request("/api/check", json={"snippets": snippets, "timeout": timeout}, timeout=http_timeout)

    def get_verdict(self, source, **options):
        return self.check_sources(source, **options).json()["results"][0]["verdict"]


@contextlib.contextmanager
def start_server(root, *arguments, token=""):
    command = make_cli_command("serve", "--dir", root, "--port", 0, "--offline", *arguments)
    environment_variables = os.environ | {"LEANSCAFFOLD_SERVER_TOKEN": token}
    with (
        tempfile.TemporaryFile("w+") as log,
        psutil.Popen(command, env=environment_variables, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            url = process.stdout.readline().split()[-1]
            yield Server(process, url, token or process.stdout.readline().split()[-1])
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()
            process.wait(30)
            log.seek(0)
            print(stderr_text := log.read())
        assert "Traceback" not in stderr_text
        assert process.stdout.read() == ""


def wait_until(predicate, timeout=60):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.1)


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
