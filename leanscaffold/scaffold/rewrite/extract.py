"""Turn the goals at a solution's sorries into theorem files, and rewrite the solution to use them.

A goal here is Lean's proof goal. A block is a command with its prefixes, such as `open X in`, or a `mutual` block.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from leanscaffold.model.outline import Declaration, Sorry
from leanscaffold.model.rewrite import ExtractedTarget
from leanscaffold.model.sources import Item, ItemKind
from leanscaffold.scaffold.rewrite.dependencies import CommandDependencyGraph
from leanscaffold.scaffold.rewrite.imports import expand_imports, format_imports, is_non_item_module, is_theorem_module
from leanscaffold.scaffold.rewrite.replies import ProofGoal
from leanscaffold.scaffold.rewrite.source import Edit, LeanSource, apply_edits
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.item_code import get_imports, join_code
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.metadata import read_header_comment
from leanscaffold.syntax.names import format_lean_name, split_name
from leanscaffold.workspace.module_graph import ModuleGraph

_PRIVATE = re.compile(r"\bprivate\s+")
_LINE_END = re.compile(r"[ \t]*(?:--.*)?$", re.M)


@dataclass(frozen=True)
class MovedDefinitions:
    """The solution's own commands that the new statements need, and therefore import from a definition file."""

    code: str = ""
    spans: tuple[tuple[int, int], ...] = ()  # the text to delete from the solution
    used_modules: frozenset[str] = frozenset()  # the workspace modules that `code` uses


@dataclass(frozen=True)
class Sketch:
    text: str
    items: list[Item]
    targets: list[ExtractedTarget]
    replacement_line_by_sorry: dict[Sorry, int]  # the line of each replacement in `text`


def list_scope_alternatives(source: LeanSource, sorry: Sorry, namespace: str) -> list[list[str]]:
    """Return the lists of commands that may precede the theorem of `sorry` in `namespace`, best first."""
    enclosing_command = source.blocks[source.find_block(sorry.offset)].commands[-1]
    open_commands = []
    for command in source.outline.get_scope_commands(enclosing_command):
        if command.keyword == "open":
            open_commands.append(
                source.text[command.start : command.end].removesuffix("in" * command.ends_with_in).rstrip()
            )
        elif command.keyword == "namespace":
            open_commands.append(f"open {command.name}")
    namespace_commands = [f"namespace {namespace}"] * bool(namespace)
    open_commands = [command for command in dict.fromkeys(open_commands) if command != f"open {namespace}"]
    return [[*namespace_commands, *open_commands], namespace_commands] if open_commands else [namespace_commands]


def select_definitions(command_graph: CommandDependencyGraph, goals: Iterable[ProofGoal]) -> MovedDefinitions:
    """Select the commands that `goals` mention, except for a goal that mentions an unfinished one."""
    roots: set[int] = set()
    for goal in goals:
        declaring_blocks = {
            command_graph.block_by_constant[name]
            for name in goal.same_file_constants
            if name in command_graph.block_by_constant
        }
        if command_graph.get_closure(declaring_blocks).isdisjoint(command_graph.sorry_blocks):
            roots |= declaring_blocks
    source, selected_blocks = command_graph.source, command_graph.get_closure_with_attributes(roots)
    moved_blocks = [
        index for index in command_graph.list_env_modifying_blocks(len(source.blocks)) if index in selected_blocks
    ]
    spans = tuple(
        source.get_span_with_comments(index) for index in moved_blocks if not source.blocks[index].is_section_scoped
    )
    return MovedDefinitions(
        _remove_private(source.format_blocks(selected_blocks)),
        spans,
        frozenset(command_graph.get_used_modules(selected_blocks)),
    )


def _remove_private(code: str) -> str:
    masked_code, commands = (
        mask_non_code(code),
        (command for block in LeanSource(code).blocks for command in block.commands),
    )
    matches = (
        _PRIVATE.search(masked_code, command.start, command.keyword_offset)
        for command in commands
        if isinstance(command, Declaration)
    )
    return apply_edits(code, ((*match.span(), "") for match in matches if match))


class SketchComposer:
    def __init__(
        self, module_graph: ModuleGraph, source: LeanSource, moved_definitions: MovedDefinitions, definition_name: str
    ) -> None:
        self._module_graph, self._source, self._moved_definitions, self._definition_name = (
            module_graph,
            source,
            moved_definitions,
            definition_name,
        )

    def compose_sketch(self, goals: dict[Sorry, list[ProofGoal]], names: Iterator[str]) -> Sketch:
        """Return the solution in which each sorry of `goals` applies new theorems, which take `names` in order."""
        source, moved_definitions = self._source, self._moved_definitions
        definitions = [
            self._make_item("definition", self._definition_name, moved_definitions.code, moved_definitions.used_modules)
        ] * bool(moved_definitions.code)
        items, targets, replacements = definitions.copy(), [], dict[Sorry, Edit]()
        for sorry, sorry_goals in goals.items():
            applications = []
            for goal, name in zip(sorry_goals, names, strict=False):
                items.append(self._make_theorem(goal, name, [item.module for item in definitions]))
                statement = f"theorem {name}{goal.signature}"
                targets.append(ExtractedTarget(name=name, file=items[-1].file, line=sorry.line, statement=statement))
                applications.append(" ".join([name, *goal.arguments]))
            end = sorry.offset + len(sorry.keyword)
            replacements[sorry] = (sorry.offset, end, self._format_replacement(sorry, sorry_goals, applications))
        edits = [
            self._add_imports(items),
            *((start, end, "") for start, end in moved_definitions.spans),
            *replacements.values(),
        ]
        replacement_line_by_sorry, added_line_count = {}, 0
        sorries_by_offset = {sorry.offset: sorry for sorry in goals}
        for start, end, replacement in sorted(edits):
            if start in sorries_by_offset:
                replacement_line_by_sorry[sorries_by_offset[start]] = sorries_by_offset[start].line + added_line_count
            added_line_count += replacement.count("\n") - source.text.count("\n", start, end)
        return Sketch(apply_edits(source.text, edits), items, targets, replacement_line_by_sorry)

    def _make_item(
        self, kind: ItemKind, name: str, body: str, used_modules: Collection[str], imports: Iterable[str] = ()
    ) -> Item:
        """Return an item with the solution's imports, except unused workspace modules that are not definitions."""
        module_graph = self._module_graph

        def is_unused(module: str) -> bool:
            return (
                is_theorem_module(module_graph, module) or is_non_item_module(module_graph, module)
            ) and module not in used_modules

        inherited_imports = expand_imports(module_graph, get_imports(self._source.text), is_unused)
        code = join_code(format_imports([*inherited_imports, *imports]), body)
        return Item(kind=kind, name=name, code=code, imports=get_imports(code))

    def _make_theorem(self, goal: ProofGoal, name: str, imports: list[str]) -> Item:
        *namespace, short_name = split_name(name)
        theorem = f"theorem {short_name}{goal.signature} := by sorry"
        body = join_code(
            "\n".join(goal.scope_commands), theorem, f"end {format_lean_name(namespace)}" * bool(namespace)
        )
        return self._make_item("theorem", name, body, goal.modules, imports)

    def _add_imports(self, items: list[Item]) -> Edit:
        text, imports = self._source.text, format_imports(item.module for item in items)
        if end := read_header(text).end:
            comment = _LINE_END.match(text, end)
            offset = comment.end() if comment else end
            return offset, offset, f"\n{imports}"
        header = read_header_comment(text)
        return (header.end, header.end, f"\n{imports}\n") if header else (0, 0, f"{imports}\n\n")

    def _format_replacement(self, sorry: Sorry, goals: list[ProofGoal], applications: list[str]) -> str:
        text = self._source.text
        ends_line = _LINE_END.match(text, sorry.offset + len(sorry.keyword)) is not None
        tactics = [
            f"(rename_i {' '.join(goal.rename_i_arguments)}; exact {application})"
            if goal.rename_i_arguments
            else f"exact {application}"
            for goal, application in zip(goals, applications, strict=True)
        ]
        is_simple = len(goals) == 1 and not goals[0].rename_i_arguments
        if is_simple and not goals[0].is_tactic:
            is_whole_term = ends_line and text[: sorry.offset].rstrip().endswith((":=", "=>", "exact", "from"))
            return applications[0] if is_whole_term else f"({applications[0]})"
        if len(goals) > 1:
            tactic = f"(first | {' | '.join(tactics)})"
        else:
            tactic = f"({tactics[0]})" if is_simple and not ends_line else tactics[0]
        return tactic if goals[0].is_tactic else f"(by {tactic})"
