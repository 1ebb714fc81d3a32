"""Match the declarations of two baselines across moves and renames."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from leanscaffold.gate.baseline import Baseline, DeclarationEntry
from leanscaffold.layout import get_file_slug

type DeclarationPair = tuple[DeclarationEntry | None, DeclarationEntry]


class DeclarationMatching(NamedTuple):
    # Each new entry with its old one. A rename that keeps the proof counts as a new declaration, and has None.
    pairs: list[DeclarationPair]
    unpaired: list[DeclarationEntry]  # the old entries that are in no pair
    removed: list[DeclarationEntry]  # the proved ones among those that were not renamed either


class SolutionFiles:
    """The files that are solutions by their name, or according to some baselines."""

    def __init__(self, *baselines: Baseline) -> None:
        self._recorded = {solution.file for baseline in baselines for solution in baseline.solutions}

    def __contains__(self, file: str) -> bool:
        return file in self._recorded or get_file_slug("solution", file) is not None

    def allows_move(self, name: str, source_file: str, destination_file: str) -> bool:
        """Return whether `name` in both files can be one declaration. Unrelated solutions reuse each other's names."""
        in_solutions = (source_file in self, destination_file in self)
        return not (any(in_solutions) if name == "solution" else all(in_solutions))


def get_short_name(name: str) -> str:
    return name.rpartition(".")[2]


def is_proof_regression(old: DeclarationEntry, new: DeclarationEntry) -> bool:
    """Return whether `old` was proved, and `new` is unproved or has stopped being a theorem."""
    return old.status == "proved" and (new.status != "proved" or is_theorem_replaced(old, new))


def is_theorem_replaced(old: DeclarationEntry, new: DeclarationEntry) -> bool:
    """Return whether a theorem became another kind of declaration. One with the same type still proves it."""
    has_same_type = bool(old.signature_hash) and old.signature_hash == new.signature_hash
    return old.kind == "theorem" and new.kind not in ("theorem", "") and not has_same_type


def match_declarations(old: Baseline, new: Baseline) -> DeclarationMatching:
    """Match by file and name, then by name, and then a proved declaration by its signature or its short name."""
    unmatched = {(entry.file, entry.name): entry for entry in old.declarations}
    pairs: list[DeclarationPair] = []
    added = []
    for entry in new.declarations:
        if old_entry := unmatched.pop((entry.file, entry.name), None):
            pairs.append((old_entry, entry))
        else:
            added.append(entry)
    solution_files = SolutionFiles(old, new)
    added.sort(key=lambda entry: entry.status != "proved")  # so that a proof is matched with a proof if possible
    moved = _match_by_key(unmatched.values(), added, lambda entry: entry.name, solution_files)
    missing = set(unmatched.values()).difference(moved.values())

    removed = sorted(entry for entry in missing if entry.status == "proved" and entry.name != "solution")
    renamed: dict[DeclarationEntry, DeclarationEntry] = {}
    for get_key in _RENAME_KEY_FUNCTIONS:
        candidates = [entry for entry in added if entry not in moved and entry not in renamed] if removed else []
        renamed |= _match_by_key(removed, candidates, get_key, solution_files)
        removed = sorted(set(removed).difference(renamed.values()))
    regressed = {entry: old_entry for entry, old_entry in renamed.items() if is_proof_regression(old_entry, entry)}
    pairs += [(moved.get(entry) or regressed.get(entry), entry) for entry in added]
    return DeclarationMatching(pairs, sorted(missing.difference(regressed.values())), removed)


_RENAME_KEY_FUNCTIONS: tuple[Callable[[DeclarationEntry], Hashable], ...] = (
    lambda entry: entry.signature_hash and (entry.signature_hash, get_short_name(entry.name)),
    lambda entry: entry.kind == "theorem" and entry.signature_hash,  # many definitions share a type
    lambda entry: (entry.file, get_short_name(entry.name)),
)


def _match_by_key(
    old_entries: Iterable[DeclarationEntry],
    new_entries: Sequence[DeclarationEntry],
    get_key: Callable[[DeclarationEntry], Hashable],
    solution_files: SolutionFiles,
) -> dict[DeclarationEntry, DeclarationEntry]:
    """Map new entries to old ones with the same truthy `get_key` result, proved ones first."""
    # A location is a file, or whether the file is a solution.
    by_location: dict[tuple[Hashable, str | bool], list[DeclarationEntry]] = defaultdict(list)
    for entry in sorted(old_entries, key=lambda entry: entry.status == "proved") if new_entries else ():
        if key := get_key(entry):
            by_location[key, entry.file].append(entry)
            by_location[key, entry.file in solution_files].append(entry)
    matches: dict[DeclarationEntry, DeclarationEntry] = {}
    matched: set[DeclarationEntry] = set()
    for entry in new_entries if by_location else ():
        key, candidates = get_key(entry), []
        for location in (entry.file, False, True):
            stack = by_location.get((key, location), [])
            while stack and stack[-1] in matched:
                stack.pop()
            if stack and (location == entry.file or solution_files.allows_move(entry.name, stack[-1].file, entry.file)):
                candidates.append(stack[-1])
        if candidates:
            matches[entry] = max(candidates, key=lambda candidate: candidate.status == "proved")
            matched.add(matches[entry])
    return matches
