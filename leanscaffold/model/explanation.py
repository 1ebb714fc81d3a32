"""The result of `why`. Its JSON form is a public contract."""

from typing import Literal

import msgspec


class SorryGoal(msgspec.Struct, frozen=True):
    """A sorry and its goal: the hypotheses, then `⊢`. An empty line separates several goals."""

    line: int
    column: int
    goal: str | None = None


class ExplanationNode(msgspec.Struct, frozen=True):
    name: str
    kind: str  # `target`, `solution`, `dependency`, or the keyword of a declaration
    file: str
    line: int  # 0 in a dependency
    status: str  # a target's state, a solution's verdict or a declaration's status
    reason: str | None = None
    axioms: tuple[str, ...] = ()  # the disallowed axioms that none of its dependencies uses
    sorries: tuple[SorryGoal, ...] = ()
    rests_on: tuple[int, ...] = ()  # its dependencies, as indexes into `steps`; sketches can form a cycle


class Explanation(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold why --format json`."""

    schema: Literal[1] = 1
    name: str
    roots: tuple[int, ...]  # the indexes of the steps called `name`: several if several files declare it
    steps: tuple[ExplanationNode, ...]
