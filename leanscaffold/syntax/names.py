"""Parse Lean's hierarchical names, and print them as `Name.toString` does."""

import re
from collections.abc import Iterable

# From `isLetterLike` and `isSubScriptAlnum`. The gaps in the Greek ranges are λ, Π and Σ.
_START_CHARACTERS = "A-Za-z_α-κμ-ωΑ-ΟΡ\u03a2Τ-Ωϊ-ϻ\u1f00-\u1ffe\u2100-\u214f\U0001d49c-\U0001d59fÀ-ÖØ-öø-\u017f"
_CONTINUE_CHARACTERS = _START_CHARACTERS + "0-9'!?₀-₉ₐ-ₜᵢ-ᵪⱼ"
_UNQUOTED_COMPONENT = f"[{_START_CHARACTERS}][{_CONTINUE_CHARACTERS}]*+"

IDENTIFIER = re.compile(rf"(?:{_UNQUOTED_COMPONENT}|«[^»]*+»)(?>(?:\.(?:{_UNQUOTED_COMPONENT}|«[^»]*+»))*)")
_COMPONENT = re.compile(r"«([^»]*)»|([^.]+)")


def make_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def split_name(name: str) -> list[str]:
    """Return the components of `name` without their quotes: `A.«b.c»` gives `A` and `b.c`."""
    if "«" not in name:
        return name.split(".") if name else []
    return [quoted or plain for quoted, plain in _COMPONENT.findall(name)]


def _needs_no_quotes(part: str) -> bool:
    if part.isascii() and part.isidentifier():
        return True
    return "»" in part or ("." not in part and IDENTIFIER.fullmatch(part) is not None)


def format_lean_name(parts: Iterable[str]) -> str:
    """Join `parts`, quoting those that need it. Like Lean, this does not quote a keyword such as `sorry`."""
    return ".".join(part if _needs_no_quotes(part) else f"«{part}»" for part in parts)


def normalize_name(source_name: str) -> str:
    """Return `source_name` as Lean prints it."""
    return format_lean_name(split_name(source_name)) if "«" in source_name else source_name


def qualify_name(namespace: str, source_name: str) -> str:
    """Return the full name of a declaration that is written as `source_name` inside `namespace`."""
    name = normalize_name(source_name)
    if name.startswith("_root_."):
        return name.removeprefix("_root_.")
    return f"{namespace}.{name}" if namespace else name
