"""A storable form of a report and its locks whose size is linear in the number of declarations and dependencies.

In a chain of N lemmas with sorries, the `blocked_by` lists have N * N / 2 names in total. Each list is therefore stored
as a union of shorter lists and a few additional names.

A blocker is a name in `blocked_by`: a declaration with a sorry or an error.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from itertools import compress
from typing import NamedTuple, cast, overload

from leanscaffold.model.report import Lock, Ref, Report

MAX_INLINE_BLOCKERS = 16
_BIT_VALUES = bytes.maketrans(b"01", b"\0\1")


class PackedReport(NamedTuple):
    report: Report  # without the `blocked_by` lists that exceed MAX_INLINE_BLOCKERS
    blocker_names: list[str]  # sorted
    blocker_sets: list[tuple[list[int], list[int]]]  # indexes of earlier sets, and indexes into `blocker_names`
    set_indexes: list[tuple[int, int]]  # the index of a declaration, and that of its set
    locks: list[tuple[Ref, str, str, int, str]]  # a `Lock`, with an index into `definition_tables`
    definition_tables: list[list[tuple[Ref, str]]]


class NameBitset(Sequence[str]):
    """A subsequence of `names` that takes one bit for each name. It compares equal to the same tuple."""

    __slots__ = ("_bits", "_names")

    def __init__(self, names: Sequence[str], bits: int) -> None:
        self._names, self._bits = names, bits

    def __len__(self) -> int:
        return self._bits.bit_count()

    def __iter__(self) -> Iterator[str]:
        return compress(self._names, f"{self._bits:b}"[::-1].encode().translate(_BIT_VALUES))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | NameBitset) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


def pack_report(report: Report, locks: Mapping[Ref, Lock]) -> PackedReport:
    """Convert `report` and `locks` to a value that msgspec can store."""
    declarations = list(report.declarations)
    long_lists = {
        index: declaration.blocked_by
        for index, declaration in enumerate(declarations)
        if len(declaration.blocked_by) > MAX_INLINE_BLOCKERS
    }
    names = sorted(set[str]().union(*long_lists.values()))
    name_indexes = {name: index for index, name in enumerate(names)}
    by_ref = {Ref(declarations[index].file, declarations[index].name): names for index, names in long_lists.items()}
    blocker_sets: list[tuple[list[int], list[int]]] = []
    indexes_by_content: dict[Sequence[str], int] = {}
    set_indexes = []
    for index, blockers in sorted(long_lists.items(), key=lambda item: len(item[1])):
        if blockers not in indexes_by_content:
            # `rests_on` has the direct dependencies that are not `proved`.
            candidates = (by_ref.get(ref, ()) for ref in declarations[index].rests_on)
            remaining = set(blockers)
            subsets = [other for other in candidates if other in indexes_by_content and remaining.issuperset(other)]
            remaining.difference_update(*subsets)
            indexes_by_content[blockers] = len(blocker_sets)
            blocker_sets.append(
                ([indexes_by_content[subset] for subset in subsets], sorted(name_indexes[name] for name in remaining))
            )
        set_indexes.append((index, indexes_by_content[blockers]))
        declarations[index] = replace(declarations[index], blocked_by=())

    # Most targets share one table.
    tables = {id(lock.definition_hashes): lock.definition_hashes for lock in locks.values()}
    table_indexes = {object_id: index for index, object_id in enumerate(tables)}
    packed_locks = [
        (ref, lock.combined_hash, lock.statement_hash, table_indexes[id(lock.definition_hashes)], lock.dependency_hash)
        for ref, lock in locks.items()
    ]
    packed_tables = [list(table.items()) for table in tables.values()]
    stripped_report = replace(report, declarations=tuple(declarations))
    return PackedReport(stripped_report, names, blocker_sets, set_indexes, packed_locks, packed_tables)


def unpack_report(packed: PackedReport, *, use_bitsets: bool = False) -> tuple[Report, dict[Ref, Lock]]:
    """Return the report and the locks that `pack_report` received.

    With `use_bitsets`, a long `blocked_by` is a `NameBitset` instead of a tuple. To encode one, pass `enc_hook=tuple`.
    """
    bitsets: list[int] = []
    for subset_indexes, name_indexes in packed.blocker_sets:
        bits = sum(1 << index for index in name_indexes)
        for index in subset_indexes:
            bits |= bitsets[index]
        bitsets.append(bits)
    views = (NameBitset(packed.blocker_names, bits) for bits in bitsets)
    blocker_lists = [cast(tuple[str, ...], view) if use_bitsets else tuple(view) for view in views]
    declarations = list(packed.report.declarations)
    for index, set_index in packed.set_indexes:
        declarations[index] = replace(declarations[index], blocked_by=blocker_lists[set_index])

    tables = [frozendict(table) for table in packed.definition_tables]
    locks = {
        ref: Lock(digest, statement_hash, tables[table_index], dependency_hash)
        for ref, digest, statement_hash, table_index, dependency_hash in packed.locks
    }
    return replace(packed.report, declarations=tuple(declarations)), locks
