"""Compose a template: its imports, the required declarations, the target's scope, and `theorem solution`.

A template is a solution with `sorry` as its proof. A block is a command with its prefixes, such as `open X in`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from leanscaffold.layout import get_module_file
from leanscaffold.model.outline import Command, Declaration
from leanscaffold.scaffold.solution_template.context import CommandBlock, find_required_blocks
from leanscaffold.scaffold.solution_template.import_index import ImportIndex
from leanscaffold.scaffold.solution_template.negation import SectionVariables, enables_auto_implicit
from leanscaffold.scaffold.solution_template.statement import SolutionStatement, get_column
from leanscaffold.scaffold.solution_template.symbols import DeclaredNames, SymbolTable, get_name_prefixes
from leanscaffold.scaffold.solution_template.target import VARIABLE_KEYWORDS, SolutionTarget
from leanscaffold.syntax.binders import iter_free_names
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.item_code import SECTION_KEYWORDS, get_closing_commands
from leanscaffold.syntax.names import format_lean_name, split_name
from leanscaffold.syntax.outline import read_outline
from leanscaffold.syntax.tokens import find_identifiers

_LOCAL_INSTANCE = re.compile(r"\blocal(?=\s+instance\b)\s*")


@dataclass(frozen=True)
class SolutionTemplate:
    code: str
    notices: list[str]


def _collect_imports(root: Path, target: SolutionTarget, disprove: bool) -> list[str]:
    """Return the modules to import. A disproof may import no target, so it gets that target's imports."""
    target_module = target.file.removesuffix(".lean").replace("/", ".")
    pending_modules = [header_import.module for header_import in reversed(target.outline.imports)]
    is_imported_by_module: dict[str, bool] = {target_module: False}
    while pending_modules:
        module = pending_modules.pop()
        if module not in is_imported_by_module:
            is_imported_by_module[module] = not (disprove and module.startswith("Theorems."))
            if not is_imported_by_module[module] and (path := root / get_module_file(module)).is_file():
                header = read_header(path.read_text("utf-8", "replace"))
                pending_modules += [header_import.module for header_import in reversed(header.imports)]
    return [module for module, is_imported in is_imported_by_module.items() if is_imported]


def slice_preserving_column(text: str, start: int, end: int) -> str:
    """Return `text[start:end]`. A span of several lines keeps its columns, which are significant in Lean."""
    return " " * (get_column(text, start) if "\n" in text[start:end] else 0) + text[start:end]


class _TemplateComposer:
    def __init__(self, root: Path, target: SolutionTarget, disprove: bool, lean_source_directory: Path | None) -> None:
        self.target, self.text, self.disprove = target, target.text, disprove
        self.statement = SolutionStatement(target)
        self.imports = _collect_imports(root, target, disprove)
        self.blocks = find_required_blocks(target)
        self.scope = [
            command
            for command in target.outline.get_scope_commands(target.theorem)
            if not command.keyword.startswith("#")
        ]
        self.variables = SectionVariables(self.text, self._is_class)
        # The statement of `theorem A.b` is elaborated in the namespace `A`.
        has_root_prefix = self.text.startswith("_root_.", target.theorem.name_span[0])
        self.namespace = target.theorem.namespace if has_root_prefix else format_lean_name(split_name(target.name)[:-1])
        self.used_names = set(iter_free_names(self.text, self.statement.tokens, signature=True))
        self.opened_namespaces: set[str] = set()
        for command in self.scope:
            self.variables.read_command(command)
            if command.keyword not in SECTION_KEYWORDS:
                names = find_identifiers(self.text, command.start, command.end)
                (self.opened_namespaces if command.keyword == "open" else self.used_names).update(names)
        self.used_names -= self.variables.index_by_name.keys()
        package_directories = [*sorted(root.glob(".lake/packages/*/")), *filter(None, [lean_source_directory])]
        self.import_index = ImportIndex(root, package_directories if self.namespace or disprove else [], self.imports)
        local_names = DeclaredNames()
        local_names.add_commands(self.text, (command for block in self.blocks for command in block.commands))
        self.symbols = SymbolTable(self.import_index, local_names)
        self.copied_names = DeclaredNames()

    def iter_commands(self, in_namespace: bool) -> Iterator[str]:
        """Yield the commands of the template. `in_namespace` keeps the statement in its namespace."""
        excluded_keywords = (() if in_namespace else ("namespace",)) + (VARIABLE_KEYWORDS if self.disprove else ())
        persistent_commands = [command for command in self.scope if not command.ends_with_in]
        first_repeated_index = next(
            (i for i, command in enumerate(persistent_commands) if command.keyword in excluded_keywords),
            len(persistent_commands),
        )
        repeated_commands = persistent_commands[first_repeated_index:]
        yield from self._iter_preceding_commands(repeated_commands)
        for command in repeated_commands:
            yield from self._iter_scope_commands(command, in_namespace)
        yield from self._iter_namespace_commands(self.target.theorem.namespace, self.namespace, in_namespace)
        for command in self.scope[len(persistent_commands) :]:
            yield from self._iter_scope_commands(command, in_namespace)
        name = "_root_.solution" if in_namespace else "solution"
        if self.disprove:
            yield self.statement.format_disproof(name, self.variables, self._is_declared)
        else:
            docstring = self.target.theorem.docstring
            yield (self.text[slice(*docstring)] + "\n" if docstring else "") + self.statement.format_theorem(name)

    def _is_declared(self, name: str) -> bool:
        return any(self.symbols.declares_name(namespace, name) for namespace in self._get_visible_namespaces())

    def _is_class(self, name: str) -> bool:
        return any(self.symbols.declares_class(namespace, name) for namespace in self._get_visible_namespaces())

    def _get_visible_namespaces(self) -> list[str]:
        return ["", *get_name_prefixes(self.namespace), *sorted(self.opened_namespaces)]

    def _iter_preceding_commands(self, repeated_commands: list[Command]) -> Iterator[str]:
        """Yield the commands before the theorem.

        Those from the first of `repeated_commands` on are enclosed in a section, or omitted if they only set up scope.
        """
        cutoff_offset = repeated_commands[0].start if repeated_commands else len(self.text)
        later_blocks = [block for block in self.blocks if block.start >= cutoff_offset]
        for block in self.blocks[: len(self.blocks) - len(later_blocks)]:
            yield self._copy_block(block)
        if {block.start for block in later_blocks} <= {command.start for command in repeated_commands}:
            return
        needs_section = repeated_commands[0].keyword != "namespace"
        yield from ["section"] * needs_section
        active_scopes = {
            -1,
            *(command.scope_command_index for command in self.scope),
            self.target.theorem.scope_command_index,
        }
        for block in later_blocks:
            command = block.commands[-1]
            is_used_after_section = (
                isinstance(command, Declaration) and block.commands[0].scope_command_index in active_scopes
            )
            yield (
                _LOCAL_INSTANCE.sub("", self._copy_block(block), count=1)
                if is_used_after_section
                else self._copy_block(block)
            )
        yield from get_closing_commands(repeated_commands) + ["end"] * needs_section

    def _copy_block(self, block: CommandBlock) -> str:
        self.copied_names.add_commands(self.text, block.commands)
        return slice_preserving_column(self.text, block.start, block.end)

    def _iter_scope_commands(self, command: Command, in_namespace: bool) -> Iterator[str]:
        source_text = slice_preserving_column(self.text, command.start, command.end)
        if self.disprove and command in self.variables.capturing_notations:
            yield "-- Without hygiene, this notation refers to the variables under the `∀` below."
            yield from ("set_option hygiene false", source_text, "set_option hygiene true")
        elif command.keyword == "namespace" and not in_namespace:
            entered_namespace = f"{command.namespace}.{command.name}".removeprefix(".")
            open_namespaces = [
                name
                for name in get_name_prefixes(entered_namespace)
                if name in get_name_prefixes(self.target.theorem.namespace)
            ]
            yield from self._iter_namespace_commands(
                command.namespace, open_namespaces[-1] if open_namespaces else "", in_namespace
            )
        elif not (
            (self.disprove and command.keyword in VARIABLE_KEYWORDS)
            or (command.keyword in SECTION_KEYWORDS and not in_namespace)
        ):
            yield source_text

    def _iter_namespace_commands(self, outer_namespace: str, inner_namespace: str, in_namespace: bool) -> Iterator[str]:
        """Yield the commands that enter or open `inner_namespace`, which is nested in `outer_namespace`."""
        names = get_name_prefixes(inner_namespace)[len(get_name_prefixes(outer_namespace)) :]
        if in_namespace:
            yield from [f"namespace {inner_namespace.removeprefix(outer_namespace).removeprefix('.')}"] * bool(names)
            return
        existing_namespaces = [
            name for name in names if name in self.copied_names.namespaces or self.symbols.imports_namespace(name)
        ]
        if self.import_index.has_all_sources and not self.import_index.placeholder_files:
            mentioned_components = {component for name in self.opened_namespaces for component in split_name(name)}
            names = [
                name for name in names if name in existing_namespaces or split_name(name)[-1] in mentioned_components
            ]
        if names != existing_namespaces and not self.import_index.placeholder_files:
            yield from ("-- `open` needs a namespace that exists.", f"namespace {names[-1]}", f"end {names[-1]}")
        if names:
            yield "open " + " ".join(names)


def _join_commands(commands: list[str]) -> str:
    """Join `commands`, with an empty line around each declaration and each multi-line command."""
    pieces: list[str] = []
    previous_is_separated = False
    for command in commands:
        is_separated = "\n" in command or bool(read_outline(command).declarations)
        needs_blank_line = pieces and (previous_is_separated or is_separated) and not pieces[-1].endswith(" in")
        pieces += ["", command] if needs_blank_line else [command]
        previous_is_separated = is_separated
    return "\n".join(pieces)


def compose_solution_template(
    root: Path, target: SolutionTarget, *, disprove: bool, keep_namespace: bool, lean_source_directory: Path | None
) -> SolutionTemplate:
    """Return the code of a solution to `target` with `sorry` as its proof, and the notices about it."""
    composer = _TemplateComposer(root, target, disprove, lean_source_directory)
    import_index, notices = composer.import_index, []
    can_omit_namespace = composer.namespace and not keep_namespace
    if conflict := can_omit_namespace and composer.symbols.find_conflicting_name(
        composer.namespace, composer.opened_namespaces, composer.used_names
    ):
        notices.append(
            f"`{conflict}` could be ambiguous outside {composer.namespace}, so the statement stays there, "
            "as `theorem _root_.solution`."
        )
    body = _join_commands(
        list(composer.iter_commands(in_namespace=bool(composer.namespace and (keep_namespace or conflict))))
    )
    code = "\n\n".join(filter(None, ["\n".join(f"import {module}" for module in composer.imports), body])) + "\n"
    notices += [
        f"{file} is a placeholder, so this cannot build yet." for file in sorted(import_index.placeholder_files)
    ]
    notices += [
        f"The `∀` has the section variable of the class `{name}`. Remove it if the statement needs no such instance."
        for name in composer.variables.possibly_unneeded_classes
    ]
    if disprove and enables_auto_implicit(target):
        notices.append(f"The target turns `autoImplicit` on. Compare the `∀` with `#check @{target.name}` in its file.")
    if disprove and import_index.stub_modules:
        notices.append(f"A disproof may import no target, but the definitions import {min(import_index.stub_modules)}.")
    if len(read_outline(code).sorries) > 1:
        notices.append(f"What was copied from {target.file} has a `sorry` of its own, which a solution may not have.")
    return SolutionTemplate(code, notices)
