"""Index the source files that a new solution imports, from the workspace, its packages and Lean itself."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from leanscaffold.layout import get_module_file
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.metadata import read_metadata
from leanscaffold.syntax.names import split_name

_DECLARATION = re.compile(
    rb"(?:(structure|class|inductive)|(namespace)|def|abbrev|opaque|axiom|theorem|lemma) +(?!inductive )([^\s:({\[]+)"
    rb"|export +\S+\s+\(([^()]*)"
)


def _decode_source(source: bytes) -> str:
    return source.decode(errors="replace")


class _DeclaredNameScan:
    """The names that a file declares, found by one regex search, which is much faster than parsing it."""

    def __init__(self, source: bytes) -> None:
        self.namespace_components: set[bytes] = set()
        self.short_names: set[bytes] = set()  # last components
        self.type_names: set[bytes] = set()  # the names that have fields or constructors
        for is_type, is_namespace, name, aliases in _DECLARATION.findall(source):
            parts = name.rstrip(b".").replace("«".encode(), b"").replace("»".encode(), b"").split(b".")
            self.namespace_components.update(parts if is_type or is_namespace else parts[:-1])
            self.short_names.update(aliases.split() if is_namespace or aliases else parts[-1:])
            self.type_names.update(parts[-1:] if is_type else ())


class ImportIndex:
    def __init__(self, root: Path, library_directories: list[Path], modules: Iterable[str]) -> None:
        """Follow the imports of `modules` through the workspace and the `library_directories`."""
        self.has_all_sources = True  # every import has a source file on disk
        self.placeholder_files: list[str] = []  # the imported files that replace items that were not found
        self.stub_modules: list[str] = []  # the targets' modules among the imports, at any depth
        sources = []
        pending_modules = ["Init", *modules]
        visited_modules = set()
        directories_by_root: dict[str, list[Path]] = {}
        while pending_modules:
            module = pending_modules.pop()
            if module in visited_modules:
                continue
            visited_modules.add(module)
            file, root_module = get_module_file(module), module.partition(".")[0]
            if root_module not in directories_by_root:
                directories_by_root[root_module] = [
                    candidate
                    for candidate in (root, *library_directories)
                    if (candidate / root_module).is_dir() or (candidate / get_module_file(root_module)).is_file()
                ]
            directory = next(
                (directory for directory in directories_by_root[root_module] if (directory / file).is_file()), None
            )
            if directory is None:
                self.has_all_sources = False
                continue
            sources.append((directory / file).read_bytes())
            text = _decode_source(sources[-1])
            pending_modules += [header_import.module for header_import in read_header(text).imports]
            if directory is root and root_module == "Theorems":
                self.stub_modules.append(module)
            if directory is root and read_metadata(text).placeholder:
                self.placeholder_files.append(file)
        self._sources_by_namespace: dict[tuple[bytes, ...], list[bytes]] = {(): sources}
        self._scan_source = cache(_DeclaredNameScan)
        self._yielded_sources: set[bytes] = set()

    def _find_namespace_sources(self, namespace: tuple[bytes, ...]) -> list[bytes]:
        """Return the sources that may declare a name in `namespace`."""
        if namespace not in self._sources_by_namespace:
            component, parent_sources = namespace[-1], self._find_namespace_sources(namespace[:-1])
            self._sources_by_namespace[namespace] = [
                source
                for source in parent_sources
                if component in source and component in self._scan_source(source).namespace_components
            ]
        return self._sources_by_namespace[namespace]

    def iter_candidate_sources(self, name: str, *, is_namespace: bool) -> Iterator[str]:
        """Yield the sources that may declare `name`, except those that an earlier call yielded."""
        *parents, component = parts = tuple(part.encode() for part in split_name(name))
        for source in self._find_namespace_sources(parts if is_namespace else parts[:-1]):
            if source not in self._yielded_sources and component in source:
                scan = self._scan_source(source)
                if is_namespace or component in scan.short_names or not scan.type_names.isdisjoint(parents[-1:]):
                    self._yielded_sources.add(source)
                    yield _decode_source(source)
