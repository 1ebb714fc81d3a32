"""Convert a saved HTML page to the text that a paste would give.

Headings, list items and code blocks get Markdown markers, which the page and mission readers use. Text is not escaped.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from leanscaffold.errors import InputError
from leanscaffold.sources.lean_file import looks_like_lean, starts_with_command
from leanscaffold.sources.limits import MAX_HTML_DEPTH
from leanscaffold.sources.page_lines import TOPIC_TAG, is_status_or_section_heading
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import make_word_set

_BLOCK_TAGS = make_word_set(
    """address article aside blockquote body button caption dd details div dl dt fieldset figcaption figure footer form
    h1 h2 h3 h4 h5 h6 header hgroup hr li main ol p pre section summary table tbody tfoot thead tr ul"""
)
_NON_CONTENT_TAGS = make_word_set("dialog head iframe nav noscript script select style svg template title -comment")
_HIDDEN_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")
_HIDDEN_CLASS = re.compile(r"sr-only|line-?number\b|lineno|gutter", re.I)
_PREFORMATTED = re.compile(r"white-?space(?::\s*|-)pre(?!-line)|cm-content")
_TEX_ANNOTATION = 'annotation[encoding="application/x-tex"]'
_WHITESPACE = re.compile(r"[ \t\n\f]+")


def convert_html(html: str, origin: str) -> str:
    """Return the visible text of the document `html`."""
    body = LexborHTMLParser(html).body
    if body is None:
        return ""
    _check_depth(body, origin)
    return "\n\n".join(_convert_children(body)) + "\n"


def _check_depth(body: LexborNode, origin: str) -> None:
    elements = [body]
    for _ in range(MAX_HTML_DEPTH):
        elements = [child for element in elements for child in element.iter()]
    if elements:
        raise InputError(f"this HTML is nested deeper than the limit of {MAX_HTML_DEPTH} levels", file=origin)


def _get_attribute(node: LexborNode, name: str) -> str:
    return (node.attributes.get(name) or "") if node.is_element_node else ""


def _get_visible_children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter(include_text=True) if child.is_text_node or not _is_hidden(child)]


def _is_hidden(node: LexborNode) -> bool:
    if not node.is_element_node or node.tag in _NON_CONTENT_TAGS:
        return True
    if node.tag == "footer" and node.parent is not None and node.parent.tag not in ("article", "section", "main"):
        return not any(is_status_or_section_heading(child.text()) for child in node.iter())
    return (
        "hidden" in node.attributes
        or _get_attribute(node, "aria-hidden") == "true"
        or bool(_HIDDEN_STYLE.search(_get_attribute(node, "style")))
        or (node.tag in ("span", "td", "a") and bool(_HIDDEN_CLASS.search(_get_attribute(node, "class"))))
    )


def _convert_formula(node: LexborNode) -> str | None:
    """Return the TeX source of `node` between dollar signs, or None if `node` is not an annotated formula."""
    classes = _get_attribute(node, "class").split()
    if node.tag != "math" and "katex" not in classes and "katex-display" not in classes:
        return None
    annotation = node.css_first(_TEX_ANNOTATION)
    if annotation is None:
        return None
    is_display = "katex-display" in classes or node.css_first('math[display="block"]') is not None
    tex = " ".join(re.sub(r"(?<!\\)%.*", "", annotation.text()).split())
    return f"$${tex}$$" if is_display else f"${tex}$"


def _is_code_block(node: LexborNode) -> bool:
    if node.tag == "pre":
        return True
    if node.tag not in ("code", "div", "p", "textarea"):
        return False
    # The style sheet is not evaluated, so any element that holds only Lean code keeps its line breaks.
    is_preformatted = _PREFORMATTED.search(f"{_get_attribute(node, 'style')} {_get_attribute(node, 'class')}")
    if not is_preformatted and node.tag != "code" and any(child.tag in _BLOCK_TAGS for child in node.iter()):
        return False
    code = "".join(_iter_code_text(node))
    return "\n" in code.strip() and (looks_like_lean(code) or bool(is_preformatted and _is_page_text(code)))


def _is_page_text(text: str) -> bool:
    """Return whether the preformatted `text` is a plain-text page rather than code."""
    return any(map(is_status_or_section_heading, text.split("\n"))) and not starts_with_command(mask_non_code(text))


def _iter_code_text(node: LexborNode) -> Iterator[str]:
    for child in _get_visible_children(node):
        if child.is_text_node:
            yield child.text()
        elif child.tag == "br":
            yield "\n"
        elif child.tag != "button":
            text = "".join(_iter_code_text(child))
            is_line = child.tag in _BLOCK_TAGS or "line" in _get_attribute(child, "class").replace("-", " ").split()
            has_separator = child.next is not None and child.next.is_text_node and child.next.text().startswith("\n")
            yield text.removesuffix("\n") + "\n" if is_line and not has_separator else text


def _convert_children(node: LexborNode) -> list[str]:
    """Return the blocks of text inside `node`."""
    blocks: list[str] = []
    fragments: list[str] = []

    def end_paragraph() -> None:
        lines = (re.sub(" +", " ", line).strip(" ") for line in "".join(fragments).split("\n"))
        if paragraph := "\n".join(lines).strip():
            blocks.append(paragraph)
        fragments.clear()

    for is_block, text in _iter_fragments(node):
        if is_block:
            end_paragraph()
            blocks += [text] if text else []
        else:
            fragments.append(text)
    end_paragraph()
    return blocks


def _iter_fragments(node: LexborNode) -> Iterator[tuple[bool, str]]:
    """Yield the content of `node` in order, as pairs `(is_block, text)`."""
    children = _get_visible_children(node)
    # A container with no text of its own is usually a flex box, whose children the style sheet separates.
    is_flex_container = node.tag in _BLOCK_TAGS - {"p"} and not any(
        child.is_text_node and child.text().strip() for child in children
    )
    previous_text = ""
    for child in children:
        if child.is_text_node:
            yield False, _WHITESPACE.sub(" ", child.text())
        elif child.tag == "br":
            yield False, "\n"
        elif formula := _convert_formula(child):
            yield formula.startswith("$$"), formula
        elif _is_code_block(child):
            code = "".join(_iter_code_text(child)).strip("\n").rstrip()
            fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", code))])
            yield True, code if _is_page_text(code) else f"{fence}\n{code}\n{fence}"
        elif child.tag in _BLOCK_TAGS or (is_flex_container and _is_separate_line(child)):
            for block in _convert_block(child) or [""]:
                yield True, block
        else:
            text = child.text() if is_flex_container else ""
            if is_flex_container and (
                previous_text == "by" or not (TOPIC_TAG.fullmatch(previous_text) and TOPIC_TAG.fullmatch(text))
            ):
                yield False, " "
            previous_text = text
            yield from _iter_fragments(child)


def _is_separate_line(node: LexborNode) -> bool:
    """Return whether the inline element `node` is a page's status or section heading, or a Lean command."""
    return is_status_or_section_heading(node.text()) or (
        node.tag == "code" and " " in node.text() and starts_with_command(node.text())
    )


def _convert_block(node: LexborNode) -> list[str]:
    # A list that contains a page's headings is used only for layout, so it gets no list markers.
    if node.tag in ("ul", "ol") and not any(
        is_status_or_section_heading(child.text()) for child in node.css("li, li > *")
    ):
        list_items = [text for child in node.iter() if not _is_hidden(child) and (text := _convert_children(child))]
        markers = (f"{number}. " if node.tag == "ol" else "- " for number in range(1, len(list_items) + 1))
        formatted_items = (
            marker + "\n".join(item_blocks).replace("\n", "\n" + " " * len(marker))
            for marker, item_blocks in zip(markers, list_items, strict=True)
        )
        return ["\n".join(formatted_items)]
    if node.tag == "table" and node.css_first("th") is not None and node.css_first("pre, table table") is None:
        rows = [[" ".join(_convert_children(cell)) for cell in row.iter()] for row in node.css("tr")]
        rows[1:1] = [["---"] * len(row) for row in rows[:1]]
        return ["\n".join(f"| {' | '.join(row)} |" for row in rows)]
    if node.tag == "tr":
        return [block for cell in node.iter() if not _is_hidden(cell) for block in _convert_children(cell)]
    blocks = _convert_children(node)
    if node.tag == "button":
        return [block for block in blocks if is_status_or_section_heading(block)]
    if blocks and (heading := re.fullmatch(r"h([1-6])", node.tag or "")):
        blocks[0] = f"{'#' * int(heading[1])} {' '.join(blocks[0].split())}"
    return blocks
