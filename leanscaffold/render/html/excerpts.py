"""Extract the informal statement and the Lean statement of a declaration from its source file."""

import inspect
from bisect import bisect_left
from typing import NamedTuple

from leanscaffold.model.outline import Declaration
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS
from leanscaffold.syntax.metadata import read_metadata
from leanscaffold.syntax.outline import read_outline

_MAX_LINES = 60


class Excerpt(NamedTuple):
    """The docstring and the Lean statement of a declaration."""

    docstring: str = ""
    code: str = ""


class SourceFile:
    """A parsed Lean file."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._declarations = read_outline(text).declarations
        self._line_numbers = [declaration.line for declaration in self._declarations]

    def read_informal_statement(self) -> str:
        """Return the informal statement in the file's header."""
        return read_metadata(self._text).text or ""

    def find_excerpt(self, name: str, line: int) -> Excerpt:
        """Return the excerpt of the declaration `name` at `line`. It is empty if a macro generated the declaration."""
        index = bisect_left(self._line_numbers, line)
        # `line` may be the line of the name, which can be below the keyword.
        nearby = self._declarations[max(index - 1, 0) : index + 4]
        matches = [d for d in nearby if d.name == name] or [d for d in nearby if d.line == line and not d.name]
        return self._build_excerpt(matches[0]) if matches else Excerpt()

    def _build_excerpt(self, declaration: Declaration) -> Excerpt:
        """Extract a theorem without its proof, and any other declaration with its body."""
        start, docstring = declaration.start, ""
        if declaration.docstring:
            docstring_start, start = declaration.docstring
            docstring = self._text[docstring_start + len("/--") : start - len("-/")]
        end = declaration.signature_end if declaration.keyword in THEOREM_KEYWORDS else declaration.end
        lines = self._text[start:end].strip().replace("\r\n", "\n").split("\n")
        code = "\n".join(lines[:_MAX_LINES] + ["…"] * (len(lines) > _MAX_LINES))
        return Excerpt(inspect.cleandoc(docstring.replace("\r\n", "\n")).strip(), code)
