"""Split the text of theorem pages into the terminals of `grammars/page.lark`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import msgspec
from lark import Token

from leanscaffold.sources.markdown import (
    CODE_BLOCK_TOOLBAR_TEXT,
    LinkDefinitions,
    blank_div_delimiter_lines,
    is_wrapped,
    join_wrapped_lines,
    parse_blocks,
    strip_inline_markdown,
)
from leanscaffold.sources.prose import has_navigation_terms
from leanscaffold.sources.versions import find_mathlib_commit, find_toolchain_name
from leanscaffold.syntax.item_code import UNQUOTED_NAME_PATTERN

BYLINE_AUTHOR = re.compile(r"by\s+@?([^\s·•|]+)", re.I)
DATE = re.compile(r"\b[a-z]{3,9}\.? \d\d?, \d{4}|\b\d\d? [a-z]{3,9}\.? \d{4}|\b\d{1,4}[-./]\d\d?[-./]\d{1,4}", re.I)
TOPIC_TAG = re.compile(r"[a-z0-9][\w.+/-]*")

_STATUSES = ("open", "proved", "disproved", "definition")
_HEADING_TERMINALS = {
    "preamble": "_PREAMBLE_HEADING",
    "formal statement": "_STATEMENT_HEADING",
    "source": "_SOURCE_HEADING",
    "human review": "_HUMAN_REVIEW_HEADING",
    "view graph": "_VIEW_GRAPH_BUTTON",
}
_HEADING_ORDER = list(_HEADING_TERMINALS.values())
_DEFINITION_HEADINGS = ("definition", "definition code", "formal definition", "lean code", "code")
_BYLINE_CONTINUATION = re.compile(r"[·•|]|mathlib\s|\(lean\s", re.I)
# Text without any of this is a plain paste, which skips the far slower Markdown parser.
_MARKDOWN_SYNTAX = re.compile(
    r"\n *+(?:#+ |===|---|:::|~~~|```|</?\w|([`*_]).*\1:? *$|\[.*\][:{]|by .*[`*\\\[]"
    r"|(?:formal statement|definition code|code|copy)\s*\n {4})|\\_|\]\(",
    re.I | re.M,
)
_LINK_DESTINATION = re.compile(r"\]\(\S*[/#]")
_CODE_HEADINGS = frozenset({"formal statement", *_DEFINITION_HEADINGS})
_MAX_LINE_LENGTH = 1000  # characters; the rest of a line is not classified
_MAX_WRAPPED_LINES = 8


class PageLine(msgspec.Struct, frozen=True, gc=False):
    """A non-empty line, or several that a converter wrapped or underlined."""

    start: int  # the index of its first line in the source
    end: int
    text: str  # without Markdown syntax
    text_with_inline_markup: str  # without heading markers only
    is_heading: bool
    is_fenced: bool
    keyword: str  # `text` in lowercase, if it is short enough to be a status or a section heading


class PageHeader(NamedTuple):
    """The title, status, name and byline (`by USER · DATE`) of a page."""

    tokens: list[Token]
    start: int  # an index of `PageLexer.lines`
    end: int
    is_definition: bool


def _normalize_keyword(text: str) -> str:
    text = text.partition("©")[0]  # a converter may put the site's footer on the line of the last button
    return text.lower().removesuffix(":").strip(" →›>") if len(text) < 30 else ""


def is_status_or_section_heading(text: str) -> bool:
    """Return whether `text` is a status or a section heading of a theorem page."""
    keyword = _normalize_keyword(text.strip())
    return keyword in _STATUSES or keyword in _HEADING_TERMINALS


def _iter_lines(text: str, link_definitions: LinkDefinitions, *, may_be_markdown: bool) -> Iterator[PageLine]:
    """Yield the non-empty lines. The CommonMark parser decides what is a heading, a fence or one paragraph."""
    has_markup = _MARKDOWN_SYNTAX.search(f"\n{text}") is not None
    may_be_markdown = may_be_markdown and has_markup
    text = blank_div_delimiter_lines(text) if may_be_markdown else text
    source_lines = text.split("\n")
    blocks: dict[int, tuple[int, str, bool]] = {}  # by first line: the end, the content, and whether it is a heading
    fenced_indexes: set[int] = set()
    for token, content in pairwise([*parse_blocks(text, link_definitions), None] if has_markup else []):
        if token is None or token.map is None:
            continue
        start, end = token.map
        if token.type == "fence" and source_lines[end - 1].strip().startswith(token.markup):
            fenced_indexes.update(range(start, end))
        elif content and token.type in ("heading_open", "paragraph_open") and not token.level:
            lines = content.content.split("\n")
            is_one_line = len(lines) <= _MAX_WRAPPED_LINES and all(
                may_be_markdown and is_wrapped(line, next_line) and not _is_keyword_or_byline(next_line)
                for line, next_line in pairwise(lines)
            )
            if is_one_line:
                blocks[start] = end, join_wrapped_lines(lines), token.type == "heading_open"
            elif token.type == "heading_open":  # without empty lines, only the last line is underlined
                blocks[end - 2] = end, lines[-1], True
    end = 0
    for index, line in enumerate(source_lines):
        if index >= end and line.strip():
            end, content_text, is_heading = blocks.get(index, (index + 1, line, False))
            text_with_inline_markup = " ".join(content_text[:_MAX_LINE_LENGTH].split())
            is_fenced = index in fenced_indexes
            plain_text = (
                strip_inline_markdown(text_with_inline_markup, link_definitions)
                if may_be_markdown and not is_fenced
                else text_with_inline_markup
            )
            if plain_text:
                yield PageLine(
                    index,
                    end,
                    plain_text,
                    text_with_inline_markup,
                    is_heading,
                    is_fenced,
                    _normalize_keyword(plain_text),
                )


def _is_keyword_or_byline(line: str) -> bool:
    text = strip_inline_markdown(line[:_MAX_LINE_LENGTH])
    return is_status_or_section_heading(text) or bool(BYLINE_AUTHOR.match(text))


class PageLexer:
    """The lines of a text, with the headers of the pages among them. Indexes refer to `lines`."""

    def __init__(self, text: str, *, may_be_markdown: bool) -> None:
        self.source_lines = text.split("\n")
        self.link_definitions: LinkDefinitions = {}
        self.lines = list(_iter_lines(text, self.link_definitions, may_be_markdown=may_be_markdown))
        self.texts = [line.text for line in self.lines]
        self.keywords = [line.keyword for line in self.lines]
        self.headers = list(self._iter_headers())

    def is_markdown(self, header: PageHeader, end: int) -> bool:
        """Return whether the page from `header` to `end` has Markdown syntax outside its prose and its code."""
        for index in range(header.start, end):
            line = self.lines[index]
            is_title = index == header.start and header.tokens[0].type == "TITLE"
            if index < header.end or line.keyword in _HEADING_TERMINALS:
                has_syntax = "\\_" in line.text_with_inline_markup or _LINK_DESTINATION.search(
                    line.text_with_inline_markup
                )
                if line.is_heading or has_syntax or (line.text != line.text_with_inline_markup and not is_title):
                    return True
            if _CODE_HEADINGS.isdisjoint((self.keywords[index - 1], self.keywords[index - 2])):
                continue
            is_after_caption = (
                index > 1 and self.keywords[index - 1] and CODE_BLOCK_TOOLBAR_TEXT.fullmatch(self.keywords[index - 1])
            )
            heading_index = index - 2 if is_after_caption else index - 1
            follows_heading = self.keywords[heading_index] in _CODE_HEADINGS
            if follows_heading and (line.is_fenced or self._get_indent(index) >= self._get_indent(heading_index) + 4):
                return True
        return False

    def _get_indent(self, index: int) -> int:
        line = self.source_lines[self.lines[index].start]
        return len(line) - len(line.lstrip())

    def _get_source_text(self, start: int, end: int) -> str:
        return "\n".join(self.source_lines[self.lines[start].start : self.lines[end - 1].end])

    def _make_token(self, terminal: str, index: int, value: str | None = None) -> Token:
        return Token(terminal, self.texts[index] if value is None else value, line=self.lines[index].start + 1)

    def _make_text_tokens(self, start: int, end: int) -> list[Token]:
        return [self._make_token("TEXT", start, self._get_source_text(start, end))] if start < end else []

    def _find_byline_end(self, index: int) -> int | None:
        """Return the index after the byline at `index`, if any. Some browsers put each of its parts on a line."""
        texts = self.texts
        end = index + 1
        while end < min(index + 8, len(texts)) and not find_toolchain_name(" ".join(texts[index:end])):
            is_continued = texts[end - 1].endswith(("Mathlib", "(Lean", "·"))
            if not (is_continued or _BYLINE_CONTINUATION.match(texts[end]) or DATE.fullmatch(texts[end].strip(" ·•"))):
                break
            end += 1
        byline = " ".join(texts[index:end])
        is_dated = DATE.search(byline) and UNQUOTED_NAME_PATTERN.fullmatch(texts[index - 1]) and len(byline) < 100
        has_commit = find_mathlib_commit(byline) and len(byline) < 300 and not texts[index - 1].endswith((".", ":"))
        return end if is_dated or has_commit else None

    def _iter_headers(self) -> Iterator[PageHeader]:
        author_indexes = (index for index, text in enumerate(self.texts) if index and BYLINE_AUTHOR.match(text))
        name_and_byline_spans = [(index - 1, end) for index in author_indexes if (end := self._find_byline_end(index))]
        if not name_and_byline_spans and "formal statement" in self.keywords:
            keyword_name_pairs = enumerate(zip(self.keywords, self.texts[1:], strict=False), 1)
            name_and_byline_spans = [
                (index, index + 1)
                for index, (keyword, text) in keyword_name_pairs
                if keyword in _STATUSES and _is_compound_name(text)
            ]
        previous_end = 0
        for name_index, end in name_and_byline_spans:
            if name_index < previous_end:
                continue
            tokens, start = [self._make_token("NAME", name_index)], name_index
            if end > name_index + 1:
                tokens.append(self._make_token("BYLINE", name_index + 1, " ".join(self.texts[name_index + 1 : end])))
            if start > previous_end and self.keywords[start - 1] in _STATUSES:
                start -= 1
                tokens.insert(0, self._make_token("STATUS", start))
            is_definition = start < name_index and self.keywords[start] == "definition"
            if start > previous_end and self._may_be_title(start - 1):
                start -= 1
                tokens.insert(0, self._make_token("TITLE", start))
            yield PageHeader(tokens, start, end, is_definition)
            previous_end = end

    def _may_be_title(self, index: int) -> bool:
        text = self.texts[index]
        is_navigation = text.startswith(("• ", "- ", "---")) or (len(text.split()) < 4 and has_navigation_terms(text))
        return self.keywords[index] not in _HEADING_TERMINALS and not is_navigation

    def _find_headings(self, start: int, end: int, is_definition: bool) -> list[tuple[int, str]]:
        """Return the index and terminal of each section heading of one page.

        Prose and docstrings may contain lines that look like headings, so a heading must also be in order and
        outside a Lean comment.
        """
        terminals = (
            dict.fromkeys(_DEFINITION_HEADINGS if is_definition else (), "_STATEMENT_HEADING") | _HEADING_TERMINALS
        )
        headings: list[tuple[int, str]] = []
        comment_depth = heading_indent = 0
        for index in range(start, end):
            terminal = terminals.get(self.keywords[index])
            previous_terminal = headings[-1][1] if headings else None
            indent = self._get_indent(index) if terminal else 0
            if previous_terminal == "_STATEMENT_HEADING" and (
                comment_depth > 0 or indent > heading_indent or not terminal
            ):
                source_text = self._get_source_text(index, index + 1).replace("\\-", "-")
                comment_depth += source_text.count("/-") - source_text.count("-/")
            elif terminal == "_PREAMBLE_HEADING" and previous_terminal in (
                None,
                "_PREAMBLE_HEADING",
                "_STATEMENT_HEADING",
            ):
                headings = [(index, terminal)]
            elif terminal == "_STATEMENT_HEADING" and previous_terminal in (
                None,
                "_PREAMBLE_HEADING",
                "_STATEMENT_HEADING",
            ):
                headings = [*(heading for heading in headings if heading[1] == "_PREAMBLE_HEADING"), (index, terminal)]
                comment_depth, heading_indent = 0, indent
            elif (
                terminal
                and previous_terminal
                and 0 < _HEADING_ORDER.index(previous_terminal) < _HEADING_ORDER.index(terminal)
            ):
                headings.append((index, terminal))
            elif self.keywords[index] == "formal statement":
                headings.append((index, "_STATEMENT_HEADING"))  # its page has no header, which the grammar rejects
        return headings

    def _read_tags(self, index: int) -> list[str]:
        """Return the tags on the line at `index`: one word, which may be a list item, or a row of links."""
        line = self.lines[index]
        words = re.sub(r"^[-*+•] +", "", line.text).split()
        is_tag_list = len(words) == 1 or len(words) == line.text_with_inline_markup.count("](")
        return (
            words
            if is_tag_list and line.keyword not in _HEADING_TERMINALS and all(map(TOPIC_TAG.fullmatch, words))
            else []
        )

    def iter_page_spans(self) -> Iterator[tuple[PageHeader, int]]:
        """Yield each header with the index at which its page ends."""
        return zip(self.headers, [*(header.start for header in self.headers[1:]), len(self.lines)], strict=True)

    def iter_tokens(self) -> Iterator[Token]:
        """Yield the tokens of the text, which must have at least one header."""
        yield from self._make_text_tokens(0, self.headers[0].start)
        for header, end in self.iter_page_spans():
            yield from header.tokens
            start, tags = header.end, []
            while start < end and (line_tags := self._read_tags(start)):
                tags += line_tags
                start += 1
            if tags:
                yield self._make_token("TAGS", header.end, ", ".join(tags))
            headings = [(start - 1, ""), *self._find_headings(start, end, header.is_definition), (end, "")]
            for (index, terminal), (next_index, _) in pairwise(headings):
                if terminal:
                    yield self._make_token(terminal, index)
                yield from self._make_text_tokens(index + 1, next_index)


def _is_compound_name(text: str) -> bool:
    return bool(UNQUOTED_NAME_PATTERN.fullmatch(text)) and ("." in text or "_" in text)
