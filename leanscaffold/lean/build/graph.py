"""The modules that a run builds and checks: those of the workspace and of untrusted dependencies.

A trusted module is one of Lean itself, or of the unedited Mathlib and its dependencies. It is not rebuilt or replayed.
An `ElaborationEffect` flags what a module's code may do when it is elaborated, such as reading files.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import or_
from pathlib import Path

from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.build.configuration import LakeConfiguration
from leanscaffold.lean.runner.artifacts import get_artifact_prefix
from leanscaffold.syntax.effects import NO_EFFECT, ElaborationEffect, find_effects
from leanscaffold.syntax.names import split_name
from leanscaffold.util.graphs import find_reachable
from leanscaffold.workspace.lakefile import Lakefile
from leanscaffold.workspace.module_graph import (
    ModuleGraph,
    SourceFile,
    read_imports,
    read_source_file,
    sort_by_imports,
)


@dataclass(frozen=True)
class Package:
    directory: Path
    lakefile: Lakefile
    is_unedited_checkout: bool = False

    @cached_property
    def library_directory(self) -> Path:
        return self.lakefile.get_build_directory(self.directory, self.lakefile.lean_lib_dir)

    @cached_property
    def ir_directory(self) -> Path:
        return self.lakefile.get_build_directory(self.directory, self.lakefile.ir_dir)


@dataclass(frozen=True)
class BuildModule:
    name: str
    source: SourceFile
    package: Package
    direct_imports: tuple[str, ...]

    @cached_property
    def artifact_prefix(self) -> str:
        return get_artifact_prefix(self.package.library_directory, self.name)

    @cached_property
    def ir_prefix(self) -> str:
        return get_artifact_prefix(self.package.ir_directory, self.name)

    @cached_property
    def own_elaboration_effects(self) -> ElaborationEffect:
        return find_effects(self.source.text)


class BuildGraph:
    """The `required_modules` of a workspace with all that they import, except the trusted modules."""

    def __init__(
        self, workspace: ModuleGraph, configuration: LakeConfiguration, required_modules: Iterable[str]
    ) -> None:
        self.workspace_graph, self._configuration = workspace, configuration
        self.root_package = Package(workspace.root, workspace.lakefile)
        dependencies = configuration.dependencies
        self.packages = [self.root_package]
        self.packages += [
            Package(Path(p.directory), p.lakefile, p.is_unedited_checkout) for p in dependencies if p.lakefile
        ]
        library_directories = {package.library_directory for package in self.packages}
        self.trusted_directories = [d for d in configuration.search_path if Path(d) not in library_directories]
        self.modules: dict[str, BuildModule] = {}
        self._locate_module = cache(self._find_module)
        self.is_trusted_module = cache(self._is_trusted_module)
        find_reachable(required_modules, self._add_module)
        self.imports = {n: [i for i in m.direct_imports if i in self.modules] for n, m in self.modules.items()}
        self.import_order = sort_by_imports(dict(sorted(self.imports.items())))
        self._effects: dict[bool, dict[str, ElaborationEffect]] = {}

    def _add_module(self, name: str) -> tuple[str, ...]:
        if module := self._locate_module(name):
            self.modules[name] = module
        return module.direct_imports if module else ()

    def _find_module(self, name: str) -> BuildModule | None:
        if source := self.workspace_graph.sources.get(name):
            return BuildModule(name, source, self.root_package, self.workspace_graph.direct_imports[name])
        for package in self.packages:
            if location := package.lakefile.locate_module(package.directory, name):
                source = read_source_file(self.workspace_graph.root, location)
                return BuildModule(name, source, package, read_imports(source.text))
        return None

    def _is_trusted_module(self, name: str) -> bool:
        """Return whether Lean's libraries or a trusted package provide `name`."""
        olean = Path(get_artifact_prefix(self._configuration.search_path[-1], name) + ".olean")
        return olean.is_file() or self._has_trusted_source(name)

    def list_trusted_package_imports(self) -> list[str]:
        """Return the direct imports of these modules that a trusted package provides, which excludes Lean's own."""
        names = {name for module in self.modules.values() for name in module.direct_imports} - self.modules.keys()
        return sorted(filter(self._has_trusted_source, names))

    def _has_trusted_source(self, name: str) -> bool:
        paths = (
            get_artifact_prefix(source_directory, name) + ".lean"
            for source_directory in self._configuration.trusted_source_path
        )
        return any(map(os.path.isfile, paths))

    def find_missing_imports(self, direct_imports: Iterable[str]) -> list[str]:
        """Return the imports that no source provides. A compiled file that was left over does not count."""
        return [name for name in direct_imports if name not in self.modules and not self.is_trusted_module(name)]

    def check_library_shadowing(self) -> None:
        """Raise if left-over compiled files hide a trusted library, since Lean takes the first directory it finds."""
        trusted_roots = {name.partition(".")[0] for d in self.trusted_directories for name in _list_directory(Path(d))}
        for package in self.packages:
            for name in _list_directory(package.library_directory):
                root_name = name.partition(".")[0]
                if root_name in trusted_roots and not _has_module_with_root(package, root_name):
                    path = os.path.relpath(package.library_directory / name, self.workspace_graph.root)
                    message = f"no source produces this, and it would replace the library {root_name}"
                    raise EnvironmentFailure(message, file=path, hint="Delete it, or run `lake clean` in its package.")

    def get_import_closure(self, names: Iterable[str]) -> set[str]:
        return find_reachable(names, self.imports.__getitem__)

    def get_elaboration_effects(self, name: str, *, include_unedited_checkouts: bool = True) -> ElaborationEffect:
        """Return the effects of the module `name` and of the modules of this graph that it imports."""
        if include_unedited_checkouts not in self._effects:
            effects: dict[str, ElaborationEffect] = {}
            for module in map(self.modules.__getitem__, self.import_order):
                own_elaboration_effects = (
                    module.own_elaboration_effects
                    if include_unedited_checkouts or not module.package.is_unedited_checkout
                    else NO_EFFECT
                )
                effects[module.name] = reduce(
                    or_, (effects[imported] for imported in self.imports[module.name]), own_elaboration_effects
                )
            self._effects[include_unedited_checkouts] = effects
        return self._effects[include_unedited_checkouts][name]

    def is_in_workspace(self, name: str) -> bool:
        return name in self.modules and name in self.workspace_graph.sources

    def get_leading_trusted_imports(self, direct_imports: Iterable[str]) -> tuple[str, ...]:
        """Return the trusted imports that Lean loads before the first module of this graph."""
        trusted_imports: dict[str, None] = {}
        remaining_imports, visited = iter(direct_imports), set()
        while (name := next(remaining_imports, None)) and name not in visited:
            if name in self.modules:
                visited.add(name)
                remaining_imports = iter(self.modules[name].direct_imports)
            else:
                trusted_imports[name] = None
        return tuple(trusted_imports)


def _list_directory(directory: Path) -> list[str]:
    return [path.name for path in directory.iterdir()] if directory.is_dir() else []


def _has_module_with_root(package: Package, root_name: str) -> bool:
    return any(split_name(name)[0] == root_name for name in package.lakefile.locate_modules(package.directory))
