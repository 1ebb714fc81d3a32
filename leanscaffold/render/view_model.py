"""Group, count and rank the content of a report for display."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leanscaffold.model.report import Declaration, Ref, Report, Solution, Target
from leanscaffold.render.labels import FINISHED_STATUSES, format_count, get_percentage


class TargetGroup(NamedTuple):
    """The targets of one mission, the goal first. The group without a title holds the targets of no mission."""

    title: str | None
    goal: str | None
    targets: list[Target]
    total: int  # includes the targets that a filter hides

    def count_states(self) -> Counter[str]:
        return Counter(target.state for target in self.targets)

    def sort_targets(self) -> list[Target]:
        """Return the goal, then the unfinished targets, then the finished ones."""
        return sorted(self.targets, key=lambda target: (target.name != self.goal, target.state in FINISHED_STATUSES))

    def format_progress(self) -> str:
        if len(self.targets) < self.total:
            return f"{len(self.targets):,} of {self.total:,} shown"
        return f"{self.count_states()['proved']:,} of {self.total:,} proved"


def group_targets(report: Report) -> list[TargetGroup]:
    """Group the targets of `report` by mission. Empty groups are omitted."""
    targets = {target.name: target for target in report.targets}
    groups = [
        TargetGroup(
            mission.title,
            mission.goal,
            [targets[name] for name in mission.targets if name in targets],
            len(mission.targets),
        )
        for mission in report.missions
    ]
    grouped_names = {name for mission in report.missions for name in mission.targets}
    ungrouped = [target for target in report.targets if target.name not in grouped_names]
    hidden_count = sum(report.summary.targets.values()) - len(report.targets)
    hidden_count -= sum(group.total - len(group.targets) for group in groups)
    groups.append(TargetGroup(None, None, ungrouped, len(ungrouped) + max(hidden_count, 0)))
    return [group for group in groups if group.targets]


def group_solutions_by_target(report: Report) -> dict[str, list[Solution]]:
    solutions = defaultdict(list)
    for solution in report.solutions:
        solutions[solution.target].append(solution)
    return dict(solutions)


def count_statuses_by_file(declarations: Iterable[Declaration]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for declaration in declarations:
        counts[declaration.file][declaration.status] += 1
    return counts


def index_sorry_lines(report: Report) -> dict[Ref, list[int]]:
    """Map each declaration that contains a sorry to the sorted line numbers of its sorries."""
    lines_by_declaration: dict[Ref, set[int]] = defaultdict(set)
    for sorry in report.sorries:
        if sorry.declaration is not None:
            lines_by_declaration[Ref(sorry.file, sorry.declaration)].add(sorry.line)
    return {ref: sorted(lines) for ref, lines in lines_by_declaration.items()}


def list_declarations_except_stubs_and_solutions(report: Report) -> list[Declaration]:
    """Return the declarations that are neither a target's stub nor in a solution file.

    A state or a verdict represents the others: a stub keeps its `sorry` even when its target is proved.
    """
    stubs = {(target.file, target.name) for target in report.targets}
    solution_files = {solution.file for solution in report.solutions}
    return [d for d in report.declarations if d.file not in solution_files and (d.file, d.name) not in stubs]


def build_stub_and_solution_notes(report: Report) -> dict[Ref, str]:
    """Return a note for each stub and `solution`, whose status alone misleads: a wrong solution can be `proved`."""
    notes = {Ref(t.file, t.name): f"the stub of a target whose state is {t.state}" for t in report.targets}
    return notes | {Ref(s.file, "solution"): f"as a solution of {s.target}: {s.verdict}" for s in report.solutions}


class ProgressSummary(NamedTuple):
    """The progress count that summarizes a report."""

    noun: str
    success_status: str
    proved: int
    total: int
    other_unfinished_text: str  # the unfinished work that remains although `proved` equals `total`
    is_partial: bool  # only a part of the workspace is counted, so "100%" would mislead

    def format_suffix(self, conjunction: str = "") -> str:
        """Return the text after the counts: the uncounted work, the percentage or nothing."""
        if self.other_unfinished_text:
            return f", {conjunction}{self.other_unfinished_text}"
        if self.proved == self.total and (self.is_partial or not self.total):
            return ""
        return f" ({get_percentage(self.proved, self.total)}%)"

    def format_sentence(self) -> str:
        counts = f"{self.proved:,} of {format_count(self.total, self.noun)} {self.success_status}"
        return (counts if self.total else "Nothing to prove") + self.format_suffix("but ")


def summarize_progress(report: Report, selected_paths: Sequence[str] = ()) -> ProgressSummary:
    """Count the targets; without any, the solutions; without any, the declarations that are not `unsafe`."""
    summary = report.summary
    if total := sum(summary.targets.values()):
        noun, verb, proved = "target", "proved", summary.targets["proved"]
    elif total := sum(summary.solutions.values()):
        noun, verb, proved = "solution", "accepted", summary.solutions["accepted"]
    else:
        noun, verb, proved = "declaration", "proved", summary.declarations["proved"]
        total = sum(summary.declarations.values()) - summary.declarations["unsafe"]
    other_unfinished_text = _describe_uncounted_work(report) if proved == total else ""
    return ProgressSummary(noun, verb, proved, total, other_unfinished_text, bool(selected_paths))


def _describe_uncounted_work(report: Report) -> str:
    if report.errors:
        return format_count(len(report.errors), "error")
    if count := sum(d.status not in FINISHED_STATUSES for d in list_declarations_except_stubs_and_solutions(report)):
        return format_count(count, "unfinished declaration")
    target_names = {target.name for target in report.targets}
    if count := sum(s.verdict != "accepted" and s.target not in target_names for s in report.solutions):
        return format_count(count, "unfinished solution")
    if count := sum(sorry.declaration is None for sorry in report.sorries):
        return format_count(count, "stray sorry", "stray sorries")
    return ""


def count_blocked_declarations(declarations: Sequence[Declaration]) -> dict[Ref, int]:
    """Map each `sorry` or `error` declaration to the number of `declarations` that depend on it.

    `blocked_by` holds names without files, so the count for an ambiguous name is 0.
    """
    blocked_counts = Counter(name for declaration in declarations for name in declaration.blocked_by)
    root_causes = [d for d in declarations if d.status in ("sorry", "error")]
    name_counts = Counter(d.name for d in root_causes)
    return {Ref(d.file, d.name): blocked_counts[d.name] if name_counts[d.name] == 1 else 0 for d in root_causes}


class FrontierCandidate(NamedTuple):
    """A target or declaration to prove next."""

    ref: Ref
    unblocks: int  # the number of targets or declarations that wait on it
    is_unstated: bool = False  # it has no Lean statement yet

    def format_unblocks(self) -> str:
        return f"unblocks {self.unblocks:,}{', once stated' * self.is_unstated}" if self.unblocks else ""


class Frontier(NamedTuple):
    """What to prove next."""

    ranked: list[FrontierCandidate]
    unstated_count: int  # the targets without a Lean statement that unblock nothing, which are not in `ranked`

    def format_unstated_note(self) -> str:
        count = self.unstated_count
        return f"{format_count(count, 'target')} must first be stated in Lean." if count else ""


def build_frontier(report: Report, unfiltered_report: Report) -> Frontier:
    """Rank the open targets of `report`, then its sorries and errors, by their dependents in `unfiltered_report`."""
    targets = {target.name: target for target in report.targets}
    # `frontier` has the open targets to prove next.
    frontier_targets = [(targets[frontier_entry.name], frontier_entry.unblocks) for frontier_entry in report.frontier]
    target_candidates = [
        FrontierCandidate(Ref(target.file, target.name), unblocks, target.state == "unstated")
        for target, unblocks in frontier_targets
        if unblocks or target.state == "open"
    ]
    blocked_counts = count_blocked_declarations(list_declarations_except_stubs_and_solutions(unfiltered_report))
    refs = (Ref(declaration.file, declaration.name) for declaration in report.declarations)
    declaration_candidates = [FrontierCandidate(ref, blocked_counts[ref]) for ref in refs if ref in blocked_counts]
    declaration_candidates.sort(key=lambda candidate: -candidate.unblocks)
    return Frontier(target_candidates + declaration_candidates, len(frontier_targets) - len(target_candidates))
