"""Derive Lean names for a mission and its targets from their titles. Prove2Me requires ASCII names."""

import re
import unicodedata

from leanscaffold.errors import InputError
from leanscaffold.model.sources import Target
from leanscaffold.sources.prose import THEOREM_OR_EQUATION_LABEL, extract_plain_text
from leanscaffold.syntax.names import make_word_set

NAMESPACE = re.compile(r"[A-Za-z]\w*(?:\.[A-Za-z]\w*)*", re.ASCII)

_STOP_WORDS = make_word_set(
    "a an and any are as at by every for from in is it its of on or over paper s that the this to under via with"
)
_CAPITALIZED_KEYWORDS = ("Prop", "Sort", "Type")
_MAX_NAME_LENGTH = 60


class NameAllocator:
    """Allocates names that differ in more than letter case, which some file systems ignore."""

    def __init__(self, numbered_format: str) -> None:
        self._numbered_format = numbered_format
        self._last_suffix_by_name: dict[str, int] = {}

    def allocate_name(self, *candidates: str) -> str:
        """Return the first unused candidate, or else the last candidate with a number."""
        name = next(
            (candidate for candidate in candidates if candidate.lower() not in self._last_suffix_by_name),
            candidates[-1],
        )
        while name.lower() in self._last_suffix_by_name:
            self._last_suffix_by_name[candidates[-1].lower()] += 1
            name = self._numbered_format.format(candidates[-1], self._last_suffix_by_name[candidates[-1].lower()])
        self._last_suffix_by_name[name.lower()] = 1
        return name


def _extract_words(text: str) -> list[str]:
    unaccented_text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", extract_plain_text(text[:300])))
    return [word for word in re.findall(r"[A-Za-z0-9]+", unaccented_text) if word.lower() not in _STOP_WORDS]


def _extract_label_words(text: str) -> list[str]:
    label = THEOREM_OR_EQUATION_LABEL.search(text)
    return re.findall(r"[A-Za-z0-9]+", label[0]) if label else []


def suggest_namespaces(title: str) -> tuple[str, str]:
    """Return a short namespace, and one with a label such as "Theorem 4.2", for a paper with several missions."""

    def join_words(words: list[str]) -> str:
        name = "".join(word[0].upper() + word[1:] for word in words)[:_MAX_NAME_LENGTH]
        return name if name[:1].isalpha() and name not in _CAPITALIZED_KEYWORDS else f"Mission{name}"

    subject_words, label_words = (
        _extract_words(THEOREM_OR_EQUATION_LABEL.sub("", title))[:3],
        _extract_label_words(title),
    )
    return join_words(subject_words or label_words), join_words(subject_words + label_words)


def suggest_target_name(target: Target) -> str:
    """Return the last component of the name of the theorem that is generated for `target`."""
    if THEOREM_OR_EQUATION_LABEL.match(target.title):
        words = _extract_label_words(target.title)
    else:
        words = _extract_words(re.sub(r"\([^()]*\)", "", target.title))[:4]
    name = "_".join(words).lower()[:_MAX_NAME_LENGTH].rstrip("_")
    return name if name[:1].isalpha() else f"{target.role}_{name}".rstrip("_")


def validate_namespace(name: str) -> str:
    if len(name) > 100 or not NAMESPACE.fullmatch(name):
        hint = "Use up to 100 ASCII letters, digits, `_` and `.`, as in Euler.Basel."
        raise InputError(f"{name[:100]!r} is not a valid namespace", hint=hint)
    return name


def quote_namespace(name: str) -> str:
    """Return `name` in guillemets if it could be a keyword."""
    return f"«{name}»" if "." not in name and (name[0].islower() or name in _CAPITALIZED_KEYWORDS) else name
