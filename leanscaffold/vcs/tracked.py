"""List the files that git tracks."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from leanscaffold.errors import EnvironmentFailure
from leanscaffold.vcs.command import run_git


def find_repository_root(directory: Path) -> Path | None:
    return next((parent for parent in [directory, *directory.parents] if (parent / ".git").exists()), None)


def list_tracked_files(
    repository_root: Path, directory_name: str, extra_paths: Sequence[Path]
) -> Iterator[tuple[Path, bool]]:
    """Yield tracked paths, each with whether it is a regular file.

    These are the paths in any directory named `directory_name`, those in `extra_paths`, and the symbolic links
    that are ancestors of `extra_paths`.
    """
    paths = [path.relative_to(repository_root) for path in extra_paths if path.is_relative_to(repository_root)]
    links = {parent for path in paths for parent in path.parents if (repository_root / parent).is_symlink()}
    patterns = [f":(glob,icase)**/{directory_name}", f":(glob,icase)**/{directory_name}/**"]
    patterns += [f":(literal,icase){path.as_posix()}" for path in {*paths, *links}]
    result = run_git(repository_root, "-c", "safe.directory=*", "ls-files", "--stage", "-z", "--", *patterns)
    if result.returncode:
        raise EnvironmentFailure(f"`git ls-files` failed: {result.stderr.decode(errors='replace').strip()}")
    for index_entry in filter(None, result.stdout.split(b"\0")):
        metadata, _, path = index_entry.partition(b"\t")
        yield repository_root / os.fsdecode(path), metadata.startswith(b"100")
