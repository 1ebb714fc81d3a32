"""Format text for the capabilities of a terminal: color, Unicode, width and clickable locations."""

import locale
import os
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self, TextIO

import msgspec

from leanscaffold.model.report import DEPENDENCY_PREFIX
from leanscaffold.render.escape import escape_control_characters, to_single_line
from leanscaffold.render.labels import STATUS_STYLES, SemanticColor

# Only the 16 standard colors, which the terminal's theme keeps readable.
_ANSI_CODES = {
    "success": "32",
    "refuted": "35",
    "partial": "34",
    "open": "33",
    "caution": "36",
    "critical": "31",
    "subdued": "2",
    "bold": "1",
}
_QUOTED_COMMAND = re.compile(r"`leanscaffold [^`]*`")
_MIN_WIDTH, _DEFAULT_WIDTH, _MAX_WIDTH = 40, 80, 120


class TerminalStyle(msgspec.Struct, frozen=True):
    """The capabilities of an output stream. The defaults suit a file."""

    color: bool = False
    unicode: bool = True
    width: int = _DEFAULT_WIDTH
    # With both of these absolute paths, locations are relative to the current directory, not to the workspace.
    root: Path | None = None
    current_directory: Path | None = None

    @classmethod
    def from_stream(
        cls,
        stream: TextIO,
        environment_variables: Mapping[str, str],
        columns: int,
        root: Path | None,
        current_directory: Path,
    ) -> Self:
        """Return the style for `stream`. `columns` and the two paths apply only if it is a terminal."""
        is_terminal = stream.isatty()
        supports_color = bool(environment_variables.get("FORCE_COLOR")) or (
            is_terminal and environment_variables.get("TERM") != "dumb"
        )
        # Python writes UTF-8 in the C locale, even if the terminal cannot display it.
        is_ascii_locale = locale.getencoding() in ("ANSI_X3.4-1968", "US-ASCII")
        return cls(
            color=supports_color and not environment_variables.get("NO_COLOR"),
            unicode=stream.encoding.lower().startswith("utf") and not is_ascii_locale,
            width=min(max(columns, _MIN_WIDTH), _MAX_WIDTH) if is_terminal else _DEFAULT_WIDTH,
            root=root if is_terminal and root != current_directory else None,
            current_directory=current_directory,
        )

    def apply_style(self, text: str, semantic_color: SemanticColor | Literal["bold"]) -> str:
        """Color the already escaped `text`."""
        return f"\x1b[{_ANSI_CODES[semantic_color]}m{text}\x1b[0m" if self.color and text else text

    def format_status(self, status: str, width: int = 0) -> str:
        """Format `status` after its symbol, padded to `width` + 2 columns."""
        style = STATUS_STYLES[status]
        symbol = style.symbol if self.unicode else style.ascii_symbol
        return self.apply_style(f"{symbol} {status}", style.semantic_color) + " " * (width - len(status))

    def format_location(self, file: str, line: int) -> str:
        """Format `file:line` so that a terminal or an editor can open it."""
        if self.root and self.current_directory and not file.startswith(DEPENDENCY_PREFIX):
            file = str(self.root / file)
            if self.root.anchor == self.current_directory.anchor:  # Windows has no relative path to another drive
                file = min(os.path.relpath(file, self.current_directory), file, key=len)
        return to_single_line(f"{file}:{line}" if line else file)

    def wrap_text(self, text: str, indent: int) -> list[str]:
        """Escape, indent and wrap `text`. Lines keep their indentation, and no name, path or command is split."""
        lines = []
        for line in escape_control_characters(text).expandtabs(2).rstrip().split("\n"):
            if indent + len(line) <= self.width:
                lines.append((" " * indent + line).rstrip())
            else:
                margin = " " * (indent + len(line) - len(line.lstrip(" ")))
                wrapped_lines = textwrap.wrap(
                    _QUOTED_COMMAND.sub(lambda match: match[0].replace(" ", "\0"), line.lstrip(" ")),
                    self.width,
                    initial_indent=margin,
                    subsequent_indent=margin,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
                lines += [wrapped_line.replace("\0", " ") for wrapped_line in wrapped_lines]
        return lines
