"""The results of `init`, `search`, `pull` and `export`."""

from typing import Literal

import msgspec

from leanscaffold.model.sources import ItemKind

FileOutcome = Literal["created", "updated", "unchanged", "conflict"]


class FileResult(msgspec.Struct, frozen=True):
    file: str
    outcome: FileOutcome


class MissingModule(msgspec.Struct, frozen=True):
    """A module that neither the library nor the Prove2Me API has."""

    module: str
    reason: str


class NamespaceCandidate(msgspec.Struct, frozen=True):
    """A published namespace that cites the same work as a mission."""

    namespace: str
    score: float  # from 0 to 1
    theorem_count: int
    closest_theorem: str  # the theorem that is most similar to the mission's goal
    closest_title: str


class MissionMatch(msgspec.Struct, frozen=True, kw_only=True):
    """The result of searching the library's index for a mission's published theorems."""

    mission: str  # its title
    namespace: str | None = None  # None if no namespace was selected
    goal: str | None = None
    theorems: tuple[str, ...] = ()
    reason: str  # the evidence for `namespace`, or why none was selected
    candidates: tuple[NamespaceCandidate, ...] = ()  # best first


class InitResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold init --format json`."""

    schema: Literal[1] = 1
    toolchain: str
    mathlib: str | None
    files: tuple[FileResult, ...]
    drafts: tuple[str, ...]  # the stubs that this run generated from mission text
    missing: tuple[MissingModule, ...]  # each has a placeholder file
    matches: tuple[MissionMatch, ...] = ()


class IndexEntry(msgspec.Struct, frozen=True):
    """A published theorem or definition."""

    name: str
    kind: ItemKind
    module: str
    title: str
    source: str  # the work that it cites
    status: str
    id: str
    created: str

    @property
    def namespace(self) -> str:
        return self.name.rpartition(".")[0]


class SearchResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold search --format json`."""

    schema: Literal[1] = 1
    mathlib: str | None
    total: int  # the number of matching items, of which `results` holds the best
    results: tuple[IndexEntry, ...]


class StatusChange(msgspec.Struct, frozen=True):
    name: str
    before: str | None
    after: str


class PullResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold pull --format json`."""

    schema: Literal[1] = 1
    checked: int  # the number of targets that the library or the Prove2Me API has
    statuses: tuple[StatusChange, ...]
    files: tuple[FileResult, ...]  # without the unchanged files
    unpublished: tuple[str, ...]  # the targets that neither of them has
    missing: tuple[MissingModule, ...]  # imports that were not found, and targets whose lookup failed


class UploadItem(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One upload, with the field names of the Prove2Me API. Each `kind` has a subset of the fields."""

    kind: ItemKind
    file: str
    theorem_name: str | None = None  # for a solution, its target
    theorem_id: str | None = None  # for a solution, if its target is already published
    theorem_title: str | None = None
    preamble: str | None = None
    formal_statement: str | None = None
    definition_name: str | None = None
    definition_title: str | None = None
    definition: str | None = None
    natural_language_statement: str | None = None
    source: str | None = None
    tags: tuple[str, ...] = ()
    proof_type: Literal["prove", "disprove"] | None = None
    content: str | None = None  # a solution's Lean code


class SkippedFile(msgspec.Struct, frozen=True):
    file: str
    reason: str


class ExportResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold export --format json`."""

    schema: Literal[1] = 1
    mathlib: str | None
    items: tuple[UploadItem, ...]  # in a valid upload order
    skipped: tuple[SkippedFile, ...]  # unpublished files that cannot be uploaded yet
