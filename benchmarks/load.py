"""Send mixed requests to `leanscaffold serve` on loopback, and check each verdict and the memory use.

    python benchmarks/load.py --requests 2000
    python benchmarks/load.py --requests 200 --load-balancer /usr/sbin/haproxy

With a load balancer (HAProxy or nginx), two servers run behind it, and one gets SIGKILL halfway through. The clients
never retry. The exit code is 1 after a wrong verdict, a lost request, memory growth or a surviving process.
"""

import argparse
import contextlib
import os
import random
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from harness import LEANSCAFFOLD_COMMAND
from kimina_client import ReplResponse
from workspaces import create_mission, measure_private_memory

MIN_RESPONSES_FOR_MEMORY_CHECK = 200  # in a shorter run, Lean is still loading imports in the second half
MAX_MEMORY_GROWTH = 1.25  # the last quarter's median, relative to the third quarter's
STATEMENT = "(a b : Nat) : a + b = b + a"
TARGETS = {"add_swap": STATEMENT, "impossible": ": False"}
UNCHECKED_DECLARATION = """import Lean
open Lean in
run_meta withOptions (debug.skipKernelTC.set · true) do
  addDecl (.thmDecl { name := `solution, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro })
"""
HAPROXY_CONFIGURATION = """global
  maxconn 256
  tune.bufsize 1048576
defaults
  mode http
  timeout connect 2s
  timeout client 10m
  timeout server 10m
listen leanscaffold
  bind 127.0.0.1:{port}
  balance leastconn
  option httpchk GET /health
  option http-buffer-request
  option redispatch 1
  retry-on all-retryable-errors
  server first {0} check
  server second {1} check
"""
NGINX_CONFIGURATION = """daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  upstream leanscaffold {{ least_conn; server {0}; server {1}; }}
  server {{
    listen 127.0.0.1:{port};
    client_max_body_size 16m;
    location / {{
      proxy_pass http://leanscaffold;
      proxy_read_timeout 10m;
      proxy_next_upstream error http_429 http_503 non_idempotent;
    }}
  }}
}}
"""


@dataclass(frozen=True)
class RequestKind:
    name: str
    weight: int
    target: str | None
    source: str
    verdict: str
    kimina_status: str  # what the client of the Kimina Lean Server derives from the response
    timeout: int = 120


PROOF = f"theorem solution {STATEMENT} := by omega"
REQUEST_KINDS = tuple(
    RequestKind(*fields)
    for fields in (
        ("valid proof", 36, "add_swap", PROOF, "accepted", "valid"),
        ("valid snippet", 12, None, PROOF, "accepted", "valid"),
        ("wrong statement", 12, "impossible", PROOF, "wrong-statement", "lean_error"),
        ("compile error", 10, "impossible", "theorem solution : False := by omega", "compile-error", "lean_error"),
        ("sorry", 10, "impossible", "theorem solution : False := by sorry", "sorry", "sorry"),
        ("timeout", 4, "add_swap", f"{PROOF}\n#eval IO.sleep 100000", "unchecked", "timeout_error", 1),
        ("exit", 4, "add_swap", f"{PROOF}\n#eval (IO.Process.exit 0 : IO Unit)", "unchecked", "server_error"),
        ("unchecked addDecl", 3, "impossible", UNCHECKED_DECLARATION, "failed", "lean_error"),
        (
            "leading #exit",
            3,
            "impossible",
            "#exit\ntheorem solution : False := trivial",
            "wrong-statement",
            "lean_error",
        ),
        ("new axiom", 3, "impossible", "axiom a : False\ntheorem solution : False := a", "failed", "lean_error"),
        (
            "imported target",
            3,
            "impossible",
            "import Theorems.Thm_impossible\ntheorem solution : False := impossible",
            "failed",
            "lean_error",
        ),
    )
)


@contextlib.contextmanager
def start_process(*command: str | Path, environment_variables: dict[str, str] | None = None) -> Iterator[psutil.Popen]:
    with psutil.Popen(command, env=environment_variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()


@contextlib.contextmanager
def start_load_balancer(program: Path, directory: Path, addresses: list[str]) -> Iterator[str]:
    """Run `program` in front of the servers at `addresses`, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    file, is_nginx = directory / "load-balancer.conf", "nginx" in program.name
    file.write_text((NGINX_CONFIGURATION if is_nginx else HAPROXY_CONFIGURATION).format(*addresses, port=port))
    arguments = ("-p", directory, "-e", directory / "nginx.log", "-c", file) if is_nginx else ("-q", "-db", "-f", file)
    with start_process(program, *arguments) as process:
        for _ in range(100):
            if process.poll() is not None:
                break
            if any(connection.laddr.port == port for connection in process.net_connections("tcp")):
                yield f"127.0.0.1:{port}"
                return
            time.sleep(0.1)
        sys.exit(f"{program} did not listen on port {port}")


def send_request(client: httpx.Client, address: str, index: int, kind: RequestKind) -> tuple[str, float]:
    """Return `correct`, `wrong` or `lost`, and the latency in seconds."""
    snippet = {"id": str(index), "code": f"{kind.source}\n-- request {index}\n", "target": kind.target}
    start_time = time.monotonic()
    try:
        response = client.post(f"http://{address}/api/check", json={"snippets": [snippet], "timeout": kind.timeout})
        (result,) = response.raise_for_status().json()["results"]
    except httpx.HTTPError as error:
        print(f"request {index} ({kind.name}) was lost: {error!r}", file=sys.stderr)
        return "lost", time.monotonic() - start_time
    actual = (result["id"], result["verdict"], ReplResponse(**result).analyze().status)
    is_correct = actual == (snippet["id"], kind.verdict, kind.kimina_status)
    if not is_correct:
        print(f"request {index} ({kind.name}) expected {kind.verdict}: {result}", file=sys.stderr)
    return "correct" if is_correct else "wrong", time.monotonic() - start_time


def run_load_test(
    client: httpx.Client, address: str, servers: list[psutil.Popen], arguments: argparse.Namespace
) -> tuple[list[str], list[psutil.Process]]:
    """Send the requests, and print the results. Return the failures and the processes of the killed server."""
    extra_kinds = random.Random(0).choices(
        REQUEST_KINDS, [kind.weight for kind in REQUEST_KINDS], k=arguments.requests - len(REQUEST_KINDS)
    )
    outcomes: defaultdict[str, list[tuple[str, float]]] = defaultdict(list)
    resource_samples, killed_processes, server, start_time = [], [], servers[0], time.monotonic()
    executor = ThreadPoolExecutor(arguments.clients)
    futures = {
        executor.submit(send_request, client, address, index, kind): kind
        for index, kind in enumerate([*REQUEST_KINDS, *extra_kinds])
    }
    with contextlib.suppress(TimeoutError):
        for response_count, future in enumerate(as_completed(futures, arguments.time_limit), 1):
            outcomes[futures[future].name].append(future.result())
            if len(servers) > 1 and response_count == arguments.requests // 2:
                killed_processes = servers[1].children(recursive=True)
                connection_count = sum(
                    connection.status == "ESTABLISHED" for connection in servers[1].net_connections("tcp")
                )
                servers[1].kill()
                print(f"Killed a server with {connection_count} open connections after {response_count} responses.\n")
            if response_count % max(1, arguments.requests // 40) == 0:
                workers = server.children(recursive=True)
                memory = (measure_private_memory([server]), measure_private_memory(workers))
                resource_samples.append((response_count, *memory, len(workers), server.num_threads(), server.num_fds()))
    executor.shutdown(wait=False, cancel_futures=True)
    failures = report_outcomes(outcomes, arguments.requests, time.monotonic() - start_time)
    return failures + report_memory(resource_samples), killed_processes


def report_outcomes(outcomes: dict[str, list[tuple[str, float]]], request_count: int, seconds: float) -> list[str]:
    print("| Kind | Correct | Wrong | Lost | Median latency, ms |\n|---|---|---|---|---|")
    correct_count = 0
    for name, results in sorted(outcomes.items()):
        labels, latencies = zip(*results, strict=True)
        correct_count += labels.count("correct")
        counts = " | ".join(str(labels.count(label)) for label in ("correct", "wrong", "lost"))
        print(f"| {name} | {counts} | {1000 * statistics.median(latencies):.0f} |")
    print(f"\n{correct_count} of {request_count} requests got the expected verdict in {seconds:.1f} s.\n")
    return [] if correct_count == request_count else [f"{request_count - correct_count} requests were wrong or lost"]


def report_memory(resource_samples: list[tuple[float, ...]]) -> list[str]:
    """Print the medians for each quarter of the run. The first half includes the imports, so it is not compared."""
    if len(resource_samples) < 4:
        return ["there are too few memory samples"]
    print("| Responses | Server, MiB | Lean, MiB | Processes | Threads | Descriptors |\n|---|---|---|---|---|---|")
    rows = []
    for index in range(4):
        quarter = resource_samples[index * len(resource_samples) // 4 : (index + 1) * len(resource_samples) // 4]
        rows.append([statistics.median(column) for column in zip(*quarter, strict=True)])
        print(f"| up to {quarter[-1][0]} | {' | '.join(f'{value:.0f}' for value in rows[-1][1:])} |")
    return [
        f"the memory of {name} grew from {rows[2][column]:.0f} to {rows[3][column]:.0f} MiB"
        for name, column in (("the server", 1), ("Lean", 2))
        if resource_samples[-1][0] >= MIN_RESPONSES_FOR_MEMORY_CHECK
        and rows[3][column] > MAX_MEMORY_GROWTH * rows[2][column]
    ]


def count_running_processes(processes: list[psutil.Process]) -> int:
    running_count = 0
    for process in psutil.wait_procs(processes, timeout=3)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            running_count += process.status() != psutil.STATUS_ZOMBIE
    return running_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--time-limit", type=float, default=1800, help="seconds; later responses count as lost")
    parser.add_argument("--load-balancer", type=Path, help="the path of haproxy or nginx")
    arguments = parser.parse_args()
    if arguments.requests < len(REQUEST_KINDS):
        parser.error(f"--requests must be at least {len(REQUEST_KINDS)}")
    token = secrets.token_urlsafe()
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        root = create_mission(directory / "mission", "", TARGETS)
        command = (*LEANSCAFFOLD_COMMAND, "serve", "--dir", root, "--port", "0", "--offline", "--sandbox")
        servers = [
            stack.enter_context(
                start_process(*command, environment_variables=os.environ | {"LEANSCAFFOLD_SERVER_TOKEN": token})
            )
            for _ in range(2 if arguments.load_balancer else 1)
        ]
        addresses = [server.stdout.readline().strip().partition("http://")[2] for server in servers]
        if not all(addresses):
            sys.exit("a server did not start")
        address = addresses[0]
        if arguments.load_balancer:
            address = stack.enter_context(start_load_balancer(arguments.load_balancer, directory, addresses))
        headers = {"Authorization": f"Bearer {token}"}
        client = stack.enter_context(httpx.Client(headers=headers, timeout=300, trust_env=False))
        failures, processes = run_load_test(client, address, servers, arguments)
        processes += servers[0].children(recursive=True)
    if running_count := count_running_processes(processes):
        failures.append(f"{running_count} processes outlived their server")
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
