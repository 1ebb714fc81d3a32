"""The dependencies between the commands of one text, from Lean's elaboration of it.

A block is a command with its prefixes, such as `open X in`, or a `mutual` block.
"""

from collections import defaultdict
from collections.abc import Iterable

from leanscaffold.model.outline import Command
from leanscaffold.scaffold.rewrite.replies import Dependencies, DependencyReply
from leanscaffold.scaffold.rewrite.source import LeanSource, is_scope_setup
from leanscaffold.scaffold.solution_template.context import get_name_components
from leanscaffold.syntax.names import split_name
from leanscaffold.util.graphs import find_reachable


class CommandDependencyGraph:
    """The dependency graph whose nodes are the indexes of `source.blocks`."""

    def __init__(self, source: LeanSource, reply: DependencyReply) -> None:
        self.source = source
        self._constants = {constant.name: constant for constant in reply.constants}
        command_blocks = [source.find_block(source.get_offset(*command.position)) for command in reply.commands]
        declared_constants = [constant for constant in reply.constants if not constant.is_auxiliary]
        self.block_by_constant = {constant.name: command_blocks[constant.command] for constant in declared_constants}
        self.declared_names: defaultdict[int, list[str]] = defaultdict(list)
        self.edges: defaultdict[int, set[int]] = defaultdict(set)
        self.used_modules: defaultdict[int, set[str]] = defaultdict(set)
        self.axiom_blocks = {command_blocks[constant.command] for constant in reply.constants if constant.is_axiom}
        self.sorry_blocks = {source.find_block(sorry.offset) for sorry in source.sorries}
        for index, command in zip(command_blocks, reply.commands, strict=True):
            self._add_dependencies(index, command)
        for constant in declared_constants:
            self.declared_names[self.block_by_constant[constant.name]].append(constant.name)
            self._add_dependencies(self.block_by_constant[constant.name], constant)
        self._add_textual_edges()
        for index in set(range(1, len(source.blocks))).difference(command_blocks):
            self.edges[index - 1].add(index)  # Lean reads this block as the rest of the previous command

    def _add_dependencies(self, index: int, dependencies: Dependencies) -> None:
        def get_successors(name: str) -> tuple[str, ...]:
            return (
                self._constants[name].constants
                if name in self._constants and name not in self.block_by_constant
                else ()
            )

        self.used_modules[index].update(dependencies.modules)
        for name in find_reachable(dependencies.constants, get_successors):
            if name in self.block_by_constant:
                self.edges[index].add(self.block_by_constant[name])
            elif name in self._constants:
                self.used_modules[index].update(self._constants[name].modules)

    def _add_textual_edges(self) -> None:
        """Add an edge for each name in a command such as `notation`, which Lean resolves but does not elaborate."""
        blocks_by_name: defaultdict[str, set[int]] = defaultdict(set)
        for index, block in enumerate(self.source.blocks):
            if isinstance(block.commands[-1], Command) and not is_scope_setup(block):
                for component in get_name_components(self.source.text, block.start, block.end):
                    self.edges[index] |= blocks_by_name[component]
            for name in self.declared_names[index]:
                blocks_by_name[split_name(name)[-1]].add(index)

    def get_successors(self, index: int) -> list[int]:
        """Return the blocks that the block `index` uses, and those that set up its scope, such as `open`."""
        scope = self.source.get_scope_setup_commands(index)
        return [*self.edges[index], *(self.source.find_block(command.start) for command in scope)]

    def get_closure(self, indexes: Iterable[int]) -> set[int]:
        return find_reachable(indexes, self.get_successors)

    def get_used_modules(self, indexes: Iterable[int]) -> set[str]:
        return {module for index in indexes for module in self.used_modules[index]}

    def list_env_modifying_blocks(self, end: int) -> list[int]:
        """Return the blocks before the index `end`, except scope setup and those that affect no later command."""
        keywords = ((index, block.commands[-1].keyword) for index, block in enumerate(self.source.blocks[:end]))
        return [
            index
            for index, keyword in keywords
            if not (is_scope_setup(self.source.blocks[index]) or keyword in ("example", "/-!") or keyword[:1] == "#")
        ]

    def get_closure_with_attributes(self, roots: Iterable[int]) -> set[int]:
        """Return the closure of `roots`, and each command such as `attribute` that refers only to that closure."""
        selected_blocks = self.get_closure(roots)
        modules = self.get_used_modules(selected_blocks)
        additional_blocks = [
            index
            for index in self.list_env_modifying_blocks(max(selected_blocks, default=0))
            if not self.declared_names[index]
            and self.edges[index] <= selected_blocks
            and self.used_modules[index] <= modules
        ]
        return self.get_closure([*selected_blocks, *additional_blocks])
