"""A web server on the loopback interface that records its requests."""

import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class Server:
    """`handler` maps a request to `(status, body)` or `(status, body, headers)`, or to None to close the connection."""

    def __init__(self, handler=lambda request: (404, "")):
        self.handler = handler
        self.requests = []
        self.closing = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, unquote(url.path), dict(parse_qsl(url.query)), dict(self.headers), body)
                server.requests.append(request)
                if response := server.handler(request):
                    with contextlib.suppress(ConnectionError):
                        self.write_response(*response)

            do_POST = do_GET

            def write_response(self, status, body, headers=None):
                body = (
                    body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
                )
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

        self._server = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.close()


def serve_directory(directory):
    """Return a request handler that serves the files in `directory`, with ETags."""

    def handle_request(request):
        file = directory / request.path.lstrip("/")
        if not file.is_file():
            return 404, "404: Not Found"
        etag = f'"{hashlib.sha256(file.read_bytes()).hexdigest()}"'
        return (304, "") if request.headers.get("If-None-Match") == etag else (200, file.read_bytes(), {"ETag": etag})

    return handle_request
