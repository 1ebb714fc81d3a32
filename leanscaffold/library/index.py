"""Query the local SQLite copy of a library's index.

The table `shards` has a row for each `index-NNN.jsonl` file of the library. Each import of such a file gets a new
generation number.
"""

import re
import sqlite3
from collections.abc import Iterable

from leanscaffold.model.library import IndexEntry

# `items` holds the immutable text. `versions` holds what each update rewrites, so that update stays small:
# an item's status, and the generation of the index file in which it was last seen.
SCHEMA = """
CREATE TABLE IF NOT EXISTS state (mathlib TEXT, synced_at REAL);
CREATE TABLE IF NOT EXISTS shards (number INTEGER PRIMARY KEY, version TEXT, generation INTEGER, row_count INTEGER);
CREATE TABLE IF NOT EXISTS items (
    key INTEGER PRIMARY KEY, module TEXT UNIQUE, name TEXT, name_words TEXT, title TEXT, source TEXT, id TEXT,
    created TEXT
);
CREATE INDEX IF NOT EXISTS items_by_name ON items (name);
CREATE TABLE IF NOT EXISTS versions (key INTEGER PRIMARY KEY, generation INTEGER, status TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS item_text USING fts5(
    name, name_words, title, source, content=items, content_rowid=key, tokenize='porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER IF NOT EXISTS index_text AFTER INSERT ON items BEGIN
    INSERT INTO item_text (rowid, name, name_words, title, source)
    VALUES (new.key, new.name, new.name_words, new.title, new.source);
END;
CREATE TRIGGER IF NOT EXISTS unindex_text AFTER DELETE ON items BEGIN
    INSERT INTO item_text (item_text, rowid, name, name_words, title, source)
    VALUES ('delete', old.key, old.name, old.name_words, old.title, old.source);
    DELETE FROM versions WHERE key = old.key;
END;
"""

_SELECT_ENTRIES = """
SELECT name, iif(module GLOB 'Theorems.*', 'theorem', 'definition'), module, title, source, status, id, created
FROM items JOIN versions USING (key)
"""
_MAX_RANKED_ROWS = 50_000  # Ranking dominates the time of a query that matches most of the index.
_MAX_CITING_ROWS = 20_000
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def split_camel_case(name: str) -> str:
    return _CAMEL_CASE_BOUNDARY.sub(" ", name)


def quote_phrase(text: str) -> str:
    """Return `text` as an FTS5 phrase, in which no character is an operator."""
    return '"' + " ".join(re.findall(r"[^\W_]+", text)) + '"'


class SearchIndex:
    """A library's theorems and definitions for one Mathlib commit."""

    def __init__(self, connection: sqlite3.Connection, mathlib: str | None) -> None:
        self._connection = connection
        self.mathlib = mathlib

    def search_entries(self, words: Iterable[str], status: str | None, limit: int) -> tuple[list[IndexEntry], int]:
        """Return the `limit` best entries that contain all `words`, and the number of all such entries."""
        words = list(words)
        # An arXiv id is a prefix, since the sources append a version to it.
        phrases = (quote_phrase(word) + (" *" if re.search(r"\d{4}\.\d{4,5}$", word) else "") for word in words)
        parameters = {"query": " ".join(phrases), "status": status, "limit": limit}
        match_clause = "FROM item_text WHERE item_text MATCH :query"
        if status:
            match_clause += " AND (SELECT status FROM versions WHERE key = item_text.rowid) = :status COLLATE NOCASE"
        (total,) = self._connection.execute(f"SELECT count(*) {match_clause}", parameters).fetchone()
        score_query = (
            f"SELECT rowid AS key, bm25(item_text, 4, 3, 3, 1) AS score {match_clause} LIMIT {_MAX_RANKED_ROWS}"
        )
        best_rows_clause = (
            f"JOIN (SELECT * FROM ({score_query}) ORDER BY score, key LIMIT :limit) USING (key) ORDER BY score, key"
        )
        exact_matches = self._select_entries("WHERE name = ?", [" ".join(words)])
        exact_matches = [entry for entry in exact_matches if not status or entry.status.lower() == status.lower()]
        return list(dict.fromkeys([*exact_matches, *self._select_entries(best_rows_clause, parameters)]))[:limit], total

    def find_by_id(self, identifier: str) -> IndexEntry | None:
        return next(iter(self._select_entries("WHERE id = ?", [identifier])), None)

    def list_theorems(self, namespace: str) -> list[IndexEntry]:
        """Return the theorems that are declared directly in `namespace`, sorted by name."""
        entries = self._select_entries("WHERE name > ? AND name < ? ORDER BY name", [f"{namespace}.", f"{namespace}/"])
        return [entry for entry in entries if entry.kind == "theorem" and entry.namespace == namespace]

    def find_citing_namespaces(self, source_query: str) -> list[str]:
        """Return the namespaces of the theorems whose `source` matches the FTS5 expression `source_query`."""
        clause = f"WHERE key IN (SELECT rowid FROM item_text WHERE item_text MATCH ? LIMIT {_MAX_CITING_ROWS})"
        entries = self._select_entries(clause, [f"source: ({source_query})"])
        return sorted({entry.namespace for entry in entries if entry.kind == "theorem" and entry.namespace})

    def _select_entries(self, clause: str, parameters: list[str] | dict[str, str | int | None]) -> list[IndexEntry]:
        return [IndexEntry(*row) for row in self._connection.execute(_SELECT_ENTRIES + clause, parameters)]
