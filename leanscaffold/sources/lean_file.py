"""Split a Lean file into a stub for each theorem and a definition file for each sequence of other commands.

Each item imports only the definitions that precede it, so a statement keeps its meaning.
"""

import math
import re
from collections.abc import Container
from itertools import groupby
from pathlib import PurePath
from textwrap import dedent
from typing import NamedTuple

from leanscaffold.errors import InputError
from leanscaffold.layout import get_file_slug, get_item_file
from leanscaffold.model.outline import Command, Declaration, Outline
from leanscaffold.model.sources import Item, ItemKind
from leanscaffold.sources.limits import MAX_SCOPE_COMMANDS, MAX_TOTAL_BYTES
from leanscaffold.sources.truncation import read_untruncated_outline
from leanscaffold.syntax.item_code import (
    SECTION_KEYWORDS,
    THEOREM_KEYWORDS,
    find_theorem_by_slug,
    get_closing_commands,
    get_imports,
    join_code,
    validate_name,
)
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import IDENTIFIER, format_lean_name, split_name
from leanscaffold.syntax.outline import read_outline

_COMMAND_START = re.compile(
    r"[\s\x01-\x03]*+(?:@\[|#\w|(?:module|prelude|import|public|meta|open|namespace|section|universe|variable|set_option"
    r"|theorem|lemma|def|abbrev|structure|class|inductive|instance|axiom|opaque|example|mutual|noncomputable|private"
    r"|protected|partial|unsafe|local|scoped|notation|infix[lr]?|prefix|postfix|macro|syntax|attribute)\b)"
)
_LEAN_SYNTAX = re.compile(r":=|\bwhere\b|^import [A-Z]|^(?:theorem|lemma|axiom|inductive) \S+.*[:(]", re.M)
_STATEMENT_KEYWORDS = (*THEOREM_KEYWORDS, "axiom")
_ITEM_KINDS: tuple[ItemKind, ...] = ("theorem", "definition", "solution")

AnyCommand = Declaration | Command


class Stub(NamedTuple):
    """A theorem's item, with the commands that open and close its scope."""

    theorem: Declaration
    item: Item
    opening_code: str
    closing_code: str


def starts_with_command(masked_code: str) -> bool:
    """Return whether the first token of `masked_code` starts a Lean command."""
    return _COMMAND_START.match(masked_code) is not None


def looks_like_lean(text: str) -> bool:
    """Return whether `text` starts with a Lean command, and has an import or a declaration."""
    masked_code = mask_non_code(text)
    if not starts_with_command(masked_code):
        return False
    return (
        _LEAN_SYNTAX.search(masked_code) is not None
        or any(
            declaration.keyword in _STATEMENT_KEYWORDS
            and declaration.name
            and ":" in masked_code[declaration.name_span[1] : declaration.signature_end]
            for declaration in read_outline(text).declarations
        )
        or bool(re.search(r"\| [^|\n]*=>", masked_code))
    )


def read_lean_file(text: str, origin: str) -> list[Item]:
    """Read the items of a Lean file. A file that is named as in a workspace is one item, and stays verbatim."""
    path = PurePath(origin)
    outline = read_untruncated_outline("definition", text, origin, 1)
    names = [declaration.name for declaration in outline.declarations if declaration.name]
    for kind in _ITEM_KINDS:
        name = get_file_slug(kind, f"{PurePath(get_item_file(kind, '')).parent}/{path.name}")
        if name and kind == "theorem":
            name = find_theorem_by_slug(text, name)
        if name:
            return [_make_item(kind, name, join_code(text), origin, 1)]
    if "solution" in names:
        hint = "Name the file Sol_<slug>.lean, after its theorem."
        raise InputError("this is a solution, but nothing names its target", file=origin, hint=hint)
    return split_lean_file(text, outline, origin, derive_definition_name(outline, origin))


def derive_definition_name(outline: Outline, origin: str) -> str:
    """Return the name of the first definition file that is split from the file `origin`."""
    path, names = PurePath(origin), (declaration.name for declaration in outline.declarations if declaration.name)
    definition_name = re.sub(r"\W+", "_", path.stem, flags=re.ASCII).strip("_")[:100]
    if not path.suffix:  # standard input, or a pipe: its name would be the same for every file
        definition_name = re.sub(r"\W+", "_", next(names, ""), flags=re.ASCII).strip("_")[:100]
    return definition_name if definition_name[:1].isalpha() else f"Source_{definition_name}".rstrip("_")


def split_lean_file(text: str, outline: Outline, origin: str, definition_name: str) -> list[Item]:
    """Split `text` into stubs and definition files, which are named `definition_name`, then with `_2` and so on."""
    return LeanFileSplitter(text, outline, origin, definition_name).split_items()


def _make_item(kind: ItemKind, name: str, code: str, origin: str, line: int, text: str | None = None) -> Item:
    validate_name(kind, name, origin, line)
    return Item(kind=kind, name=name, imports=get_imports(code), code=code, text=text, origin=origin, line=line)


def _is_theorem(command: AnyCommand) -> bool:
    return isinstance(command, Declaration) and command.keyword in THEOREM_KEYWORDS and command.name is not None


def _is_exported(command: AnyCommand) -> bool:
    """Return whether `command` affects a file that imports it."""
    if isinstance(command, Declaration):
        return command.keyword != "example"
    return not (
        command.affects_scope or command.keyword in (*SECTION_KEYWORDS, "/-!") or command.keyword.startswith("#")
    )


class NamespaceIndex:
    """The namespaces of declarations that a generated file may lack, although an `open` in it needs them to exist."""

    def __init__(self) -> None:
        self._by_last_component: dict[str, dict[str, int]] = {}  # with the offset of the first declaration

    def add_name(self, declaration_name: str, offset: int) -> None:
        namespace = split_name(declaration_name)[:-1]
        for depth, part in enumerate(namespace, 1):
            self._by_last_component.setdefault(part, {}).setdefault(format_lean_name(namespace[:depth]), offset)

    def format_namespace_declarations(self, masked_code: str, before_offset: float = math.inf) -> str:
        """Return commands that declare each namespace that `masked_code` may open, if it exists at `before_offset`."""
        parts = re.findall(r"\w+", " ".join(re.findall(r"\bopen\b.*", masked_code)))
        namespace_offsets = (pair for part in parts for pair in self._by_last_component.get(part, {}).items())
        namespaces = dict.fromkeys(namespace for namespace, offset in namespace_offsets if offset < before_offset)
        return "\n".join(f"namespace {namespace} end {namespace}" for namespace in namespaces)


class LeanFileSplitter:
    def __init__(
        self, text: str, outline: Outline, origin: str, definition_name: str, retained_theorems: Container[str] = ()
    ) -> None:
        """The `retained_theorems` stay in the definition files, with their proofs."""
        self.retained_theorems = retained_theorems
        self.stubs: list[Stub] = []
        self.text, self.masked_text, self.outline, self.origin, self.definition_name = (
            text,
            mask_non_code(text),
            outline,
            origin,
            definition_name,
        )
        self.items: list[Item] = []
        self.total_length = 0
        self.last_definition_file: Item | None = None
        self.definition_file_count = 0
        self.stub_modules: dict[str, list[str]] = {}  # by the last component of the theorem's name
        self.stub_modules_with_attributes: list[str] = []  # a tactic may use these without naming them
        self.namespaces = NamespaceIndex()  # those of the stubs
        self.local_instances: dict[int, list[str]] = {}  # by the offset of the preceding scope command, or -1

    def split_items(self) -> list[Item]:
        end = len(self.text) if self.outline.exit_offset is None else self.outline.exit_offset
        commands: list[AnyCommand] = [*self.outline.declarations, *self.outline.commands]
        commands = sorted(
            (command for command in commands if command.start < end and not _is_prefix_command(command)),
            key=lambda command: command.start,
        )
        for are_theorems, group in groupby(
            commands, key=lambda command: _is_theorem(command) and not self.belongs_in_definition_file(command)
        ):
            consecutive_commands = list(group)
            if are_theorems:
                for theorem in consecutive_commands:
                    assert isinstance(theorem, Declaration)
                    self.add_stub(theorem)
            elif exported_indexes := [
                index for index, command in enumerate(consecutive_commands) if _is_exported(command)
            ]:
                self.add_definition_file(consecutive_commands[exported_indexes[0] : exported_indexes[-1] + 1])
        return self.items

    def belongs_in_definition_file(self, command: AnyCommand) -> bool:
        """Return whether `command` is retained, in a `mutual` block with a definition, or under `#guard_msgs`."""
        if not isinstance(command, Declaration):
            return False
        mutual_block = (
            self.masked_text[slice(*command.mutual_block_span)]
            if command.mutual_block_span and command.mutual_block_span[1] - command.mutual_block_span[0] < 10**5
            else ""
        )
        return (
            command.under_guard_msgs
            or (command.name or "") in self.retained_theorems
            or bool(re.search(r"\b(?:def|abbrev|instance)\s", mutual_block))
        )

    def get_scope_commands(self, command: AnyCommand) -> list[Command]:
        scope = self.outline.get_scope_commands(command)
        if len(scope) > MAX_SCOPE_COMMANDS:
            limit = f"{MAX_SCOPE_COMMANDS:,} `namespace`, `open` and `variable` commands"
            raise InputError(f"more than the limit of {limit} are in effect", file=self.origin, line=command.line)
        return scope

    def format_scope(self, scope: list[Command]) -> str:
        lines = [*self.local_instances.get(-1, ())]
        for command in scope:
            lines += [self.text[command.start : command.end], *self.local_instances.get(command.start, ())]
        return "\n".join(lines)

    def format_before_name(self, declaration: Declaration) -> str:
        """Return the text before the name of `declaration`, without `private`: other files now refer to it."""
        start, end = declaration.start, declaration.name_span[0]
        modifier = re.compile(r"\bprivate\s+").search(self.masked_text, start, end)
        return (
            self.text[start : modifier.start()] + self.text[modifier.end() : end] if modifier else self.text[start:end]
        )

    def prepend_prefix_commands(self, command: AnyCommand, code: str) -> str:
        return "\n".join(
            [
                *(
                    self.text[prefix.start : prefix.end]
                    for prefix in self.get_scope_commands(command)
                    if prefix.ends_with_in
                ),
                code,
            ]
        )

    def add_stub(self, theorem: Declaration) -> None:
        assert theorem.name
        signature = self.masked_text[theorem.name_span[0] : theorem.signature_end].rstrip()
        statement = (
            self.format_before_name(theorem) + self.text[theorem.name_span[0] : theorem.name_span[0] + len(signature)]
        )
        scope = [command for command in self.get_scope_commands(theorem) if not command.ends_with_in]
        body = self.prepend_prefix_commands(theorem, f"{statement} := by sorry")
        docstring = theorem.docstring and self.text[theorem.docstring[0] + 3 : theorem.docstring[1] - 2]
        stub = self.add_item("theorem", theorem.name, body, scope, scope, theorem.line, docstring)
        self.stubs.append(Stub(theorem, stub, self.format_scope(scope), "\n".join(get_closing_commands(scope))))
        self.stub_modules.setdefault(split_name(theorem.name)[-1], []).append(stub.module)
        self.namespaces.add_name(theorem.name, theorem.start)
        if theorem.attributes:
            self.stub_modules_with_attributes.append(stub.module)

    def add_definition_file(self, consecutive_commands: list[AnyCommand]) -> None:
        opening_scope, closing_scope = (
            [scope_command for scope_command in self.get_scope_commands(command) if not scope_command.ends_with_in]
            for command in (consecutive_commands[0], consecutive_commands[-1])
        )
        scope_code = self.format_scope(opening_scope)
        pieces = []
        for mutual_span, group in groupby(
            consecutive_commands,
            key=lambda command: command.mutual_block_span if isinstance(command, Declaration) else None,
        ):
            if mutual_span:
                mutual_commands = list(group)
                pieces.append(
                    self.prepend_prefix_commands(
                        mutual_commands[0], "\n".join(["mutual", *map(self.format_command, mutual_commands), "end"])
                    )
                )
            else:
                copied_commands = (
                    command for command in group if command.keyword != "example" and not command.keyword.startswith("#")
                )
                pieces += (
                    self.prepend_prefix_commands(command, self.format_command(command)) for command in copied_commands
                )
        self.definition_file_count += 1
        name = (
            self.definition_name
            if self.definition_file_count == 1
            else f"{self.definition_name}_{self.definition_file_count}"
        )
        self.last_definition_file = self.add_item(
            "definition", name, "\n\n".join(pieces), scope_code, closing_scope, consecutive_commands[0].line
        )

    def format_command(self, command: AnyCommand) -> str:
        if isinstance(command, Command):
            return self.text[command.start : command.end]
        generated_name = ""
        if command.keyword == "instance" and "local" in command.modifiers:
            generated_name = "" if command.name else f"localInstance{command.line}"
            name = command.name or ".".join(filter(None, (command.namespace, generated_name)))
            scope_offset = next(
                (
                    scope_command.start
                    for scope_command in reversed(self.get_scope_commands(command))
                    if not scope_command.ends_with_in
                ),
                -1,
            )
            self.local_instances.setdefault(scope_offset, []).append(f"attribute [local instance] _root_.{name}")
        return (
            self.format_before_name(command)
            + (generated_name and f" {generated_name}")
            + self.text[command.name_span[0] : command.end]
        )

    def add_item(
        self,
        kind: ItemKind,
        name: str,
        body: str,
        opening_scope: list[Command] | str,
        closing_scope: list[Command],
        line: int,
        docstring: str | None = None,
    ) -> Item:
        scope_code = opening_scope if isinstance(opening_scope, str) else self.format_scope(opening_scope)
        masked_code = mask_non_code(f"{scope_code}\n{body}")
        identifiers = dict.fromkeys(
            part for identifier in IDENTIFIER.findall(masked_code) for part in identifier.split(".")
        )
        identifiers.pop(split_name(name)[-1] if kind == "theorem" else "", None)
        modules = [header_import.module for header_import in self.outline.imports] + (
            [self.last_definition_file.module] if self.last_definition_file else []
        )
        modules += (module for identifier in identifiers for module in self.stub_modules.get(identifier, ()))
        namespace_declarations = self.namespaces.format_namespace_declarations(masked_code)
        if kind == "definition" and "by" in identifiers:
            modules, self.stub_modules_with_attributes = modules + self.stub_modules_with_attributes, []
        imports = "\n".join(f"import {module}" for module in dict.fromkeys(modules))
        first_docstring_line, _, other_docstring_lines = (docstring or "").strip().partition("\n")
        text = f"{first_docstring_line}\n{dedent(other_docstring_lines)}".strip() or None
        item = _make_item(
            kind,
            name,
            join_code(
                imports, namespace_declarations, scope_code, body, "\n".join(get_closing_commands(closing_scope))
            ),
            self.origin,
            line,
            text,
        )
        self.total_length += len(item.code)
        if self.total_length > MAX_TOTAL_BYTES:
            message = f"the stubs repeat so much scope that they exceed the limit of {MAX_TOTAL_BYTES >> 20} MiB"
            raise InputError(message, file=self.origin, line=line)
        self.items.append(item)
        return item


def _is_prefix_command(command: AnyCommand) -> bool:
    """Return whether `command` ends with `in`, as `open X in` does, and so applies only to the next command."""
    return isinstance(command, Command) and command.ends_with_in
