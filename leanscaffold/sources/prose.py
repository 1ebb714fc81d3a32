"""Split mathematical prose into sentences and phrases, but never inside a formula, code or brackets."""

import re
from itertools import pairwise

# The label by which a paper cites a theorem or an equation: "Theorem 3.6(c)", "Lemma A.2", "equation (8.4)".
NUMBERED_THEOREM = (
    r"\b(?:theorem|lemma|proposition|corollary|claim|conjecture|fact|exercise|thm\.|prop\.|cor\.)"
    r" (?:[A-Z]\.?)?\d{1,4}(?:\.\d{1,4}){0,3}(?:\([a-z]{1,4}\)|[a-z]\b)?"
)
THEOREM_OR_EQUATION_LABEL = re.compile(
    rf"{NUMBERED_THEOREM}|\b(?:equation|identity|inequality|formula|eq\.) \(\d{{1,4}}(?:\.\d{{1,4}}){{0,3}}\)", re.I
)

_VERBATIM_SPAN = re.compile(
    r"```.*?```|~~~.*?~~~|\$\$.*?\$\$|(?<!\\)\$[^$\n]++\$|`[^`\n]++`|https?://\S*[\w/]", re.DOTALL
)
_BRACKETS = re.compile(r"\([^()]*+\)|\[[^\[\]]*+\]")
_ABBREVIATION = r"(?<!\b[A-Zp])(?<!\b(?:pp|al|cf|[Ee]q|Ch|vs|No))(?<!\b(?:Thm|Cor|Sec|Def|Fig|e\.g|i\.e))(?<!\bProp)"
_SENTENCE_END = re.compile(rf"(?:{_ABBREVIATION}[.!?][\"”’]?|¶)\s++(?=[A-Z*“\"])")
_MASK_CHARACTER = "\ue000"
_NAVIGATION_TERM = re.compile(
    r"\b(?:missions|home|menu|sign (?:in|out|up)|log ?(?:in|out)|leaderboard|prove2\.?me|skip to)\b", re.I
)


def mask_math_code_and_urls(text: str) -> str:
    """Mask the formulas, code and URLs in `text`, keeping its length. A display formula ends in `¶`."""

    def make_mask(match: re.Match[str]) -> str:
        return _MASK_CHARACTER * (len(match[0]) - 1) + (
            "¶" if match[0].startswith(("$$", "```", "~~~")) else _MASK_CHARACTER
        )

    return _VERBATIM_SPAN.sub(make_mask, text)


def mask_brackets(text: str) -> str:
    """Mask `text` like `mask_math_code_and_urls`, and also mask everything in brackets."""
    masked_text = mask_math_code_and_urls(text)
    for _ in range(2):
        masked_text = _BRACKETS.sub(lambda match: _MASK_CHARACTER * len(match[0]), masked_text)
    return masked_text


def split_outside_markup(pattern: re.Pattern[str], text: str) -> list[str]:
    """Split `text` at the matches of `pattern` that are outside formulas and brackets."""
    pieces, start = [], 0
    for match in pattern.finditer(mask_brackets(text)):
        pieces.append(text[start : match.start()])
        start = match.end()
    return [piece.strip() for piece in [*pieces, text[start:]] if piece.strip()]


def split_sentences(text: str) -> list[str]:
    """Split `text` into sentences. Each keeps its trailing whitespace, so they concatenate to `text`."""
    boundaries = [0, *(match.end() for match in _SENTENCE_END.finditer(mask_brackets(text))), len(text)]
    return [text[start:end] for start, end in pairwise(boundaries)]


def extract_plain_text(text: str) -> str:
    """Return `text` on one line, without formulas, link destinations and emphasis."""
    return " ".join(re.sub(rf"[{_MASK_CHARACTER}¶*]+", " ", mask_math_code_and_urls(text)).replace("]( )", " ").split())


def strip_markup(text: str) -> str:
    """Return a heading on one line, without emphasis markers."""
    return " ".join(re.sub(r"\*\*|^[*_]+|(?<![*_^])[*_]++$", "", text).split())


def normalize_prose(text: str) -> str:
    """Remove the invisible characters that browsers and editors insert, and normalize Unicode spaces."""
    return re.sub("[\u200b\u2060\ufeff\xad]", "", re.sub("[\xa0\u2002-\u200a\u202f]", " ", text))


def has_navigation_terms(line: str) -> bool:
    """Return whether `line` contains a site's navigation terms."""
    return _NAVIGATION_TERM.search(line) is not None
