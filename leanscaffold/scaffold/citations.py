"""Convert a bibliographic reference to a full-text query for the items that cite the same work."""

import re

from leanscaffold.library.index import quote_phrase
from leanscaffold.syntax.names import make_word_set

_ARXIV_ID = re.compile(r"arxiv(?:\.org/(?:abs|pdf)/|[\s:]*)((?:[a-z-]+/)?\d{4}\.?\d{3,5})", re.IGNORECASE)
_DOI = re.compile(r"\b10\.\d{4,9}/[^\s,;\]>]+")
_LINK_YEAR_OR_NUMBER = re.compile(r"\]\([^)]*\)|https?://\S+|\(\d{4}[a-z]?\)|^\s*\[\d+\]")
_INITIAL_OR_NAME_SUFFIX = re.compile(r"(?<![^\W\d_])[^\W\d_a-z]\.|\bet al\b\.?|\bJr\.")
_SEPARATOR = re.compile(r"""[,;:.?*_"“”\[\]()]+""")
_NAME_PARTICLES = make_word_set("and van von de der den del della di da du dos la le el ben")
_MAX_TITLE_WORDS = 8
_MAX_REFERENCE_LENGTH = 1000


def build_citation_query(reference: str) -> str | None:
    """Return an FTS5 expression for the arXiv id, the DOI, or the title with an author of `reference`."""
    reference = reference[:_MAX_REFERENCE_LENGTH]
    query_alternatives = [f"{quote_phrase(match[1])} *" for match in _ARXIV_ID.finditer(reference)]  # `*` matches `v2`
    query_alternatives += (quote_phrase(match[0]) for match in _DOI.finditer(reference))
    author_words: list[str] = []
    for segment in _SEPARATOR.split(_INITIAL_OR_NAME_SUFFIX.sub("", _LINK_YEAR_OR_NUMBER.sub(",", reference))):
        words = re.findall(r"[^\W_]+", segment)
        if not any(word.isalpha() for word in words):
            continue
        title = quote_phrase(" ".join(words[:_MAX_TITLE_WORDS]))
        if author_words and len(words) > 1:
            query_alternatives.append(f"({title} AND ({' OR '.join(map(quote_phrase, author_words))}))")
        elif len(words) > 4 and not _is_author_list(segment):
            query_alternatives.append(title)
        # Two capitalized words may be a name or a title, so the scan continues up to a segment that is not a name.
        if author_words and not _is_author_list(segment):
            break
        author_words += (word for word in words if word not in _NAME_PARTICLES)
    return " OR ".join(dict.fromkeys(query_alternatives)) or None


def _is_author_list(segment: str) -> bool:
    names = [name.split() for name in re.split(r"\band\b|&", segment)]
    return all(len(name) <= 3 and all(word[0].isupper() or word in _NAME_PARTICLES for word in name) for name in names)
