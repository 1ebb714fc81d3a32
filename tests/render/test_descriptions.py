"""The conversion of informal statements and docstrings to HTML, and their extraction from Lean files."""

import re

import pytest

from leanscaffold.render.html.excerpts import Excerpt, SourceFile
from leanscaffold.render.html.markdown import render_description


@pytest.mark.parametrize(
    "text",
    [
        "$a_1 * b_2 * c$",
        "$$x^2 \\tag{3}$$",
        "so \\(x\\) holds",
        "\\[x\\]",
        "\\sum_k k = \\frac{n(n+1)}{2} \\text{ for all } n,",
    ],
)
def test_formulas_become_mathml(text):
    html = render_description(text)
    assert html.count("<math") == 1 and "\\" not in html and "<em>" not in html


@pytest.mark.parametrize("text", ["Write \\alpha for the rate.", "`\\sum` and `f <$> x <$> y`", "It costs $5."])
def test_plain_text_is_not_parsed_as_a_formula(text):
    assert "<math" not in render_description(text)


def test_unconvertible_formula_is_shown_as_tex():
    assert '<code class="tex">\\nosuchmacro &lt;b&gt;</code>' in render_description("$\\nosuchmacro <b>$")


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x> [a](b) ![a](b) <https://example.invalid>\n\n[a]: b\n\n# Heading",
        "$\\href{b}{a}$ $\\text{<img src=x>}$ $\\operatorname{<img>}$ $\\color{red;background:url(x)}{a}$",
        "$$\\begin{align}x\\label{a}\\end{align}$$ $\\eqref{a}$",
        '```"><img src=x>\nx\n```',
    ],
)
def test_html_has_no_link_or_external_resource(text):
    assert not re.search(r"<(a|img|h1)\b|<[^>]*(href=|id=|url\()", render_description(text))


def test_excerpt_omits_proof_and_includes_definition_body():
    source = SourceFile(
        "/-- Twice\r\n  a number. -/\r\ndef two (n : Nat) :=\r\n  n + n\r\ntheorem t : two 1 = 2 := rfl\r\n"
    )
    assert source.find_excerpt("two", 3) == Excerpt("Twice\na number.", "def two (n : Nat) :=\n  n + n")
    assert source.find_excerpt("t", 5) == Excerpt("", "theorem t : two 1 = 2")
    assert source.find_excerpt("made_by_a_macro", 5) == Excerpt()
