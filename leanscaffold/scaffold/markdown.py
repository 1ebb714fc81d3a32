"""Sanitize a mission's Markdown: allow no HTML, no images, and only http(s) and relative links."""

import re

from leanscaffold.sources.prose import mask_math_code_and_urls

_UNESCAPED = r"(?<!\\)(?:\\\\)*+"
_TAG_START = re.compile(rf"{_UNESCAPED}<(?=[A-Za-z/!?])")
_TAG_NAME = r"/?[A-Za-z][A-Za-z0-9-]*+"
# Renderers disagree on what is a formula or code, so a space follows each match even inside those. TeX ignores it.
_UNSAFE_MARKUP = re.compile(
    rf"""{_UNESCAPED}(?:
        < (?= {_TAG_NAME} (?: [ \t]*+ (?: /?> | $ ) | \s++ [A-Za-z_:] ) | [!?] | (?!https?:) [A-Za-z][\w+.-]{{1,31}} : )
      | ! (?= \[ )
      | \] (?= [(:] [\s<>]*+ (?!https?:) [\w+.-]{{0,40}} \\? [:&] )
    ) | ^ [-+*>.)\d \t]*+ < (?= {_TAG_NAME} \s )""",
    re.VERBOSE | re.MULTILINE,
)


def sanitize_markdown(markdown: str) -> str:
    """Return `markdown` with HTML, images and unsafe links disabled. Formulas such as `$a<b$` are preserved."""
    pieces: list[str] = []
    offset = 0
    for match in _TAG_START.finditer(mask_math_code_and_urls(markdown)):
        pieces += markdown[offset : match.end() - 1], "&lt;"
        offset = match.end()
    return _UNSAFE_MARKUP.sub(r"\g<0> ", "".join(pieces) + markdown[offset:])
