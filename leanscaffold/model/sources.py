"""The data types that every source is parsed into.

A source is an input of `init` or `parse`, such as a theorem's page.
"""

from typing import BinaryIO, ClassVar, Literal, Self

import msgspec

from leanscaffold.layout import get_item_file

ItemKind = Literal["theorem", "definition", "solution"]
Role = Literal["goal", "milestone"]
SectionRole = Literal["motivation", "setting", "targets", "significance", "difficulty", "scope", "references", "other"]


class InMemorySource(msgspec.Struct, frozen=True):
    """The content of a source that is not a file, such as standard input. Messages refer to it by `name`."""

    MAX_BYTES: ClassVar[int] = 64 * 2**20

    name: str
    data: bytes

    @classmethod
    def from_stream(cls, name: str, stream: BinaryIO) -> Self:
        """Read `stream` to its end, or until it exceeds `MAX_BYTES`, which `read_sources` then rejects."""
        data = bytearray()
        while len(data) <= cls.MAX_BYTES and (chunk := stream.read(2**16)):
            data += chunk
        return cls(name, bytes(data))


Source = str | InMemorySource  # a string is a path, a theorem name, a platform id or a URL


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """One Lean file of a workspace, with its metadata."""

    kind: ItemKind
    name: str  # a theorem's full name; a definition's file name without `Def_`; for a solution, its target's name
    title: str | None = None
    platform_status: str | None = None  # Open, Proved, Disproved or Definition; for a solution, its verdict
    author: str | None = None
    mathlib: str | None = None  # the commit as stated, possibly abbreviated
    toolchain: str | None = None  # as in `lean-toolchain`
    imports: tuple[str, ...] = ()
    code: str  # verbatim: for a theorem, the preamble and then the statement
    text: str | None = None  # the informal statement, in Markdown
    source: str | None = None  # the book or paper that it cites
    review: str | None = None  # the text of the statement's review on Prove2Me, such as who endorsed it
    tags: str | None = None  # one string, since a pasted page has no separators between them
    created: str | None = None
    url: str | None = None
    id: str | None = None  # its id on Prove2Me
    mission: str | None = None  # the title of its mission
    role: Role | None = None
    position: int = 0  # its index among the targets of its mission
    number: int = 1  # the solution number
    disproof: bool = False
    placeholder: bool = False  # it replaces an item that could not be found
    origin: str = ""  # the file or URL that it was read from, for messages
    line: int = 1  # its first line in `origin`

    @property
    def file(self) -> str:
        return get_item_file(self.kind, self.name if self.number == 1 else f"{self.name}_{self.number}")

    @property
    def module(self) -> str:
        return self.file.removesuffix(".lean").replace("/", ".")


class Section(msgspec.Struct, frozen=True):
    role: SectionRole
    heading: str
    text: str


class Reference(msgspec.Struct, frozen=True):
    text: str


class Target(msgspec.Struct, frozen=True):
    """A goal or milestone. One with neither `name` nor `id` has no Lean yet, and `init` drafts a stub for it."""

    role: Role
    title: str
    text: str
    name: str | None = None  # of the theorem that states it
    id: str | None = None  # the platform's id of that theorem


class Mission(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    sections: tuple[Section, ...] = ()
    references: tuple[Reference, ...] = ()
    targets: tuple[Target, ...] = ()  # the goal first
    mathlib: str | None = None
    toolchain: str | None = None  # the Lean version that its text states with `mathlib`
    url: str | None = None
    id: str | None = None
    origin: str = ""
    line: int = 1


class Parsed(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold parse --format json`."""

    schema: Literal[1] = 1
    missions: tuple[Mission, ...]
    items: tuple[Item, ...]


class ParseResult(msgspec.Struct):
    """The combined content of one or more sources."""

    missions: list[Mission] = []
    items: list[Item] = []
    references_to_fetch: list[str] = []  # theorem names, platform ids and Prove2Me URLs, whose content is elsewhere

    def extend(self, other: ParseResult) -> None:
        self.missions += other.missions
        self.items += other.items
        self.references_to_fetch += other.references_to_fetch
