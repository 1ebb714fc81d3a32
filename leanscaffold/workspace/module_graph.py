"""A snapshot of the sources of a workspace, and the imports between them."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import msgspec

from leanscaffold.errors import InputError
from leanscaffold.layout import LAKEFILES, find_lakefile, get_file_slug
from leanscaffold.model.policy import Policy
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import format_lean_name
from leanscaffold.util.graphs import find_reachable
from leanscaffold.util.hashing import SIZE_INDEX, FileStat, find_files, hash_values, stat_file
from leanscaffold.util.text import suggest_names
from leanscaffold.workspace.lakefile import Lakefile, LeanLib, ModuleLocation
from leanscaffold.workspace.solutions import find_solution_target

MAX_SOURCE_BYTES = 64 * 2**20


class SourceFile(msgspec.Struct, frozen=True):
    location: ModuleLocation
    file: str  # relative to the workspace, with `/`
    text: str
    stat: FileStat | None  # taken before the text was read


def read_source_file(root: Path, location: ModuleLocation) -> SourceFile:
    path = os.path.normpath(location.path)
    file, stat = get_relative_file(root, path), stat_file(path)
    if stat and stat[SIZE_INDEX] > MAX_SOURCE_BYTES:
        raise InputError(f"this is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB for a Lean file", file=file)
    # Lean reports a file that is not UTF-8, which affects only that module.
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (called for up to 20,000 files)
        return SourceFile(location, file, stream.read().decode(errors="replace"), stat)


def get_relative_file(root: Path, path: str) -> str:
    file = path.removeprefix(f"{root}{os.sep}")
    return (os.path.relpath(path, root) if file == path else file).replace(os.sep, "/")


def read_imports(text: str) -> tuple[str, ...]:
    """Return the modules that `text` imports directly, with the implicit `Init` unless it says `prelude`."""
    header = read_header(text)
    keywords = text[header.start : header.imports[0].start if header.imports else header.end]
    implicit = () if "prelude" in mask_non_code(keywords) else ("Init",)
    return tuple(dict.fromkeys((*implicit, *(import_clause.module for import_clause in header.imports))))


def sort_by_imports(imports: Mapping[str, Iterable[str]]) -> list[str]:
    """Return each module after its imports. Those in a cycle, or that import one, are left out."""
    sorter, order = TopologicalSorter(imports), list[str]()
    with contextlib.suppress(CycleError):
        sorter.prepare()
    while ready := sorter.get_ready():
        order += ready
        sorter.done(*ready)
    return order


class ModuleGraph:
    def __init__(self, root: Path, lakefile: Lakefile, policy: Policy) -> None:
        self.root, self.lakefile, self.policy = root, lakefile, policy
        self.library_directory = lakefile.get_build_directory(root, lakefile.lean_lib_dir)
        locations = lakefile.locate_modules(root)
        self.sources = {name: read_source_file(root, location) for name, location in sorted(locations.items())}
        self.theorem_module_by_file = {self.sources[name].file: name for name in self.list_modules("theorem")}
        uncovered = [location for location in self._list_files_outside_lakefile() if not self._add_solution(location)]
        self.files_outside_lake_targets = tuple(
            sorted(get_relative_file(root, location.path) for location in uncovered)
        )

    def _list_files_outside_lakefile(self) -> Iterable[ModuleLocation]:
        """Yield the Lean files that the lakefile does not cover, unless they are ignored or in another package."""
        covered = {source.file for source in self.sources.values()}

        @cache
        def is_in_other_package(directory: Path) -> bool:
            return directory != self.root and (bool(find_lakefile(directory)) or is_in_other_package(directory.parent))

        for path in find_files(str(self.root), (".lean",)):
            file = get_relative_file(self.root, path)
            if file in covered or file in LAKEFILES or self.policy.is_ignored(file):
                continue
            if not is_in_other_package(Path(path).parent):
                name = format_lean_name(file.removesuffix(".lean").split("/"))
                yield ModuleLocation(name, path, self.solution_library, buildable=False)

    def _add_solution(self, location: ModuleLocation) -> bool:
        """Add a file that the lakefile does not cover as a module if its header or the policy names its target."""
        if not self.theorem_module_by_file or location.module in self.sources:
            return False
        source = read_source_file(self.root, location)
        if find_solution_target(source.file, source.text, self.theorem_module_by_file, self.policy):
            self.sources[location.module] = source
        return location.module in self.sources

    @cached_property
    def solution_library(self) -> LeanLib:
        """The `lean_lib` whose options a new solution gets."""
        lean_libs = (
            lean_lib for lean_lib in self.lakefile.libraries if "Solutions" in (lean_lib.roots or [lean_lib.name])
        )
        return next(lean_libs, LeanLib(name="Solutions"))

    @cached_property
    def content_hash(self) -> str:
        sources = [(name, source.file, source.text) for name, source in self.sources.items()]
        return hash_values(sources, self.files_outside_lake_targets)

    @cached_property
    def texts(self) -> dict[str, str]:
        """The text of each source, by file."""
        return {source.file: source.text for source in self.sources.values()}

    @cached_property
    def direct_imports(self) -> dict[str, tuple[str, ...]]:
        return {name: read_imports(source.text) for name, source in self.sources.items()}

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """The direct imports within the workspace."""
        return {name: [i for i in imports if i in self.sources] for name, imports in self.direct_imports.items()}

    @cached_property
    def target_module_by_solution(self) -> dict[str, str]:
        """Map each solution module to the module of its target."""
        theorem_modules = self.theorem_module_by_file
        return {
            name: theorem_modules[file]
            for name, source in (self.sources.items() if theorem_modules else ())
            if (file := find_solution_target(source.file, source.text, theorem_modules, self.policy))
        }

    def get_import_closure(
        self, modules: Iterable[str], extra_edges: Mapping[str, Sequence[str]] = frozendict()
    ) -> set[str]:
        """Return `modules` with all that they import, and all that `extra_edges` lead to."""
        return find_reachable(modules, lambda name: (*self.imports[name], *extra_edges.get(name, ())))

    def list_modules(self, kind: str) -> list[str]:
        """Return the modules that are named as a mission's `theorem`, `definition` or `solution` files."""
        return [name for name, source in self.sources.items() if get_file_slug(kind, source.file) is not None]

    def get_modules_needed_for_report(self, selected: Iterable[str]) -> set[str]:
        """Return the modules that a report on `selected` needs: a target needs its solutions, and the reverse."""
        edges: dict[str, list[str]] = {}
        for solution, target in self.target_module_by_solution.items():
            edges[solution] = [target]
            if not self.policy.is_ignored(self.sources[solution].file):
                edges.setdefault(target, []).append(solution)
        return self.get_import_closure(selected, edges)

    def select_modules(self, arguments: Iterable[str]) -> set[str]:
        """Return the modules that `arguments` give by name, file or directory; with none, all that are not ignored."""
        selected: set[str] = set()
        for argument in arguments:
            prefix = os.path.normpath(self.root / argument) + os.sep
            matches = {
                name
                for name, source in self.sources.items()
                if name == argument.removeprefix("+") or (source.location.path + os.sep).startswith(prefix)
            } or {name for name in self.sources if name.startswith(argument + ".")}
            if not matches:
                suggestions = ", ".join(suggest_names(argument, self.sources)[:3])
                raise InputError(
                    f"{argument} is no module of this workspace", hint=suggestions and f"Similar: {suggestions}."
                )
            selected |= matches
        return selected or {name for name, source in self.sources.items() if not self.policy.is_ignored(source.file)}
