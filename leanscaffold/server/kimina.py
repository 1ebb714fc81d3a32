"""The request and response bodies of the Kimina Lean Server, and the conversion of verdicts to them."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from leanscaffold.model.candidates import CandidateResult
from leanscaffold.model.report import Verdict

# Kimina's `parse_client_response` detects a sorry only by this exact warning. Current Lean versions use backticks.
_SORRY_WARNING = "declaration uses 'sorry'"

Identifier = Annotated[str, Field(max_length=1000)]
TargetName = Annotated[
    Identifier | None,
    Field(description="The target that `theorem solution` must prove. Without one, each declaration must be proved."),
]
Timeout = Annotated[
    float,
    Field(
        ge=0, allow_inf_nan=False, description="Seconds for each snippet, up to the server's limit, which 0 selects."
    ),
]


class Snippet(BaseModel):
    id: Identifier
    code: str = Field(description="A complete Lean file, including its imports.")
    target: TargetName = None


class CheckRequest(BaseModel):
    """Kimina's `debug`, `reuse` and `infotree` are ignored."""

    snippets: list[Snippet] = Field(min_length=1)
    timeout: Timeout = 30

    @model_validator(mode="after")
    def check_unique_ids(self) -> Self:
        if len({snippet.id for snippet in self.snippets}) < len(self.snippets):
            raise ValueError("each snippet needs a unique `id`")
        return self


class LegacySnippet(BaseModel):
    custom_id: Identifier | int
    proof: str | None = Field(default=None, description="A complete Lean file, including its imports.")
    code: str | None = Field(default=None, description="Used if `proof` is absent.")
    target: TargetName = None

    @model_validator(mode="after")
    def check_source(self) -> Self:
        if self.proof is None and self.code is None:
            raise ValueError("either `proof` or `code` is required")
        return self

    @property
    def source(self) -> str:
        return (self.code or "") if self.proof is None else self.proof


class VerifyRequest(BaseModel):
    """Kimina's `infotree_type` and `disable_cache` are ignored."""

    codes: list[LegacySnippet] = Field(min_length=1)
    timeout: Timeout = 300


class Position(BaseModel):
    line: int
    column: int


class Message(BaseModel):
    severity: Literal["error", "warning", "info"]
    pos: Position
    endPos: Position | None = None
    data: str


class Sorry(BaseModel):
    pos: Position
    endPos: Position
    goal: str


class LeanResponse(BaseModel):
    """It has an error message or a sorry unless the verdict is `accepted`."""

    env: int = Field(default=0, description="Always 0. No environment can be resumed.")
    messages: list[Message]
    sorries: list[Sorry]
    time: float


class SnippetOutcome(BaseModel):
    time: float
    error: str | None = Field(default=None, description="Replaces `response` if the verdict is `unchecked`.")
    response: LeanResponse | None = None
    verdict: Verdict
    reason: str | None = None
    disproof: bool = False
    waiting_on: tuple[str, ...] = ()


class CheckResult(SnippetOutcome):
    id: str


class LegacyResult(SnippetOutcome):
    custom_id: str | int


class CheckResponse(BaseModel):
    results: list[CheckResult]


class VerifyResponse(BaseModel):
    results: list[LegacyResult]


def convert_result(result: CandidateResult) -> SnippetOutcome:
    """Convert `result` so that a client that reads only Kimina's fields finds it valid only if it is `accepted`."""
    error = None
    if result.verdict == "unchecked":
        error = f"{'timed out' if result.timed_out else 'unchecked'}: {result.reason}"  # clients match "timed out"
    return SnippetOutcome(
        time=result.elapsed_seconds,
        error=error,
        response=None if error else _make_response(result),
        verdict=result.verdict,
        reason=result.reason,
        disproof=result.disproof,
        waiting_on=result.waiting_on,
    )


def _make_response(result: CandidateResult) -> LeanResponse:
    messages = [
        Message(
            severity=message.severity,
            pos=Position(line=message.line, column=message.column),
            endPos=Position(line=message.end_line, column=message.end_column or 0) if message.end_line else None,
            data=message.text,
        )
        for message in result.messages
    ]
    sorries = []
    if result.verdict != "accepted":
        position = Position(line=result.line, column=0)
        details = result.reason or ", ".join(f"depends on the unproved `{name}`" for name in result.waiting_on)
        summary = f"{result.verdict}: {details}" if details else result.verdict
        for goal in result.goals:
            start = Position(line=goal.line, column=goal.column)
            end = Position(line=goal.line, column=goal.column + len("sorry"))
            sorries.append(Sorry(pos=start, endPos=end, goal=goal.goal))
        if result.verdict in ("sorry", "sketch"):
            sorries = sorries or [Sorry(pos=position, endPos=position, goal=summary)]
            messages.append(Message(severity="warning", pos=position, endPos=position, data=_SORRY_WARNING))
        elif all(message.severity != "error" for message in messages):
            messages.append(Message(severity="error", pos=position, endPos=position, data=summary))
    return LeanResponse(messages=messages, sorries=sorries, time=result.elapsed_seconds)
