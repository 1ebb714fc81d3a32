"""The results of `extract` and `bundle`. Their JSON forms are a public contract."""

from typing import Literal

import msgspec

from leanscaffold.model.library import FileResult
from leanscaffold.model.report import Verdict


class ExtractedTarget(msgspec.Struct, frozen=True, kw_only=True):
    """A new open target, which replaces a sorry."""

    name: str
    file: str
    line: int  # of the sorry, in the original solution
    statement: str  # the `theorem` command, without its proof


class RefusedSorry(msgspec.Struct, frozen=True):
    """A sorry that stays in the solution. Its position is in the original file, and columns start at 0."""

    line: int
    column: int
    reason: str


class ExtractResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold extract --format json`."""

    schema: Literal[1] = 1
    file: str
    target: str
    verdict: Verdict  # of the rewritten solution; `sorry` if it still has one
    targets: tuple[ExtractedTarget, ...]
    refused: tuple[RefusedSorry, ...]
    files: tuple[FileResult, ...]  # with `dry_run`, the outcomes that a real run would have
    diff: str  # a unified diff of `files`
    dry_run: bool


class BundleResult(msgspec.Struct, frozen=True, kw_only=True):
    """The output of `leanscaffold bundle --format json`."""

    schema: Literal[1] = 1
    file: str
    target: str
    verdict: Verdict  # of `code`: `accepted` or `sketch`
    code: str
    inlined_modules: tuple[str, ...]  # the helper modules that the solution imports, directly or not
    removed_imports: tuple[str, ...]  # the `Theorems` modules that it does not use
    removed_declarations: tuple[str, ...]
