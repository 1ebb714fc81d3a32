"""Run a grammar of `grammars/` on the tokens of a hand-written lexer."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any, Protocol

from lark import Lark, Transformer
from lark.lexer import Lexer


class ParseTree(Protocol):
    """A matched rule. The grammar defines each child; an absent optional child is None."""

    data: str
    children: list[Any]


class Terminal(Protocol):
    """A token. Lark reads only its `type`, so it can carry any value."""

    type: str


class _PassThroughLexer(Lexer):
    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any = None) -> Any:
        return iter(lexer_state)


@cache
def _load_parser(grammar_name: str, transformer: type[Transformer[Any, Any]] | None) -> Lark:
    grammar = files("leanscaffold.grammars").joinpath(f"{grammar_name}.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_PassThroughLexer, transformer=transformer() if transformer else None)


def parse_tokens(
    grammar_name: str, tokens: Iterable[Terminal], transformer: type[Transformer[Any, Any]] | None = None
) -> Any:
    """Parse `tokens`, and return the `ParseTree` or, with `transformer`, the result of its `start` method."""
    return _load_parser(grammar_name, transformer).parse(tokens)
