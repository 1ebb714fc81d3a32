"""Parse a Lean file into a list of commands, with `grammars/lean_outline.lark`."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import lark
import msgspec

from leanscaffold.syntax.grammar import parse_tokens
from leanscaffold.syntax.lexer import OutlineToken, lex_code


class CommandNode(msgspec.Struct, gc=False):
    """A parsed command. `keyword.type` gives its kind."""

    metadata: list[OutlineToken] | None  # its docstring, attributes and modifiers
    keyword: OutlineToken
    end: int
    name: OutlineToken | None = None
    signature_end: int = 0
    ends_with_in: bool = False
    prefixes: list[CommandNode] | None = None  # the commands such as `open X in` before it, innermost first
    members: list[CommandNode] | None = None  # of a mutual block


class _CommandBuilder(lark.Transformer[Any, Any]):
    """One callback for each grammar rule. Lark calls it at each reduction, so nothing recurses."""

    def start(self, commands: list[CommandNode]) -> list[CommandNode]:
        return commands

    def metadata(self, tokens: list[OutlineToken]) -> list[OutlineToken]:
        return tokens

    def declaration(self, children: list[Any]) -> CommandNode:
        metadata, keyword, name, signature, body = children
        return CommandNode(metadata, keyword, (body or signature).end, name, signature.end)

    def mutual(self, children: list[Any]) -> CommandNode:
        members = [child for child in children[2:] if isinstance(child, CommandNode)]
        return CommandNode(children[0], children[1], children[-1].end, members=members)

    def scope_command(self, children: list[Any]) -> CommandNode:
        metadata, keyword, name = children
        return CommandNode(metadata, keyword, (name or keyword).end, name)

    def prefixed(self, children: list[Any]) -> CommandNode:
        metadata, keyword, _, separator, command = children
        prefix = CommandNode(metadata, keyword, separator.end, ends_with_in=True)
        if not isinstance(command, CommandNode):
            return prefix
        command.prefixes = command.prefixes or []
        command.prefixes.append(prefix)
        return command

    def other(self, children: list[Any]) -> CommandNode:
        metadata, keyword, text = children
        return CommandNode(metadata, keyword, text.end)


def parse_commands(masked_code: str, start: int) -> list[CommandNode]:
    """Return the commands from `start` on. Syntax quotations must be masked in `masked_code`."""
    tokens: Iterator[OutlineToken | lark.Token] = chain(lex_code(masked_code, start), [lark.Token("_END_OF_FILE", "")])
    nodes: list[CommandNode] = parse_tokens("lean_outline", tokens, _CommandBuilder)
    return nodes
