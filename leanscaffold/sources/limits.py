"""The input limits of `parse` and `init`. `docs/sources.md` lists the same values."""

from leanscaffold.model.sources import InMemorySource

MAX_SOURCE_BYTES = InMemorySource.MAX_BYTES
MAX_SOURCE_LINES = 1_000_000
MAX_TOTAL_BYTES = 256 * 2**20
MAX_FILES = 100_000
MAX_ITEMS = 100_000  # including the targets of missions
MAX_DIRECTORY_DEPTH = 32
MAX_JSON_DEPTH = 32
MAX_HTML_DEPTH = 128
MAX_SCOPE_COMMANDS = 500
