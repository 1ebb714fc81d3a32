"""Violations: the differences between two baselines that fail the gate unless `check --approve` permits them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from leanscaffold.gate.baseline import PROVED_OR_DISPROVED, Baseline, DeclarationEntry, LockEntry
from leanscaffold.gate.matching import DeclarationMatching, is_proof_regression
from leanscaffold.gate.pins import SOURCE_HASH_PIN_SUFFIX, TOOLCHAIN_PIN
from leanscaffold.layout import MANIFEST_FILE, POLICY_FILE, TOOLCHAIN_FILE
from leanscaffold.model.findings import RuleId, quote_names
from leanscaffold.model.policy import Policy

_FAILED_STATUSES = ("error", "unchecked")  # these fail the gate by themselves, and mask other changes


class RootCause(NamedTuple):
    """The location and message of a finding. Violations with the same root cause form one finding."""

    rule: RuleId
    name: str
    file: str
    message: str
    line: int = 1


class Violation(NamedTuple):
    rule: RuleId
    name: str
    file: str
    old_state: str
    new_state: str
    cause: RootCause


def make_violation(rule: RuleId, name: str, file: str, old: str, new: str, message: str) -> Violation:
    """Create a violation that is its own root cause."""
    return Violation(rule, name, file, old, new, RootCause(rule, name, file, message))


def find_violations(old: Baseline, new: Baseline, matching: DeclarationMatching) -> Iterator[Violation]:
    """Yield the violations of pins, targets, locks and declarations."""
    yield from find_pin_violations(old.pins, new.pins)
    yield from _find_target_violations(old, new)
    yield from _find_lock_violations(old, new)
    # A proof may move from a stub into a solution, and a solution may start to import the stubs of proved targets.
    proved_stubs = {(target.file, target.name) for target in new.targets if target.state == "proved"}
    accepted_files = {solution.file for solution in new.solutions if solution.verdict == "accepted"}
    for old_entry, new_entry in matching.pairs:
        name, file, status = new_entry.name, new_entry.file, new_entry.status
        new_axioms = [axiom for axiom in new_entry.axioms if old_entry is None or axiom not in old_entry.axioms]
        for axiom in new_axioms:
            message = f"`{name}` is a new axiom" if name == axiom else f"`{name}` now depends on the axiom `{axiom}`"
            yield make_violation(RuleId.NEW_AXIOM, name, file, "", axiom, message)
        if old_entry is None or not is_proof_regression(old_entry, new_entry) or (status == "axiom" and new_axioms):
            continue
        if (file, name) not in proved_stubs and not (file in accepted_files and status == "depends-on-sorry"):
            yield _make_regression(old_entry, new_entry)


def _make_regression(old: DeclarationEntry, new: DeclarationEntry) -> Violation:
    subject = f"`{new.name}`" if new.name == old.name else f"`{new.name}`, formerly `{old.name}`,"
    if new.status == "proved":
        state, message = new.kind, f"{subject} was a proved theorem, and is now a `{new.kind}` of another type"
    else:
        state, message = new.status, f"{subject} was proved, and is now `{new.status}`"
    return make_violation(RuleId.REGRESSION, new.name, new.file, "proved", state, message)


def find_pin_violations(old: Mapping[str, str], new: Mapping[str, str]) -> list[Violation]:
    """Return a violation for each changed pin. They share one cause, because a Mathlib update changes many pins."""
    comparable = (
        name for name in {*old, *new} if not name.endswith(SOURCE_HASH_PIN_SUFFIX) or (name in old and name in new)
    )
    names = [name for name in comparable if old.get(name) != new.get(name)]
    if not names:
        return []
    names.sort(key=lambda name: (name != "mathlib", name != TOOLCHAIN_PIN, name))
    changes = [(name, old.get(name, "none"), new.get(name, "none")) for name in names]
    message = "; ".join(f"the pin of `{name}` went from {before} to {after}" for name, before, after in changes[:2])
    message += f"; so did those of {quote_names(names[2:])}" if names[2:] else ""
    cause = RootCause(RuleId.PIN_CHANGED, names[0], _get_pin_file(names[0]), message)
    return [Violation(cause.rule, name, _get_pin_file(name), before, after, cause) for name, before, after in changes]


def _get_pin_file(name: str) -> str:
    return TOOLCHAIN_FILE if name == TOOLCHAIN_PIN else MANIFEST_FILE


def _find_target_violations(old: Baseline, new: Baseline) -> Iterator[Violation]:
    states = {target.name: target.state for target in new.targets}
    failed_files = {target.file for target in new.targets if target.state == "error"}
    for target in old.targets:
        name, state = target.name, states.get(target.name)
        if state is None and target.file not in failed_files:
            yield make_violation(
                RuleId.PROTECTED_NAME_MISSING, name, target.file, "a target", "gone", f"the target `{name}` is gone"
            )
        elif state and target.state in PROVED_OR_DISPROVED and state != target.state:
            message = f"the target `{name}` was {target.state}, and is now `{state}`"
            yield make_violation(RuleId.REGRESSION, name, target.file, target.state, state, message)


def get_lock_hashes_by_name(locks: Iterable[LockEntry]) -> dict[str, str]:
    """Return one state for each locked name, which covers every declaration of that name.

    A state is `DIGEST/DEPENDENCIES`, or only `DIGEST` for a lock that has no hash of its dependencies.
    """
    digests, dependencies = defaultdict(set), defaultdict(set)
    for lock in locks:
        digests[lock.name].add(lock.combined_hash)
        dependencies[lock.name].add(lock.dependency_hash)
    return {
        name: _combine_hashes(digests[name]) + ("" if "" in hashes else f"/{_combine_hashes(hashes)}")
        for name, hashes in dependencies.items()
    }


def _combine_hashes(hashes: set[str]) -> str:
    return min(hashes) if len(hashes) == 1 else hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()


def is_same_lock_hash(first: str, second: str) -> bool:
    """Compare two lock states. The hashes of their dependencies count only if both have one."""
    return first == second or first == strip_dependency_hash(second) or second == strip_dependency_hash(first)


def strip_dependency_hash(lock_state: str) -> str:
    return lock_state.partition("/")[0]


def _find_lock_violations(old: Baseline, new: Baseline) -> Iterator[Violation]:
    old_states, new_states = get_lock_hashes_by_name(old.locks), get_lock_hashes_by_name(new.locks)
    files = {lock.name: lock.file for lock in (*old.locks, *new.locks)}
    target_names = {target.name for target in new.targets}
    names_requiring_lock = target_names | {
        entry.name for entry in new.declarations if entry.status not in _FAILED_STATUSES
    }
    names_requiring_lock -= {target.name for target in new.targets if target.state == "error"}
    names_requiring_lock -= {target.name for target in old.targets} - target_names
    # `find_required_signature_changes` covers the required names.
    names_requiring_lock &= target_names.union(new.policy.extra_locked_names)
    for name, old_state in old_states.items():
        if name in new_states and not is_same_lock_hash(old_state, new_states[name]):
            message = f"the locked statement of `{name}` changed"
            if strip_dependency_hash(old_state) == strip_dependency_hash(new_states[name]):
                message = f"the locked statement of `{name}` now uses other definitions from its dependencies"
            yield make_violation(RuleId.STATEMENT_CHANGED, name, files[name], old_state, new_states[name], message)
        elif name not in new_states and name in names_requiring_lock:
            message = f"`{name}` is no longer locked"
            yield make_violation(RuleId.STATEMENT_CHANGED, name, files[name], old_state, "none", message)


def find_required_signature_changes(
    old: Baseline, new: Baseline, matching: DeclarationMatching, required_names: Collection[str]
) -> Iterator[Violation]:
    """Compare the signatures of the `required_names` that have no lock in both baselines."""
    locked_names = {lock.name for lock in old.locks}.intersection(lock.name for lock in new.locks)
    names = set(required_names).difference(locked_names, (target.name for target in new.targets))
    for old_entry, new_entry in matching.pairs if names else ():
        if old_entry is None or new_entry.name not in names or is_proof_regression(old_entry, new_entry):
            continue
        if (
            old_entry.signature_hash
            and old_entry.signature_hash != new_entry.signature_hash
            and new_entry.status not in _FAILED_STATUSES
        ):
            message = f"the statement of the required name `{new_entry.name}` changed"
            states = old_entry.signature_hash, new_entry.signature_hash or "none"
            yield make_violation(RuleId.STATEMENT_CHANGED, new_entry.name, new_entry.file, *states, message)


def find_policy_violations(old: Policy, new: Policy, locks: Iterable[LockEntry]) -> list[Violation]:
    """Return each way in which `new` is looser than `old`. A violation's `name` is the setting, its `new` the value."""
    locked_names = {lock.name for lock in locks}
    newly_unlocked_targets = (
        {*new.unlocked_targets} - {*old.unlocked_targets} - {*new.extra_locked_names}
    ) & locked_names
    relaxations = (
        ("allowed-axioms", {*new.allowed_axioms} - {*old.allowed_axioms}, "now allows the axiom"),
        ("require", {*old.require} - {*new.require}, "no longer requires"),
        ("lock", {*old.extra_locked_names} - {*new.extra_locked_names}, "no longer locks"),
        ("drafts", newly_unlocked_targets, "makes a draft of the locked target"),
        ("ignore", {*new.ignore} - {*old.ignore}, "now ignores"),
        ("checkers", {*old.checkers} - {*new.checkers}, "no longer runs the checker"),
        (
            "require-update",
            {"false"} if old.require_current_baseline > new.require_current_baseline else set(),
            "sets `require-update` to",
        ),
    )
    rule = RuleId.POLICY_CHANGED
    return [
        Violation(
            rule, key, POLICY_FILE, "", value, RootCause(rule, "policy", POLICY_FILE, f"the policy {verb} `{value}`")
        )
        for key, values, verb in relaxations
        for value in sorted(values)
    ]


def revert_policy_changes(policy: Policy, violations: Iterable[Violation]) -> Policy:
    """Return `policy` without the relaxations in `violations`."""
    values = defaultdict(set)
    for violation in violations:
        values[violation.name].add(violation.new_state)
    return Policy(
        allowed_axioms=tuple(axiom for axiom in policy.allowed_axioms if axiom not in values["allowed-axioms"]),
        require=(*policy.require, *sorted(values["require"])),
        extra_locked_names=(*policy.extra_locked_names, *sorted(values["lock"])),
        unlocked_targets=tuple(name for name in policy.unlocked_targets if name not in values["drafts"]),
        ignore=tuple(pattern for pattern in policy.ignore if pattern not in values["ignore"]),
        require_current_baseline=policy.require_current_baseline or bool(values["require-update"]),
        checkers=(*policy.checkers, *sorted(values["checkers"])),
        target_by_solution_file=policy.target_by_solution_file,
    )
