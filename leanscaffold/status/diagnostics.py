"""Assign each of Lean's errors to the declarations that it belongs to.

A synthetic sorry is one that Lean inserted, usually after an error.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from copy import replace

from leanscaffold.status.source_module import SourceDeclaration, SourceModule

GUARD_MSGS_ERROR_REASON = "it fails to elaborate, and `#guard_msgs` hides the error"
ERROR_ELSEWHERE_REASON = "it fails to elaborate, because of another error in its file"

# Lean reports this for text after a complete command, so it does not concern that command.
_TRAILING_TEXT_ERROR = re.compile(r"expected command\b")
# The docstring of a `#guard_msgs` that passes only if its command fails.
_EXPECTED_ERROR = re.compile(r"/--\s*+(?:(?:(?!-/).)*?\n---\s*+)?error:", re.DOTALL)


def attach_diagnostics(module: SourceModule) -> SourceModule:
    """Return `module` with `error`, `unchecked_reason` and `under_guard_msgs` set on its declarations."""
    declarations = list(module.declarations)
    command_offsets = sorted(map(module.lines.get_offset, module.facts.command_positions))
    for index, message in _locate_errors(module, command_offsets):
        declarations[index] = replace(declarations[index], error=declarations[index].error or message)
    for index, error in _locate_guard_msgs(module):
        declarations[index] = replace(
            declarations[index], under_guard_msgs=True, error=declarations[index].error or error
        )
    for index, declaration in enumerate(declarations):
        if declaration.main_constant_index is None and not declaration.error:
            declarations[index] = _explain_missing_constant(module, declaration, max(command_offsets[-1:], default=0))
    return replace(module, declarations=tuple(declarations))


def _locate_errors(module: SourceModule, command_offsets: list[int]) -> Iterator[tuple[int, str]]:
    """Yield the index of a declaration and the message of an error in it."""
    for error in () if module.facts.unchecked_reason else module.facts.errors:
        offset = module.lines.get_offset(error.at)
        indexes = module.declaration_ranges.find_enclosing(offset)
        if _TRAILING_TEXT_ERROR.search(error.text):
            indexes = [index for index in indexes if module.declarations[index].main_constant_index is None]
        # The last command is the end of the input.
        elif not indexes and 0 < (next_command := bisect_right(command_offsets, offset)) < len(command_offsets):
            indexes = module.declaration_ranges.find_starting_between(
                command_offsets[next_command - 1], command_offsets[next_command]
            )
        # One macro call may declare several.
        if not any(module.declarations[index].parsed_declaration for index in indexes):
            indexes = [index for index in indexes if _has_synthetic_sorry(module, index)] or indexes
        for index in indexes:
            yield index, error.text


def _locate_guard_msgs(module: SourceModule) -> Iterator[tuple[int, str | None]]:
    """Yield the index of each declaration under `#guard_msgs`, and an error if the guard expects one."""
    outline = module.outline
    guards = [command for command in outline.commands if command.keyword == "#guard_msgs"]
    if not guards:
        return
    end_offsets = [
        syntax.mutual_block_span[1] if syntax.mutual_block_span else syntax.end for syntax in outline.declarations
    ]
    end_offsets = sorted(end_offsets + [command.end for command in outline.commands if not command.ends_with_in])
    for guard in guards:
        position = bisect_right(end_offsets, guard.start)
        end = end_offsets[position] if position < len(end_offsets) else len(module.text)
        indexes = module.declaration_ranges.find_starting_between(guard.start, end)
        # A synthetic sorry identifies the failing declaration precisely, in the constant graph.
        all_fail = _EXPECTED_ERROR.match(module.text, guard.start) and not any(
            _has_synthetic_sorry(module, index) for index in indexes
        )
        for index in indexes:
            yield (
                index,
                GUARD_MSGS_ERROR_REASON
                if all_fail and module.declarations[index].main_constant_index is not None
                else None,
            )


def _has_synthetic_sorry(module: SourceModule, declaration_index: int) -> bool:
    constants = (module.facts.constants[index] for index in module.declarations[declaration_index].constant_indexes)
    return any(sorry.synthetic for constant in constants for sorry in constant.sorries)


def _explain_missing_constant(
    module: SourceModule, declaration: SourceDeclaration, last_command_offset: int
) -> SourceDeclaration:
    """Return `declaration` with the reason why Lean created no constant for it."""
    exit_offset = module.outline.exit_offset
    if module.facts.unchecked_reason:
        return replace(declaration, unchecked_reason=module.facts.unchecked_reason)
    if exit_offset is not None and declaration.start > exit_offset:
        return replace(declaration, unchecked_reason="it stands after `#exit`")
    if declaration.under_guard_msgs:
        return replace(declaration, error=GUARD_MSGS_ERROR_REASON)
    if module.facts.built:
        # It is the argument of a command that declared nothing.
        return replace(declaration, is_excluded_from_report=True)
    if declaration.start > last_command_offset:
        return replace(declaration, unchecked_reason="Lean stopped reading the file before it")
    return replace(declaration, error=ERROR_ELSEWHERE_REASON)
