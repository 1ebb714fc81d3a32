"""Build the outline of a Lean file: its commands, with their full names and scopes."""

import re
from typing import NamedTuple

from leanscaffold.model.outline import Command, Declaration, Outline, Span
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.masking import MODULE_DOC_MARKER, mask_jsx_elements, mask_non_code, mask_quotations
from leanscaffold.syntax.names import format_lean_name, make_word_set, normalize_name, qualify_name, split_name
from leanscaffold.syntax.parser import CommandNode, parse_commands
from leanscaffold.syntax.sorries import find_sorries

_SCOPING_KEYWORDS = make_word_set("namespace section open variable universe set_option include omit seal unseal")
_LOCAL_ATTRIBUTE = re.compile(r"attribute\s*+\[[^\]]*?(?:\blocal\b|(?<=[\[, ])-)")
# Every name repeats its namespace, so without a bound a file of nested namespaces would take quadratic memory.
_MAX_NAMESPACE_LENGTH = 2000


class _ScopeLevel(NamedTuple):
    """One component of an open `namespace` or `section`, with the state that closing it restores."""

    name_component: str
    namespace: str
    scope_command_index: int  # of the last command in effect before it, or -1
    opening_command_index: int  # the index of its command, or -1 if it is the first component


class _OutlineBuilder:
    def __init__(self, text: str, masked_code: str) -> None:
        self.text = text
        self.masked_code = masked_code
        self.declarations: list[Declaration] = []
        self.commands: list[Command] = []
        self.command_starts: list[int] = []
        self.open_levels: list[_ScopeLevel] = []
        self.namespace = ""
        self.scope_command_index = -1
        self.line = 1
        self.scanned_offset = 0

    def visit_node(self, node: CommandNode, under_guard_msgs: bool = False, mutual_span: Span | None = None) -> None:
        outer_scope_command_index = self.scope_command_index
        for prefix in reversed(node.prefixes or ()):  # commands that end with `in`, such as `open Nat in`
            self.add_node(prefix, under_guard_msgs, mutual_span)
            under_guard_msgs = under_guard_msgs or self.commands[-1].keyword == "#guard_msgs"
        if node.members is None:
            self.add_node(node, under_guard_msgs, mutual_span)
        else:
            for member in node.members:
                self.visit_node(member, under_guard_msgs, (node.keyword.start, node.end))
        if node.prefixes or node.ends_with_in or node.members:
            self.scope_command_index = outer_scope_command_index

    def add_node(self, node: CommandNode, under_guard_msgs: bool, mutual_span: Span | None) -> None:
        text, keyword_token = self.text, node.keyword
        self.line += text.count("\n", self.scanned_offset, keyword_token.start)
        self.scanned_offset = start = keyword_token.start
        keyword = self.masked_code[start : keyword_token.end]
        docstring = attributes = None
        modifiers: tuple[str, ...] = ()
        if node.metadata:
            start = node.metadata[0].start
            for token in node.metadata:
                if token.type == "MODIFIERS":
                    modifiers = tuple(self.masked_code[token.start : token.end].split())
                elif token.type == "ATTRIBUTES":
                    attributes = token.start, token.end
                else:
                    docstring = token.start, token.end
        self.command_starts.append(start)
        name_span = (node.name.start, node.name.end) if node.name else (keyword_token.end, keyword_token.end)
        source_name = text[name_span[0] : name_span[1]]
        if keyword_token.type != "DECLARATION":
            self.add_command(
                node, "/-!" if keyword == MODULE_DOC_MARKER else keyword, modifiers, start, normalize_name(source_name)
            )
            return
        self.declarations.append(
            Declaration(
                qualify_name(self.namespace, source_name) if source_name else None,
                keyword,
                modifiers,
                self.line,
                start,
                node.end,
                under_guard_msgs,
                keyword_token.start,
                name_span,
                node.signature_end,
                docstring,
                attributes,
                self.namespace,
                self.scope_command_index,
                mutual_span,
            )
        )

    def add_command(self, node: CommandNode, keyword: str, modifiers: tuple[str, ...], start: int, name: str) -> None:
        index, namespace = len(self.commands), self.namespace
        affects_scope = (
            node.ends_with_in
            or keyword in _SCOPING_KEYWORDS
            or "local" in modifiers
            or _LOCAL_ATTRIBUTE.match(self.masked_code, node.keyword.start, node.end) is not None
        )
        if keyword == "end":
            affects_scope = self.close_levels(split_name(name) or [""])
        self.commands.append(
            Command(
                keyword,
                modifiers,
                self.line,
                start,
                node.end,
                name,
                node.ends_with_in,
                affects_scope,
                namespace,
                self.scope_command_index,
            )
        )
        if keyword in ("namespace", "section") and (name or keyword == "section"):
            for position, part in enumerate(split_name(name) or [""]):
                self.open_levels.append(
                    _ScopeLevel(part, self.namespace, self.scope_command_index, index if position else -1)
                )
                if keyword == "namespace" and len(self.namespace) + len(part) < _MAX_NAMESPACE_LENGTH:
                    self.namespace += "." * bool(self.namespace) + format_lean_name([part])
        if affects_scope:
            self.scope_command_index = index

    def close_levels(self, name_components: list[str]) -> bool:
        """Close `name_components` as `end` does, and return whether part of a dotted name stays open."""
        if [level.name_component for level in self.open_levels[-len(name_components) :]] != name_components:
            return False
        level = self.open_levels[-len(name_components)]
        del self.open_levels[-len(name_components) :]
        self.namespace = level.namespace
        self.scope_command_index = (
            level.scope_command_index if level.opening_command_index < 0 else level.opening_command_index
        )
        return level.opening_command_index >= 0


def read_outline(text: str) -> Outline:
    """Read any text as a Lean file. This never raises: unknown syntax becomes one of `Outline.commands`."""
    header = read_header(text)
    masked_code = mask_non_code(text)
    builder = _OutlineBuilder(text, mask_jsx_elements(mask_quotations(masked_code)))
    for node in parse_commands(builder.masked_code, header.end):
        builder.visit_node(node)
    return Outline(
        header.is_module,
        header.imports,
        tuple(builder.declarations),
        find_sorries(text, masked_code, builder.command_starts, builder.declarations),
        next((command.start for command in builder.commands if command.keyword == "#exit"), None),
        tuple(builder.commands),
    )
