"""Reachability in directed graphs. Cycles are allowed, and no function recurses."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

EMPTY_SET: frozenset[Any] = frozenset()


def find_reachable[T](starts: Iterable[T], get_successors: Callable[[T], Iterable[T]]) -> set[T]:
    """Return `starts` with every node that they reach. `get_successors` is called once for each node."""
    reachable = set(starts)
    pending = list(reachable)
    while pending:
        for successor in get_successors(pending.pop()):
            if successor not in reachable:
                reachable.add(successor)
                pending.append(successor)
    return reachable


def merge_sets[T](sets: list[frozenset[T]]) -> frozenset[T]:
    """Return the union of `sets`. An equal input is reused, so that a long chain of nodes shares one object."""
    largest = max(sets, key=len)
    others = [other for other in sets if other is not largest and not other <= largest]
    return largest.union(*others) if others else largest


def merge_bitsets(bitsets: list[int]) -> int:
    """Return the union of `bitsets`. An equal input is reused, as in `merge_sets`."""
    union = reduce(or_, bitsets)
    return next((bitset for bitset in bitsets if bitset == union), union)


def propagate_labels[T](edges: Sequence[Sequence[int]], labels: Sequence[T], merge: Callable[[list[T]], T]) -> list[T]:
    """Return, for each node, the `merge` of its label with those of all nodes that it reaches.

    An empty label must be false. This is Tarjan's algorithm for strongly connected components.
    """
    merged_labels = list(labels)
    if not any(labels):
        return merged_labels
    finished_marker = len(edges) + 1
    low_links = [0] * len(edges)  # 0 if unvisited, a position on `stack` counted from 1, or `finished`
    stack: list[int] = []
    for start in range(len(edges)):
        if low_links[start]:
            continue
        stack.append(start)
        low_links[start] = 1
        search_path = [(start, 1, iter(edges[start]))]
        while search_path:
            node, stack_position, successors = search_path[-1]
            for successor in successors:
                if not low_links[successor]:
                    stack.append(successor)
                    low_links[successor] = len(stack)
                    search_path.append((successor, len(stack), iter(edges[successor])))
                    break
                if low_links[successor] < low_links[node]:
                    low_links[node] = low_links[successor]
            else:
                search_path.pop()
                if low_links[node] < stack_position:
                    low_links[search_path[-1][0]] = min(low_links[search_path[-1][0]], low_links[node])
                    continue
                component = stack[stack_position - 1 :]
                del stack[stack_position - 1 :]
                values = [
                    value for member in component for i in (member, *edges[member]) if (value := merged_labels[i])
                ]
                label = merge(values) if len(values) > 1 else values[0] if values else merged_labels[node]
                for member in component:
                    low_links[member], merged_labels[member] = finished_marker, label
    return merged_labels
