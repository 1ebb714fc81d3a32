"""Find theorems, definitions, solutions and missions through the Prove2Me API."""

import functools
import itertools
from collections.abc import Callable, Iterator
from urllib.parse import quote

from leanscaffold.errors import InputError
from leanscaffold.layout import make_slug
from leanscaffold.library.client import ApiClient, JsonObject
from leanscaffold.library.download_cache import DownloadCache
from leanscaffold.library.http import FetchError
from leanscaffold.model.sources import Item, ItemKind, Mission, ParseResult
from leanscaffold.sources import api_rows
from leanscaffold.syntax.item_code import UUID
from leanscaffold.workspace.environments import find_prove2me_mathlib_commit

_MAX_SEARCH_RESULTS = 500


def _quote_segment(identifier: object) -> str:
    """Escape `identifier` so that it is exactly one segment of a URL path."""
    return quote(str(identifier), safe="").replace(".", "%2E")


def _normalize_mission_name(name: str) -> str:
    return " ".join(name.replace("_", " ").split())


class ApiItemFinder:
    """Finds Prove2Me's items for `mathlib_commit`, or for its default commit. The API calls a commit an `env`."""

    name = "the Prove2Me API"

    def __init__(self, client: ApiClient, mathlib_commit: str | None, cache: DownloadCache) -> None:
        self._client, self._mathlib_commit, self._cache = client, mathlib_commit, cache

    def find_by_slug(self, kind: ItemKind, slug: str, importing_item: Item | None) -> Item | None:
        def find_json() -> JsonObject | None:
            return (
                self._find_definition_json(slug)
                if kind == "definition"
                else self._find_theorem_json_by_slug(slug, importing_item)
            )

        return self._load_item(self._make_cache_key(kind, slug), find_json, refresh=False)

    def find_by_name(self, name: str) -> Item | None:
        def find_json() -> JsonObject | None:
            record = self._find_theorem_json(name) or self._find_definition_json(name)
            if record is None and self._mathlib_commit is None:
                record = self._find_theorem_json(name, env="all")
            if record is None and "." not in name:
                record = self._find_theorem_json_by_slug(name, None)
            return record

        return self._load_item(self._make_cache_key("name", name), find_json, refresh=True)

    def find_by_id(self, identifier: str) -> Item | None:
        def download_item() -> ParseResult:
            for endpoint in ("theorems", "definitions"):
                if record := self._client.get_object(f"/{endpoint}/{_quote_segment(identifier)}"):
                    return ParseResult(
                        items=[api_rows.read_item(record, f"{api_rows.PLATFORM_URL}/theorems/{identifier}")]
                    )
            return ParseResult()

        result = self._cache.get_or_download(f"{self._client.url} {identifier}", download_item, refresh=True)
        return next(iter(result.items), None)

    def list_solutions(self, theorem: Item) -> list[Item]:
        """Return the accepted proofs and sketches of `theorem`, oldest first."""

        def download_solutions() -> ParseResult:
            target = theorem if theorem.id else self.find_by_slug("theorem", make_slug(theorem.name), None)
            if target is None:
                return ParseResult()
            path = f"/theorems/{_quote_segment(target.id)}/submissions"
            newest_first = self._client.iter_objects(path, "submissions", status="ACCEPTED,SKETCH_ACCEPTED")
            records = [record for record in newest_first if not record.get("deprecated_at")][::-1]
            records.sort(key=lambda record: (not record.get("accepted_at"), str(record.get("accepted_at"))))
            items: list[Item] = []
            for record in records:
                solution = self._client.get_object(f"/submissions/{_quote_segment(record.get('id'))}/solution") or {}
                if isinstance(content := solution.get("content"), str):
                    items.append(api_rows.read_submission(record, content, target, len(items) + 1, self.name))
            return ParseResult(items=items)

        key = self._make_cache_key("solutions", theorem.name)
        return self._cache.get_or_download(key, download_solutions, refresh=True).items

    def find_mission(self, id_or_name: str) -> Mission | None:
        """Find a mission by its id, or by its name as spelled in a URL."""

        def download_mission() -> ParseResult:
            record = self._find_mission_json(id_or_name)
            if record is None:
                return ParseResult()
            path = f"/missions/{_quote_segment(record.get('id'))}/milestones"
            milestones = list(self._client.iter_objects(path, "milestones"))
            source_url = f"{api_rows.PLATFORM_URL}/missions/{record.get('id')}"
            return ParseResult(missions=[api_rows.read_mission(record, milestones, source_url)])

        result = self._cache.get_or_download(f"{self._client.url} mission {id_or_name}", download_mission, refresh=True)
        return next(iter(result.missions), None)

    @functools.cached_property
    def _base_query(self) -> dict[str, str]:
        """The parameters of every search. Deprecated items are importable, but searches omit them by default."""
        query = {"include_deprecated": "true"}
        if self._mathlib_commit is None:
            return query
        commit = (
            self._mathlib_commit
            if len(self._mathlib_commit) == 40
            else find_prove2me_mathlib_commit(self._mathlib_commit)
        )
        if commit is None:
            commits = (
                str(record.get("mathlib_rev")) for record in self._client.iter_objects("/environments", "environments")
            )
            commit = next((candidate for candidate in commits if candidate.startswith(self._mathlib_commit)), None)
        if commit is None:
            raise FetchError(f"Prove2Me has no environment for Mathlib {self._mathlib_commit}")
        return {**query, "env": commit}

    def _make_cache_key(self, *parts: str) -> str:
        return " ".join((self._client.url, (self._mathlib_commit or "")[:7], *parts))

    def _load_item(self, key: str, find_json: Callable[[], JsonObject | None], *, refresh: bool) -> Item | None:
        def download_item() -> ParseResult:
            record = find_json()
            item = self._convert_to_item(record) if record else None
            return ParseResult(items=[item] if item else [])

        return next(iter(self._cache.get_or_download(key, download_item, refresh=refresh).items), None)

    def _convert_to_item(self, record: JsonObject) -> Item | None:
        """Convert `record` to an item, with another request if the list endpoint omitted its code or preamble."""
        if record.get("definition") or ("preamble" in record and record.get("formal_statement")):
            return api_rows.read_item(record, self.name)
        return self.find_by_id(str(record.get("theorem_id") or record.get("definition_id") or record.get("id")))

    def _find_theorem_json(self, name: str, **query: str) -> JsonObject | None:
        records = self._client.iter_objects("/theorems", "theorems", theorem_name=name, **{**self._base_query, **query})
        return next((record for record in records if record.get("theorem_name") == name), None)

    def _find_definition_json(self, name: str) -> JsonObject | None:
        records = self._client.iter_objects("/definitions", "definitions", definition_name=name, **self._base_query)
        return next((record for record in records if record.get("definition_name") == name), None)

    def _find_theorem_json_by_slug(self, slug: str, importing_item: Item | None) -> JsonObject | None:
        records = (record for record in self._iter_slug_candidates(slug, importing_item) if record)
        return next((record for record in records if make_slug(str(record.get("theorem_name"))) == slug), None)

    def _iter_slug_candidates(self, slug: str, importing_item: Item | None) -> Iterator[JsonObject | None]:
        """Yield records that may have `slug`, from several queries: a slug is ambiguous, and search can miss names."""
        parts = slug.split("_")
        names = [".".join([*parts[:depth], "_".join(parts[depth:])]) for depth in range(min(len(parts), 5))]
        likely_namespace_depth = len(list(itertools.takewhile(lambda part: part[:1].isupper(), parts[:-1])))
        yield self._find_theorem_json(names.pop(min(likely_namespace_depth, len(names) - 1)))
        search_text = "_".join(parts[-8:])[-160:]  # The API matches longer queries literally.
        search_results = self._client.iter_objects("/theorems", "theorems", q=search_text, **self._base_query)
        yield from itertools.islice(search_results, _MAX_SEARCH_RESULTS)
        importing_theorem = importing_item
        if importing_item and importing_item.kind == "solution":
            importing_theorem = self.find_by_slug("theorem", make_slug(importing_item.name), None)
        if importing_theorem and importing_theorem.kind == "theorem" and importing_theorem.id:
            path = f"/theorems/{_quote_segment(importing_theorem.id)}/decompositions"
            for sketch in self._client.iter_objects(path, "decompositions"):
                yield from api_rows.convert_json(sketch.get("children") or [], list[JsonObject], self.name)
        yield from map(self._find_theorem_json, names)

    def _find_mission_json(self, id_or_name: str) -> JsonObject | None:
        """Scan the list of missions, since the API has no lookup by id or by name."""
        all_missions = self._client.iter_objects("/missions", "missions")
        if UUID.fullmatch(id_or_name):
            return next(
                (record for record in all_missions if str(record.get("id")).lower() == id_or_name.lower()), None
            )
        name = _normalize_mission_name(id_or_name)
        search_results = itertools.islice(
            self._client.iter_objects("/missions", "missions", q=name), _MAX_SEARCH_RESULTS
        )
        for records in (search_results, all_missions):
            matches = [
                record
                for record in records
                if _normalize_mission_name(str(record.get("name"))).casefold() == name.casefold()
            ]
            if len(matches) > 1:
                urls = ", ".join(f"{api_rows.PLATFORM_URL}/missions/{record.get('id')}" for record in matches)
                raise InputError(f"{len(matches)} missions are named {id_or_name}", hint=f"Pass one of {urls}.")
            if matches:
                return matches[0]
        return None
