"""An authenticated, read-only client of the Prove2Me API."""

import re
import threading
from collections.abc import Iterator
from typing import Any

import msgspec

from leanscaffold.config import Config
from leanscaffold.errors import InputError
from leanscaffold.library.credentials import ApiKey
from leanscaffold.library.http import FetchError, HttpService, Response

JsonObject = dict[str, Any]

_DEFAULT_URL = "https://prove2.me/api/v1"
_PAGE_SIZE = 100  # the largest `limit` that every list endpoint accepts


def _get_base_url(config: Config) -> str:
    """Return the API's URL. Only an environment variable sets it, so a checkout cannot redirect the API key."""
    url = (config.environment.get("PROVE2ME_API_URL") or _DEFAULT_URL).rstrip("/")
    if not re.match(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", url):
        raise InputError("PROVE2ME_API_URL must start with https://, or the API key would be sent unencrypted")
    return url


class ApiClient:
    """A thread-safe client that exchanges the API key for an access token on its first request."""

    def __init__(self, key: ApiKey, config: Config) -> None:
        self.url = _get_base_url(config)
        self.http_service = HttpService(self.url, config, authenticated=True)
        self._key = key
        self._lock = threading.Lock()
        self._token = ""
        self._exchange_error = ""

    def get_object(self, path: str, **query: str | int) -> JsonObject | None:
        """Return the JSON object at `path`, or None if it does not exist or is private."""
        token = self._get_token(expired_token="")
        response = self._send_get(path, query, token)
        if response.status == 401:
            response = self._send_get(path, query, self._get_token(expired_token=token))
        return None if response.status == 404 else self._decode_object(response)

    def iter_objects(self, path: str, field: str, **query: str | int) -> Iterator[JsonObject]:
        """Yield the entries of the list `field` from every page of `path`."""
        offset, previous_objects = 0, None
        while page := self.get_object(path, **query, limit=_PAGE_SIZE, offset=offset):
            try:
                objects = msgspec.convert(page.get(field), list[JsonObject])
                pagination = msgspec.convert(page.get("pagination") or page, JsonObject)
                total = msgspec.convert(pagination.get("total"), int | None)
            except msgspec.ValidationError as error:
                raise FetchError(f"{self.http_service.host} sent an unexpected list of {field}: {error}") from error
            if not objects or objects == previous_objects:
                return
            yield from objects
            offset, previous_objects = offset + len(objects), objects
            if offset >= total if total is not None else len(objects) < _PAGE_SIZE:
                return

    def _send_get(self, path: str, query: dict[str, str | int], token: str) -> Response:
        return self.http_service.send_request(
            self.url + path, query=query, headers={"Authorization": f"Bearer {token}"}
        )

    def _get_token(self, expired_token: str) -> str:
        """Return a token other than `expired_token`. Concurrent callers share one exchange and its error."""
        with self._lock:
            if self._token == expired_token and not self._exchange_error:
                try:
                    self._token = self._exchange_key_for_token()
                except FetchError as error:
                    self._exchange_error = str(error)
            if self._exchange_error:
                raise FetchError(self._exchange_error)
            return self._token

    def _exchange_key_for_token(self) -> str:
        response = self.http_service.send_request(f"{self.url}/agent/refresh", json_body={"api_key": self._key.secret})
        if response.status == 401:
            message = f"Prove2Me rejected the API key in {self._key.location}: it has expired or been revoked"
            raise FetchError(message)
        token = self._decode_object(response).get("access_token")
        if not (isinstance(token, str) and token and token.isascii() and token.isprintable()):
            raise FetchError(f"{self.http_service.host} returned no access token for the API key")
        return token

    def _decode_object(self, response: Response) -> JsonObject:
        """Decode a successful response, or raise its error message with the key and the token redacted."""
        try:
            json_object = msgspec.json.decode(response.body, type=JsonObject)
        except msgspec.DecodeError, UnicodeDecodeError:
            json_object = None
        if response.status == 200 and json_object is not None:
            return json_object
        if 300 <= response.status < 400:
            detail = "a redirect, which authenticated requests do not follow"
        elif json_object is None:
            detail = "the body is not JSON"
        else:
            detail = str(
                json_object.get("error") or json_object.get("message") or json_object.get("detail") or "no reason given"
            )
        for secret in filter(None, (self._key.secret, self._token)):
            detail = detail.replace(secret, "***")
        printable = "".join(character if character.isprintable() else " " for character in detail[:200])
        raise FetchError(f"{self.http_service.host} returned HTTP {response.status}: {printable}")
