"""Read the header of a Lean file. This stops after the imports, and does not load the parser."""

import re
from collections.abc import Iterator

from leanscaffold.model.outline import Header, Import
from leanscaffold.syntax.masking import find_comment_end
from leanscaffold.syntax.names import IDENTIFIER, normalize_name

_WHITESPACE_AND_COMMENTS = re.compile(r"[\s\ufeff]*+(?>(?:--[^\n]*+\s*+)*)")


def _iter_leading_identifiers(text: str) -> Iterator[re.Match[str]]:
    """Yield the identifiers and keywords at the start of `text`."""
    position = 0
    while skipped := _WHITESPACE_AND_COMMENTS.match(text, position):
        position = skipped.end()
        if text.startswith("/-", position) and not text.startswith(("/--", "/-!"), position):
            position = find_comment_end(text, position)
        elif identifier := IDENTIFIER.match(text, position):
            yield identifier
            position = identifier.end()
        else:
            return


def read_header(text: str) -> Header:
    """Return the `module` flag and the imports of `text`. This never raises."""
    is_module = False
    imports: list[Import] = []
    first_token = None
    end = scanned_offset = 0
    line = 1
    import_keywords: list[re.Match[str]] = []  # the tokens of `public meta import all` so far
    previous_keyword = ""  # the last of those tokens
    for identifier in _iter_leading_identifiers(text):
        first_token = first_token or identifier
        lexeme = identifier[0]
        if previous_keyword == "all" or (previous_keyword == "import" and lexeme != "all"):
            start, end = import_keywords[0].start(), identifier.end()
            line += text.count("\n", scanned_offset, start)
            scanned_offset = start
            imports.append(Import(normalize_name(lexeme), line, start, end))
            import_keywords, previous_keyword = [], ""
        elif lexeme in ("public", "meta", "import") or previous_keyword == "import":
            import_keywords.append(identifier)
            previous_keyword = lexeme
        elif lexeme in ("module", "prelude") and not import_keywords and not imports:
            is_module |= lexeme == "module"
            end = identifier.end()
        else:
            break
    return Header(is_module, tuple(imports), first_token.start() if first_token and end else 0, end)
