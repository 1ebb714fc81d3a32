"""The fixtures, and the transformations that copying and saving apply to a text."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

FIXTURE_DIRECTORY = Path(__file__).parent
SAMPLE_MISSIONS = {path.stem: path.read_text() for path in sorted(FIXTURE_DIRECTORY.glob("missions/*.md"))}
SAMPLE_PAGES = {path.stem: path.read_text() for path in sorted(FIXTURE_DIRECTORY.glob("pages/*.txt"))}

_MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin, double_inline=True)
_MATH_DELIMITERS = {"math_inline": "$", "math_inline_double": "$$"}


def _render_inline_token(token):
    delimiter = _MATH_DELIMITERS.get(token.type, "")
    return delimiter + (" " if token.type == "softbreak" else " ".join(token.content.split("\n"))) + delimiter


def render_as_copied_text(markdown, *, bullets=True):
    """Return the text that copying the rendered `markdown` gives: no heading markers, emphasis or line wraps."""
    text, list_marker, open_lists = "", "", []
    for token in _MARKDOWN.parse(markdown):
        if token.type.endswith("_list_open"):
            open_lists.append(token.type)
        elif token.type.endswith("_list_close"):
            open_lists.pop()
            text += "\n"
        elif token.type == "list_item_open" and bullets:
            list_marker = "  " * (len(open_lists) - 1) + (f"{token.info}. " if token.info else "• ")
        elif token.type == "inline":
            text += list_marker + "".join(map(_render_inline_token, token.children))
            list_marker = ""
        elif token.type == "math_block":
            text += f"$${' '.join(token.content.split())}$$\n\n"
        elif token.type in ("th_close", "td_close"):
            text += "\t"
        elif token.type in ("tr_close", "table_close"):
            text = text.removesuffix("\t") + "\n"
        elif token.type in ("paragraph_close", "heading_close"):
            text += "\n" if open_lists else "\n\n"
    return text


FILE_TRANSFORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "more empty lines": lambda text: "\n\n" + text.replace("\n\n", "\n\n\n\n") + "\n\n",
    "in a fence": lambda text: f"```text\n{text}```\n",
    "quoted": lambda text: re.sub("(?m)^", "> ", text),
    "quoted twice": lambda text: "".join(f">> {line}".rstrip() + "\n" for line in text.split("\n")),
    "no last line end": str.rstrip,
    "a menu above": lambda text: "Prove2Me\nMissions\nTheorems\nLeaderboard\nSign in\n\n" + text,
}


def remove_empty_lines(text):
    return re.sub(r"\n+", "\n", text)


MISSION_FORMATTERS = {
    "markdown": str,
    "pasted": render_as_copied_text,
    "pasted without empty lines": lambda text: remove_empty_lines(render_as_copied_text(text)),
}


def make_mission_description(targets):
    """Return a complete mission description whose targets section is `targets`."""
    preceding_text, _, following_text = SAMPLE_MISSIONS["paragraph_per_target"].partition("## Formalization targets\n")
    later_sections = following_text[following_text.index("## Significance") :]
    return f"{preceding_text}## Formalization targets\n\n{targets.strip()}\n\n{later_sections}"
