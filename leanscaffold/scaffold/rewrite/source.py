"""A Lean text as a sequence of commands, of which any subset can be copied together with its scope.

A block is a command with its prefixes, such as `open X in`, or a `mutual` block.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, dropwhile

from leanscaffold.model.outline import Command
from leanscaffold.scaffold.solution_template.compose import slice_preserving_column
from leanscaffold.scaffold.solution_template.context import CommandBlock, group_commands
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.item_code import SECTION_KEYWORDS, get_closing_commands
from leanscaffold.syntax.outline import read_outline

type Edit = tuple[int, int, str]  # replaces `text[start:end]`

_SCOPE_SETUP_KEYWORDS = (*SECTION_KEYWORDS, "open", "variable", "universe", "set_option", "include", "omit")
_TRAILING_COMMENT = re.compile(r"[ \t]*--.*")


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Return `text` with `edits`, which must not overlap."""
    pieces, offset = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [text[offset:start], replacement]
        offset = end
    return "".join(pieces) + text[offset:]


def blank_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Return `text` with spaces in `spans`, so that all positions stay the same."""
    return apply_edits(text, ((start, end, re.sub(r".", " ", text[start:end])) for start, end in spans))


def blank_header(text: str) -> str:
    header = read_header(text)
    return blank_spans(text, [(header.start, header.end)])


def is_scope_setup(block: CommandBlock) -> bool:
    """Return whether `block` only sets up scope, in a way that is copied along with any command in that scope."""
    return block.commands[-1].keyword in _SCOPE_SETUP_KEYWORDS


class LeanSource:
    def __init__(self, text: str) -> None:
        self.text, self.outline = text, read_outline(text)
        end = len(text) if self.outline.exit_offset is None else self.outline.exit_offset
        self.blocks = [block for block in group_commands(self.outline) if block.start < end]
        self.sorries = [sorry for sorry in self.outline.sorries if sorry.offset < end]
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def get_offset(self, line: int, column: int) -> int:
        return self._line_offsets[line - 1] + column

    def find_block(self, offset: int) -> int:
        """Return the index of the last block that starts at or before `offset`."""
        return max(bisect_right(self.blocks, offset, key=lambda block: block.start) - 1, 0)

    def get_scope_setup_commands(self, index: int) -> list[Command]:
        scope = self.outline.get_scope_commands(self.blocks[index].commands[0])
        return [command for command in scope if command.keyword in _SCOPE_SETUP_KEYWORDS]

    def get_span_with_comments(self, index: int) -> tuple[int, int]:
        """Return the span of a block with the comments before it and the one that ends its last line."""
        start = self._get_end_with_comment(index - 1) if index else self.blocks[0].start
        return start, self._get_end_with_comment(index)

    def _get_end_with_comment(self, index: int) -> int:
        comment = _TRAILING_COMMENT.match(self.text, self.blocks[index].end)
        return comment.end() if comment else self.blocks[index].end

    def format_blocks(self, indexes: Iterable[int]) -> str:
        """Return the blocks `indexes` in order, each in its scope. Every section is closed at the end."""
        return "\n".join(self._iter_block_texts(indexes)).strip("\n")

    def _iter_block_texts(self, indexes: Iterable[int]) -> Iterator[str]:
        current_scope: list[Command] = []
        for index in sorted(index for index in indexes if not is_scope_setup(self.blocks[index])):
            scope = self.get_scope_setup_commands(index)
            shared_count = sum(first is second for first, second in zip(current_scope, scope, strict=False))
            yield from _iter_closing_lines(current_scope[shared_count:])
            yield from [""] * (len(scope) > shared_count)
            yield from (
                slice_preserving_column(self.text, command.start, command.end) for command in scope[shared_count:]
            )
            start, end = self.get_span_with_comments(index)
            comments = self.text[start : self.blocks[index].start].strip()
            yield from ["", comments] if comments else [""]
            yield slice_preserving_column(self.text, self.blocks[index].start, end)
            current_scope = scope
        yield from _iter_closing_lines(current_scope)


def _iter_closing_lines(scope: list[Command]) -> Iterator[str]:
    commands = get_closing_commands(dropwhile(lambda command: command.keyword not in ("namespace", "section"), scope))
    yield from ["", *commands] if commands else []
