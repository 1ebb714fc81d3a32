"""The messages that Python and the probe exchange, one line of JSON each. `lean/native/src/Probe` is the other end."""

from typing import Literal

import msgspec

from leanscaffold.model.facts import ConstantFacts, Diagnostic, Position, StatementComparison


class _Request(msgspec.Struct, frozen=True, rename="camel"):
    pass


class ImportRequest(_Request, frozen=True):
    """The first request. It is separate so that the import can run while Lake is still building."""

    search_path: tuple[str, ...]
    imports: tuple[str, ...]


class ModuleRequest(_Request, frozen=True):
    module: str
    olean: str
    content_key: str  # identifies the content of `olean`
    inspect: bool = False  # if false, it is loaded only because another module imports it
    replay: bool = False
    canonical_forms: bool = False
    replay_cache_key: str | None = None  # identifies its imports, so that an earlier replay over them can be reused


class ComparisonRequest(_Request, frozen=True):
    solution: str
    target: str
    slug: str


class InspectRequest(_Request, frozen=True):
    modules: tuple[ModuleRequest, ...]  # each after those that it imports
    comparisons: tuple[ComparisonRequest, ...]
    axiom_cache: str


class ReadyReply(msgspec.Struct, tag="ready"):
    """The dependencies are imported."""


class DoneReply(msgspec.Struct, tag="done"):
    reusable: bool = False  # whether the process takes another request


class NameConflictReply(msgspec.Struct, tag="name-conflict"):
    """A module was not inspected, since `name` is declared twice among what was loaded for it."""

    module: str
    name: str


class MalformedReply(msgspec.Struct, tag="malformed"):
    module: str
    reason: str


class ModuleReply(msgspec.Struct, tag="module"):
    module: str
    imports: tuple[str, ...] = ()
    constants: tuple[ConstantFacts, ...] = ()


class ComparisonReply(msgspec.Struct, tag="comparison"):
    module: str
    comparison: StatementComparison


class AxiomCacheReply(msgspec.Struct, tag="axiom-cache"):
    """`size` bytes follow the line."""

    size: int


type InspectReply = NameConflictReply | MalformedReply | ModuleReply | ComparisonReply


class SourcePosition(msgspec.Struct, frozen=True):
    line: int
    column: int


class LeanMessage(msgspec.Struct, frozen=True, rename="camel"):
    severity: Literal["error", "warning", "information"]
    pos: SourcePosition
    data: str
    end_pos: SourcePosition | None = None


class ElaborationReply(msgspec.Struct, frozen=True):
    """The content of `result.json`. The file's own code could have written it, so no verdict trusts it."""

    imports_loaded: bool = False
    messages: tuple[LeanMessage, ...] = ()
    command_positions: tuple[Position, ...] = ()
    goals: tuple[Diagnostic, ...] = ()
