"""Find the Mathlib commit and the Lean version that a text states."""

import re

_MATHLIB_COMMIT = re.compile(
    r"\bmathlib4?(?:/(?:commit|tree)/|(?:[\s:@=`*(\[]|\b(?:commit|revision|rev|version|hash|pinned|at|to|is)\b){1,12})"
    r"([0-9a-f]{7,40})\b|\b(?:commit|revision) `?([0-9a-f]{7,40})`? of mathlib",
    re.I,
)
_COMMIT_HASH = re.compile("[0-9a-fA-F]{7}")
_LEAN_VERSION = re.compile(r"\blean(?:\s+(?:4\s+)?|4:)`?v?(\d+\.\d+\.\d+(?:-rc\d+)?)", re.I)


def find_mathlib_commit(text: str) -> str | None:
    """Return the first Mathlib commit in `text`, which may be abbreviated."""
    match = _MATHLIB_COMMIT.search(text) if _COMMIT_HASH.search(text) else None  # `_COMMIT_HASH` is faster
    return (match[1] or match[2]).lower() if match else None


def find_toolchain_name(text: str) -> str | None:
    """Return the first Lean version in `text`, in the format of a `lean-toolchain` file."""
    match = _LEAN_VERSION.search(text)
    return f"leanprover/lean4:v{match[1].lower()}" if match else None
