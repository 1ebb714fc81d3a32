"""The report, which every renderer and the gate read. Its JSON form is a public contract."""

from collections.abc import Container
from enum import StrEnum
from pathlib import Path
from typing import Literal

import msgspec

from leanscaffold.model.outline import Outline

# A declaration has a status, a solution a verdict, and a target a state. A `refused` solution is valid, but breaks a
# submission rule of Prove2Me. An `unstated` target has no Lean statement yet.
Status = Literal["error", "unchecked", "sorry", "depends-on-sorry", "unsafe", "axiom", "proved"]
Verdict = Literal["accepted", "sketch", "refused", "compile-error", "sorry", "wrong-statement", "failed", "unchecked"]
State = Literal["proved", "disproved", "sketch", "open", "unstated", "error"]

DEPENDENCY_PREFIX = "package:"


class Ref(msgspec.Struct, frozen=True, order=True):
    """Identifies a declaration. For one in a dependency, `file` is `package:` followed by its module."""

    file: str
    name: str


class Declaration(msgspec.Struct, frozen=True):
    """A declaration that the user or a macro wrote, including the constants that Lean generated for it."""

    name: str
    kind: str
    file: str
    line: int
    status: Status
    blocked_by: tuple[str, ...] = ()  # every other `sorry` or `error` declaration that it depends on, sorted
    axioms: tuple[str, ...] = ()  # including the allowed ones; never `sorryAx`
    reason: str | None = None  # why it is `error` or `unchecked`
    rests_on: tuple[Ref, ...] = ()  # its direct dependencies that are not `proved`
    defines_proposition: bool = False  # it is a proposition or a predicate, so `proved` does not mean that it holds


class Sorry(msgspec.Struct, frozen=True):
    """A `sorry`, `admit` or `stop` token in code. Columns start at 0, as in Lean's messages."""

    file: str
    line: int
    column: int
    declaration: str | None


class Target(msgspec.Struct, frozen=True):
    """The theorem of a `Theorems/Thm_<slug>.lean` file."""

    name: str
    file: str
    line: int
    state: State
    waiting_on: tuple[str, ...] = ()  # the unproved targets that its sketches import
    reason: str | None = None  # why it is `error`, or a note on its sketches
    title: str | None = None
    mission: str | None = None
    role: Literal["goal", "milestone"] | None = None
    platform_status: str | None = None
    url: str | None = None


class Solution(msgspec.Struct, frozen=True):
    """A solution file that belongs to a target."""

    file: str
    target: str
    verdict: Verdict
    reason: str | None = None  # may have several lines
    line: int = 1  # the line that the reason refers to, else the line of `solution`
    disproof: bool = False
    children: tuple[str, ...] = ()  # the targets that it imports
    compile_seconds: float | None = None  # the duration of its last compilation, if that is known


def get_verdict_ignoring_refusal(solution: Solution, proved_targets: Container[str]) -> Verdict:
    """Return the verdict that `solution` has without the server's submission rules. It is never `refused`."""
    if solution.verdict != "refused":
        return solution.verdict
    return "accepted" if all(imported_target in proved_targets for imported_target in solution.children) else "sketch"


class Mission(msgspec.Struct, frozen=True):
    """A group of targets, with the goal first."""

    title: str
    goal: str | None
    targets: tuple[str, ...]


class Leaf(msgspec.Struct, frozen=True):
    """An open target, and the number of sketched targets that depend on it transitively."""

    name: str
    unblocks: int


class Message(msgspec.Struct, frozen=True):
    """An error from Lean or Lake."""

    file: str
    line: int
    column: int
    message: str


class NoticeRule(StrEnum):
    # The file is the placeholder that `init` wrote for a definition that it could not find.
    PLACEHOLDER = "placeholder"
    UNUSED_IMPORT = "unused-import"
    # The file has a solution's name, header or policy entry, but matches no target.
    STRAY_SOLUTION = "stray-solution"
    NO_TARGET = "no-target"
    UNCHECKED_FILE = "unchecked-file"
    # The file belongs to no `lean_lib` or `lean_exe`, so it was not built.
    UNCOVERED_FILE = "uncovered-file"
    ANONYMOUS_SORRY = "anonymous-sorry"
    SLOW_SOLUTION = "slow-solution"


class Notice(msgspec.Struct, frozen=True):
    """A warning that changes no status."""

    rule: str
    file: str
    line: int
    message: str


class Toolchain(msgspec.Struct, frozen=True):
    pinned: str | None
    used: str


class Summary(msgspec.Struct, frozen=True):
    """Counts, with a key for every status, state and verdict."""

    declarations: frozendict[Status, int]
    targets: frozendict[State, int]
    solutions: frozendict[Verdict, int]


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold status --format json`."""

    schema: Literal[1] = 1
    toolchain: Toolchain
    mathlib: str | None
    replayed: bool  # False under `--no-replay`
    summary: Summary
    missions: tuple[Mission, ...] = ()
    targets: tuple[Target, ...] = ()
    frontier: tuple[Leaf, ...] = ()  # the targets to prove next, by `unblocks`, descending
    solutions: tuple[Solution, ...] = ()
    declarations: tuple[Declaration, ...] = ()  # by file, then by line
    sorries: tuple[Sorry, ...] = ()
    errors: tuple[Message, ...] = ()
    notices: tuple[Notice, ...] = ()


class Lock(msgspec.Struct, frozen=True):
    """The meaning of a statement, as SHA-256 hashes of elaborated terms.

    Comments, layout, binder names and proofs change none of the hashes.
    """

    combined_hash: str  # of `statement_hash` and `definition_hashes`
    statement_hash: str  # of its own type, and for a definition also its body
    definition_hashes: frozendict[Ref, str]  # the same for each workspace definition that it uses transitively
    dependency_hash: str = ""  # of the constants from dependencies that it and those definitions use


class Analysis(msgspec.Struct, frozen=True):
    root: Path
    report: Report
    sources: dict[str, str]  # the analysed text of each file in the report
    locks: dict[Ref, Lock]  # has no entry for a declaration that failed to elaborate
    outlines: frozendict[str, Outline] = frozendict()  # by file, of those `sources` that the analysis had to parse
