"""Count the statuses, states and verdicts of a report."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, get_args

from leanscaffold.model.report import Declaration, Solution, State, Status, Summary, Target, Verdict


def build_summary(
    declarations: Iterable[Declaration], targets: Iterable[Target], solutions: Iterable[Solution]
) -> Summary:
    return Summary(
        _count_values(Status, (declaration.status for declaration in declarations)),
        _count_values(State, (target.state for target in targets)),
        _count_values(Verdict, (solution.verdict for solution in solutions)),
    )


def _count_values(literal_type: object, values: Iterable[str]) -> frozendict[Any, int]:
    counts = Counter(values)
    return frozendict({value: counts[value] for value in get_args(literal_type)})
