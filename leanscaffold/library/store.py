"""Read the files of a library: Formalpedia, or a directory or site with the same layout."""

import contextlib
import functools
import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from leanscaffold.config import Config
from leanscaffold.errors import InputError
from leanscaffold.library.http import FetchError, HttpService, Response
from leanscaffold.vcs.remote import get_local_path
from leanscaffold.workspace.environments import DEFAULT_MATHLIB

FORMALPEDIA_URL = "https://raw.githubusercontent.com/prove2me/formalpedia/HEAD"


class _ManifestCommit(msgspec.Struct):
    mathlib_rev: str
    is_default: bool = False
    theorems: int = 0
    definitions: int = 0


class _Manifest(msgspec.Struct):
    environments: list[_ManifestCommit]


class CommitDirectory(NamedTuple):
    """The part of a library that holds the items of one Mathlib commit."""

    prefix: str  # of its paths: `envs/<commit>/`, or empty
    commit: str | None  # 7 hex digits, if known


class VersionedFile(NamedTuple):
    version: str  # an ETag or a file's size and timestamps; empty if the host provides none
    content: bytes | None  # None if the caller already has this version


def _get_raw_url(url: str) -> str:
    """Convert the URL of a GitHub repository page to the URL that serves its files."""
    match = re.fullmatch(r"https://github\.com/([^/]+/[^/]+?)(?:\.git)?(?:/tree/(.+))?", url)
    return f"https://raw.githubusercontent.com/{match[1]}/{match[2] or 'HEAD'}" if match else url


class LibraryStore:
    """A library root, which contains `envs/<commit>/Theorems/` and so on, or those directories themselves."""

    def __init__(self, location: str | None, config: Config) -> None:
        location = location or config.environment.get("LEANSCAFFOLD_LIBRARY") or FORMALPEDIA_URL
        self.http_service: HttpService | None = None
        if directory := get_local_path(location):
            if not directory.expanduser().is_dir():
                raise InputError(f"the library {location} is not a directory")
            self.root = directory.expanduser().resolve().as_posix()
        elif re.match(r"https?://[^/]", location):
            self.root = _get_raw_url(location.rstrip("/"))
            self.http_service = HttpService(self.root, config, authenticated=False)
        else:
            raise InputError(f"the library {location} is neither a directory nor an http(s) URL")
        self.is_formalpedia = self.root == FORMALPEDIA_URL
        self.name = "Formalpedia" if self.is_formalpedia else re.sub(r"//[^/]*@", "//", location)

    def read_file(self, path: str) -> bytes | None:
        """Return the content of `path`, or None if the library has no such file."""
        file = self.read_changed_file(path, "")
        return file.content if file else None

    def read_changed_file(self, path: str, cached_version: str) -> VersionedFile | None:
        """Read `path` unless it still has `cached_version`. Return None if the library has no such file."""
        if self.http_service is None:
            file = Path(self.root, path)
            if not os.path.isfile(file):  # noqa: PTH113 (`Path.is_file` raises for an overlong name)
                return None
            stat = file.stat()
            version = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            return VersionedFile(version, None if version == cached_version else file.read_bytes())
        header, _, value = cached_version.partition(": ")
        response = self.http_service.send_request(
            f"{self.root}/{quote(path)}", headers={header: value} if value else None
        )
        if response.status == 304 and cached_version:
            return VersionedFile(cached_version, None)
        if response.status not in (200, 404):
            raise FetchError(f"{self.http_service.host} returned HTTP {response.status}")
        return VersionedFile(_get_precondition_header(response), response.body) if response.status == 200 else None

    def get_directories(self, commit: str | None, *, all_commits: bool = False) -> list[CommitDirectory]:
        """Return the directories to search for items of `commit`, or of the default Mathlib commit if it is None."""
        if match := re.search(r"/envs/([0-9a-f]{7})$", self.root):
            if commit and match[1] != commit:
                raise FetchError(f"{self.name} is for Mathlib {match[1]}, not {commit}")
            return [CommitDirectory("", match[1])]
        commits = [commit] if commit else self._short_commits if all_commits else self._short_commits[:1]
        flat_layout = [] if self.is_formalpedia else [CommitDirectory("", None)]
        return [*(CommitDirectory(f"envs/{commit}/", commit) for commit in commits), *flat_layout]

    def estimate_item_count(self, commit: str | None) -> int:
        """Return the number of theorems and definitions that the manifest lists for `commit`, or 0."""
        matching_commits = (
            manifest_commit for manifest_commit in self._manifest_commits if manifest_commit.mathlib_rev[:7] == commit
        )
        return sum(manifest_commit.theorems + manifest_commit.definitions for manifest_commit in matching_commits)

    @functools.cached_property
    def _manifest_commits(self) -> list[_ManifestCommit]:
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.json.decode(self.read_file("MANIFEST.json") or b"", type=_Manifest).environments
        return []

    @functools.cached_property
    def _short_commits(self) -> list[str]:
        """The library's abbreviated Mathlib commits, the default one first."""
        commits = [
            manifest_commit.mathlib_rev[:7]
            for manifest_commit in sorted(
                self._manifest_commits, key=lambda manifest_commit: not manifest_commit.is_default
            )
        ]
        if not commits and self.http_service is None:
            names = sorted(directory.name for directory in Path(self.root).glob("envs/*/"))
            commits = sorted(names, key=lambda name: not DEFAULT_MATHLIB.startswith(name))
        return [commit for commit in commits if re.fullmatch(r"[0-9a-f]{7}", commit)] or [DEFAULT_MATHLIB[:7]]


def _get_precondition_header(response: Response) -> str:
    """Return the header line that makes the next request for the same file conditional."""
    for validator, precondition in (("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")):
        if (value := response.headers.get(validator)) and value.isascii():
            return f"{precondition}: {value}"
    return ""
