"""The files of a workspace in the working tree, git's index or a commit. Each is read and parsed at most once."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from leanscaffold.gate.parsed_file import ParsedFile
from leanscaffold.layout import get_file_slug
from leanscaffold.model.outline import Outline
from leanscaffold.model.policy import Policy
from leanscaffold.util.files import read_regular_file
from leanscaffold.util.hashing import find_files
from leanscaffold.vcs.repository import Repository
from leanscaffold.workspace.solutions import find_solution_target


class FileTree(ABC):
    def __init__(
        self, repository: Repository | None, texts: Mapping[str, str], outlines: Mapping[str, Outline] = frozendict()
    ) -> None:
        self.repository = repository
        self._outlines = outlines
        self._texts = dict(texts)
        self._parsed_files: dict[str, ParsedFile] = {}

    @abstractmethod
    def read_bytes(self, file: str) -> bytes | None:
        """Return the content of `file`, or None if it does not exist."""

    @abstractmethod
    def _list_lean_files(self) -> Iterable[str]:
        """List the Lean files of the workspace, except in hidden directories."""

    @cached_property
    def files(self) -> Collection[str]:
        return set(self._list_lean_files())

    @cached_property
    def has_theorem_files(self) -> bool:
        return any(get_file_slug("theorem", file) for file in self.files)

    def read_text(self, file: str) -> str:
        """Return the text of `file`, or "" if it does not exist. Invalid UTF-8 is replaced; Lean reports it."""
        if file not in self._texts:
            self._texts[file] = (self.read_bytes(file) or b"").decode(errors="replace")
        return self._texts[file]

    def parse_file(self, file: str) -> ParsedFile:
        parsed_file = self._parsed_files.get(file)
        if parsed_file is None:
            parsed_file = self._parsed_files[file] = ParsedFile(self.read_text(file), self._outlines.get(file))
        return parsed_file

    def index_declarations(self, files: Iterable[str]) -> dict[str, list[str]]:
        """Map each declaration's name, or an anonymous instance's hash, to those of `files` that declare it."""
        files_by_declaration = defaultdict(list)
        for file in sorted(files):
            for name_or_hash in self.parse_file(file).declarations:
                files_by_declaration[name_or_hash].append(file)
        return files_by_declaration

    def find_target_file(self, file: str, policy: Policy) -> str | None:
        """Return the theorem file that `file` is a solution of, or None. `policy` can assign it one."""
        if get_file_slug("theorem", file) or get_file_slug("definition", file):
            return None
        return find_solution_target(file, self.read_text(file), self.files, policy)


class WorkingTree(FileTree):
    def __init__(
        self,
        root: Path,
        repository: Repository | None,
        texts: Mapping[str, str] = frozendict(),
        outlines: Mapping[str, Outline] = frozendict(),
    ) -> None:
        """Open the files under `root`. `texts` override their content, and `outlines` are `texts` already parsed."""
        super().__init__(repository, texts, outlines)
        self._root = root

    def read_bytes(self, file: str) -> bytes | None:
        return read_regular_file(f"{self._root}{os.sep}{file}")

    def _list_lean_files(self) -> Iterable[str]:
        prefix_length = len(str(self._root).rstrip(os.sep)) + 1
        return (path[prefix_length:].replace(os.sep, "/") for path in find_files(str(self._root), (".lean",)))


class GitTree(FileTree):
    """The files of git's index or of a commit."""

    repository: Repository

    def __init__(self, repository: Repository, object_ids: Mapping[str, str]) -> None:
        """Open the files in `object_ids`, which maps each path to a git blob."""
        super().__init__(repository, {})
        self._object_ids = object_ids

    def read_bytes(self, file: str) -> bytes | None:
        object_id = self._object_ids.get(file)
        return None if object_id is None else self.repository.read_blob(object_id)

    def _list_lean_files(self) -> Iterable[str]:
        return [file for file in self._object_ids if file.endswith(".lean") and file[0] != "." and "/." not in file]


def open_head_tree(repository: Repository | None) -> GitTree | None:
    """Return the files of the commit HEAD, or None if there is no such commit."""
    commit = repository and repository.resolve_commit("HEAD")
    return GitTree(repository, repository.list_commit_files(commit)) if repository and commit else None
