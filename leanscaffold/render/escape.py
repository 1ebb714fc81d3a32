"""Escape user-supplied text for terminals and Markdown."""

import re

# Control characters can start terminal escape sequences, and bidirectional overrides reorder the displayed text.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_LINE_BREAK = re.compile(r"\s*[\r\n\t]\s*")
# `$` starts a formula on GitHub.
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*_\[\]<>|~&#!$]")
# A backslash does not stop GitHub from linking a mention or a bare URL, but U+2060 WORD JOINER does.
_AUTOLINK = re.compile(r"@|:(?=//)|\bwww(?=\.)", re.IGNORECASE)


def escape_control_characters(text: str) -> str:
    """Replace each control character of `text` with its escape sequence. Newlines and tabs are kept."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def to_single_line(text: str) -> str:
    """Join the lines of `text`, and escape its control characters."""
    return text if text.isprintable() else escape_control_characters(_LINE_BREAK.sub(" ", text).strip())


def escape_markdown(text: str) -> str:
    """Return `text` as one line that Markdown displays literally, in a table cell too."""
    return _AUTOLINK.sub(r"\g<0>&#8288;", _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", to_single_line(text)))


def format_markdown_code(text: str) -> str:
    """Format `text` as a code span for a table cell. Outside a table, the backslash before a `|` is visible."""
    text = to_single_line(text).replace("|", "\\|")
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (1 + max(map(len, re.findall("`+", text))))
    return f"{fence} {text} {fence}"
