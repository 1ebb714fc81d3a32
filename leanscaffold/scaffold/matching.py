"""Rank published namespaces by their similarity to a mission, and pair its targets with their theorems.

This module does no I/O. It compares theorem labels ("Theorem 5") and the words of titles.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from leanscaffold.library.index import split_camel_case
from leanscaffold.model.library import IndexEntry
from leanscaffold.model.sources import Mission, Target
from leanscaffold.syntax.names import make_word_set

MIN_SCORE = 0.6
MIN_SCORE_WITH_CONFIRMED_GOAL = 0.5
MIN_SCORE_WITH_GOAL_WORDS_ONLY = 0.85
MIN_MARGIN = 0.15  # between the scores of the best and the second-best namespace
MAX_MISSION_THEOREMS = 40  # A larger namespace is shared by several missions, such as the chapters of a book.

_MIN_GOAL_SIMILARITY = 0.4
_MIN_MILESTONE_SIMILARITY = 0.3
_STOP_WORDS = make_word_set(
    "the and for are its any every each all with from that this under over into has have not iff than then when "
    "which one two there theorem lemma proposition corollary equation section proof goal target display after app "
    "thm prop milestone mission first second paper"
)
_NUMBER = r"(?:[a-z]\.?)?\d{1,4}(?:\.\d{1,4}){0,3}"
_LABEL = re.compile(
    rf"(?P<proof>proof of (?:the )?)?\b(?P<kind>th(?:eore|)m|lemma|prop(?:osition)?|cor(?:ollary)?|claim|conjecture"
    rf"|fact|exercise|example|observation|problem)\.?\s(?P<number>{_NUMBER})(?:\s?\((?P<part>[a-z]{{1,4}})\))?"
    rf"|(?<![\w)])\((?P<equation>{_NUMBER})\)"
)
_FORMULA = re.compile(r"\$\$.*?\$\$|\$[^$\n]*\$", re.DOTALL)
_MAX_TEXT_LENGTH = 20_000


class _TheoremLabel(msgspec.Struct, frozen=True):
    """The label of a numbered theorem or equation, such as Theorem 3.6(c) or equation (29)."""

    kind: str
    number: str
    part: str | None

    def measure_similarity(self, other: _TheoremLabel | None) -> float:
        """Return 1 for the same theorem, 0.7 if only one label names a part of it, and otherwise 0."""
        if other is None or (self.kind, self.number) != (other.kind, other.number):
            return 0.0
        return 1.0 if self.part == other.part else 0.0 if self.part and other.part else 0.7


class _TextFeatures(msgspec.Struct, frozen=True):
    label: _TheoremLabel | None
    title_words: frozenset[str]
    words: frozenset[str]
    text_label: _TheoremLabel | None = None  # the first label in a target's text, which may only be a cross-reference


class RankedNamespace(msgspec.Struct, frozen=True):
    namespace: str
    theorems: Sequence[IndexEntry]
    score: float
    closest_theorem: IndexEntry
    has_goal: bool  # whether `closest_theorem` is similar enough to be the goal
    matches_goal_theorem_number: bool
    has_confirmed_goal: bool  # whether it has both the goal's label and at least half of its words
    assignments: Mapping[int, IndexEntry]  # the theorem of each target, by the target's index
    covered_target_indexes: frozenset[int]  # the targets that some theorem states, perhaps together with another target


def _extract_word_stems(text: str) -> frozenset[str]:
    """Return the stems of the content words. Truncation to five letters is the stemmer."""
    words = re.findall(r"[^\W\d_]{3,}", _FORMULA.sub(" ", text[:_MAX_TEXT_LENGTH]).casefold())
    return frozenset(word.removesuffix("s")[:5] for word in words if word not in _STOP_WORDS)


def _find_labels(text: str) -> list[_TheoremLabel | None]:
    """Return the labels in `text`. "Proof of Theorem 5" yields None: it names a step, not that theorem."""
    labels: list[_TheoremLabel | None] = []
    for match in _LABEL.finditer(_FORMULA.sub(" ", text[:_MAX_TEXT_LENGTH]).casefold()):
        kind = (match["kind"] or "equation").replace("thm", "theorem")[:3]
        labels.append(
            None if match["proof"] else _TheoremLabel(kind, match["number"] or match["equation"], match["part"])
        )
    return labels


def _extract_target_features(target: Target) -> _TextFeatures:
    label = next(iter(_find_labels(target.title)), None)
    text_label = next((label for label in _find_labels(target.text) if label and label.kind != "equ"), None)
    return _TextFeatures(
        label, _extract_word_stems(target.title), _extract_word_stems(f"{target.title} {target.text}"), text_label
    )


def _extract_theorem_features(theorem: IndexEntry) -> _TextFeatures:
    short_name = split_camel_case(theorem.name.rpartition(".")[2])
    name_as_words = re.sub(r"(?<=\d)_(?=\d)", ".", short_name).replace("_", " ")
    labels = _find_labels(theorem.title) or _find_labels(name_as_words)
    return _TextFeatures(
        next(iter(labels), None),
        _extract_word_stems(theorem.title),
        _extract_word_stems(f"{theorem.title} {short_name}"),
    )


class _NamespaceScorer:
    def __init__(self, mission: Mission, namespaces: Mapping[str, Sequence[IndexEntry]]) -> None:
        self._target_features = [_extract_target_features(target) for target in mission.targets]
        self._features_by_theorem = {
            theorem: _extract_theorem_features(theorem) for theorems in namespaces.values() for theorem in theorems
        }
        texts = [mission.title, *(section.text for section in mission.sections)]
        texts += (f"{target.title} {target.text}" for target in mission.targets)
        self._mission_words = frozenset[str]().union(*map(_extract_word_stems, texts))
        self._mission_labels = {label for text in texts for label in _find_labels(text) if label}
        # A word in most titles of the cited work, such as its subject, does not distinguish its namespaces.
        word_counts = Counter(word for features in self._features_by_theorem.values() for word in features.words)
        self._word_weights = {word: 1 / math.sqrt(count) for word, count in word_counts.items()}

    def _measure_overlap(self, words: frozenset[str], text_words: frozenset[str]) -> float:
        """Return the weighted fraction of `words` in `text_words`, discounted if `words` has very few."""
        total_weight = sum(self._word_weights.get(word, 1.0) for word in words)
        shared_weight = sum(self._word_weights.get(word, 1.0) for word in words & text_words)
        return shared_weight / total_weight * min(1.0, len(words) / 3) if total_weight else 0.0

    def _measure_similarity(self, target_features: _TextFeatures, theorem_features: _TextFeatures) -> float:
        overlap = max(
            self._measure_overlap(theorem_features.words, target_features.words),
            self._measure_overlap(target_features.title_words, theorem_features.words),
        )
        if (
            target_features.label is None
            and target_features.text_label
            and target_features.text_label.measure_similarity(theorem_features.label)
        ):
            return max(overlap, 0.45 + 0.5 * overlap)
        if target_features.label is None or theorem_features.label is None:
            return overlap * (0.7 if target_features.label else 1.0)
        label_score = target_features.label.measure_similarity(theorem_features.label)
        return 0.6 * label_score + 0.4 * overlap if label_score else 0.25 * overlap

    def _is_mentioned(self, theorem_features: _TextFeatures) -> bool:
        """Return whether the mission's text has the label or most title words of a theorem."""
        has_label = any(label.measure_similarity(theorem_features.label) for label in self._mission_labels)
        return (
            has_label
            or self._measure_overlap(theorem_features.title_words or theorem_features.words, self._mission_words) >= 0.7
        )

    def score_namespace(self, namespace: str, theorems: Sequence[IndexEntry]) -> RankedNamespace:
        namespace_features = [self._features_by_theorem[theorem] for theorem in theorems]
        similarity_matrix = [
            [self._measure_similarity(target_features, theorem_features) for theorem_features in namespace_features]
            for target_features in self._target_features
        ]
        # Among the parts and steps that share the goal's label, prefer the theorem that no milestone describes.
        goal_scores = [
            to_goal - 0.3 * max(to_milestones, default=0.0)
            for to_goal, *to_milestones in zip(*similarity_matrix, strict=True)
        ]
        goal_index = goal_scores.index(max(goal_scores))
        goal_similarity = similarity_matrix[0][goal_index]
        has_goal = goal_similarity >= _MIN_GOAL_SIMILARITY
        theorem_indexes = _assign_milestones(similarity_matrix, {0: goal_index} if has_goal else {})
        covered_indexes = {
            target_index for target_index, row in enumerate(similarity_matrix) if target_index and max(row) >= 0.6
        } | set(theorem_indexes)
        # A milestone without a label is usually a paraphrase of a theorem that no other milestone names.
        unassigned_count = len(theorems) - len(theorem_indexes) if len(theorems) <= MAX_MISSION_THEOREMS else 0
        unlabeled_indexes = [
            target_index
            for target_index, target_features in enumerate(self._target_features)
            if target_index and target_index not in covered_indexes and target_features.label is None
        ]
        covered_indexes.update(unlabeled_indexes[:unassigned_count])

        precision = sum(map(self._is_mentioned, namespace_features)) / len(namespace_features)
        milestone_scores = [
            similarity_matrix[target_index][theorem_indexes[target_index]] if target_index in theorem_indexes else 0.0
            for target_index in range(1, len(similarity_matrix))
        ]
        recall = sum(milestone_scores) / len(milestone_scores) if milestone_scores else precision * goal_similarity
        goal_label = self._target_features[0].label or self._target_features[0].text_label
        matches_goal_theorem_number = bool(
            goal_label and goal_label.measure_similarity(namespace_features[goal_index].label)
        )
        return RankedNamespace(
            namespace=namespace,
            theorems=theorems,
            score=0.5 * goal_similarity + 0.25 * recall + 0.25 * precision,
            closest_theorem=theorems[goal_index],
            has_goal=has_goal,
            matches_goal_theorem_number=matches_goal_theorem_number,
            has_confirmed_goal=matches_goal_theorem_number and goal_similarity >= 0.8,
            assignments={
                target_index: theorems[theorem_index] for target_index, theorem_index in theorem_indexes.items()
            },
            covered_target_indexes=frozenset(covered_indexes),
        )


def _assign_milestones(similarity_matrix: Sequence[Sequence[float]], assignments: dict[int, int]) -> dict[int, int]:
    """Extend `assignments` to a one-to-one map from target indexes to theorem indexes, most similar pairs first."""
    pairs = [
        (-similarity, target_index, theorem_index)
        for target_index, row in enumerate(similarity_matrix)
        for theorem_index, similarity in enumerate(row)
        if target_index and similarity >= _MIN_MILESTONE_SIMILARITY
    ]
    used_theorem_indexes = set(assignments.values())
    for _, target_index, theorem_index in sorted(pairs):
        if target_index not in assignments and theorem_index not in used_theorem_indexes:
            assignments[target_index] = theorem_index
            used_theorem_indexes.add(theorem_index)
    return assignments


def rank_namespaces(mission: Mission, namespaces: Mapping[str, Sequence[IndexEntry]]) -> list[RankedNamespace]:
    """Score each namespace by its theorems, best first. `mission` must have a target, and each namespace a theorem."""
    scorer = _NamespaceScorer(mission, namespaces)
    ranking = [scorer.score_namespace(namespace, theorems) for namespace, theorems in namespaces.items()]
    return sorted(ranking, key=lambda ranked: (-ranked.score, ranked.namespace))


def find_rejection_reason(ranking: Sequence[RankedNamespace]) -> str | None:
    """Return why the first namespace of `ranking` is not a reliable match, or None if it is one."""
    if not ranking:
        return "no published theorem cites its references"
    min_score = MIN_SCORE_WITH_CONFIRMED_GOAL if ranking[0].has_confirmed_goal else MIN_SCORE
    if not ranking[0].matches_goal_theorem_number and len(ranking[0].assignments) < 2:
        if len(ranking) > 1:  # The goals of missions on one paper often differ in a single word.
            return "several namespaces cite its references, and none matches its goal's label or a milestone"
        min_score = MIN_SCORE_WITH_GOAL_WORDS_ONLY
    if not ranking[0].has_goal or ranking[0].score < min_score:
        return "no namespace that cites its references is similar enough to its goal and milestones"
    if len(ranking) > 1 and ranking[0].score - ranking[1].score < MIN_MARGIN:
        return "several namespaces that cite its references are about equally similar"
    return None
