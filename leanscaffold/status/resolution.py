"""Find the targets that follow from others through any number of implications, and count their dependents."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from leanscaffold.util.graphs import merge_bitsets, propagate_labels

type TargetImplication = tuple[str, Sequence[str]]  # a target, and its premises: the targets that together imply it


def find_provable_targets(implications: Sequence[TargetImplication], unusable_targets: Set[str]) -> set[str]:
    """Return the least fixed point of `implications`, so that a cycle proves nothing.

    One of `unusable_targets` may be in the result, but contributes to the proof of no other.
    """
    missing_counts = [len(set(premises)) for _, premises in implications]
    implication_indexes_by_premise: dict[str, list[int]] = defaultdict(list)
    for index, (_, premises) in enumerate(implications):
        for premise in set(premises):
            implication_indexes_by_premise[premise].append(index)
    provable: set[str] = set()
    pending = [target for target, premises in implications if not premises]
    while pending:
        target = pending.pop()
        if target in provable:
            continue
        provable.add(target)
        for index in () if target in unusable_targets else implication_indexes_by_premise[target]:
            missing_counts[index] -= 1
            if not missing_counts[index]:
                pending.append(implications[index][0])
    return provable


def count_dependents(dependencies: Mapping[str, Set[str]]) -> tuple[dict[str, int], set[str]]:
    """Return the number of transitive dependents of each target, and the targets that depend on themselves."""
    indexes = {name: index for index, name in enumerate(set(dependencies).union(*dependencies.values()))}
    direct_dependents: list[list[int]] = [[] for _ in indexes]
    for name, premises in dependencies.items():
        for premise in premises:
            direct_dependents[indexes[premise]].append(indexes[name])
    dependent_bitsets = propagate_labels(
        direct_dependents, [sum(1 << dependent for dependent in direct) for direct in direct_dependents], merge_bitsets
    )
    cyclic = {name for name, index in indexes.items() if dependent_bitsets[index] >> index & 1}
    return {name: dependent_bitsets[index].bit_count() for name, index in indexes.items()}, cyclic
