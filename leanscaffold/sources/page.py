"""Read theorem and definition pages, pasted or converted to Markdown. A text may hold several.

A page starts with a header: its title, status, name and byline (`by USER · DATE`).
"""

import re
from textwrap import dedent
from typing import NamedTuple

from lark import Token, UnexpectedToken

from leanscaffold.errors import InputError
from leanscaffold.model.sources import Item, ItemKind
from leanscaffold.sources.markdown import LinkDefinitions, extract_code, render_text
from leanscaffold.sources.page_lines import BYLINE_AUTHOR, DATE, PageLexer
from leanscaffold.sources.prose import normalize_prose
from leanscaffold.sources.truncation import read_untruncated_outline
from leanscaffold.sources.versions import find_mathlib_commit, find_toolchain_name
from leanscaffold.syntax.grammar import ParseTree, parse_tokens
from leanscaffold.syntax.item_code import get_imports, join_code, validate_name

_CODE_BOX_LINE = re.compile(r"```\w*|Copy|COPY|Copied!?|Copy code")
# A paste has no final newline, so a concatenated file starts on the line of its last button.
_VIEW_GRAPH_WITHOUT_NEWLINE = re.compile(r"^View graph(?=[A-Z#])(.*)(?:\n(?=\n))?", re.M)
_MISSION_HEADING = re.compile(r"^[#* ]*formali[sz]ation targets[*: ]*$", re.I | re.M)
_BYLINE_OR_STATEMENT_HEADING = re.compile(r"^(?:[^\w\n]|_)*+(?:by\b|formal\s+statement)", re.I | re.M)
_FOOTER_START = re.compile(r"^(?:[A-Z©]|[-=_*]{3,}$)", re.M)
_COPY_HINT = "Copy the page from its title down to `View graph`."


class ParsedPages(NamedTuple):
    items: list[Item]
    other_text: list[tuple[int, str]]  # the first line number and the text of each part that belongs to no page


def read_pages(text: str, origin: str, *, may_be_markdown: bool = True) -> ParsedPages | None:
    """Read the pages in `text`, or return None if it has none. Without `may_be_markdown`, prose stays verbatim."""
    text = _VIEW_GRAPH_WITHOUT_NEWLINE.sub(r"View graph\n\1", normalize_prose(text))
    if not _BYLINE_OR_STATEMENT_HEADING.search(text):
        return None
    lexer = PageLexer(text, may_be_markdown=may_be_markdown)
    leading_keywords = lexer.keywords[: lexer.headers[0].start if lexer.headers else None]
    if "formal statement" in leading_keywords and (
        not lexer.headers or {"preamble", "view graph"} & {*leading_keywords}
    ):
        if "formalization targets" in leading_keywords:
            return None
        raise _make_missing_header_error(origin, lexer.lines[leading_keywords.index("formal statement")].start + 1)
    if not lexer.headers:
        return None
    try:
        leading_text, *pages = parse_tokens("page", lexer.iter_tokens()).children
    except UnexpectedToken as error:
        line = lexer.lines[-1].end if error.token.type == "$END" else error.token.line
        if error.token.type == "_STATEMENT_HEADING":
            raise _make_missing_header_error(origin, line) from error
        message = "the page is truncated: it ends here, before the code of its `Formal statement`"
        raise InputError(message, file=origin, line=line, hint=_COPY_HINT) from error
    items = []
    for page, (header, end) in zip(pages, lexer.iter_page_spans(), strict=True):
        is_markdown = lexer.is_markdown(header, end)
        title_line = lexer.lines[header.start]
        title = (
            title_line.text
            if is_markdown or title_line.text_with_inline_markup.startswith("**")
            else title_line.text_with_inline_markup
        )
        link_definitions = lexer.link_definitions if is_markdown and may_be_markdown else None
        items.append(_make_item(page, title, origin, is_markdown, link_definitions))
    other_tokens = [leading_text, *(page.children[-1].children[0] for page in pages if page.children[-1])]
    return ParsedPages(items, [(token.line, token.value) for token in other_tokens if token])


def _make_missing_header_error(origin: str, line: int | None) -> InputError:
    message = "the page is truncated: no name and `by USER · DATE` line precede this `Formal statement`"
    return InputError(message, file=origin, line=line, hint=_COPY_HINT)


def _read_code(section: ParseTree | None, is_markdown: bool) -> str:
    """Return the code of `section`, without the fences and the button of its box."""
    token = section.children[0] if section else None
    if not token:
        return ""
    code = dedent(extract_code(token.value) if is_markdown else token.value)
    return "\n".join(line for line in map(str.rstrip, code.split("\n")) if not _CODE_BOX_LINE.fullmatch(line))


def _remove_page_footer(statement: str) -> str:
    """Remove the buttons and footers that follow the code with no heading in between."""
    proof_start = statement.rfind("sorry")
    if proof_start < 0 or "-/" in statement[proof_start:] or ":=" in statement[proof_start:]:
        return statement
    footer_match = _FOOTER_START.search(statement, proof_start)
    return statement[: footer_match.start()] if footer_match else statement


def _read_prose(token: Token | None, link_definitions: LinkDefinitions | None) -> str | None:
    """Return the text of `token`. Unless `link_definitions` is None, it is rendered as Markdown."""
    if not token:
        return None
    text = dedent(token.value) if link_definitions is None else render_text(token.value, link_definitions)
    return "\n".join(line.rstrip() for line in text.split("\n")).strip() or None


def _make_item(
    page: ParseTree, title_text: str, origin: str, is_markdown: bool, link_definitions: LinkDefinitions | None
) -> Item:
    header, tags, informal_statement, preamble, formal_statement, citation, human_review, footer = page.children
    last_text = (human_review or citation or formal_statement).children[0]
    if not footer and last_text and _MISSION_HEADING.search(last_text):
        message = "a mission follows this page, and nothing marks the end of the page"
        raise InputError(message, file=origin, line=last_text.line, hint="Put them in separate files.")
    title, status, name, byline = header.children
    kind: ItemKind = "definition" if status and status.lower().startswith("definition") else "theorem"
    validate_name(kind, name.value, origin, name.line)
    body = _read_code(formal_statement, is_markdown)
    body = body if kind == "definition" else _remove_page_footer(body)
    read_untruncated_outline(
        kind, body, origin, formal_statement.children[0].line, name=name.value, expects_sorry=kind == "theorem"
    )
    code = join_code(_read_code(preamble, is_markdown), body)
    author, date = BYLINE_AUTHOR.search(byline or ""), DATE.search(byline or "")
    return Item(
        kind=kind,
        name=name.value,
        title=title and title_text,
        platform_status=status and status.strip(": →›>").capitalize(),
        author=author[1] if author else None,
        mathlib=find_mathlib_commit(byline or ""),
        toolchain=find_toolchain_name(byline or ""),
        imports=get_imports(code),
        code=code,
        text=_read_prose(informal_statement, link_definitions),
        source=citation and _read_prose(citation.children[0], link_definitions),
        review=human_review and _read_prose(human_review.children[0], link_definitions),
        tags=tags and tags.value,
        created=date[0] if date else None,
        origin=origin,
        line=(title or status or name).line,
    )
