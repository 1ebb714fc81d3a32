"""Classify each heading as the start of a mission, of one of its seven sections, or of a subsection.

Authors reword the headings, and pasted text has no heading levels. The order of the sections is fixed, so all headings
are classified together, by the assignment of roles that best fits their wording and that order.
"""

import re
from collections import Counter
from itertools import pairwise

from leanscaffold.model.sources import SectionRole
from leanscaffold.sources.blocks import TextBlock
from leanscaffold.sources.prose import THEOREM_OR_EQUATION_LABEL, has_navigation_terms

# For each role, in order: the heading in Prove2Me's mission template, and the terms that authors use instead.
_HEADING_PATTERNS: dict[SectionRole, tuple[str, str]] = {
    "motivation": (r"motivation|introduction", r"^why\b|motivat|background|overview|context|histor"),
    "setting": (r"setting", r"setting|set-?up|definition|notation|preliminar|framework|\bmodel\b|\bobjects?\b"),
    "targets": (
        r"(?:formali[sz]ation )?targets|formali[sz]ation (?:target|goals?)",
        r"target|\bgoals?\b|milestones|to (?:be )?(?:prove|formali[sz]e)|\basked\b|main (?:theorem|result)|statements",
    ),
    "significance": (
        r"significance",
        r"significan|importan|impact|consequence|matters|payoff|^why\b"
        r"|^what\b.*\b(?:result|theorem|gives?|establish|shows?|buys?|enables?|means?|adds?|follows|yields?)",
    ),
    "difficulty": (r"difficulty|difficulties", r"difficult|\bhard\b|obstacle|obstruction|challeng|\bfails?\b|subtle"),
    "scope": (r"formali[sz]ation scope", r"(?<!out of )scope|convention|\blean\b"),
    "references": (r"(?:selected )?references|bibliography", r"references|literature|sources|reading|citations"),
}
SECTION_ROLES = tuple(_HEADING_PATTERNS)
_EXACT_HEADINGS = [re.compile(exact, re.I) for exact, _ in _HEADING_PATTERNS.values()]
_HEADING_SYNONYMS = [re.compile(synonyms, re.I) for _, synonyms in _HEADING_PATTERNS.values()]
STANDARD_HEADING = re.compile(
    rf"(?:\d[.)] )?(?:\*\*)?(?:{'|'.join(exact.pattern for exact in _EXACT_HEADINGS)}|goal|milestones):?(?:\*\*)?:?",
    re.I,
)
_TARGET_HEADING = re.compile(
    rf"\bgoal\b|milestone|target|\blemmas?\b|\bstep\b|{THEOREM_OR_EQUATION_LABEL.pattern}"
    r"|stronger|weaker|companion|supporting|auxiliary|intermediate",
    re.I,
)

_TARGETS_INDEX = SECTION_ROLES.index("targets")
_ROLE_COUNT = len(SECTION_ROLES)
_EXACT_SCORE, _SYNONYM_SCORE, _MISSING_SECTION_COST, _NO_TARGETS_COST = 10.0, 4.0, 1.0, 15.0
# Three headings are fixed by the template, so an unrelated heading is unlikely to be one of them.
_UNMATCHED_SCORES = (0.0, 0.0, -0.9, 0.0, 0.0, -0.9, -1.5)
# Tie breakers: extra headings are most often under the targets, and least often under the references.
_SUBHEADING_SCORES = (0.02, 0.01, 0.03, 0.01, 0.01, 0.01, 0.0)


def find_standard_heading_index(title: str) -> int | None:
    return next((role_index for role_index, pattern in enumerate(_EXACT_HEADINGS) if pattern.fullmatch(title)), None)


def matches_role(role: SectionRole, title: str) -> bool:
    index = SECTION_ROLES.index(role)
    return bool(_EXACT_HEADINGS[index].fullmatch(title) or _HEADING_SYNONYMS[index].search(title))


def _compute_transition_cost(previous_role_index: int, next_role_index: int) -> float:
    skipped_role_indexes = [
        (previous_role_index + step) % _ROLE_COUNT
        for step in range(1, (next_role_index - previous_role_index - 1) % _ROLE_COUNT + 1)
    ]
    return _MISSING_SECTION_COST * len(skipped_role_indexes) + _NO_TARGETS_COST * (
        _TARGETS_INDEX in skipped_role_indexes
    )


_TRANSITION_COSTS = [
    [_compute_transition_cost(previous_role_index, next_role_index) for previous_role_index in range(_ROLE_COUNT)]
    for next_role_index in range(_ROLE_COUNT)
]


def _score_heading(blocks: list[TextBlock], index: int, section_level: int) -> tuple[list[float], list[float]]:
    """Return, for each section, the scores of the heading at `index` as its start and as its subheading."""
    title = blocks[index].title[:200]
    exact_role_index = find_standard_heading_index(title)
    section_scores, subheading_scores = list(_UNMATCHED_SCORES), list(_SUBHEADING_SCORES)
    following_blocks = blocks[index + 1 : index + 4]
    if exact_role_index is not None:
        section_scores[exact_role_index] = _EXACT_SCORE
        return section_scores, subheading_scores
    for role_index, synonyms in enumerate(_HEADING_SYNONYMS):
        if synonyms.search(title):
            section_scores[role_index] = _SYNONYM_SCORE
    if not following_blocks or (following_blocks[0].kind == "HEADING" and following_blocks[0].level <= section_level):
        # With no text under it, it is more likely a title or a menu.
        section_scores = [score - 2 for score in section_scores]
    if (
        index
        and blocks[index - 1].kind == "HEADING"
        and find_standard_heading_index(blocks[index - 1].title) is not None
    ):
        subheading_scores = [score + 5 for score in subheading_scores]  # otherwise the previous section is empty
    if _TARGET_HEADING.search(title) and not re.match(r"wh(?:y|at|ere) ", title, re.I):
        subheading_scores[_TARGETS_INDEX] += 6
    elif any(block.kind == "FORMULA_OR_CODE" or block.raw_text.startswith("$$") for block in following_blocks[:2]):
        subheading_scores[_TARGETS_INDEX] += 2
    return section_scores, subheading_scores


def _assign_section_roles(
    blocks: list[TextBlock], heading_indexes: list[int], section_level: int, *, is_single_mission: bool
) -> list[int | None]:
    """Return the role index of the section that each heading starts, or None, by the Viterbi algorithm.

    The state `_ROLE_COUNT` is the initial one, before the first section.
    """
    min_score = float("-inf")
    best_scores = [min_score] * _ROLE_COUNT + [0.0]
    backpointers: list[list[int | None]] = []  # by heading and state: the previous state, or None if unchanged
    for index in heading_indexes:
        section_scores, subheading_scores = _score_heading(blocks, index, section_level)
        scores = [
            score + subheading_score
            for score, subheading_score in zip(best_scores, [*subheading_scores, 0.0], strict=True)
        ]
        backpointer: list[int | None] = [None] * (_ROLE_COUNT + 1)
        for role_index, costs in enumerate(_TRANSITION_COSTS):
            for previous_role_index in (*range(role_index if is_single_mission else _ROLE_COUNT), _ROLE_COUNT):
                score = (
                    best_scores[previous_role_index]
                    - costs[min(previous_role_index, _ROLE_COUNT - 1)]
                    + section_scores[role_index]
                )
                if score > scores[role_index]:
                    scores[role_index], backpointer[role_index] = score, previous_role_index
        best_scores = scores
        backpointers.append(backpointer)
    state = max(
        range(_ROLE_COUNT + 1),
        key=lambda role_index: (
            best_scores[role_index] - _MISSING_SECTION_COST * ((_ROLE_COUNT - 1 - role_index) % (_ROLE_COUNT + 1))
        ),
    )
    role_indexes: list[int | None] = []
    for backpointer in reversed(backpointers):
        previous_state = backpointer[state]
        role_indexes.append(None if previous_state is None else state)
        state = state if previous_state is None else previous_state
    return role_indexes[::-1]


def _find_section_level(blocks: list[TextBlock]) -> int:
    markdown_headings = [block for block in blocks if block.level]
    standard_headings = [block for block in markdown_headings if find_standard_heading_index(block.title) is not None]
    level_counts = Counter(block.level for block in standard_headings or markdown_headings)
    return min(level_counts, key=lambda level: (-level_counts[level], level), default=0)


def classify_blocks(
    blocks: list[TextBlock], *, is_pasted: bool, is_single_mission: bool
) -> list[tuple[str, TextBlock, SectionRole]]:
    """Return each block with its terminal of `mission.lark` and, for a HEADING, its role.

    A MISSION_START terminal precedes each mission.
    """
    section_level = _find_section_level(blocks)
    title_indexes = [
        index
        for index, block in enumerate(blocks)
        if 0 < block.level < section_level and find_standard_heading_index(block.title) is None
    ]
    terminal_names = ["SUBHEADING" if block.kind == "HEADING" else block.kind for block in blocks]
    roles: dict[int, SectionRole] = {}
    mission_starts: list[int] = []
    for start, end in pairwise([0, *([] if is_single_mission else title_indexes), len(blocks)]):
        heading_indexes = [
            index
            for index, block in enumerate(blocks[start:end], start)
            if block.kind == "HEADING"
            and (
                block.level == section_level
                or (is_pasted and not block.level)
                or (block.level < section_level and find_standard_heading_index(block.title) is not None)
            )
        ]
        current_role_index: int | None = None
        for index, role_index in zip(
            heading_indexes,
            _assign_section_roles(blocks, heading_indexes, section_level, is_single_mission=is_single_mission),
            strict=True,
        ):
            block = blocks[index]
            if role_index is not None:
                if current_role_index is None or role_index <= current_role_index:
                    has_title = current_role_index is None and (start in title_indexes[:1] or start > 0)
                    mission_starts.append(start if has_title else _find_mission_start(blocks, index, role_index, roles))
                current_role_index, roles[index] = role_index, SECTION_ROLES[role_index]
            elif current_role_index is not None and (
                exact_role_index := find_standard_heading_index(block.title)
            ) not in (
                None,
                current_role_index,
            ):
                roles[index] = SECTION_ROLES[exact_role_index or 0]  # out of order
            elif (
                current_role_index is not None
                and block.level
                and not (current_role_index == _TARGETS_INDEX and _TARGET_HEADING.search(block.title))
            ):
                roles[index] = "other"
    return _make_terminals(blocks, terminal_names, roles, mission_starts)


def _find_mission_start(
    blocks: list[TextBlock], heading_index: int, role_index: int, roles: dict[int, SectionRole]
) -> int:
    """Return the index of a mission's first block: its title, an introduction with no heading, or its first heading."""
    previous_block = blocks[heading_index - 1]
    if (
        heading_index
        and previous_block.kind == "HEADING"
        and roles.get(heading_index - 1, "other") == "other"
        and not has_navigation_terms(previous_block.raw_text)
    ):
        roles.pop(heading_index - 1, None)
        return heading_index - 1
    if role_index and roles:  # its motivation has no heading, and follows the last list of the mission before it
        start = heading_index
        while blocks[start - 1].kind not in ("LIST_ITEM", "HEADING"):
            start -= 1
        if blocks[start - 1].kind == "LIST_ITEM":
            return next(
                index
                for index in range(start, heading_index + 1)
                if index == heading_index or blocks[index].kind == "TEXT"
            )
    return heading_index


def _make_terminals(
    blocks: list[TextBlock], terminal_names: list[str], roles: dict[int, SectionRole], mission_starts: list[int]
) -> list[tuple[str, TextBlock, SectionRole]]:
    if not mission_starts:
        return []
    titled_starts = [start for start in mission_starts if start not in roles and blocks[start].kind == "HEADING"]
    if len(mission_starts) > 1 and titled_starts == mission_starts[:1] and not blocks[mission_starts[0]].level:
        mission_starts[0] += 1  # a title above only the first of several missions belongs to the file
    terminals: list[tuple[str, TextBlock, SectionRole]] = []
    # Prose before the first mission becomes its introduction; short lines are site navigation.
    introduction = [
        block
        for block in blocks[: mission_starts[0]]
        if len(block.raw_text.split()) > 14 and not has_navigation_terms(block.raw_text[:40])
    ]
    start_indexes = set(mission_starts)
    for index in range(mission_starts[0], len(blocks)):
        block = blocks[index]
        is_title = index in start_indexes and index not in roles and block.kind == "HEADING"
        if index in start_indexes:
            terminals.append(("MISSION_START", block, "other"))
            if is_title:
                terminals.append(("TITLE", block, "other"))
            terminals += [("TEXT", introduction_block, "other") for introduction_block in introduction]
            introduction = []
        if index in roles:
            terminals.append(("HEADING", block, roles[index]))
        elif not is_title:
            terminals.append((terminal_names[index], block, "other"))
    return terminals
