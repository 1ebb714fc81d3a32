"""HTTP requests to one host, with retries, size limits and a circuit breaker."""

import re
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

lazy import httpx
lazy import tenacity

from leanscaffold.config import Config
from leanscaffold.errors import InputError

MAX_RESPONSE_BYTES = 64 << 20
MAX_TOTAL_BYTES = 2 << 30
MAX_REQUESTS = 200_000

_DEFAULT_TIMEOUT_SECONDS = 15
_CONNECT_TIMEOUT_SECONDS = 4.0
_INITIAL_BACKOFF_SECONDS = 0.25
_MAX_RETRY_AFTER_SECONDS = 60.0
_MAX_ATTEMPTS = 6
_MAX_TIMEOUTS = 2
_MAX_CONSECUTIVE_FAILURES = 8


class FetchError(Exception):
    """A library or the Prove2Me API could not answer a query. The message gives the reason."""


class LimitExceeded(InputError):
    """A run exceeded its limit on items, requests or bytes."""


class _TransientFailure(FetchError):
    """A failed attempt that may be retried after at least `retry_after` seconds."""

    def __init__(self, message: str, *, retry_after: float = 0.0, timed_out: bool = False) -> None:
        super().__init__(message)
        self.retry_after, self.timed_out = retry_after, timed_out


class Response(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str]


class HttpService:
    """A thread-safe connection pool for one host."""

    def __init__(self, url: str, config: Config, *, authenticated: bool) -> None:
        """Prepare requests to `url`. `authenticated` requests follow no redirect, and use a proxy only with TLS."""
        try:
            parts = urlsplit(url)
        except ValueError as error:
            raise InputError(f"{url} is not a URL: {error}") from error
        self.host = parts.netloc.rpartition("@")[2]
        self._follow_redirects = not authenticated
        self._use_proxy = not authenticated or parts.scheme == "https"
        self._unavailable_reason = f"--offline forbids requests to {self.host}" if config.offline else ""
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None
        self._request_count = self._byte_count = self._consecutive_failure_count = 0
        timeout = config.environment.get("LEANSCAFFOLD_HTTP_TIMEOUT") or _DEFAULT_TIMEOUT_SECONDS
        try:
            self._timeout = float(timeout)
        except ValueError as error:
            raise InputError(f"LEANSCAFFOLD_HTTP_TIMEOUT must be a number of seconds, not {timeout!r}") from error

    def close(self) -> None:
        self._unavailable_reason = "the connection pool is closed"
        if self._client:
            self._client.close()

    def send_request(
        self,
        url: str,
        *,
        query: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
        json_body: object = None,
    ) -> Response:
        """Send a GET request, or a POST with `json_body`, and retry transient failures."""
        failures: list[_TransientFailure] = []

        def should_retry(error: BaseException) -> bool:
            if not isinstance(error, _TransientFailure):
                return False
            failures.append(error)
            return sum(failure.timed_out for failure in failures) < _MAX_TIMEOUTS

        backoff = tenacity.wait_exponential(multiplier=_INITIAL_BACKOFF_SECONDS)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(should_retry),
            wait=lambda state: max(backoff(state), failures[-1].retry_after),
            stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS),
            reraise=True,
        )
        try:
            response = retrying(self._attempt_request, url, query, headers, json_body)
        except _TransientFailure as failure:
            with self._lock:
                self._consecutive_failure_count += 1
                if self._consecutive_failure_count >= _MAX_CONSECUTIVE_FAILURES:
                    self._unavailable_reason = str(failure)
            raise
        self._consecutive_failure_count = 0
        return response

    def _attempt_request(
        self, url: str, query: Mapping[str, str | int] | None, headers: Mapping[str, str] | None, json_body: object
    ) -> Response:
        """Send the request once, and classify its failure as transient or permanent."""
        if self._unavailable_reason:
            raise FetchError(self._unavailable_reason)
        try:
            response = self._read_response(url, query, headers, json_body)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
            raise self._mark_unavailable(f"{self.host} is unreachable ({str(error) or 'no response'})") from None
        except httpx.TimeoutException:
            message = f"the request to {self.host} timed out after {self._timeout:g} seconds"
            raise _TransientFailure(message, timed_out=True) from None
        except httpx.HTTPError as error:  # Its message can quote a header, so only its type is reported.
            raise _TransientFailure(f"the response of {self.host} is incomplete ({type(error).__name__})") from None
        if response.status not in (408, 429) and response.status < 500:
            return response
        header = response.headers.get("Retry-After", "")
        retry_after = float(header) if re.fullmatch(r"\d+(\.\d+)?", header) else 0.0
        if retry_after > _MAX_RETRY_AFTER_SECONDS:
            raise self._mark_unavailable(f"{self.host} requires a delay of {retry_after:g} seconds (Retry-After)")
        raise _TransientFailure(f"{self.host} repeatedly returned HTTP {response.status}", retry_after=retry_after)

    def _mark_unavailable(self, reason: str) -> FetchError:
        """Open the circuit breaker, and return the exception to raise."""
        self._unavailable_reason = reason
        return FetchError(reason)

    def _read_response(
        self, url: str, query: Mapping[str, str | int] | None, headers: Mapping[str, str] | None, json_body: object
    ) -> Response:
        with self._lock:
            self._request_count += 1
            if self._request_count > MAX_REQUESTS or self._byte_count > MAX_TOTAL_BYTES:
                limits = f"{MAX_REQUESTS:,} requests or {MAX_TOTAL_BYTES >> 30} GB"
                raise LimitExceeded(f"this run exceeds the limit of {limits} from {self.host}")
            client = self._client = self._client or self._create_client()
        deadline = time.monotonic() + 8 * self._timeout  # A slow stream never triggers the timeout of a single read.
        body = bytearray()
        method = "GET" if json_body is None else "POST"
        with client.stream(method, url, params=query, headers=headers, json=json_body) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    limit = MAX_RESPONSE_BYTES >> 20
                    raise FetchError(f"a response of {self.host} exceeds the limit of {limit} MB")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the response deadline expired")
        with self._lock:
            self._byte_count += len(body)
        return Response(response.status_code, bytes(body), response.headers)

    def _create_client(self) -> httpx.Client:
        try:
            return httpx.Client(
                headers={"User-Agent": "leanscaffold"},
                timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_TIMEOUT_SECONDS)),
                follow_redirects=self._follow_redirects,
                trust_env=self._use_proxy,
            )
        except ValueError as error:  # Its message can quote the proxy password.
            raise httpx.ProxyError("a proxy variable is not an http, https or socks5 URL") from error
