"""The files that a report depends on, so that a long-running process can detect a stale report."""

from pathlib import Path

from leanscaffold.cache.store import WorkspaceCache, get_code_version
from leanscaffold.config import Config
from leanscaffold.layout import LAKEFILES, MANIFEST_FILE, OVERRIDES_FILE, POLICY_FILE, TOOLCHAIN_FILE
from leanscaffold.lean.build.configuration import LakeConfiguration, get_input_suffixes
from leanscaffold.lean.build.inputs import ExternalInputs
from leanscaffold.util.hashing import FileStat, stat_file, stat_files


def record_input_paths(workspace_cache: WorkspaceCache, inputs: ExternalInputs) -> None:
    """Add the files in `inputs` to those that modules of this workspace are known to read."""
    known_files = workspace_cache.load_value("read-files", "", set[str]) or set()
    if not known_files.issuperset(inputs.files):
        workspace_cache.save_value("read-files", "", known_files.union(inputs.files))


def stat_input_files(root: Path, config: Config) -> dict[str, FileStat | None]:
    """Return the metadata of every file that the last run in `root` depended on, and of any new source."""
    workspace_cache = WorkspaceCache(root, config.cache_directory)
    stats = stat_files(str(root), (".lean", *LAKEFILES, MANIFEST_FILE, POLICY_FILE, TOOLCHAIN_FILE))
    stats[str(root / OVERRIDES_FILE)] = stat_file(root / OVERRIDES_FILE)
    configuration = workspace_cache.load_value("configuration", get_code_version(), LakeConfiguration)
    for package in configuration.dependencies if configuration else ():
        if package.lakefile:
            stats |= stat_files(package.directory, get_input_suffixes(package.directory), skip=str(root))
    read_files = (
        path
        for path in workspace_cache.load_value("read-files", "", set[str]) or ()
        if not Path(path).is_relative_to(root / ".lake")
    )
    return stats | {path: stat_file(path) for path in read_files}
