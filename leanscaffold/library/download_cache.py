"""Cache downloaded items. An item's Lean code is immutable, so a stale entry is a valid fallback."""

from collections.abc import Callable
from pathlib import Path

from leanscaffold.cache.paths import DOWNLOADS_SUBDIRECTORY
from leanscaffold.cache.store import DiskCache
from leanscaffold.library.http import FetchError
from leanscaffold.model.sources import ParseResult

DOWNLOAD_MAX_AGE_SECONDS = 24 * 3600  # An item's status changes, and Formalpedia is regenerated daily.


class DownloadCache:
    def __init__(self, cache_directory: Path, is_write_only: bool) -> None:
        """Open the cache. With `is_write_only`, entries are written but never read."""
        self.is_write_only = is_write_only
        self._disk_cache = DiskCache(cache_directory / DOWNLOADS_SUBDIRECTORY / "items")

    def get_or_download(self, key: str, download: Callable[[], ParseResult], *, refresh: bool = False) -> ParseResult:
        """Return the entry for `key`, or call `download`. With `refresh`, the entry is used only if that fails."""
        may_reuse = not (refresh or self.is_write_only)
        if may_reuse and (result := self._disk_cache.load_value(key, ParseResult, max_age=DOWNLOAD_MAX_AGE_SECONDS)):
            return result
        try:
            result = download()
        except FetchError:
            if self.is_write_only or (result := self._disk_cache.load_value(key, ParseResult)) is None:
                raise
            return result
        if result.items or result.missions:
            self._disk_cache.save_value(key, result)
        return result
