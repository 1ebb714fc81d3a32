"""Read a workspace's files from git's index and from commits, and find its hooks directory."""

import os
import re
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Self

lazy import git

from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.vcs.command import open_git
from leanscaffold.vcs.tracked import find_repository_root


def get_workspace_prefix(root: Path) -> str:
    """Return the path of `root` in its repository with a trailing `/`, or an empty string for the top level."""
    return "".join(f"{part}/" for part in root.relative_to(find_repository_root(root) or root).parts)


class Repository:
    """The git repository of a workspace. Paths are relative to the workspace, so some start with `../`."""

    def __init__(self, repository_root: Path, root: Path) -> None:
        self._root = repository_root
        self.prefix = get_workspace_prefix(root)
        # In a hook, git's variables name the index being committed, relative to the repository root.
        self._git = open_git(repository_root)

    @classmethod
    def find_enclosing(cls, root: Path) -> Self | None:
        """Return the repository that contains the workspace at `root`, if any."""
        repository_root = find_repository_root(root)
        return None if repository_root is None else cls(repository_root, root)

    @classmethod
    def require_enclosing(cls, root: Path, feature: str) -> Self:
        """Return the repository that contains `root`, or raise an `InputError` that names `feature`."""
        if repository := cls.find_enclosing(root):
            return repository
        raise InputError(f"{feature} needs a git repository, and {root} is not in one", hint="Run `git init`.")

    def _run_git(self, *arguments: str, allow_exit_code_1: bool = False) -> str | None:
        """Return the output of a git command. With `allow_exit_code_1`, that exit code gives None."""
        exit_code, stdout, stderr = self._git.execute(
            ["git", *arguments], with_extended_output=True, with_exceptions=False, stdout_as_string=False
        )
        if exit_code and not (allow_exit_code_1 and exit_code == 1):
            raise EnvironmentFailure(f"`git {arguments[0]}` failed: {stderr}")
        return None if exit_code else os.fsdecode(stdout)

    def _read_nul_separated_output(self, command: str, *arguments: str) -> list[str]:
        return (self._run_git(command, "-z", *arguments) or "").split("\0")[:-1]

    def _make_workspace_relative(self, path: str) -> str:
        return path[len(self.prefix) :] if path.startswith(self.prefix) else "../" * self.prefix.count("/") + path

    @cached_property
    def index(self) -> dict[str, str]:
        """The object id of each regular file in the index."""
        records = [
            record.partition("\t")
            for record in self._read_nul_separated_output("ls-files", "--stage")
            if record.startswith("100")
        ]
        return {self._make_workspace_relative(path): metadata[7:-2] for metadata, _, path in records}

    def list_staged_files(self) -> set[str]:
        """Return the paths that the next commit adds, changes or deletes. A rename gives both of its paths."""
        return set(
            map(
                self._make_workspace_relative,
                self._read_nul_separated_output("diff", "--cached", "--name-only", "--no-renames", "--no-relative"),
            )
        )

    def find_files_by_name(self, name: str, *, tracked: bool) -> list[str]:
        """Return the `tracked` files called `name`, or else those that `git add .` in the workspace would add."""
        options = ("--cached",) if tracked else ("--others", "--exclude-standard")
        escaped_prefix = "" if tracked else re.sub(r"[*?\[\\]", r"\\\g<0>", self.prefix)
        return list(
            map(
                self._make_workspace_relative,
                self._read_nul_separated_output("ls-files", *options, "--", f":(glob,icase){escaped_prefix}**/{name}"),
            )
        )

    def read_blob(self, object_id: str) -> bytes:
        """Return the content of the file object `object_id`."""
        process = self._object_reader.proc
        assert process and process.stdin and process.stdout
        process.stdin.write(f"{object_id}\n".encode())
        process.stdin.flush()
        header = process.stdout.readline().split()
        if header[1:2] == [b"blob"] and len(data := process.stdout.read(int(header[2]) + 1)) > int(header[2]):
            return bytes(data[:-1])
        raise EnvironmentFailure(f"git cannot read the object {object_id}")

    @cached_property
    def _object_reader(self) -> git.Git.AutoInterrupt:
        """One git process for all reads. GitPython's `get_object_data` needs git 2.52."""
        return self._git.execute(["git", "cat-file", "--batch"], istream=subprocess.PIPE, as_process=True)

    def resolve_commit(self, revision: str) -> str | None:
        """Return the full hash of `revision`, or None if it names no commit."""
        name = f"{revision}^{{commit}}"
        return self._run_git("rev-parse", "--verify", "--quiet", "--end-of-options", name, allow_exit_code_1=True)

    def is_shallow(self) -> bool:
        return self._run_git("rev-parse", "--is-shallow-repository") == "true"

    def is_ancestor_of_head(self, commit: str) -> bool:
        """Return whether `commit` is an ancestor of HEAD."""
        head = self.resolve_commit("HEAD")
        return (
            head is not None
            and self._run_git("merge-base", "--is-ancestor", commit, head, allow_exit_code_1=True) is not None
        )

    def list_commit_files(self, commit: str) -> dict[str, str]:
        """Map each file of `commit` to its object id."""
        records = (record.partition("\t") for record in self._read_nul_separated_output("ls-tree", "-r", commit))
        return {self._make_workspace_relative(path): metadata.split()[2] for metadata, _, path in records}

    def get_hooks_directory(self) -> Path:
        """Return the directory of git's hooks. It respects `core.hooksPath`, and worktrees share it."""
        return self._root / (self._run_git("rev-parse", "--git-path", "hooks") or "")
