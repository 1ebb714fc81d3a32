"""Properties of reports on generated Lean modules."""

from typing import get_args

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from leanscaffold.model.report import Status
from leanscaffold.status.packing import PackedReport, pack_report, unpack_report
from tests.status.generated import build_report, generate_lemmas

HYPOTHESIS_SETTINGS = settings(derandomize=True, deadline=None, max_examples=50)


@HYPOTHESIS_SETTINGS
@given(generate_lemmas(), st.data())
def test_adding_a_sorry_never_improves_a_status(lemmas, data):
    index = data.draw(st.integers(0, len(lemmas) - 1))
    edited = [*lemmas[:index], (lemmas[index][0], True), *lemmas[index + 1 :]]
    before, after = build_report(lemmas).declarations, build_report(edited).declarations
    get_rank = get_args(Status).index
    assert all(get_rank(new.status) <= get_rank(old.status) for old, new in zip(before, after, strict=True))
    assert after[index].status == "sorry"


@HYPOTHESIS_SETTINGS
@given(generate_lemmas())
def test_blocked_by_lists_exactly_the_reachable_sorries(lemmas):
    blockers = []
    for uses, _ in lemmas:
        blockers.append({f"t{used}" for used in uses if lemmas[used][1]}.union(*(blockers[used] for used in uses)))
    for declaration, expected, (_, has_sorry) in zip(build_report(lemmas).declarations, blockers, lemmas, strict=True):
        assert declaration.blocked_by == tuple(sorted(expected))
        assert (declaration.status == "proved") == (not expected and not has_sorry)


@HYPOTHESIS_SETTINGS
@given(generate_lemmas(max_size=40), st.booleans())
def test_packed_report_round_trips(lemmas, compact):
    chained = [
        (uses | {index - 1} if index else uses, has_sorry or index < 20)
        for index, (uses, has_sorry) in enumerate(lemmas)
    ]
    report = build_report(chained)
    packed = msgspec.msgpack.decode(msgspec.msgpack.encode(pack_report(report, {})), type=PackedReport)
    unpacked, _ = unpack_report(packed, use_bitsets=compact)
    assert unpacked == report
    assert msgspec.json.encode(unpacked, enc_hook=tuple) == msgspec.json.encode(report)


def test_packed_size_is_linear_in_a_chain_of_sorries():
    def measure_size(length):
        report = build_report([({index - 1} if index else set(), True) for index in range(length)])
        return len(msgspec.msgpack.encode(pack_report(report, {})))

    assert measure_size(800) < 4.5 * measure_size(200)
