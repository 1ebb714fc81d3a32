"""Resolve the names that a new solution can see, from the source files of its imports.

Inside a namespace, its names shadow all others; after `open`, they only overload them. So a statement may be moved out
of its namespace only if none of its names becomes ambiguous.
"""

import re
from collections.abc import Container, Iterable
from itertools import accumulate

from leanscaffold.model.outline import Command, Declaration
from leanscaffold.scaffold.solution_template.import_index import ImportIndex
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import IDENTIFIER, format_lean_name, qualify_name, split_name
from leanscaffold.syntax.outline import read_outline
from leanscaffold.syntax.tokens import find_identifiers

_MAX_NAME_LENGTH = 500  # a longer name ends in field projections
_MEMBER = re.compile(rf"(?:\||\n|where)[ \t]*+(protected )?({IDENTIFIER.pattern})")


def get_name_prefixes(name: str) -> list[str]:
    """Return `A`, `A.B` and `A.B.c` for the name `A.B.c`."""
    return list(accumulate((format_lean_name([part]) for part in split_name(name)), "{}.{}".format))


class DeclaredNames:
    """The names, classes and namespaces that a set of commands declares."""

    def __init__(self) -> None:
        self.is_protected: dict[str, bool] = {}
        self.classes: set[str] = set()
        self.namespaces: set[str] = set()

    def add_commands(self, text: str, commands: Iterable[Declaration | Command]) -> None:
        for command in commands:
            if isinstance(command, Declaration) and command.name:
                self.is_protected[command.name] = "protected" in command.modifiers
                self.namespaces.update(get_name_prefixes(command.name)[:-1])
                if command.keyword in ("structure", "class", "inductive"):
                    self.namespaces.add(command.name)
                    self.classes.update([command.name] * (command.keyword == "class"))
                    for member in _MEMBER.finditer(mask_non_code(text[command.signature_end : command.end])):
                        self.is_protected[qualify_name(command.name, member[2])] = bool(member[1])
            elif isinstance(command, Command) and command.keyword == "namespace":
                self.namespaces.update(get_name_prefixes(qualify_name(command.namespace, command.name)))
            elif command.keyword == "export":
                for alias in find_identifiers(text[command.start : command.end].partition("(")[2]):
                    self.is_protected[qualify_name(command.namespace, alias)] = False


class SymbolTable:
    """Looks up names, and parses an import only when it may declare the requested name."""

    def __init__(self, import_index: ImportIndex, local_names: DeclaredNames) -> None:
        self._import_index = import_index
        self._local_names = local_names  # declared in the target's file
        self._imported_names = DeclaredNames()

    def _is_imported(self, name: str, name_set: Container[str]) -> bool:
        sources = self._import_index.iter_candidate_sources(
            name, is_namespace=name_set is self._imported_names.namespaces
        )
        while name not in name_set and (text := next(sources, None)) is not None:
            outline = read_outline(text)
            self._imported_names.add_commands(
                text, (declaration for declaration in outline.declarations if "private" not in declaration.modifiers)
            )
            self._imported_names.add_commands(text, outline.commands)
        return name in name_set

    def imports_namespace(self, namespace: str) -> bool:
        return self._is_imported(namespace, self._imported_names.namespaces)

    def declares_name(self, namespace: str, written_name: str) -> bool:
        """Return whether `written_name` resolves to a member of `namespace` when that namespace is open."""
        name = qualify_name(namespace, written_name)
        names = self._local_names if name in self._local_names.is_protected else self._imported_names
        if names is self._imported_names and not self._is_imported(name, names.is_protected):
            return False
        return "." in written_name or not names.is_protected[name]

    def declares_class(self, namespace: str, written_name: str) -> bool:
        name = qualify_name(namespace, written_name)
        return name in self._local_names.classes or (
            self.declares_name(namespace, written_name) and name in self._imported_names.classes
        )

    def find_conflicting_name(
        self, namespace: str, opened_namespaces: set[str], used_names: Iterable[str]
    ) -> str | None:
        """Return a used name that `namespace` declares and that is ambiguous outside it, if any."""
        inner_namespaces = get_name_prefixes(namespace)
        parents_by_name = {
            name: [
                candidate for candidate in ("", *inner_namespaces) if self._has_members(qualify_name(candidate, name))
            ]
            for name in sorted(opened_namespaces)
        }
        outer_namespaces = {
            "",
            *(qualify_name(parent, name) for name in parents_by_name for parent in parents_by_name[name]),
        }.difference(inner_namespaces)
        relative_names = (
            written_name[:_MAX_NAME_LENGTH] for written_name in used_names if not written_name.startswith("_root_.")
        )
        for name in sorted({prefix for written_name in relative_names for prefix in get_name_prefixes(written_name)}):
            inner_count = sum(self.declares_name(parent, name) for parent in inner_namespaces)
            if inner_count > 1 or (
                inner_count and any(self.declares_name(parent, name) for parent in outer_namespaces)
            ):
                return name
        return next((name for name in parents_by_name if len(parents_by_name[name]) > 1), None)

    def _has_members(self, name: str) -> bool:
        return name in self._local_names.namespaces or self.imports_namespace(name)
