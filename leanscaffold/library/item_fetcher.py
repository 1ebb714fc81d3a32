"""Look up items in the library, and then in the Prove2Me API if the user has an API key."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from leanscaffold.config import API_KEY_VARIABLE, Context
from leanscaffold.errors import InputError
from leanscaffold.library.client import ApiClient
from leanscaffold.library.credentials import find_api_key
from leanscaffold.library.download_cache import DownloadCache
from leanscaffold.library.formalpedia import LibraryItemFinder
from leanscaffold.library.http import FetchError, LimitExceeded
from leanscaffold.library.prove2me import ApiItemFinder
from leanscaffold.library.store import LibraryStore

NO_KEY_MESSAGE = f"the Prove2Me API needs a key, in {API_KEY_VARIABLE} or credentials.json"

type ItemFinder = LibraryItemFinder | ApiItemFinder


@dataclass(frozen=True)
class LookupResult[Value]:
    value: Value | None
    reason: str = ""  # why `value` is None
    all_finders_responded: bool = True  # False if the library or the API was unavailable, and so may have the value
    from_api: bool = False


class ItemFetcher:
    """One run's access to the library and the API, with its connections and access token. Queries are thread-safe."""

    def __init__(
        self, library: str | None, root: Path | None, context: Context, *, is_write_only: bool = False
    ) -> None:
        """Open `library`. `root` is the workspace, which may hold credentials.json and need not exist.

        `is_write_only` bypasses the download cache, and prefers the live API to Formalpedia, which is updated daily.
        """
        self.context = context
        self.library_store = LibraryStore(library, context.config)
        self._root = root
        self._cache = DownloadCache(context.config.cache_directory, is_write_only)
        self._prefer_api = is_write_only and self.library_store.is_formalpedia
        self._lock = threading.Lock()
        self._client: ApiClient | None = None
        self._api_finders: dict[str | None, ApiItemFinder] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        for http_service in (self.library_store.http_service, self._client and self._client.http_service):
            if http_service:
                http_service.close()

    def get_library_finder(self, mathlib_commit: str | None) -> LibraryItemFinder:
        return LibraryItemFinder(self.library_store, mathlib_commit and mathlib_commit.lower(), self._cache)

    def get_api_finder(self, mathlib_commit: str | None) -> ApiItemFinder | None:
        """Return the API's finder, or None without an API key. The key is not read before the first call."""
        with self._lock:
            if self._client is None and (key := find_api_key(self._root, self.context.config)):
                self._client = ApiClient(key, self.context.config)
            if self._client is None:
                return None
            finder = ApiItemFinder(self._client, mathlib_commit and mathlib_commit.lower(), self._cache)
            return self._api_finders.setdefault(mathlib_commit, finder)

    def query_library_and_api[Value](
        self, mathlib_commit: str | None, query: Callable[[ItemFinder], Value | None]
    ) -> LookupResult[Value]:
        """Return the first non-empty result of `query` for `mathlib_commit`, from the library or the API."""
        reasons, all_finders_responded = [], True
        commit_suffix = f" for Mathlib {mathlib_commit[:7]}" if mathlib_commit else ""
        finder_factories: list[Callable[[str | None], ItemFinder | None]] = [
            self.get_library_finder,
            self.get_api_finder,
        ]
        for get_finder in reversed(finder_factories) if self._prefer_api else finder_factories:
            finder = None
            try:
                finder = get_finder(mathlib_commit)
                if finder and (value := query(finder)):
                    return LookupResult(value, from_api=isinstance(finder, ApiItemFinder))
                reasons.append(f"not in {finder.name}{commit_suffix}" if finder else NO_KEY_MESSAGE)
            except (FetchError, InputError) as error:
                # A malformed item fails only its own query. An invalid setting or an exceeded limit fails the run.
                if isinstance(error, LimitExceeded) or (isinstance(error, InputError) and finder is None):
                    raise
                reasons.append(str(error))
                all_finders_responded = False
        return LookupResult(None, "; ".join(reasons), all_finders_responded)
