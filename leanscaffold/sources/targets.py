"""Extract the goal and the milestones of a mission from the structure and the wording of its targets section."""

import re

import msgspec

from leanscaffold.model.sources import Target
from leanscaffold.sources.prose import (
    NUMBERED_THEOREM,
    THEOREM_OR_EQUATION_LABEL,
    extract_plain_text,
    mask_brackets,
    mask_math_code_and_urls,
    split_outside_markup,
    split_sentences,
    strip_markup,
)


class Paragraph(msgspec.Struct, frozen=True):
    """A paragraph or a list item, with its display formulas."""

    text: str  # without the bullet of a list item
    is_list_item: bool


class Subsection(msgspec.Struct, frozen=True):
    heading: str  # empty for the text before the first subheading
    paragraphs: list[Paragraph]


class _TargetBuilder(msgspec.Struct):
    """A target whose text is still being collected."""

    title: str
    text_fragments: list[str] = []
    goal_score: int = 0  # the confidence that it is the goal
    is_explicit_milestone: bool = False
    has_formula: bool = False

    def append_text(self, text: str) -> None:
        self.text_fragments.append(text)
        self.has_formula = self.has_formula or "$$" in text


def _compile_ignoring_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I)


_ORDINAL = (
    r"(?:first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|next|another|further|last|final|one|an?)"
)
_GOAL_PREFIX = (
    r"(?:the )?(?:(?:main|final|mission|primary) )?goal(?: theorem)?(?:$| ?[:.(—–-])|.{0,100}\((?:the )?goal\)"
)
# In order of decreasing confidence.
_GOAL_HEADINGS = (
    _compile_ignoring_case(_GOAL_PREFIX),
    _compile_ignoring_case(r"(?!.*\b(?:milestones?|towards?|steps?|lemmas?|beyond)\b).*(?<![-\w])goal\b"),
)
_GOAL_SENTENCES = (
    _compile_ignoring_case(rf"^(?:{_GOAL_PREFIX})"),
    _compile_ignoring_case(
        r"\bgoal(?: theorem| statement| of th\w+ mission)?,? (?:is(?! not\b)|asserts|states|says|asks|reads|claims)\b"
        r"|\b(?:is|as) (?:the|our|its) (?:[\w'’]+ )?goal\b"
    ),
    _compile_ignoring_case(r"\b(?:main|headline|central|capstone) (?:theorem|result|target)\b(?! of)|^the target is\b"),
    _compile_ignoring_case(r"^(?:the|our) (?:[\w'’]+ )?goal\b(?! and| does not| is not)"),
)
_MAIN_THEOREM_HEADING = _compile_ignoring_case(
    r"(?:the )?(?:main|headline|central|capstone) (?:theorem|result|target|statement)\b"
)
_PLURAL_TARGETS = (
    r"\b(?:milestones|milestone list|targets|lemmas|steps"
    r"|(?:supporting|intermediate|auxiliary) (?:results|statements))\b"
)
_MILESTONE_HEADING_WITH_TITLE = _compile_ignoring_case(r"milestones?(?: \d+)? ?[:—–] ?(\S.*)")
_PLURAL_ENDING = _compile_ignoring_case(r"[^siu']s$")
_PRONOUN_START = _compile_ignoring_case(r"(?:this|it|that)(?: \w+)? is\b")
_ORDINAL_SUBJECT = _compile_ignoring_case(
    r"the (?:first|second|third|fourth|fifth|sixth|next|last|other)(?: one)? [a-z]+s\b"
)
_STEP_START = _compile_ignoring_case(r"(?:first|second|third|fourth|fifth|sixth|next|finally|lastly)(?:ly)?, ")
_PLURAL_TARGETS_PATTERN = _compile_ignoring_case(_PLURAL_TARGETS)
_ENUMERATION_VERBS = (
    r"are|include|comprise|cover|consist of"
    r"|(?:establish|record|give|state|prove|show|formali[sz]e|supply|provide|capture|isolate|identify)(?: that)?"
)
_ENUMERATION_START = _compile_ignoring_case(
    rf"{_PLURAL_TARGETS}(?:[^:]{{0,120}}:|(?: \w+){{0,4}}? (?:{_ENUMERATION_VERBS})(?:, in order,)?) "
)
_ASSUMPTION_START = _compile_ignoring_case(r"(?:assume|suppose|let|fix|given|under|throughout)\b")
_NON_TARGET_HEADING = _compile_ignoring_case(
    r"\b(?:related|out of scope|non-?goals?|not (?:included|targeted)|notation|conventions?)\b|^(?:notes?|remarks?)$"
)
_SINGLE_MILESTONE = _compile_ignoring_case(
    rf"\b{_ORDINAL} (?:\w+ )?(?:milestone|target)\b(?! list)|^milestone\b(?! list)|^(?:step |target |m)\d"
    r"|^the (?:\w+ )?milestone (?:is|states|says)\b"
)
_THEOREM_AS_SUBJECT = _compile_ignoring_case(
    rf"(?:^|, )({NUMBERED_THEOREM})(?: \([^()]{{0,80}}\))?(?: ?[:.—–,]|$| (?!\w+ not\b)(?:\w+s|then)\b)"
)
_REMARK_START = _compile_ignoring_case(
    r"(?:here|where|this|these|that|it|its|thus|hence|so|note|equivalently|in (?:particular|words|other))\b"
)
_BOLD_PREFIX = re.compile(r"\*\*(.{1,120}?)\*\*")
_TARGET_INTRODUCTION = _compile_ignoring_case(
    rf"^(?:the |our )?(?:{_ORDINAL} )?(?:\w+ )?(?:target|milestone|goal|step|main (?:theorem|result))(?: \d+)?"
    rf"(?:[:.]| is(?: to| that)?| \w+s(?: that)?) |^{_STEP_START.pattern}|^the {_ORDINAL} is "
)
_SEMICOLON, _COMMA, _AND = (
    _compile_ignoring_case(pattern)
    for pattern in (r";\s+(?:and\s+)?", r",\s+(?!which|where|i\.e)(?:and\s+)?", r"\sand\s")
)
_ROW_NUMBER = re.compile(r"^\|? *(?:\d+ *[|\t] *)?")
# `mask_brackets` replaces masked text with U+E000, and ends a masked formula or code block with `¶`.
_TITLE_END = re.compile(
    r"[,;:.](?:\s|$)|\s[—–|]\s|\t|\n\n|\ue000+¶| is (?:an?|another|the) (?:\w+ )?(?:milestone|goal)"
)
_MAX_TITLE_WORDS = 10


def _score_first_match(
    patterns: tuple[re.Pattern[str], ...], plain_text: str, max_score: int, *, anchored: bool = False
) -> int:
    scores = (
        max_score - index
        for index, pattern in enumerate(patterns)
        if (pattern.match if anchored else pattern.search)(plain_text)
    )
    return next(scores, 0)


def _score_goal_heading(heading: str) -> int:
    plain_text = extract_plain_text(heading)
    return _score_first_match(_GOAL_HEADINGS, plain_text, 9, anchored=True) or (
        3 if _MAIN_THEOREM_HEADING.match(plain_text) else 0
    )


def _has_multiple_targets(subsection: Subsection) -> bool:
    """Return whether the heading of `subsection` covers several targets, rather than naming one."""
    if not subsection.heading or _score_goal_heading(subsection.heading) == 9:
        return not subsection.heading
    has_list = any(paragraph.is_list_item for paragraph in subsection.paragraphs)
    if _MILESTONE_HEADING_WITH_TITLE.match(subsection.heading) and not has_list:
        return False
    starts_with_list = bool(subsection.paragraphs) and subsection.paragraphs[0].is_list_item
    return bool(
        _PLURAL_TARGETS_PATTERN.search(subsection.heading)
        or (starts_with_list and _PLURAL_ENDING.search(subsection.heading))
    )


def _score_goal_sentence(sentence: str) -> int:
    return (0, 1, 2, 4, 5)[_score_first_match(_GOAL_SENTENCES, extract_plain_text(sentence), 4)]


def _make_title(text: str) -> str:
    """Return a short title for `text`: its bold prefix, the theorem that it cites, or its first words."""
    if bold_match := _BOLD_PREFIX.match(text):
        return strip_markup(bold_match[1]).rstrip(".:")
    first_sentence = split_sentences(_ROW_NUMBER.sub("", text[:600], count=1))[0].strip()
    if subject := _THEOREM_AS_SUBJECT.search(mask_math_code_and_urls(first_sentence)):
        return subject[1]
    first_sentence = _TARGET_INTRODUCTION.sub("", first_sentence, count=1)
    end_match = _TITLE_END.search(mask_brackets(first_sentence))
    words = split_outside_markup(
        re.compile(r"\s+"), first_sentence[: end_match.start()] if end_match and end_match.start() else first_sentence
    )
    title = strip_markup(" ".join(words[:_MAX_TITLE_WORDS])) + ("…" if len(words) > _MAX_TITLE_WORDS else "")
    return title[:1].upper() + title[1:]


def _split_enumeration(sentence: str) -> list[str]:
    """Return the enumerated phrases of a sentence such as "The milestones are a, b, and c"."""
    match = _ENUMERATION_START.search(mask_brackets(sentence))
    if match is None:
        return []
    enumeration = sentence[match.end() :].strip().removesuffix(".")
    for separator in (_SEMICOLON, _COMMA, _AND):
        enumerated_phrases = split_outside_markup(separator, enumeration)
        if len(enumerated_phrases) > 1:
            if separator is _COMMA and not re.search(r",\s+and\s", mask_brackets(enumeration)):
                last_phrases = split_outside_markup(_AND, enumerated_phrases[-1])
                if len(last_phrases) != 2:
                    return []  # commas without "and" only separate clauses
                enumerated_phrases[-1:] = last_phrases
            return enumerated_phrases
    return []


class _TargetCollector:
    """Reads a subsection in order. Text that starts no target is appended to the previous one."""

    def __init__(self, subsection: Subsection, best_goal_score: int) -> None:
        self.best_goal_score = best_goal_score  # the goal's score, or 0 once the goal has been found
        self.builders: list[_TargetBuilder] = []
        self.current_builder: _TargetBuilder | None = None
        self.pending_assumptions: list[str] = []  # hypotheses that precede their statement
        self.expects_ordinals = False  # after a mention of milestones, "the second" refers to one
        self.has_multiple_targets = _has_multiple_targets(subsection)
        self.lists_milestones = bool(subsection.heading) and self.has_multiple_targets
        goal_score = _score_goal_heading(subsection.heading)
        if goal_score and goal_score == best_goal_score and not self.has_multiple_targets:
            self._start_target(subsection.heading, is_goal=True)
        elif not self.has_multiple_targets:
            self._start_target(
                subsection.heading, is_explicit_milestone=subsection.heading.lower().startswith("milestone")
            )
        self.heading_builder = self.current_builder
        self.list_items_are_targets = self.has_multiple_targets
        self.in_list = False  # the previous paragraph was a list item that is a target
        for index, paragraph in enumerate(subsection.paragraphs):
            if paragraph.is_list_item:
                self._read_list_item(paragraph.text)
            else:
                self._read_paragraph(
                    paragraph.text,
                    any(next_paragraph.is_list_item for next_paragraph in subsection.paragraphs[index + 1 : index + 2]),
                )

    def _start_target(
        self, title: str, *, is_goal: bool = False, is_explicit_milestone: bool = False
    ) -> _TargetBuilder:
        self.current_builder = _TargetBuilder(
            title, goal_score=self.best_goal_score if is_goal else 0, is_explicit_milestone=is_explicit_milestone
        )
        self.builders.append(self.current_builder)
        if self.pending_assumptions:
            self.current_builder.append_text("".join(self.pending_assumptions) + "\n\n")
            self.pending_assumptions = []
        if is_goal:
            self.best_goal_score = 0
        return self.current_builder

    def _is_goal(self, sentence: str) -> bool:
        return self.best_goal_score > 0 and _score_goal_sentence(sentence) == self.best_goal_score

    def _read_list_item(self, text: str) -> None:
        is_goal = any(map(self._is_goal, split_sentences(text)))
        starts_with_theorem_label = (
            self.current_builder is not None
            and not self.current_builder.goal_score
            and _THEOREM_AS_SUBJECT.match(extract_plain_text(text[:200]))
        )
        if self.pending_assumptions and not self.list_items_are_targets:
            self.pending_assumptions.append(f"\n- {text}")
        elif self.list_items_are_targets or starts_with_theorem_label or self.current_builder is None:
            self._start_target(_make_title(text), is_goal=is_goal, is_explicit_milestone=not is_goal).append_text(text)
            self.in_list = True
        else:
            self.current_builder.append_text(f"\n- {text}")

    def _read_paragraph(self, text: str, precedes_list: bool) -> None:
        sentences = split_sentences(text)
        if self.in_list:  # a paragraph after a list is a remark on it, not another milestone
            self.in_list = self.lists_milestones = False
        if precedes_list and (text.startswith("|") or "\t" in text):  # the names of a table's columns
            self.list_items_are_targets = self.has_multiple_targets or "milestone" in text.lower()
            return
        if precedes_list:
            last_sentence = extract_plain_text(sentences[-1])
            self.list_items_are_targets = bool(_PLURAL_TARGETS_PATTERN.search(last_sentence)) or (
                self.has_multiple_targets and not last_sentence.endswith(":")
            )
            if _PLURAL_TARGETS_PATTERN.search(last_sentence) and not self._is_goal(sentences[-1]):
                self.lists_milestones = False
                sentences.pop()
        elif (
            len(sentences) == 1
            and text.rstrip().endswith(":")
            and _PLURAL_TARGETS_PATTERN.search(extract_plain_text(text))
        ):
            self.lists_milestones, self.current_builder = True, None  # a pasted list may have no bullets
            return
        has_goal = any(map(self._is_goal, sentences))
        leading_sentences: list[str] | None = []  # those before the first that introduces a target
        for sentence in sentences:
            is_goal = self._is_goal(sentence)
            enumerated_phrases = [] if is_goal else _split_enumeration(sentence)
            if enumerated_phrases:
                self._append_sentences(leading_sentences, precedes_list=False)
                for phrase in enumerated_phrases:
                    self._start_target(_make_title(phrase), is_explicit_milestone=True).append_text(phrase)
                leading_sentences, self.current_builder = None, None
            elif self.current_builder and not leading_sentences and _PRONOUN_START.match(sentence):
                self.current_builder.append_text(sentence if leading_sentences is None else f"\n\n{sentence}")
                if is_goal:
                    self.current_builder.goal_score, self.best_goal_score = self.best_goal_score, 0
                leading_sentences = None
            elif is_goal or self._introduces_target(sentence, has_goal, starts_paragraph=leading_sentences == []):
                self._start_target_at_sentence(sentence, leading_sentences or [], is_goal)
                leading_sentences = None
            elif leading_sentences is not None:
                leading_sentences.append(sentence)
            elif self.current_builder:
                self.current_builder.append_text(sentence)
            self.expects_ordinals = not is_goal and (
                self.expects_ordinals or bool(re.search(r"\b(?:milestone|target)s?\b", sentence))
            )
        self._append_sentences(leading_sentences, precedes_list)

    def _introduces_target(self, sentence: str, paragraph_has_goal: bool, *, starts_paragraph: bool) -> bool:
        plain_text = extract_plain_text(sentence)
        if _SINGLE_MILESTONE.search(plain_text) or (self.expects_ordinals and _ORDINAL_SUBJECT.match(plain_text)):
            return True
        if (
            self.lists_milestones
            and plain_text.startswith("The ")
            and THEOREM_OR_EQUATION_LABEL.search(plain_text[:60])
        ):
            return True
        if starts_paragraph and self.has_multiple_targets and _STEP_START.match(plain_text):
            return True
        if paragraph_has_goal or (
            self.current_builder is not None
            and self.current_builder.goal_score > 0
            and self.current_builder is self.heading_builder
        ):
            return False  # here a numbered theorem is the goal itself, or is only cited
        if (
            _BOLD_PREFIX.match(sentence)
            and self.has_multiple_targets
            and re.match(r"\*\*[^*]*(?:[.:]\*\*|\*\* ?[.:(—])", sentence)
        ):
            return True
        subject = _THEOREM_AS_SUBJECT.search(plain_text)
        return bool(subject and not (self.current_builder and subject[1].lower() in self.current_builder.title.lower()))

    def _start_target_at_sentence(self, sentence: str, leading_sentences: list[str], is_goal: bool) -> None:
        text = "".join([*leading_sentences, sentence])
        label_match = (
            THEOREM_OR_EQUATION_LABEL.search(mask_math_code_and_urls(text))
            if is_goal and not _BOLD_PREFIX.match(text)
            else None
        )
        title = label_match[0] if label_match else _make_title(sentence)
        self._start_target(title, is_goal=is_goal, is_explicit_milestone="milestone" in sentence.lower()).append_text(
            text
        )

    def _append_sentences(self, leading_sentences: list[str] | None, precedes_list: bool) -> None:
        """Assign sentences that introduce no target to the current target, a new one, or the assumptions."""
        text = "".join(leading_sentences or ())
        if not text.strip():
            return
        is_remark = self.current_builder is not None and _REMARK_START.match(text)
        has_new_formula = "$$" in text and (self.current_builder is None or self.current_builder.has_formula)
        introduces_list = precedes_list and self.list_items_are_targets and "$$" not in text
        if (
            self.has_multiple_targets
            and not is_remark
            and not introduces_list
            and (self.lists_milestones or has_new_formula)
        ):
            self._start_target(_make_title(text), is_explicit_milestone=self.lists_milestones).append_text(text)
        elif self.current_builder:
            self.current_builder.append_text(f"\n\n{text}")
        elif _ASSUMPTION_START.match(text):
            self.pending_assumptions.append(f"\n\n{text}")
        elif precedes_list and not self.builders:
            self.list_items_are_targets = True


def _collect_builders(subsection: Subsection, best_goal_score: int) -> list[_TargetBuilder]:
    collector = _TargetCollector(subsection, best_goal_score)
    builders = [builder for builder in collector.builders if builder.text_fragments]
    heading_builder = collector.heading_builder
    if heading_builder is None:
        return builders
    if not builders:
        return [heading_builder]
    # The heading is the title of the first target.
    if not heading_builder.text_fragments and (len(builders) == 1 or heading_builder.goal_score):
        builders[0].title, builders[0].goal_score = (
            heading_builder.title,
            max(heading_builder.goal_score, builders[0].goal_score),
        )
    heading_match = _MILESTONE_HEADING_WITH_TITLE.match(subsection.heading)
    titles = split_outside_markup(_AND, heading_match[1] if heading_match else subsection.heading)
    if (
        len(builders) == 1
        and not builders[0].goal_score
        and len(titles) == 2
        and THEOREM_OR_EQUATION_LABEL.fullmatch(titles[1])
    ):
        return [_TargetBuilder(title[:1].upper() + title[1:], builders[0].text_fragments) for title in titles]
    return builders


def find_targets(subsections: list[Subsection]) -> tuple[Target, ...]:
    """Return the targets, goal first. The result is empty only if `subsections` has no text."""
    subsections = [
        subsection
        for subsection in subsections
        if not _NON_TARGET_HEADING.search(subsection.heading) or _score_goal_heading(subsection.heading) == 9
    ]
    best_goal_score = max(
        (
            *(
                _score_goal_heading(subsection.heading)
                for subsection in subsections
                if not _has_multiple_targets(subsection)
            ),
            *(
                _score_goal_sentence(sentence)
                for subsection in subsections
                for paragraph in subsection.paragraphs
                for sentence in split_sentences(paragraph.text)
            ),
        ),
        default=0,
    )
    builders: list[_TargetBuilder] = []
    for subsection in subsections:
        subsection_builders = _collect_builders(subsection, best_goal_score)
        if any(builder.goal_score for builder in subsection_builders):
            best_goal_score = 0
        builders += subsection_builders
    if not any(builder.goal_score or not builder.is_explicit_milestone for builder in builders):
        # No target is marked as the goal, so the opening text, if any, states it.
        introduction = [
            paragraph.text
            for subsection in subsections[:1]
            for paragraph in subsection.paragraphs
            if not paragraph.is_list_item
        ]
        if (
            introduction
            and not (builders and _PLURAL_TARGETS_PATTERN.search(introduction[0]))
            and not subsections[0].heading
        ):
            builders.insert(0, _TargetBuilder(_make_title(introduction[0]), ["\n\n".join(introduction)]))
    if not builders:
        return ()
    # Prove2Me's mission template puts the goal first, but a plain list of results ends with it.
    non_milestones = (builder for builder in builders if not builder.is_explicit_milestone)
    goal = next((builder for builder in builders if builder.goal_score), None) or next(non_milestones, builders[-1])
    return (
        _make_target(goal, is_goal=True),
        *(_make_target(builder, is_goal=False) for builder in builders if builder is not goal),
    )


def _make_target(builder: _TargetBuilder, *, is_goal: bool) -> Target:
    text = "\n".join(line.rstrip() for line in "".join(builder.text_fragments).strip().split("\n"))
    text = re.sub(r"\n{3,}", "\n\n", text)
    title = re.sub(r"^(?:\w+ )?(?:goal|milestones?(?: \d+)?) ?[:.—–-] ?(?=\S)", "", builder.title, flags=re.I)
    title = title[:1].upper() + title[1:]
    return Target("goal" if is_goal else "milestone", title or ("Goal" if is_goal else "Milestone"), text or title)
