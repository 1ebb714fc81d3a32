"""The result of `verify`, which checks candidates: proofs that need not be files of the workspace.

Its JSON form is a public contract.
"""

from typing import Literal

import msgspec

from leanscaffold.model.report import Verdict

VALID_VERDICTS = ("accepted", "sketch")


class CandidateMessage(msgspec.Struct, frozen=True):
    """A message from Lean. Lines start at 1 and columns at 0."""

    severity: Literal["error", "warning", "info"]
    line: int
    column: int
    text: str
    end_line: int | None = None
    end_column: int | None = None


class CandidateGoal(msgspec.Struct, frozen=True):
    """The goal at a sorry: its hypotheses, then `⊢`."""

    line: int
    column: int
    goal: str


class CandidateResult(msgspec.Struct, frozen=True, kw_only=True):
    """The verdict on one candidate proof."""

    file: str  # the name that the caller gave it
    verdict: Verdict
    reason: str | None = None
    line: int = 1  # the line that the reason refers to
    disproof: bool = False
    waiting_on: tuple[str, ...] = ()  # the unproved targets that it imports
    messages: tuple[CandidateMessage, ...] = ()
    goals: tuple[CandidateGoal, ...] = ()
    elapsed_seconds: float = 0
    timed_out: bool = False
    saved_as: str | None = None  # its file in the workspace, if it was saved


class VerifyResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold verify --format json`."""

    schema: Literal[1] = 1
    target: str
    results: tuple[CandidateResult, ...]
