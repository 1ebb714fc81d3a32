"""Find items in a library: Formalpedia, the platform's public export, or another with the same layout."""

import re
from copy import replace

from leanscaffold.errors import InputError
from leanscaffold.layout import get_item_file, make_slug
from leanscaffold.library.download_cache import DownloadCache
from leanscaffold.library.http import FetchError
from leanscaffold.library.store import LibraryStore
from leanscaffold.model.sources import Item, ItemKind, ParseResult
from leanscaffold.sources.export import read_export
from leanscaffold.syntax.item_code import find_theorem_by_slug, get_imports, join_code, validate_name
from leanscaffold.syntax.metadata import read_header_comment
from leanscaffold.util.files import decode_text

_MAX_SOLUTIONS_PER_THEOREM = 1000


class LibraryItemFinder:
    """Finds a library's items for the Mathlib commit `mathlib`, or for its default commit."""

    def __init__(self, store: LibraryStore, mathlib: str | None, cache: DownloadCache) -> None:
        self.name = store.name
        self._store, self._cache = store, cache
        self._commit = mathlib[:7] if mathlib else None

    def find_by_slug(self, kind: ItemKind, slug: str, importing_item: Item | None) -> Item | None:
        return self._load_item(kind, slug)

    def find_by_name(self, name: str) -> Item | None:
        theorem = self._load_item("theorem", make_slug(name), all_commits=True)
        if theorem and name in (theorem.name, make_slug(theorem.name)):
            return theorem
        return None if "." in name else self._load_item("definition", name, all_commits=True)

    def list_solutions(self, theorem: Item) -> list[Item]:
        """Return the accepted proofs and sketches of `theorem`, in the order of their file names."""
        solutions: list[Item] = []
        slug = make_slug(theorem.name)
        for number in range(1, _MAX_SOLUTIONS_PER_THEOREM):
            try:
                item = self._load_item("solution", slug + (f"_{number}" if number > 1 else ""))
            except FetchError:
                if not solutions or self._cache.is_write_only:
                    raise
                break  # Without a network, this is the end of the cached solutions.
            if item is None:
                break
            # `Sol_lemma_3_2` may be the second proof of `lemma_3` or the first of `lemma_3_2`.
            if make_slug(item.name) == slug:
                solutions.append(replace(item, name=theorem.name))
        return solutions

    def _load_item(self, kind: ItemKind, slug: str, *, all_commits: bool = False) -> Item | None:
        def read_item() -> ParseResult:
            for prefix, commit in self._store.get_directories(self._commit, all_commits=all_commits):
                path = prefix + get_item_file(kind, slug)
                if (content := self._store.read_file(path)) is None:
                    continue
                item = _parse_item(kind, slug, content, f"{self.name}/{path}")
                if item.mathlib and self._commit and item.mathlib[:7] != self._commit:
                    raise FetchError(f"{item.origin} is for Mathlib {item.mathlib[:7]}, not {self._commit}")
                return ParseResult(items=[] if item.placeholder else [replace(item, mathlib=item.mathlib or commit)])
            return ParseResult()

        key = f"{self._store.root} {self._commit or all_commits} {kind} {slug}"
        result = self._cache.get_or_download(key, read_item) if self._store.http_service else read_item()
        return next(iter(result.items), None)


def parse_item_module(module: str) -> tuple[ItemKind, str] | None:
    """Return the kind and the slug of `module`, or None if the platform cannot publish a module of that name."""
    match = re.fullmatch(r"(Theorems\.Thm|Definitions\.Def)_([\w'!?]+)", module)
    return None if match is None else ("theorem" if match[1] == "Theorems.Thm" else "definition", match[2])


def _parse_item(kind: ItemKind, slug: str, content: bytes, origin: str) -> Item:
    text = decode_text(content, origin)
    if read_header_comment(text):
        item = read_export(text, origin)
        if item.kind != kind or (kind != "solution" and make_slug(item.name) != slug):
            raise InputError(f"the header belongs to {item.module}", file=origin, line=1)
        return item
    # A workspace whose files have no headers is also a valid library.
    if not text.strip() or text.lstrip().startswith(("<", "{")):
        raise InputError("the file is not Lean code", file=origin)
    name = find_theorem_by_slug(text, slug) if kind == "theorem" else slug
    if not name:
        raise InputError(f"the file declares no theorem with the slug {slug}", file=origin)
    code = join_code(text)
    return Item(kind=kind, name=validate_name(kind, name, origin), imports=get_imports(code), code=code, origin=origin)
