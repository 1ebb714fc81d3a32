"""Build and update the local index from a library's `index-NNN.jsonl` files, which the table `shards` lists.

Each file is imported in its own transaction, so an interrupted download resumes. An update transfers only the files
that changed, and indexes only the rows that changed. Each import of a file gets a new `generation`, and the table
`versions` has each item's status with the generation that last listed it.
"""

import contextlib
import hashlib
import io
import itertools
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from leanscaffold.cache.paths import DOWNLOADS_SUBDIRECTORY
from leanscaffold.config import Context
from leanscaffold.layout import get_item_file
from leanscaffold.library.http import FetchError
from leanscaffold.library.index import SCHEMA, SearchIndex, split_camel_case
from leanscaffold.library.store import CommitDirectory, LibraryStore
from leanscaffold.progress import Progress
from leanscaffold.workspace.environments import DEFAULT_MATHLIB

INDEX_MAX_AGE_SECONDS = 7 * 24 * 3600

_MERGE_STATEMENTS = (
    """DELETE FROM items WHERE key IN (
        SELECT key FROM incoming AS new CROSS JOIN items AS old USING (module)
        WHERE (new.name, new.title, new.source, new.id) != (old.name, old.title, old.source, old.id))""",
    """INSERT OR IGNORE INTO items (module, name, name_words, title, source, id, created)
        SELECT module, name, split_camel_case(name), title, source, id, created FROM incoming
        WHERE NOT EXISTS (SELECT 1 FROM items WHERE items.module = incoming.module)""",
    """INSERT OR REPLACE INTO versions
        SELECT key, (SELECT max(generation) FROM shards), status FROM incoming CROSS JOIN items USING (module)""",
    "DELETE FROM incoming",
)


class IndexMissing(FetchError):
    """The library has no index for the Mathlib commit, or none is cached."""


class _SyncState(NamedTuple):
    mathlib_commit: str | None
    synced_at: float


class _IndexFileRow(msgspec.Struct, gc=False):
    module: str | None = None
    theorem_name: str | None = None
    title: str | None = None
    source: str | None = None
    status: str | None = None
    id: str | None = None
    created_at: str | None = None


@contextlib.contextmanager
def open_index(
    store: LibraryStore,
    mathlib_commit: str | None,
    context: Context,
    *,
    max_age: float = INDEX_MAX_AGE_SECONDS,
    cached_only: bool = False,
) -> Iterator[SearchIndex]:
    """Yield the library's index for `mathlib_commit`, or raise `FetchError`.

    A remote index is updated once it is `max_age` seconds old, and a local one on every call. If an update fails, the
    previous index is used. `cached_only` never downloads.
    """
    commit = mathlib_commit[:7].lower() if mathlib_commit else None
    # The default Mathlib commit has one database, whether or not the caller names it.
    key = f"{SCHEMA} {store.root} {commit or DEFAULT_MATHLIB[:7]}"
    directory = context.config.cache_directory / DOWNLOADS_SUBDIRECTORY / "indexes"
    path = directory / f"{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:24]}.sqlite3"
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        state = _read_state(path)
        if state and commit and state.mathlib_commit not in (None, commit):
            state = None  # The library's default Mathlib commit is not the one that this release assumes.
        is_stale = state is None or store.http_service is None or not 0 <= time.time() - state.synced_at < max_age
        if is_stale and not cached_only and not (state and store.http_service and context.config.offline):
            try:
                _sync_database(path, store, commit, context.progress)
            except FetchError as error:
                if state is None or isinstance(error, IndexMissing):
                    raise
                context.progress.report_notice(
                    f"using the cached index of {store.name}, since its update failed: {error}"
                )
            state = _read_state(path)
        if state is None:
            raise IndexMissing(f"the index of {store.name} is not cached")
        connection = sqlite3.connect(path)
    except (OSError, sqlite3.Error) as error:
        raise FetchError(f"the index in {directory} cannot be written: {error}") from error
    try:
        with contextlib.closing(connection):
            yield SearchIndex(connection, state.mathlib_commit)
    except sqlite3.DatabaseError as error:
        if _is_corruption(error):
            _delete_database(path)
        raise FetchError(f"the index {path} cannot be read ({error}); run the command again") from error


def _is_corruption(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _delete_database(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _read_state(path: Path) -> _SyncState | None:
    """Return the state of the last complete import, or None if there was none."""
    if not path.exists():
        return None
    with contextlib.closing(sqlite3.connect(path)) as connection, contextlib.suppress(sqlite3.DatabaseError):
        return next((_SyncState(*row) for row in connection.execute("SELECT mathlib, synced_at FROM state")), None)
    return None


def _sync_database(path: Path, store: LibraryStore, commit: str | None, progress: Progress) -> None:
    """Import the first of the library's directories for `commit` that has an index."""

    def import_index() -> None:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.create_function("split_camel_case", 1, split_camel_case, deterministic=True)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536;"
                "PRAGMA temp_store = MEMORY;"
                f"CREATE TEMP TABLE incoming (module TEXT, name, title, source, status, id, created); {SCHEMA}"
            )
            directories = store.get_directories(commit)
            if not any(_import_index_files(connection, store, directory, progress) for directory in directories):
                raise IndexMissing(f"{store.name} has no {directories[0].prefix}index-000.jsonl")

    with FileLock(path.with_suffix(".lock")):
        try:
            import_index()
        except sqlite3.DatabaseError as error:
            if not _is_corruption(error):
                raise
            _delete_database(path)
            import_index()


def _import_index_files(
    connection: sqlite3.Connection, store: LibraryStore, directory: CommitDirectory, progress: Progress
) -> bool:
    """Import the changed index files of `directory`, and return whether it has any index file."""
    cached_files = {row[0]: row[1:] for row in connection.execute("SELECT number, version, row_count FROM shards")}
    total_rows, is_modified = 0, False
    for number in itertools.count():
        file = f"{directory.prefix}index-{number:03}.jsonl"
        cached_version, row_count = cached_files.get(number, ("", 0))
        index_file = store.read_changed_file(file, cached_version)
        if index_file is None:
            break
        if index_file.content is not None:
            progress.report_step(f"Indexing {store.name}", total_rows, store.estimate_item_count(directory.commit))
            rows = _parse_index_file(index_file.content, f"{store.name}/{file}", progress)
            with connection:
                row_count = connection.executemany("INSERT INTO incoming VALUES (?, ?, ?, ?, ?, ?, ?)", rows).rowcount
                connection.execute(
                    "INSERT OR REPLACE INTO shards SELECT ?, ?, coalesce(max(generation), 0) + 1, ? FROM shards",
                    (number, index_file.version, row_count),
                )
                for statement in _MERGE_STATEMENTS:
                    connection.execute(statement)
                connection.execute("UPDATE state SET synced_at = 0")  # The update is incomplete until the last file.
            is_modified = True
        total_rows += row_count
    if number == 0:
        return False
    with connection:
        is_modified |= connection.execute("DELETE FROM shards WHERE number >= ?", (number,)).rowcount > 0
        if is_modified or not connection.execute("SELECT 1 FROM state WHERE synced_at > 0").fetchone():
            removed_keys = "SELECT key FROM versions WHERE generation NOT IN (SELECT generation FROM shards)"
            connection.execute(f"DELETE FROM items WHERE key IN ({removed_keys})")
        connection.execute("DELETE FROM state")
        connection.execute("INSERT INTO state VALUES (?, ?)", (directory.commit, time.time()))
    return True


def _parse_index_file(content: bytes, origin: str, progress: Progress) -> Iterator[tuple[str, ...]]:
    """Yield the rows of an index file. Skip malformed lines, but reject a file that has only those."""
    decoder = msgspec.json.Decoder(_IndexFileRow)
    malformed_lines, has_rows = [], False
    for line_number, line in enumerate(io.BytesIO(content.removeprefix(b"\xef\xbb\xbf")), 1):
        try:
            row = decoder.decode(line)
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            row = _IndexFileRow()
        if not (row.module or row.theorem_name):
            malformed_lines += [line_number] if line.strip() else []
            continue
        has_rows = True
        name = row.theorem_name or (row.module or "").partition("_")[2]
        kind = "definition" if row.status == "Definition" else "theorem"
        module = row.module or get_item_file(kind, name).removesuffix(".lean").replace("/", ".")
        yield module, name, row.title or "", row.source or "", row.status or "", row.id or "", row.created_at or ""
    if not has_rows:
        raise FetchError(f"{origin}:1: the file is not a JSON Lines index")
    if malformed_lines:
        progress.report_notice(
            f"{origin}:{malformed_lines[0]}: skipped {len(malformed_lines):,} malformed index line(s)"
        )
