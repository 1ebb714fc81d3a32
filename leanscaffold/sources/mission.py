"""Read mission descriptions, as Markdown or as pasted text. A text may hold several.

Prove2Me's mission template has a standard sequence of section headings, from `Motivation` to `References`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from textwrap import dedent

from lark import Token

from leanscaffold.errors import InputError
from leanscaffold.model.sources import Mission, Reference, Section, Target
from leanscaffold.sources.blocks import LIST_MARKER, TextBlock, read_blocks
from leanscaffold.sources.markdown import add_table_borders, blank_div_delimiter_lines
from leanscaffold.sources.mission_code import fence_bare_code
from leanscaffold.sources.prose import (
    THEOREM_OR_EQUATION_LABEL,
    extract_plain_text,
    normalize_prose,
    split_outside_markup,
    strip_markup,
)
from leanscaffold.sources.sections import (
    SECTION_ROLES,
    STANDARD_HEADING,
    classify_blocks,
    find_standard_heading_index,
    matches_role,
)
from leanscaffold.sources.targets import Paragraph, Subsection, find_targets
from leanscaffold.syntax.grammar import ParseTree, parse_tokens

_BLOCK_TERMINATOR = re.compile(r"(?:[.!?;)\]”\"*|`]|\$|https?://\S+)$")
_WHY_IT_MATTERS_HEADING = re.compile(r"why (.{4,80}?) matters?$", re.I)
_EMPHASIS = re.compile(r"(?<!\*)\*([^*]{8,200})\*|“([^”]{8,200})”|\"([^\"]{8,200})\"")
_NON_TITLE_PHRASE = re.compile(r"\b[A-Z]\.|\d|^and |\bet al\b|http")


def read_missions(text: str, origin: str, first_line: int = 1) -> list[Mission]:
    """Return the missions in `text`, which starts at `first_line` of `origin`."""
    trees, is_pasted = _parse_description(text, first_line, is_single_mission=False)
    mission_trees = [tree for tree in trees if _is_mission(tree)]
    if not mission_trees:
        return []
    missions = [_make_mission(tree, "", origin, is_pasted) for tree in trees]
    for mission in missions:
        if not mission.targets:
            raise InputError(
                "the mission that starts here states no target: it is truncated, or lacks `Formalization targets`",
                file=origin,
                line=mission.line,
                hint="Copy the description from its first heading down to its references.",
            )
    *_, previous_block, last_block = (token.value[0] for token in _iter_tokens(trees[-1]))
    if not missions[-1].references and _is_truncated(missions, previous_block, last_block):
        raise InputError(
            "the mission is truncated: it ends here, before its references",
            file=origin,
            line=last_block.line,
            hint="Copy the description down to its references.",
        )
    return missions


def _is_truncated(missions: list[Mission], previous_block: TextBlock, last_block: TextBlock) -> bool:
    """Return whether the text ends inside a formula or a sentence, or in the targets of a later mission."""
    if len(missions) > 1 and missions[-1].sections[-1].role == "targets" and missions[-2].references:
        return True
    if last_block.kind == "LIST_ITEM" and not (
        previous_block.kind == "LIST_ITEM" and _BLOCK_TERMINATOR.search(previous_block.raw_text[-300:])
    ):
        return False  # some lists have no punctuation
    return bool(last_block.raw_text.count("$$") % 2) or not _BLOCK_TERMINATOR.search(last_block.raw_text[-300:])


def read_description(text: str, title: str, origin: str) -> Mission:
    """Read `text` as exactly one mission, even if it does not follow the template."""
    trees, is_pasted = _parse_description(text, 1, is_single_mission=True)
    if trees and _is_mission(trees[0]):
        return _make_mission(trees[0], title, origin, is_pasted)
    return Mission(title=title, sections=(Section("other", "", text.strip()),) if text.strip() else (), origin=origin)


def _parse_description(text: str, first_line: int, *, is_single_mission: bool) -> tuple[list[ParseTree], bool]:
    text = fence_bare_code(add_table_borders(blank_div_delimiter_lines(dedent(normalize_prose(text)))))
    lines = [line for line in map(str.strip, text.split("\n")) if len(line) < 40]
    underlined_lines = {previous_line for previous_line, line in pairwise(lines) if line.startswith(("===", "---"))}
    standard_headings = [
        line
        for line in lines
        if STANDARD_HEADING.fullmatch(line) and line not in underlined_lines and "goal" not in line.lower()
    ]
    is_pasted = len(standard_headings) > 1 or not (
        underlined_lines or re.search(r"^ {0,3}#{2,6} ", text, re.M) or text.count("\n# ") > 1
    )
    blocks = read_blocks(text, first_line, STANDARD_HEADING, is_pasted=is_pasted)
    tokens = []
    for terminal, block, role in classify_blocks(blocks, is_pasted=is_pasted, is_single_mission=is_single_mission):
        tokens.append(Token(terminal, ""))
        tokens[-1].value = (block, role)
    return (parse_tokens("mission", tokens).children if tokens else []), is_pasted


def _iter_tokens(tree: ParseTree) -> Iterator[Token]:
    for child in tree.children:
        if isinstance(child, Token):
            yield child
        elif child is not None:
            yield from _iter_tokens(child)


def _is_mission(tree: ParseTree) -> bool:
    """Return whether `tree` has enough of the template's headings to be a mission."""
    headings = [section.children[0].value for section in tree.children[3:]]
    standard_heading_count = sum(find_standard_heading_index(block.title) is not None for block, _ in headings)
    matched_roles = {role for block, role in headings if role in SECTION_ROLES and matches_role(role, block.title)}
    return (
        any(block.title.lower().startswith("formali") for block, _ in headings)
        or len(matched_roles) + min(standard_heading_count, 2) >= 5
    )


def _format_markdown(tree: ParseTree, is_pasted: bool) -> str:
    """Return the blocks of `tree` as Markdown."""
    pieces, previous_token_type, in_list = [], "", False
    for token in _iter_tokens(tree):
        block: TextBlock = token.value[0]
        if is_pasted:  # whether a paste has empty lines depends on the browser
            follows_blank_line = not (
                previous_token_type != "FORMULA_OR_CODE"
                if token.type == "CONTINUATION"
                else token.type == "LIST_ITEM" and in_list
            )
        else:
            follows_blank_line = block.follows_blank_line
        heading_marker = (
            "### " if token.type == "SUBHEADING" and not block.raw_text.lstrip().startswith(("#", "**")) else ""
        )
        pieces += ["\n\n" if follows_blank_line else "\n", heading_marker, block.raw_text]
        previous_token_type, in_list = (
            token.type,
            token.type == "LIST_ITEM" or (in_list and token.type == "CONTINUATION"),
        )
    return "".join(pieces).strip()


def _read_paragraphs(tree: ParseTree, is_pasted: bool) -> list[Paragraph]:
    paragraphs = []
    for child in filter(None, tree.children):
        if child.data == "paragraph":
            paragraphs.append(Paragraph(_format_markdown(child, is_pasted), is_list_item=False))
            continue
        for list_item in child.children:
            text = _format_markdown(list_item, is_pasted)
            bullet = LIST_MARKER.match(text)
            paragraphs.append(Paragraph(text[bullet.end() :] if bullet else text, is_list_item=True))
    return paragraphs


def _read_subsections(body: ParseTree, is_pasted: bool) -> list[Subsection]:
    introduction, *subsections = body.children
    titled_subsections = (
        Subsection(subsection.children[0].value[0].title, _read_paragraphs(subsection.children[1], is_pasted))
        for subsection in subsections
    )
    return [Subsection("", _read_paragraphs(introduction, is_pasted)), *titled_subsections]


def _iter_references(subsections: list[Subsection], is_pasted: bool) -> Iterator[Reference]:
    has_list = any(paragraph.is_list_item for subsection in subsections for paragraph in subsection.paragraphs)
    for subsection in subsections:
        # A short reference without its bullet is classified as a heading.
        if is_pasted and not has_list and subsection.heading:
            yield Reference(subsection.heading)
        yield from (
            Reference(" ".join(paragraph.text.split()))
            for paragraph in subsection.paragraphs
            if paragraph.is_list_item or not has_list
        )


def _make_mission(tree: ParseTree, title: str, origin: str, is_pasted: bool) -> Mission:
    start_token, title_token, introduction, *section_trees = tree.children
    sections = [Section("other", "", text)] if (text := _format_markdown(introduction, is_pasted)) else []
    target_subsections: list[Subsection] = []
    references: list[Reference] = []
    for heading, body in (section.children for section in section_trees):
        block, role = heading.value
        sections.append(Section(role, block.title, _format_markdown(body, is_pasted)))
        if role == "targets":
            target_subsections += _read_subsections(body, is_pasted)
        elif role == "references":
            references += _iter_references(_read_subsections(body, is_pasted), is_pasted)
    targets = find_targets(target_subsections)
    if title_token is not None and not title:
        title = title_token.value[0].title
    return Mission(
        title=title or _generate_title(sections, references, targets),
        sections=tuple(sections),
        references=tuple(references),
        targets=targets,
        origin=origin,
        line=start_token.value[0].line,
    )


def _generate_title(sections: list[Section], references: list[Reference], targets: tuple[Target, ...]) -> str:
    """Make a title from the subject of "Why ... matters" or the first reference, and the goal's label.

    One paper often yields several missions, which a label such as "Theorem 4.2" distinguishes.
    """
    goal_title = targets[0].title if targets else ""
    theorem_label = THEOREM_OR_EQUATION_LABEL.search(goal_title)
    motivation_subject = next(
        (
            match[1]
            for section in sections
            if section.role == "motivation" and (match := _WHY_IT_MATTERS_HEADING.match(section.heading))
        ),
        "",
    )
    subject = (
        motivation_subject
        if len(motivation_subject.split()) > 1
        and not re.match(r"th(is|e problem|e result)\b", motivation_subject, re.I)
        else ""
    )
    subject = subject or (_extract_cited_title(references[0].text[:600]) if references else "")
    if not subject:
        return (
            goal_title
            if extract_plain_text(goal_title).lower() not in ("", "goal", "main goal", "the goal")
            else "Untitled mission"
        )
    return subject[:1].upper() + subject[1:] + (f" ({theorem_label[0]})" if theorem_label else "")


def _extract_cited_title(reference: str) -> str:
    if emphasis_match := _EMPHASIS.search(reference):
        return strip_markup(emphasis_match[emphasis_match.lastindex or 0]).rstrip(".,")
    phrases = [
        phrase
        for phrase in split_outside_markup(re.compile(r"[,;]\s|(?<=\w\w)\.(?:\s|$)"), reference)
        if not _NON_TITLE_PHRASE.search(phrase)
    ]
    # An author's name has up to three words, and the journal follows the title.
    long_phrases = (
        phrase for phrase in phrases if len(phrase.split()) > 3 and " and " not in phrase[: len(phrase) // 2 + 5]
    )
    return strip_markup(next(long_phrases, None) or max(phrases, key=lambda phrase: len(phrase.split()), default=""))
