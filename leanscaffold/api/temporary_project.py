"""A temporary copy of a project, in which Lean checks new files before they reach the user's workspace."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from copy import replace
from pathlib import Path

from leanscaffold.api.analysis import AnalysisOptions, analyse_workspace
from leanscaffold.cache.paths import resolve_shared_checkout
from leanscaffold.cache.store import WorkspaceCache
from leanscaffold.config import Context
from leanscaffold.errors import InputError
from leanscaffold.layout import LAKEFILES, MANIFEST_FILE, POLICY_FILE, TOOLCHAIN_FILE
from leanscaffold.lean.build.configuration import load_configuration
from leanscaffold.lean.packages.links import resolve_package_url
from leanscaffold.lean.session import Session
from leanscaffold.model.report import Report
from leanscaffold.util.files import write_atomically
from leanscaffold.workspace.manifest import format_manifest, read_effective_manifest
from leanscaffold.workspace.module_graph import ModuleGraph
from leanscaffold.workspace.policy import load_policy


def load_module_graph(root: Path, context: Context) -> ModuleGraph:
    """Read the sources of the workspace at `root`, after installing the packages that it lacks."""
    with Session(root, context) as session:
        return ModuleGraph(root, load_configuration(session).lakefile, load_policy(root))


class TemporaryProject:
    """A Lake project in a temporary directory."""

    def __init__(self, root: Path, context: Context) -> None:
        self.root, self._context = root, context
        self._checked_files: dict[str, str] = {}

    def copy_workspace(self, graph: ModuleGraph, modules: Iterable[str]) -> None:
        """Copy the configuration of a workspace and `modules` with their imports, and share its packages."""
        for file in (*LAKEFILES, TOOLCHAIN_FILE, POLICY_FILE):
            if (graph.root / file).is_file():
                shutil.copyfile(graph.root / file, self.root / file)
        for module in graph.get_import_closure(filter(graph.sources.__contains__, modules)):
            self._write_file(graph.sources[module].file, graph.sources[module].text)
        if manifest := read_effective_manifest(graph.root):
            packages = [
                replace(package, dir=str((graph.root / package.dir).resolve()))
                if package.type == "path"
                else resolve_package_url(package, graph.root)
                for package in manifest.packages
            ]
            (self.root / MANIFEST_FILE).write_text(format_manifest(graph.lakefile.name, packages), encoding="utf-8")
            self._link_packages(graph.root / manifest.packages_directory)

    def _link_packages(self, packages_directory: Path) -> None:
        checkouts, link = list(packages_directory.glob("[!.]*")), self.root / ".lake" / "packages"
        if all(map(resolve_shared_checkout, checkouts)):  # --sandbox mounts only links to the cached Mathlib
            link.mkdir(parents=True)
            for checkout in checkouts:
                (link / checkout.name).symlink_to(checkout.readlink(), target_is_directory=True)
        else:
            link.parent.mkdir()
            link.symlink_to(packages_directory.resolve(), target_is_directory=True)

    def _write_file(self, file: str, text: str) -> None:
        if file.startswith(f"{os.pardir}/"):
            raise InputError("a source outside the workspace's directory cannot be copied for checking", file=file)
        write_atomically(self.root / file, text)

    def check_files(self, files: Mapping[str, str]) -> Report:
        """Replace the files of the previous call with `files`, which maps paths to texts, and report on them."""
        for file in self._checked_files.keys() - files.keys():
            (self.root / file).unlink()
        for file, text in files.items():
            if self._checked_files.get(file) != text:
                self._write_file(file, text)
        self._checked_files = dict(files)
        policy = replace(load_policy(self.root), ignore=())
        return analyse_workspace(self.root, policy, AnalysisOptions(tuple(files)), self._context).report


@contextlib.contextmanager
def open_temporary_project(context: Context) -> Iterator[TemporaryProject]:
    """Yield an empty project. It is deleted afterwards, together with its entry in the user cache."""
    with tempfile.TemporaryDirectory(prefix="leanscaffold-", ignore_cleanup_errors=True) as directory:
        root = Path(directory).resolve()
        try:
            yield TemporaryProject(root, context)
        finally:
            shutil.rmtree(WorkspaceCache(root, context.config.cache_directory).directory, ignore_errors=True)
