"""The files and the baseline that the text rules of `lint` compare."""

from collections.abc import Sequence
from functools import cached_property

import msgspec

from leanscaffold.gate.baseline import Baseline, DeclarationEntry, DefinitionEntry, LockEntry
from leanscaffold.gate.file_tree import FileTree
from leanscaffold.gate.matching import SolutionFiles
from leanscaffold.model.outline import Declaration, Sorry
from leanscaffold.model.policy import Policy


class LintScope(msgspec.Struct, frozen=True, dict=True):
    tree: FileTree
    baseline: Baseline
    policy: Policy
    changed_files: set[str] | None  # None selects all files

    @cached_property
    def files(self) -> list[str]:
        """The changed files that exist."""
        candidates = self.tree.files if self.changed_files is None else self.changed_files
        return sorted(file for file in candidates if file in self.tree.files)

    @cached_property
    def solution_files(self) -> SolutionFiles:
        return SolutionFiles(self.baseline)

    @cached_property
    def target_names(self) -> set[str]:
        return {target.name for target in self.baseline.targets}

    def is_changed(self, file: str) -> bool:
        return self.changed_files is None or file in self.changed_files

    def get_sorry_tokens(self, file: str) -> Sequence[Sorry]:
        return self.tree.parse_file(file).sorry_tokens

    def is_absent_from_recorded_file(self, entry: DeclarationEntry) -> bool:
        """Return whether `entry` has left its file. Unchanged solutions are not read: thousands can share a name."""
        if not self.is_changed(entry.file) and entry.file in self.solution_files:
            return False
        return entry.name_or_instance_hash not in self.tree.parse_file(entry.file).declarations

    def locate_entry(self, entry: LockEntry | DefinitionEntry | DeclarationEntry) -> list[tuple[str, Declaration]]:
        """Return the current declarations of `entry` with their files. Other files are read only after a move."""
        name_or_hash, files = entry.name_or_instance_hash, [entry.file]
        if name_or_hash not in self.tree.parse_file(entry.file).declarations:
            if entry.name in self.target_names:
                return []
            files = self._changed_files_by_declaration.get(name_or_hash) or self._all_files_by_declaration.get(
                name_or_hash, []
            )
        return [(file, syntax) for file in files for syntax in self.tree.parse_file(file).declarations[name_or_hash]]

    @cached_property
    def _changed_files_by_declaration(self) -> dict[str, list[str]]:
        return self.tree.index_declarations(filter(self._is_move_destination, self.files))

    @cached_property
    def _all_files_by_declaration(self) -> dict[str, list[str]]:
        return self.tree.index_declarations(filter(self._is_move_destination, self.tree.files))

    def _is_move_destination(self, file: str) -> bool:
        return file not in self.solution_files and not self.policy.is_ignored(file)
