"""The graph algorithms against naive implementations, on generated graphs and on a deep one."""

from hypothesis import given, settings
from hypothesis import strategies as st

from leanscaffold.status.resolution import count_dependents, find_provable_targets
from leanscaffold.util.graphs import find_reachable, merge_sets, propagate_labels

HYPOTHESIS_SETTINGS = settings(derandomize=True, deadline=None)
GRAPHS = st.integers(1, 16).flatmap(
    lambda size: st.lists(st.lists(st.integers(0, size - 1), max_size=3), min_size=size, max_size=size)
)
NAMES = st.sampled_from("abcdefgh")


def find_descendants(edges, start):
    descendants = set(edges[start])
    for _ in edges:
        descendants |= {successor for node in descendants for successor in edges[node]}
    return descendants


@HYPOTHESIS_SETTINGS
@given(GRAPHS, st.sets(st.integers(0, 15)))
def test_reachability_agrees_with_naive_closure(edges, labelled_nodes):
    closures = [find_descendants(edges, node) | {node} for node in range(len(edges))]
    labels = [frozenset({node} & labelled_nodes) for node in range(len(edges))]
    assert propagate_labels(edges, labels, merge_sets) == [closure & labelled_nodes for closure in closures]
    assert find_reachable([0], edges.__getitem__) == closures[0]


@HYPOTHESIS_SETTINGS
@given(st.lists(st.tuples(NAMES, st.lists(NAMES, max_size=3)), max_size=16), st.sets(NAMES, max_size=2))
def test_provable_targets_agree_with_naive_fixed_point(implications, disproved):
    proved = set()
    for _ in implications:
        proved |= {name for name, premises in implications if proved.issuperset(premises)} - disproved
    assert find_provable_targets(implications, disproved) - disproved == proved


@HYPOTHESIS_SETTINGS
@given(GRAPHS)
def test_dependent_counts_agree_with_naive_closure(edges):
    descendants = [find_descendants(edges, node) for node in range(len(edges))]
    counts, cyclic = count_dependents({str(node): set(map(str, premises)) for node, premises in enumerate(edges)})
    assert counts == {str(node): sum(node in nodes for nodes in descendants) for node in range(len(edges))}
    assert cyclic == {str(node) for node, nodes in enumerate(descendants) if node in nodes}


def test_chain_of_5000_implications_resolves():
    chain = [(str(number), [str(number + 1)]) for number in range(5000)]
    assert find_provable_targets(chain, set()) == set()
    assert len(find_provable_targets([*chain, ("5000", [])], set())) == 5001
    assert count_dependents({name: set(premises) for name, premises in chain})[0]["5000"] == 5000
