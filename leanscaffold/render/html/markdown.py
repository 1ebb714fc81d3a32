"""Convert Markdown with TeX to HTML that contains no link, external resource or script."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.dollarmath import dollarmath_plugin

from leanscaffold.render.escape import escape_control_characters

_MAX_TEXT_LENGTH = 50_000  # longer text is not parsed
_MAX_FORMULA_LENGTH = 4_000
_PLAIN_TEXT = re.compile(r"[^\W\d_](?:[^\W_]|[ ,.;:'()?!-])*")
_BRACKETED_FORMULA = re.compile(
    rf"\\\((.{{1,{_MAX_FORMULA_LENGTH}}}?)\\\)|\\\[(.{{1,{_MAX_FORMULA_LENGTH}}}?)\\\]", re.DOTALL
)
_TEX_TAG = re.compile(r"\\tag\*?\{([^{}]*)\}")
_TEX_COMMAND = re.compile(r"\\[A-Za-z]{2}")
_DELIMITER = re.compile(r"[$`]|(?<!\\)\\[(\[]")
_TEX_TEXT = re.compile(r"\\(?:text|mathrm|operatorname)\w*\{[^{}]*\}")
_ENGLISH_WORD = re.compile(r"(?<![\\\w{])[A-Za-z]{3,}\s")
# The converter emits links only for equation references.
_LINK = re.compile(r"</?a\b[^>]*>| (?:href|id)=\"[^\"<>]*\"(?=[^<>]*>)")
_CONVERTER = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def render_description(text: str) -> str:
    """Convert `text` to block-level HTML."""
    text = escape_control_characters(text).strip()
    if len(text) > _MAX_TEXT_LENGTH or _PLAIN_TEXT.fullmatch(text):
        return f"<p>{escape(text)}</p>"
    return str(_get_parser().render(text))


def render_title(text: str) -> str:
    """Convert `text` to inline HTML."""
    if "$" not in text or len(text) > _MAX_FORMULA_LENGTH:
        return escape(escape_control_characters(text))
    return str(_get_parser().renderInline(escape_control_characters(text)))


@lru_cache(maxsize=4096)
def _convert_formula(tex: str, display: bool) -> str:
    """Convert `tex` to MathML, or to a code element if the conversion fails."""
    if len(tex) <= _MAX_FORMULA_LENGTH:
        try:
            # The converter takes `\tag` only in a numbered environment, but KaTeX takes it anywhere.
            untagged = _TEX_TAG.sub(r"\\qquad\\text{(\1)}", tex)
            return _LINK.sub("", _CONVERTER.convert_with_local_state(untagged, displaystyle=display))
        except LatexError:
            pass
    return f'<code class="tex">{escape(tex)}</code>'


def _parse_bracketed_formula(state: StateInline, silent: bool) -> bool:
    """Parse `\\(x\\)` and `\\[x\\]`, which Markdown would read as escaped brackets."""
    match = _BRACKETED_FORMULA.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        state.push("math_inline" if match[1] else "math_inline_double", "math", 0).content = match[1] or match[2]
    state.pos = match.end()
    return True


def _delimit_bare_formulas(state: StateCore) -> None:
    """Restore the `$$` around display formulas, which text copied from a browser lacks."""
    for token in state.tokens:
        if token.type == "inline" and _is_bare_formula(token.content):
            token.content = f"$${token.content}$$"


def _is_bare_formula(text: str) -> bool:
    """Return whether `text` has TeX commands, no math or code delimiter, and no word outside `\\text`."""
    if len(text) > _MAX_FORMULA_LENGTH or not _TEX_COMMAND.search(text) or _DELIMITER.search(text):
        return False
    return not _ENGLISH_WORD.search(_TEX_TEXT.sub("", text)) and _convert_formula(text, True).startswith("<math")


def _render_formula(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    display = tokens[index].type != "math_inline"
    formula = _convert_formula(tokens[index].content.strip(), display)
    return f'<span class="display-math">{formula}</span>' if display else formula


def _render_heading(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Render a heading as bold text, so that user text cannot change the page's heading structure."""
    return "<p><strong>" if tokens[index].nesting > 0 else "</strong></p>"


@cache
def _get_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable(["link", "image", "autolink", "reference"])
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True)
    parser.inline.ruler.before("escape", "bracketed_formula", _parse_bracketed_formula)
    parser.core.ruler.before("inline", "bare_formulas", _delimit_bare_formulas)
    for token_type in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(token_type, _render_formula)
    for token_type in ("heading_open", "heading_close"):
        parser.add_render_rule(token_type, _render_heading)
    return parser
