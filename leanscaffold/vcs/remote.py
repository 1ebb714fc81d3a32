"""Read, clone and inspect the git repositories of dependencies."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote
lazy import subprocess
lazy import tempfile

import msgspec

from leanscaffold.errors import EnvironmentFailure, InputError
lazy from leanscaffold.vcs.command import run_git

_CONNECT_TIMEOUT = 20  # seconds
_GIT_SETTINGS = ("advice.detachedHead=false", "http.lowSpeedLimit=100", "http.lowSpeedTime=60", "gc.auto=0")


class Commit(msgspec.Struct, frozen=True):
    id: str  # 40 hex digits
    files: dict[str, bytes]  # the requested files that exist in this commit


def is_full_hash(revision: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}", revision) is not None


def is_hash(revision: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{4,40}", revision) is not None


def is_revision(revision: str) -> bool:
    """Return whether `revision` has the syntax of a hash, a branch or a tag."""
    return re.fullmatch(r"\w[\w./+-]*", revision) is not None


def get_local_path(url: str) -> Path | None:
    """Return the path that `url` names, or None if reading it needs the network."""
    if url.startswith("file://"):
        return Path(unquote(re.sub(r"^file://[^/]*(/(?=[A-Za-z]:))?", "", url)))
    return None if re.match(r"[^/\\]{2,}:", url) else Path(url)


def read_commit(url: str, revision: str, file_names: Iterable[str]) -> Commit | None:
    """Return the top-level `file_names` at `revision`, or None if the repository has no such commit."""
    if not is_revision(revision):
        raise InputError(f"{revision!r} is not a commit, branch or tag")
    if directory := get_local_path(url):
        if not any((directory / name).exists() for name in (".git", "HEAD")):
            raise InputError(f"{url} is not a git repository")
        commit = _resolve_commit(directory, revision)
        return _read_files(directory, commit, file_names) if commit else None
    with tempfile.TemporaryDirectory(prefix="leanscaffold-", ignore_cleanup_errors=True) as temp_directory:
        directory = Path(temp_directory)
        _run_git_checked(directory, "init", "--quiet", "--bare")
        _run_git_checked(directory, "remote", "add", "--", "origin", url)
        commit = _fetch_commit(directory, url, revision)
        return _read_files(directory, commit, file_names) if commit else None


def _fetch_commit(directory: Path, url: str, revision: str) -> str | None:
    """Fetch `revision` without its files, which git downloads when they are read. Return its full hash."""
    refs = _list_refs(directory, url, revision, f"{revision}^{{}}")
    ref_names = [revision, f"refs/tags/{revision}^{{}}", f"refs/tags/{revision}", f"refs/heads/{revision}"]
    commit = next((refs[name] for name in ref_names if name in refs), revision)
    if not is_hash(commit):
        return None
    if is_full_hash(commit) and _try_git(directory, "fetch", "--depth=1", "--filter=blob:none", "origin", commit):
        return _resolve_commit(directory, commit)
    # No server expands an abbreviated hash, so fetch the list of commits: first the default branch, then all others.
    for refspecs in (["--no-tags", "HEAD"], ["--tags", "+refs/heads/*:refs/remotes/origin/*"]):
        arguments = ("fetch", "--quiet", "--filter=tree:0", "origin", *refspecs)
        _run_git_checked(directory, *arguments, error_prefix=f"could not fetch {url}")
        if full_hash := _resolve_commit(directory, commit):
            return full_hash
    return None


def _list_refs(directory: Path, url: str, *patterns: str) -> dict[str, str]:
    """Map each remote ref that matches `patterns` to its hash. Unlike a fetch, this fails fast without a network."""
    output = _run_git_checked(
        directory, "ls-remote", "origin", *patterns, error_prefix=f"could not reach {url}", timeout=_CONNECT_TIMEOUT
    )
    return {name: commit for commit, name in (line.split("\t") for line in output.decode().splitlines())}


def _resolve_commit(directory: Path, revision: str) -> str | None:
    result = _run_git_with_settings(directory, "rev-parse", "--verify", f"{revision}^{{commit}}")
    if b"is ambiguous" in result.stderr and result.returncode:
        raise InputError(f"more than one commit starts with {revision}", hint="Pass more digits with --mathlib.")
    return None if result.returncode else result.stdout.decode().strip()


def _read_files(directory: Path, commit: str, file_names: Iterable[str]) -> Commit:
    output = _run_git_checked(directory, "ls-tree", "-z", "--name-only", commit, "--", *file_names)
    names = filter(None, output.decode().split("\0"))
    return Commit(commit, {name: _run_git_checked(directory, "cat-file", "blob", f"{commit}:{name}") for name in names})


def clone_commit(url: str, commit: str, directory: Path, *, with_history: bool) -> None:
    """Clone `url` at `commit` into the new `directory`, as Lake would."""
    directory.mkdir(parents=True)
    _run_git_checked(directory, "init", "--quiet")
    _run_git_checked(directory, "remote", "add", "--", "origin", url)
    _list_refs(directory, url, "HEAD")
    if with_history or not _try_git(directory, "fetch", "--depth=1", "origin", commit):
        _run_git_checked(directory, "fetch", "--quiet", "--tags", "origin", error_prefix=f"could not fetch {url}")
        if not _resolve_commit(directory, commit):  # It is on no branch.
            _run_git_checked(
                directory, "fetch", "--quiet", "origin", commit, error_prefix=f"{url} has no commit {commit}"
            )
    reset_to_commit(directory, commit)


def reset_to_commit(directory: Path, commit: str) -> None:
    """Check out `commit`, and discard all changes to tracked files. The caller must check for edits first."""
    _run_git_checked(directory, "checkout", "--quiet", "--force", "--detach", commit, "--")


def read_head(directory: Path) -> str | None:
    """Return the commit that is checked out in `directory`, or None if that is not the root of a repository."""
    head_file = directory / ".git" / "HEAD"
    if head_file.is_file() and is_full_hash(detached_head := head_file.read_text(errors="replace").strip()):
        return detached_head
    return _resolve_commit(directory, "HEAD") if (directory / ".git").exists() else None


def list_changed_files(directory: Path, *patterns: str) -> dict[str, bool]:
    """Map each file that differs from the checked-out commit to whether its only change is a deletion."""
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames")
    output = _run_git_checked(directory, "--no-optional-locks", "status", *options, "--", *patterns)
    # A file that was removed from the index only has two records. The later one says that it is untracked.
    return {
        os.fsdecode(status_record[3:]): status_record[:2].strip() == b"D"
        for status_record in output.split(b"\0")
        if status_record
    }


def has_stash(directory: Path) -> bool:
    return _try_git(directory, "rev-parse", "--verify", "--quiet", "refs/stash")


def _try_git(directory: Path, *arguments: str) -> bool:
    return _run_git_with_settings(directory, *arguments).returncode == 0


def _run_git_checked(directory: Path, *arguments: str, error_prefix: str = "", timeout: float | None = None) -> bytes:
    """Return the standard output of a git command, or raise `EnvironmentFailure`."""
    error_prefix = error_prefix or f"git failed in {directory}"
    try:
        result = _run_git_with_settings(directory, *arguments, timeout=timeout)
    except subprocess.TimeoutExpired as error:
        raise EnvironmentFailure(f"{error_prefix}: timed out after {timeout} seconds") from error
    if result.returncode:
        raise EnvironmentFailure(f"{error_prefix}: {result.stderr.decode(errors='replace').strip()[-1000:]}")
    return result.stdout


def _run_git_with_settings(
    directory: Path, *arguments: str, timeout: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    options = (option for setting in _GIT_SETTINGS for option in ("-c", setting))
    return run_git(directory, *options, *arguments, timeout=timeout)
