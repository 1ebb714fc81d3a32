"""Convert Markdown to the text that a paste of its rendering would give. Formulas stay TeX between dollar signs."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Any

lazy from markdown_it import MarkdownIt
lazy from markdown_it.common.utils import unescapeAll
lazy from markdown_it.token import Token
lazy from mdit_py_plugins.attrs import attrs_plugin
lazy from mdit_py_plugins.dollarmath import dollarmath_plugin

LinkDefinitions = dict[str, Any]  # markdown-it's `env`, in which it collects the `[label]: url` lines

CODE_BLOCK_TOOLBAR_TEXT = re.compile(r"(?:lean(?: ?4)?|copy(?: code)?|\s)*", re.I)
_WORD_HYPHEN = re.compile(r"\w-$")
_INLINE_MARKUP = re.compile(r"[\\`*\[<&]|(?<![^\W_])_")
_HEADING_ATTRIBUTES = re.compile(r" \{(?:[#.]|[\w-]+=)[^{}]*\}$")  # Pandoc's
_CONTAINER_DELIMITER_LINE = re.compile(
    r"^ *(?::{3,}(?: .*)?|</?(?:div|section|article|main|header|footer)\b[^<>]*>) *$", re.M
)
_BORDERLESS_DELIMITER_ROW = re.compile(r"^:?-{3,}+:? *\|", re.M)
_TEX_COMMAND = re.compile(r"(?<!\\)\\[A-Za-z]{2}")
_FIRST_WORD = re.compile(r"\s*(?:\$[^$]*\$|`[^`]*`|\S)*")
_MIN_WRAP_WIDTH, _MAX_WRAP_WIDTH = 70, 80


@cache
def _get_parser(*, parses_inline: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark").disable("html_block")
    if not parses_inline:
        return parser.disable("inline")
    return parser.use(dollarmath_plugin, allow_labels=False, double_inline=True).use(attrs_plugin, spans=True)


def parse_blocks(text: str, link_definitions: LinkDefinitions | None = None) -> list[Token]:
    """Return the block tokens of `text`, with their inline content unparsed, and fill `link_definitions`."""
    return _get_parser(parses_inline=False).parse(text, link_definitions)


def join_wrapped_lines(lines: list[str]) -> str:
    """Join `lines` with spaces, except after a hyphen inside a word."""
    return "".join(line if _WORD_HYPHEN.search(line[-2:]) else f"{line} " for line in lines).rstrip()


def blank_div_delimiter_lines(text: str) -> str:
    """Blank the lines that only open or close a container, which Pandoc writes as `:::` or `<div>`."""
    return _CONTAINER_DELIMITER_LINE.sub("", text)


def add_table_borders(text: str) -> str:
    """Start each table row with `|`, which some converters omit."""
    if not _BORDERLESS_DELIMITER_ROW.search(text):
        return text
    lines = text.split("\n")
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(text):
        for index in range(*token.map) if token.type == "table_open" and token.map else ():
            lines[index] = lines[index] if lines[index].lstrip().startswith("|") else f"| {lines[index]}"
    return "\n".join(lines)


def is_wrapped(line: str, next_line: str) -> bool:
    """Return whether a converter broke `line` because the first word of `next_line` did not fit."""
    first_word = _FIRST_WORD.match(next_line)
    return (
        not line.endswith(("  ", "\\"))
        and (len(line) <= _MAX_WRAP_WIDTH or "](" in line or " " not in line.strip())
        and len(line) + 1 + (first_word.end() if first_word else 0) > _MIN_WRAP_WIDTH
    )


def strip_inline_markdown(line: str, link_definitions: LinkDefinitions | None = None) -> str:
    """Return the plain text of one line of inline Markdown."""
    line = _HEADING_ATTRIBUTES.sub("", line)
    if _INLINE_MARKUP.search(line):
        line = _render_inline(_get_parser(parses_inline=True).parseInline(line.removesuffix("\\"), link_definitions)[0])
    return " ".join(line.split())


def render_text(text: str, link_definitions: LinkDefinitions) -> str:
    """Return the plain text of Markdown blocks. Lists keep their markers."""
    output, list_marker, list_depth, separator = [], "", 0, ""
    for token in _get_parser(parses_inline=True).parse(dedent(blank_div_delimiter_lines(text)), link_definitions):
        if token.type.endswith(("_list_open", "_list_close")):
            list_depth += token.nesting
            separator = separator and ("\n" if list_depth > (token.nesting > 0) else "\n\n")
        elif token.type == "list_item_open":
            list_marker = "  " * (list_depth - 1) + (f"{token.info}. " if token.info else "- ")
        elif block_text := _render_block(token):
            output += [separator, list_marker, block_text]
            list_marker, separator = "", "\n" if list_depth else "\n\n"
    return "".join(output)


def extract_code(text: str) -> str:
    """Return the Lean code in `text`: its code blocks if it has any, and otherwise all of it without escapes."""
    text = blank_div_delimiter_lines(text)
    tokens = parse_blocks(text)
    code_blocks = [token for token in tokens if token.type in ("fence", "code_block")]
    paragraphs = [token for token in tokens if token.type == "inline"]
    first_line = code_blocks[0].map[0] if code_blocks and code_blocks[0].map else 0
    # Only the caption and the button of a code box may precede it.
    captions = [token.content for token in paragraphs if token.map and token.map[0] < first_line]
    if code_blocks and all(CODE_BLOCK_TOOLBAR_TEXT.fullmatch(strip_inline_markdown(line)) for line in captions):
        return "\n".join(token.content for token in code_blocks)
    paragraph_texts = [token.content for token in paragraphs]
    if paragraph_texts and all(
        re.fullmatch(r"(`+)(?:(?!\1).)+\1", paragraph_text, re.DOTALL) for paragraph_text in paragraph_texts
    ):
        return "\n\n".join(paragraph_text.strip("`").strip() for paragraph_text in paragraph_texts)
    text = re.sub(r"(?m)(?<=[^\s\\])\\$", "", text)
    # A converter escapes every occurrence of a character, whereas in Lean code only some follow a backslash.
    is_escaped = any(0 < text.count(character) == text.count(f"\\{character}") for character in "_*[(<>=+")
    return unescapeAll(text) if is_escaped else text


def _render_block(token: Token) -> str:
    if token.type == "inline":
        prose = "".join(child.content for child in token.children or () if child.type == "text")
        is_undelimited_formula = "$" not in token.content and _TEX_COMMAND.search(prose) and "\\\\" not in token.content
        return _unescape_formula(token.content) if is_undelimited_formula else _render_inline(token).strip()
    if token.type == "math_block" or (token.type == "fence" and token.info.strip() == "math"):
        return f"$${_unescape_formula(token.content.strip())}$$"
    return token.content.strip("\n") if token.type in ("fence", "code_block") else ""


def _render_inline(token: Token) -> str:
    return "".join(_iter_inline_text(token))


def _iter_inline_text(token: Token) -> Iterator[str]:
    line_pairs = pairwise(token.content.split("\n"))
    for child in token.children or ():
        if child.type in ("softbreak", "hardbreak"):
            lines = next(line_pairs, ("", ""))
            if child.type == "hardbreak" or not is_wrapped(*lines):
                yield "\n"
            elif not _WORD_HYPHEN.search(lines[0]):
                yield " "
        elif child.type.startswith("math_inline"):
            delimiter = "$$" if child.type == "math_inline_double" else "$"
            for _ in range(child.content.count("\n")):
                next(line_pairs, None)
            yield delimiter + _unescape_formula(child.content.strip("`")).replace("\n", " ") + delimiter
        elif child.type in ("text", "code_inline"):
            yield child.content
        elif child.type == "html_inline" and child.content.startswith("<br"):
            yield "\n"


def _unescape_formula(formula: str) -> str:
    """Undo the escapes of a converter that treated `formula` as text."""
    if re.search(r"\\\\[A-Za-z]{2}", formula) and not _TEX_COMMAND.search(formula):
        return unescapeAll(formula)
    if re.search(r"(?<!\\)[_*]|\\(?:text\w*|mathtt|mathrm|operatorname)\{[^{}]*\\_", formula):
        return re.sub(r"\\_(?=[{\\])", "_", formula)
    return re.sub(r"\\([_*])", r"\1", formula)
