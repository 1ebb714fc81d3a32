"""`search`: query the local index of the published theorems and definitions."""

import os
import re
from collections.abc import Iterable

from leanscaffold.config import Config, Context
from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.library.http import FetchError
from leanscaffold.library.index_sync import INDEX_MAX_AGE_SECONDS, open_index
from leanscaffold.library.store import LibraryStore
from leanscaffold.model.library import SearchResult
from leanscaffold.progress import Progress

_MAX_WORDS = 64
_MAX_LIMIT = 50_000


def search_library(
    words: str | Iterable[str],
    config: Config | None = None,
    *,
    library: str | os.PathLike[str] | None = None,
    mathlib: str | None = None,
    status: str | None = None,
    limit: int = 20,
    refresh: bool = False,
    progress: Progress | None = None,
) -> SearchResult:
    """Return the `limit` best published items whose name, title or source contains all `words`.

    The first call downloads the index of `library`, by default Formalpedia, for the Mathlib commit `mathlib`, by
    default the platform's. It is updated after a week, or with `refresh`. `status` keeps only the items with that
    platform status, such as "Open".
    """
    query = words if isinstance(words, str) else " ".join(words)
    terms = [term for term in query.encode(errors="replace").decode().split() if re.search(r"[^\W_]", term)]
    if not 1 <= len(terms) <= _MAX_WORDS:
        raise InputError(f"a search needs 1 to {_MAX_WORDS} words that contain a letter or a digit, not {len(terms)}")
    if not 1 <= limit <= _MAX_LIMIT:
        raise InputError(f"the limit must be from 1 to {_MAX_LIMIT:,}, not {limit}")
    if mathlib is not None and not re.fullmatch(r"[0-9a-fA-F]{7,40}", mathlib):
        raise InputError(f"the Mathlib commit must have 7 to 40 hexadecimal digits, unlike {mathlib!r}")
    context = Context(config or Config.from_environment(), progress or Progress())
    store = LibraryStore(None if library is None else os.fspath(library), context.config)
    try:
        with open_index(store, mathlib, context, max_age=0 if refresh else INDEX_MAX_AGE_SECONDS) as index:
            index_entries, total = index.search_entries(terms, status, limit)
    except FetchError as error:
        hint = "Run the search once with a network, or pass a --library that has index-000.jsonl."
        raise EnvironmentFailure(f"the library's index is unavailable: {error}", hint=hint) from error
    finally:
        if store.http_service:
            store.http_service.close()
    return SearchResult(mathlib=index.mathlib, total=total, results=tuple(index_entries))
