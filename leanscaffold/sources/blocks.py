"""Split Markdown, or text pasted from its rendering, into blocks.

Pasted text has no heading markers and may have no empty lines, so each line is classified by its wording.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import msgspec

from leanscaffold.sources.markdown import strip_inline_markdown
from leanscaffold.sources.prose import extract_plain_text, mask_math_code_and_urls, strip_markup

_ATX_HEADING = re.compile(r" {0,3}(#{1,6}) +(\S.*)")
_MARKDOWN_ONLY_SYNTAX = re.compile(r"\\[^\w\s]|\\_|\]\(| \{[#.]")  # escapes, links and heading attributes
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})")
_HORIZONTAL_RULE = re.compile(r" {0,3}([-*_=])(?: ?\1){2,}")
_BOLD_LINE = re.compile(r"(\*\*|__)(?:(?!\1).){1,120}\1:?")
LIST_MARKER = re.compile(
    r"(\s*)(?:[-*+–]\s+(?:\[[ xX]\]\s+)?|[•◦▪●·]\s*|\(?(?:\d{1,4}|[a-z]|[ivx]{2,4})[.)]\s+|\[\d{1,3}\]\s+)"
)
_NUMBERING = re.compile(r"^(?:\d{1,2}|[IVX]{1,4})[.)]\s+")
_CELL_SEPARATOR = re.compile(r"\S *\t")  # a pasted table has a tab between its cells
_TABLE_DELIMITER_ROW = re.compile(r"\|[-:| ]+")
_CLAUSE_END = re.compile(r"[.;:!?][)\"”’*]*$")
_FINAL_PERIOD = re.compile(r"\.\s*(?:\$\$)?$")
# A short line that introduces a formula is not a heading: "The cost is", "For every $n$".
_FORMULA_INTRODUCTION = re.compile(
    r"^(?:for|let|if|then|we|define|assume|suppose|given|here|thus|hence|prove|show|under|when|there|with) "
    r"|\b(?:is|are|that|of|by|as|then|and|or|with|to|have|has|be|where|satisf\w+|gives|reads|says|holds|states)$"
    r"|\b(?:when|whenever|if|iff|for|in|at|on|from|than|the|equals|yields|becomes|implies)$",
    re.I,
)
# A sentence that the following formula completes is not a heading either: "Lemma 2 gives the recursion".
_STATEMENT_INTRODUCTION = re.compile(
    r"(?:goal|target|milestone|(?:theorem|lemma|proposition|corollary) [\d.]+)[^:—–]{0,40}? "
    r"(?:is|gives|yields|states|says|shows|asserts|proves) ",
    re.I,
)
_QUESTION_START = re.compile(r"(?:why|what|where|how) ", re.I)
_CITATION = re.compile(r",.*\b[12]\d{3}\b|https?:|\bdoi\b|\barxiv\b|\b[A-Z]\. [A-Z].*,", re.I)
_FENCES = ("```", "~~~")
_WRAP_TOLERANCE = 2  # in columns: editors break lines at slightly different widths

NumberedLine = tuple[int, str]


class TextBlock(msgspec.Struct):
    kind: str  # HEADING, TEXT, LIST_ITEM, FORMULA_OR_CODE or CONTINUATION (of a paragraph or list item)
    raw_text: str
    line: int
    follows_blank_line: bool
    level: int = 0  # of a Markdown heading; 0 for a line that only looks like a heading

    @property
    def title(self) -> str:
        """The text of a heading, without markup and numbering."""
        text = self.raw_text.strip().strip("#").strip()
        text = (
            strip_inline_markdown(text)
            if _MARKDOWN_ONLY_SYNTAX.search(text) and _MARKDOWN_ONLY_SYNTAX.search(mask_math_code_and_urls(text))
            else text
        )
        return _NUMBERING.sub("", strip_markup(text)).removesuffix(":").strip()


def _unwrap_lines(lines: list[NumberedLine], heading_pattern: re.Pattern[str]) -> Iterator[NumberedLine]:
    """Join the lines of each paragraph, if an editor or a mail client wrapped the text at a fixed width."""
    width = max((len(line) for _, line in lines if " " in line.strip()), default=0)
    fills_width = [
        bool(line and next_line) and len(line) + 1 + len(next_line.split(None, 1)[0]) > width - _WRAP_TOLERANCE
        for (_, line), (_, next_line) in pairwise([*lines, (0, "")])
    ]
    wrapped_count = sum(
        is_full and next_line.lstrip()[0].islower()
        for is_full, (_, next_line) in zip(fills_width, lines[1:], strict=False)
    )
    if not 40 <= width <= 160 or wrapped_count < 2:
        yield from lines
        return
    first_line_number, pending_lines = lines[0][0], [lines[0][1]]
    for index, (line_number, line) in enumerate(lines[1:]):
        stripped_line = line.lstrip()
        is_standalone = LIST_MARKER.match(line) or (_looks_like_heading(stripped_line) and not fills_width[index + 1])
        if (
            fills_width[index]
            and not (stripped_line.startswith(("$$", "•")) or heading_pattern.fullmatch(stripped_line))
            and not (
                is_standalone
                and (
                    _CLAUSE_END.search(pending_lines[-1])
                    or pending_lines[-1].endswith("$$")
                    or "http" in pending_lines[-1]
                )
            )
        ):
            pending_lines.append(stripped_line)
        else:
            yield first_line_number, " ".join(pending_lines)
            first_line_number, pending_lines = line_number, [line]
    yield first_line_number, " ".join(pending_lines)


def _join_multiline_blocks(lines: Iterable[NumberedLine], heading_pattern: re.Pattern[str]) -> Iterator[NumberedLine]:
    """Join the lines of each fenced block and of each display formula."""
    pending_lines: list[str] = []
    first_line_number, closing_delimiter = 0, ""
    for line_number, line in lines:
        fence = line.lstrip()[:3]
        if closing_delimiter == "$$" and (_ATX_HEADING.match(line) or heading_pattern.fullmatch(line)):
            # An unmatched `$$` must not extend into the next section.
            yield first_line_number, "\n".join(pending_lines).rstrip()
            closing_delimiter = ""
        if closing_delimiter:
            if line or closing_delimiter != "$$":
                pending_lines.append(line)
            if line.count(closing_delimiter) % 2:
                yield first_line_number, "\n".join(pending_lines)
                closing_delimiter = ""
        elif line.count("$$") % 2 or (fence in _FENCES and line.count(fence) == 1):
            pending_lines, first_line_number, closing_delimiter = (
                [line],
                line_number,
                fence if fence in _FENCES else "$$",
            )
        else:
            yield line_number, line
    if closing_delimiter:
        yield first_line_number, "\n".join(pending_lines).rstrip()


def _looks_like_heading(line: str) -> bool:
    if len(line) > 120 or "\n" in line:
        return False
    if _BOLD_LINE.fullmatch(line):
        return True
    plain_text = extract_plain_text(line)
    return (
        (plain_text[:1].isupper() or plain_text[:1].isdigit())
        and len(plain_text.split()) <= 14
        and not re.search(r"[\\=_^]", mask_math_code_and_urls(line))
        and not (_CLAUSE_END.search(line) and not (line.endswith("?") and _QUESTION_START.match(line)))
        and not (line.endswith(",") or (line.endswith("$") and len(plain_text.split()) > 5))
        and not (_FORMULA_INTRODUCTION.search(plain_text) and not _QUESTION_START.match(plain_text))
        and not _CITATION.search(plain_text if "http" not in line else line)
    )


def read_blocks(text: str, first_line: int, heading_pattern: re.Pattern[str], *, is_pasted: bool) -> list[TextBlock]:
    """Split `text` into blocks. A line that matches `heading_pattern` is always a heading.

    With `is_pasted`, each line is a paragraph.
    """
    blocks: list[TextBlock] = []
    follows_blank_line = True
    list_item_indent: int | None = None  # None outside a list item
    lines = list(enumerate(map(str.rstrip, text.split("\n")), first_line))
    for line_number, line in _join_multiline_blocks(
        _unwrap_lines(lines, heading_pattern) if is_pasted else lines, heading_pattern
    ):
        stripped_line, indent = line.lstrip(), len(line) - len(line.lstrip())
        previous_block = blocks[-1] if blocks else None
        if not stripped_line:
            follows_blank_line = True
            continue
        if (
            previous_block
            and not follows_blank_line
            and _may_be_underlined(previous_block)
            and not previous_block.level
            and _UNDERLINE.fullmatch(line)
        ):
            previous_block.kind, previous_block.level = "HEADING", 1 if "=" in line else 2
            list_item_indent = None
        elif heading_match := _ATX_HEADING.match(line):
            blocks.append(TextBlock("HEADING", line, line_number, follows_blank_line, len(heading_match[1])))
            list_item_indent = None
        elif previous_block and previous_block.kind == "LIST_ITEM" and _TABLE_DELIMITER_ROW.fullmatch(stripped_line):
            previous_block.kind = "TEXT"  # the previous row is the table's header
            blocks.append(TextBlock("CONTINUATION", line, line_number, follows_blank_line))
        elif list_item_indent is not None and indent > list_item_indent:
            blocks.append(
                TextBlock(
                    "FORMULA_OR_CODE" if _starts_display_block(stripped_line) else "CONTINUATION",
                    line,
                    line_number,
                    follows_blank_line,
                )
            )
        elif not _HORIZONTAL_RULE.fullmatch(line):
            kind = _classify_line(stripped_line, previous_block, follows_blank_line, heading_pattern, is_pasted)
            if is_pasted and kind in ("TEXT", "HEADING", "CONTINUATION") and _CELL_SEPARATOR.search(stripped_line):
                kind = "LIST_ITEM" if previous_block and _CELL_SEPARATOR.search(previous_block.raw_text) else "TEXT"
            elif (
                is_pasted
                and kind in ("TEXT", "HEADING")
                and indent >= 4
                and not heading_pattern.fullmatch(stripped_line)
            ):
                kind = "LIST_ITEM"  # some browsers copy a list item as an indented line with no bullet
            blocks.append(TextBlock(kind, stripped_line if is_pasted else line, line_number, follows_blank_line))
            list_item_indent = (
                indent
                if kind == "LIST_ITEM"
                else list_item_indent
                if kind in ("CONTINUATION", "FORMULA_OR_CODE")
                else None
            )
        follows_blank_line = False
    if is_pasted:
        _reclassify_numbered_headings(blocks)
        for block, next_block in pairwise(blocks):
            if (
                block.kind == "HEADING"
                and not block.level
                and _starts_display_block(next_block.raw_text)
                and _STATEMENT_INTRODUCTION.search(block.raw_text)
            ):
                block.kind, next_block.kind = "TEXT", "FORMULA_OR_CODE"
    return blocks


def _may_be_underlined(block: TextBlock) -> bool:
    """Return whether an underline makes `block` a heading. HTML converters also underline `1. Motivation`."""
    is_numbered_line = (
        block.kind == "LIST_ITEM" and block.follows_blank_line and _NUMBERING.match(block.raw_text) is not None
    )
    return block.kind in ("TEXT", "HEADING") or is_numbered_line


def _reclassify_numbered_headings(blocks: list[TextBlock]) -> None:
    """Reclassify each short, isolated numbered line as a heading."""
    for index, block in enumerate(blocks[:-1]):
        previous_block, next_block = blocks[index - 1] if index else None, blocks[index + 1]
        if (
            block.kind == "LIST_ITEM"
            and next_block.kind != "CONTINUATION"
            and not (next_block.kind == "LIST_ITEM" and re.match(r"(?!1\D)\d", next_block.raw_text))
            and not (
                previous_block and previous_block.kind == "LIST_ITEM" and _NUMBERING.match(previous_block.raw_text)
            )
            and _NUMBERING.match(block.raw_text)
            and not block.raw_text.endswith(":")
            and _looks_like_heading(block.title)
        ):
            block.kind = "HEADING"
            next_block.kind = "TEXT" if next_block.kind == "FORMULA_OR_CODE" else next_block.kind


def _starts_display_block(stripped_line: str) -> bool:
    return stripped_line.startswith(("$$", "\\", *_FENCES))


def _classify_line(
    stripped_line: str,
    previous_block: TextBlock | None,
    follows_blank_line: bool,
    heading_pattern: re.Pattern[str],
    is_pasted: bool,
) -> str:
    if is_pasted and heading_pattern.fullmatch(stripped_line):
        return "HEADING"
    if previous_block is None or previous_block.kind == "HEADING":
        is_continuation = False
    elif _starts_display_block(stripped_line):
        return "FORMULA_OR_CODE"
    elif previous_block.kind == "FORMULA_OR_CODE":
        is_continuation = (stripped_line[0].islower() and not _FINAL_PERIOD.search(previous_block.raw_text[-9:])) or (
            not follows_blank_line and not is_pasted
        )
    elif is_pasted:
        is_continuation = (
            not follows_blank_line
            and not _CLAUSE_END.search(previous_block.raw_text[-9:])
            and stripped_line[0].islower()
        )
    else:
        is_continuation = not follows_blank_line
    if LIST_MARKER.match(stripped_line) or stripped_line.startswith("|"):
        return "LIST_ITEM"
    if is_continuation:
        return "CONTINUATION"
    if stripped_line[0].islower() and (
        previous_block is None or previous_block.kind == "HEADING" or _FINAL_PERIOD.search(previous_block.raw_text[-9:])
    ):
        stripped_line = stripped_line[0].upper() + stripped_line[1:]  # it cannot continue a sentence
    return (
        "HEADING"
        if (is_pasted or _BOLD_LINE.fullmatch(stripped_line)) and _looks_like_heading(stripped_line)
        else "TEXT"
    )
