"""Select the commands before a target's theorem that a solution must repeat, since it cannot import that file.

A prefix is a command that ends with `in`, such as `open X in`.
"""

from dataclasses import dataclass
from itertools import takewhile

from leanscaffold.model.outline import Command, Declaration, Outline
from leanscaffold.scaffold.solution_template.target import SolutionTarget
from leanscaffold.syntax.item_code import SECTION_KEYWORDS
from leanscaffold.syntax.names import split_name
from leanscaffold.syntax.tokens import find_identifiers


@dataclass
class CommandBlock:
    """A command with its prefixes, or a complete mutual block."""

    start: int
    end: int
    commands: list[Declaration | Command]

    @property
    def is_section_scoped(self) -> bool:
        return isinstance(self.commands[-1], Command) and self.commands[-1].affects_scope


def group_commands(outline: Outline) -> list[CommandBlock]:
    """Return the blocks of `outline` in order."""
    commands: list[Declaration | Command] = [*outline.declarations, *outline.commands]
    blocks: list[CommandBlock] = []
    for command in sorted(commands, key=lambda command: command.start):
        start, end = (isinstance(command, Declaration) and command.mutual_block_span) or (command.start, command.end)
        previous_command = blocks[-1].commands[-1] if blocks else None
        if previous_command and (
            start < blocks[-1].end or (isinstance(previous_command, Command) and previous_command.ends_with_in)
        ):
            blocks[-1].end = max(end, blocks[-1].end)
            blocks[-1].commands.append(command)
        else:
            blocks.append(CommandBlock(start, end, [command]))
    return blocks


def get_name_components(text: str, start: int, end: int) -> set[str]:
    return {part for name in find_identifiers(text, start, end) for part in split_name(name)}


def get_declared_names(block: CommandBlock) -> set[str]:
    return {
        split_name(command.name)[-1] for command in block.commands if isinstance(command, Declaration) and command.name
    }


def find_required_blocks(target: SolutionTarget) -> list[CommandBlock]:
    """Return the blocks before the theorem, except `#` commands, examples and unused unfinished declarations.

    An extra `sorry` would prevent the solution from being accepted.
    """
    text, outline, theorem = target.text, target.outline, target.theorem
    sorry_offsets = [sorry.offset for sorry in reversed(outline.sorries)]
    unfinished_names: set[str] = set()
    candidates = []
    for block in takewhile(lambda block: theorem not in block.commands, group_commands(outline)):
        has_sorry = False
        while sorry_offsets and sorry_offsets[-1] < block.end:
            sorry_offsets.pop()
            has_sorry = True
        command = block.commands[-1]
        if command.keyword in ("example", "/-!") or command.keyword.startswith("#"):
            continue
        used_names = get_name_components(text, block.start, block.end)
        # An instance or a notation is used implicitly, so it is always kept.
        is_removable = (
            command.keyword != "instance" if isinstance(command, Declaration) else command.keyword == "attribute"
        )
        is_optional = is_removable and (
            has_sorry or command.keyword == "axiom" or not used_names.isdisjoint(unfinished_names)
        )
        if is_optional:
            unfinished_names |= get_declared_names(block)
        candidates.append((block, used_names, is_optional))
    required_names = get_name_components(text, theorem.name_span[1], theorem.signature_end)
    for scope_command in outline.get_scope_commands(theorem):
        required_names |= (
            get_name_components(text, scope_command.start, scope_command.end) if scope_command.ends_with_in else set()
        )
    required_blocks = []
    for block, used_names, is_optional in reversed(candidates):
        if not is_optional or not get_declared_names(block).isdisjoint(required_names):
            required_blocks.append(block)
            required_names |= used_names
    return _remove_empty_sections(required_blocks[::-1])


def _remove_empty_sections(blocks: list[CommandBlock]) -> list[CommandBlock]:
    """Remove each closed section that contains only scope commands."""
    remaining_blocks: list[CommandBlock] = []
    for block in blocks:
        command, section_index = block.commands[-1], len(remaining_blocks) - 1
        if command.keyword == "end":
            while (
                section_index >= 0
                and remaining_blocks[section_index].is_section_scoped
                and remaining_blocks[section_index].commands[-1].keyword not in SECTION_KEYWORDS
            ):
                section_index -= 1
            if section_index >= 0 and (
                remaining_blocks[section_index].commands[-1].keyword,
                remaining_blocks[section_index].commands[-1].name,
            ) == ("section", command.name):
                del remaining_blocks[section_index:]
                continue
        remaining_blocks.append(block)
    return remaining_blocks
