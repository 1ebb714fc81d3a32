import pytest
from msgspec.structs import replace

from leanscaffold.errors import InputError
from leanscaffold.status.filters import filter_by_mission, filter_by_path, filter_by_status
from tests.render.reports import make_all_statuses_report, make_missions_report, make_solution


def get_names(entries):
    return [entry.name for entry in entries]


def test_status_filter_keeps_summary():
    filtered = filter_by_status(make_all_statuses_report(), ["sorry", "axiom"])
    assert get_names(filtered.declarations) == ["has_sorry", "uses_axiom"]
    assert (len(filtered.sorries), filtered.errors, filtered.summary) == (2, (), make_all_statuses_report().summary)


def test_status_filter_accepts_states_and_verdicts():
    filtered = filter_by_status(make_missions_report(), ["open", "wrong-statement"])
    # `frontier` has the targets to prove next.
    assert (
        get_names(filtered.targets)
        == get_names(filtered.frontier)
        == [s.target for s in filtered.solutions]
        == ["Sums.cubes"]
    )


@pytest.mark.parametrize("path", ["Demo", "Demo/Base.lean", "*/B*.lean"])
def test_path_filter_recounts_summary(path):
    filtered = filter_by_path(make_all_statuses_report(), [path])
    assert get_names(filtered.declarations) == ["done", "has_sorry", "broken"]
    assert sum(filtered.summary.declarations.values()) == 3


@pytest.mark.parametrize("name", ["Sums of powers", " POWERS ", "Sums.main", "sums"])
def test_mission_is_found_by_title_goal_or_namespace(name):
    filtered = filter_by_mission(make_missions_report(), name)
    assert get_names(filtered.targets) == ["Sums.cubes", "Sums.gauss", "Sums.main"]
    assert "Sums.helper" in get_names(filtered.declarations)


def test_mission_filter_keeps_imports_of_its_solutions():
    # `children` has the names of the targets that the solution imports.
    report = replace(
        make_missions_report(), solutions=(make_solution("Parity.main", "sketch", children=("Sums.cubes",)),)
    )
    assert get_names(filter_by_mission(report, "Parity").targets) == ["Parity.main", "Parity.odd_square", "Sums.cubes"]


@pytest.mark.parametrize(("name", "message"), [("r", "several missions"), ("primes", "no mission")])
def test_ambiguous_mission_error_lists_titles(name, message):
    with pytest.raises(InputError, match=message) as error_info:
        filter_by_mission(make_missions_report(), name)
    assert "Parity" in error_info.value.hint
