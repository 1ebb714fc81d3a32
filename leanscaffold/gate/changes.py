"""Summarize what a change proved, broke and added, and find what the committed baseline does not protect."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from leanscaffold.gate.baseline import PROVED_OR_DISPROVED, Baseline, DeclarationEntry
from leanscaffold.gate.baseline_builder import DeclarationLines
from leanscaffold.gate.matching import DeclarationPair, is_proof_regression, match_declarations
from leanscaffold.layout import BASELINE_FILE, get_file_slug
from leanscaffold.model.findings import (
    UPDATE_HINT,
    Change,
    Changes,
    Finding,
    RuleId,
    Severity,
    make_finding,
    quote_names,
)
from leanscaffold.model.report import Ref


def summarize_changes(
    old: Baseline | None, new: Baseline, pairs: Iterable[DeclarationPair], declaration_lines: DeclarationLines
) -> Changes:
    """List the changes from `old` to `new`. A target represents its stub and the `solution` of its valid solutions."""
    proved, regressed, added, direct_sorries, inherited_sorries = (list[Change]() for _ in range(5))
    old_targets = {target.name: target for target in old.targets} if old else {}
    for target in new.targets:
        change = Change(target.name, target.file, declaration_lines.get(Ref(target.file, target.name), 1), target.state)
        old_state = old_targets.pop(target.name).state if target.name in old_targets else None
        if target.state != old_state and target.state in PROVED_OR_DISPROVED:
            proved.append(change)
        elif old_state is None:
            added.append(change)
        elif target.state != old_state and (old_state in PROVED_OR_DISPROVED or target.state == "error"):
            regressed.append(change)
    regressed += [Change(target.name, target.file, 1, "gone") for target in old_targets.values()]

    stubs = {(target.file, target.name) for target in new.targets}
    valid_files = {solution.file for solution in new.solutions if solution.verdict in ("accepted", "sketch")}
    for old_entry, new_entry in pairs:
        old_status, is_regression = (
            old_entry and old_entry.status,
            old_entry is not None and is_proof_regression(old_entry, new_entry),
        )
        if (old_status == new_entry.status and not is_regression) or (
            new_entry.name == "solution" and new_entry.file in valid_files
        ):
            continue
        state = new_entry.kind if is_regression and new_entry.status == "proved" else new_entry.status
        change = Change(new_entry.name, new_entry.file, declaration_lines[Ref(new_entry.file, new_entry.name)], state)
        if new_entry.status == "sorry":
            direct_sorries.append(change)
        elif new_entry.status == "depends-on-sorry" and old_status != "sorry":
            inherited_sorries.append(change)
        if (new_entry.file, new_entry.name) in stubs:
            continue
        if old_entry is None:
            added.append(change)
        elif is_regression or new_entry.status in ("error", "unchecked"):
            regressed.append(change)
        elif new_entry.status == "proved":
            proved.append(change)
    return Changes(*map(tuple, (proved, regressed, added, direct_sorries, inherited_sorries)))


def report_removed_proofs(removed: Iterable[DeclarationEntry], old: Baseline) -> Iterator[Finding]:
    """Yield a note for each file that lost proved declarations. Solutions are covered by their targets."""
    solution_files = {solution.file for solution in old.solutions}
    names_by_file: dict[str, list[str]] = defaultdict(list)
    for entry in removed:
        if entry.file not in solution_files:
            names_by_file[entry.file].append(entry.name)
    for file, names in names_by_file.items():
        yield make_finding(RuleId.REMOVED, file, 1, f"proved before, and now deleted: {quote_names(names)}")


def find_unrecorded_progress(
    recorded: Baseline, current: Baseline, declaration_lines: DeclarationLines
) -> Iterator[Finding]:
    """Report what `check --update` would add to `recorded`."""
    policy = current.policy
    severity: Severity = (
        "error" if policy.require_current_baseline and not _has_unrecognized_solutions(recorded, current) else "note"
    )

    def report_outdated(file: str, name: str, progress: str) -> Finding:
        message = f"{progress}, and the baseline does not say so"
        return make_finding(
            RuleId.BASELINE_OUTDATED, file, declaration_lines.get(Ref(file, name), 1), message, severity=severity
        )

    def report_unrecorded(file: str, name: str, message: str) -> Finding:
        return make_finding(RuleId.UNRECORDED, file, declaration_lines.get(Ref(file, name), 1), message)

    states = {target.name: target.state for target in recorded.targets}
    newly_resolved = {
        t.name: t for t in current.targets if t.state in PROVED_OR_DISPROVED and states.get(t.name) != t.state
    }
    for target in newly_resolved.values():
        yield report_outdated(target.file, target.name, f"the target `{target.name}` is {target.state}")
    reported = {(target.file, target.name) for target in newly_resolved.values()}
    reported |= {(solution.file, "solution") for solution in current.solutions if solution.target in newly_resolved}

    completed: dict[str, list[str]] = defaultdict(list)
    added: dict[str, list[str]] = defaultdict(list)
    for old_entry, entry in match_declarations(recorded, current).pairs:
        was_proved = old_entry and old_entry.status == "proved"
        if entry.status == "proved" and not was_proved and (entry.file, entry.name) not in reported:
            (completed if old_entry and old_entry.status != "unsafe" else added)[entry.file].append(entry.name)
    for file, names in completed.items():
        yield report_outdated(file, names[0], f"now proved: {quote_names(names)}")
    for file, names in added.items():
        yield report_unrecorded(file, names[0], f"new and proved: {quote_names(names)}")

    recorded_locks, target_names = {lock.name for lock in recorded.locks}, {t.name for t in current.targets}
    for lock in current.locks:
        if lock.name in recorded_locks or lock.name in newly_resolved:
            continue
        if lock.name in states or lock.name in policy.extra_locked_names:
            yield report_outdated(lock.file, lock.name, f"the policy locks `{lock.name}`")
        elif lock.name in target_names:  # until a required name has a lock, its signature protects it
            yield report_unrecorded(lock.file, lock.name, f"the new target `{lock.name}` is not locked yet")

    token_hashes = {
        (locked_entry.name, locked_entry.combined_hash): locked_entry.token_hash
        for locked_entry in recorded.locks_and_definitions
    }
    for locked_entry in current.locks_and_definitions:
        if (
            token_hashes.get((locked_entry.name, locked_entry.combined_hash), locked_entry.token_hash)
            != locked_entry.token_hash
        ):
            message = f"`{locked_entry.name}` is reworded and means the same, which `lint` cannot detect"
            yield report_unrecorded(locked_entry.file, locked_entry.name, message)


def _has_unrecognized_solutions(recorded: Baseline, current: Baseline) -> bool:
    """Return whether release 0.1.0, which matched only `Sol_` files, recorded a solution as an ordinary file."""
    files = {entry.file for entry in recorded.declarations if entry.name == "solution" and not entry.kind}
    files -= {solution.file for solution in recorded.solutions}
    return any(
        solution.file in files and not get_file_slug("solution", solution.file) for solution in current.solutions
    )


def find_weakened_protections(
    base_baseline: Baseline, working_baseline: Baseline, current: Baseline
) -> Iterator[Finding]:
    """Report what `working_baseline` dropped from `base_baseline`, because that could later regress unnoticed."""
    working_entries = {entry: old_entry for old_entry, entry in match_declarations(working_baseline, current).pairs}
    dropped = [
        entry.name
        for old_entry, entry in match_declarations(base_baseline, current).pairs
        if old_entry
        and old_entry.status == entry.status == "proved"
        and _is_weaker(working_entries[entry], old_entry, entry)
    ]
    still_applicable = _list_protections(base_baseline) & _list_protections(current)
    dropped += sorted(name for _, name in still_applicable - _list_protections(working_baseline))
    if dropped:
        message = f"the baseline no longer protects {quote_names(dropped)}"
        yield make_finding(RuleId.BASELINE_WEAKENED, BASELINE_FILE, 1, message)
    if unused_axioms := sorted(
        _list_axiom_uses(working_baseline) - _list_axiom_uses(base_baseline) - _list_axiom_uses(current)
    ):
        message = (
            f"the baseline allows an axiom to {quote_names(name for name, _ in unused_axioms)}, which does not use it"
        )
        yield make_finding(RuleId.BASELINE_WEAKENED, BASELINE_FILE, 1, message, UPDATE_HINT)


def _is_weaker(working: DeclarationEntry | None, base: DeclarationEntry, current: DeclarationEntry) -> bool:
    return working is None or working.status != "proved" or base.kind == current.kind == "theorem" != working.kind


def _list_protections(baseline: Baseline) -> set[tuple[str, str]]:
    """Return what `baseline` enforces on targets, locks and pins, as pairs of a category and a name."""
    return {
        *((target.state, target.name) for target in baseline.targets if target.state in PROVED_OR_DISPROVED),
        *(("target", target.name) for target in baseline.targets),
        *(("lock", lock.name) for lock in baseline.locks),
        *(("dependencies", lock.name) for lock in baseline.locks if lock.dependency_hash),
        *(("pin", name) for name in baseline.pins),
    }


def _list_axiom_uses(baseline: Baseline) -> set[tuple[str, str]]:
    return {(entry.name, axiom) for entry in baseline.declarations for axiom in entry.axioms}
