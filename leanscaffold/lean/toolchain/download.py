"""Download one large file over HTTP, and resume after a broken connection or an interrupted run."""

import re
from collections.abc import Callable
from pathlib import Path

import httpx

from leanscaffold.errors import EnvironmentFailure

_TIMEOUT = httpx.Timeout(30, connect=10)
_MAX_ATTEMPTS_WITHOUT_PROGRESS = 3
_PROGRESS_INTERVAL_BYTES = 2**20


def redact_url(url: str) -> str:
    """Return `url` without its user name and password."""
    return re.sub(r"(?<=//)[^/]*@", "", url, count=1)


def download_file(url: str, path: Path, on_progress: Callable[[int, int], None]) -> None:
    """Complete the file `path` with the content of `url`. `on_progress` receives the current and the total size.

    After a network failure, `path` keeps the received bytes for the next call.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    largest_size, stalled_attempts = _get_size(path), 0
    while True:
        try:
            with httpx.Client(timeout=_TIMEOUT, follow_redirects=True) as client:
                return _download_remainder(client, url, path, on_progress)
        except (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError) as error:
            size = _get_size(path)
            stalled_attempts = 0 if size > largest_size else stalled_attempts + 1
            largest_size = max(size, largest_size)
            if stalled_attempts == _MAX_ATTEMPTS_WITHOUT_PROGRESS:
                raise EnvironmentFailure(
                    f"the download of {redact_url(url)} was truncated after {size:,} bytes ({error})",
                    hint="Run the command again to resume it.",
                ) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise EnvironmentFailure(f"could not download {redact_url(url)}: {error}") from error
        except ValueError as error:  # Its text can quote the password of a proxy.
            raise EnvironmentFailure(f"{redact_url(url)} or a proxy variable is not a valid URL") from error


def _download_remainder(client: httpx.Client, url: str, path: Path, on_progress: Callable[[int, int], None]) -> None:
    offset = _get_size(path)
    headers = {"User-Agent": "leanscaffold", "Accept-Encoding": "identity"}
    with client.stream("GET", url, headers=headers | ({"Range": f"bytes={offset}-"} if offset else {})) as response:
        if offset and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # An earlier run received the last byte.
        if response.status_code == httpx.codes.OK:
            offset = 0  # The server can ignore `Range`.
        elif response.status_code != httpx.codes.PARTIAL_CONTENT:
            raise EnvironmentFailure(
                f"could not download {redact_url(url)}: HTTP {response.status_code} {response.reason_phrase}"
            )
        content_length = int(response.headers.get("Content-Length", 0))
        total_size = offset + content_length if content_length else 0
        on_progress(reported_size := offset, total_size)
        with path.open("ab" if offset else "wb") as stream:
            for chunk in response.iter_raw():
                offset += stream.write(chunk)
                if offset - reported_size >= _PROGRESS_INTERVAL_BYTES or offset == total_size:
                    on_progress(reported_size := offset, total_size)


def _get_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
