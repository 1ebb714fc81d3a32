"""The rules of the Prove2Me server that can be checked on the text of one file. `status` and `lint` share them."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from leanscaffold.layout import get_file_slug, get_module_file
from leanscaffold.model.outline import Import
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import make_word_set

MAX_SOURCE_BYTES = 2**20
MAX_COMPILE_SECONDS = 300
# The root modules of Lean, Mathlib and Mathlib's dependencies.
STANDARD_LIBRARIES = make_word_set(
    "Init Std Lean Lake Mathlib Batteries Aesop Qq Plausible ProofWidgets ImportGraph LeanSearchClient"
)

_BANNED_TOKENS = (
    "macro_rules|macro|syntax|declare_syntax_cat|elab|run_cmd|TermElabM|modifyEnv|initialize|prelude|extern"
    '|native_decide|s!(?=")'
)
_BANNED_SUBSTRING = re.compile(_BANNED_TOKENS)
_BANNED_TOKEN = re.compile(rf"(?<![\w'])(?:{_BANNED_TOKENS})(?![\w'!?])")


class PlatformRule(StrEnum):
    LOCAL_IMPORT = "local-import"
    BANNED_TOKEN = "banned-token"
    FILE_TOO_LARGE = "file-too-large"
    REDECLARED_TARGET = "redeclared-target"
    POLYMORPHIC_DISPROOF = "polymorphic-disproof"


class Refusal(NamedTuple):
    """One reason for the server to refuse a file, even if its proof is valid."""

    rule: PlatformRule
    line: int
    problem: str
    fix: str


def find_source_refusals(text: str) -> Iterator[Refusal]:
    """Yield a refusal if `text` is too large, and one for the first occurrence of each banned token."""
    if (size := len(text.encode(errors="replace"))) > MAX_SOURCE_BYTES:
        problem = f"it has {size:,} bytes, and users report a cap of {MAX_SOURCE_BYTES:,}"
        yield Refusal(PlatformRule.FILE_TOO_LARGE, 1, problem, "split it into several theorems")
    if not _BANNED_SUBSTRING.search(text):
        return
    first_offsets: dict[str, int] = {}
    for match in _BANNED_TOKEN.finditer(mask_non_code(text)):
        first_offsets.setdefault(match[0], match.start())
    for token, offset in first_offsets.items():
        problem = f"users report that the server refuses `{token}`"
        fix = "use `decide +kernel`" if token == "native_decide" else f"rewrite the code without `{token}`"
        yield Refusal(PlatformRule.BANNED_TOKEN, text.count("\n", 0, offset) + 1, problem, fix)


def find_import_refusal(import_clause: Import) -> Refusal | None:
    """Return a refusal unless `import_clause` imports a standard library, a statement or a definition."""
    file = get_module_file(import_clause.module)
    if is_standard_module(import_clause.module) or get_file_slug("theorem", file) or get_file_slug("definition", file):
        return None
    fix = "inline it with `leanscaffold bundle`, or publish it as a theorem or a definition"
    return Refusal(
        PlatformRule.LOCAL_IMPORT, import_clause.line, f"`{import_clause.module}` exists only in this workspace", fix
    )


def is_standard_module(module: str) -> bool:
    """Return whether `module` belongs to Lean, Mathlib or one of Mathlib's dependencies."""
    return module.partition(".")[0] in STANDARD_LIBRARIES
