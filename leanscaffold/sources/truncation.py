"""Detect truncated Lean code without running Lean. Code that passes may have any other error."""

from leanscaffold.errors import InputError
from leanscaffold.model.outline import Command, Declaration, Outline
from leanscaffold.model.sources import ItemKind
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS
from leanscaffold.syntax.masking import get_bracket_balance, mask_non_code
from leanscaffold.syntax.names import split_name
from leanscaffold.syntax.outline import read_outline

_KEYWORDS_WITH_BODY = (*THEOREM_KEYWORDS, "def", "abbrev", "example")
_INCOMPLETE_TOKENS = (
    ":=",
    "by",
    "=>",
    "↦",
    ",",
    ":",
    "→",
    "↔",
    "∧",
    "∨",
    "=",
    "fun",
    "theorem",
    "lemma",
    "def",
    "import",
)


def read_untruncated_outline(
    kind: ItemKind, code: str, origin: str, first_line: int, *, name: str | None = None, expects_sorry: bool = False
) -> Outline:
    """Return the outline of `code`, or raise `InputError` if it is truncated.

    `code` starts at `first_line` of `origin`. `name` is a theorem that it must declare.
    """
    outline = read_outline(code)
    truncation_reason = _find_truncation(code, outline)
    if kind == "theorem" and not truncation_reason:
        declared_short_names = [
            split_name(declaration.name)[-1:] for declaration in outline.declarations if declaration.name
        ]
        if not declared_short_names:
            truncation_reason = "it states no theorem"
        elif expects_sorry and not outline.sorries and _is_prefix_of_by_or_sorry(code.split()[-1].removeprefix(":=")):
            truncation_reason = "it ends inside its `sorry`"
        elif name and split_name(name)[-1:] not in declared_short_names:
            raise InputError(f"this code does not state the theorem {name}", file=origin, line=first_line)
    if truncation_reason:
        line = first_line + code.rstrip().count("\n")
        raise InputError(
            f"the Lean code is truncated: {truncation_reason}", file=origin, line=line, hint="Copy all of it again."
        )
    return outline


def _is_prefix_of_by_or_sorry(token: str) -> bool:
    return "by".startswith(token) or "sorry".startswith(token)


def _find_truncation(code: str, outline: Outline) -> str | None:
    if not code.strip():
        return "there is none"
    masked_code = mask_non_code(code + "\n.")
    if not masked_code.endswith("."):
        return "it ends inside a comment"
    last_tokens = masked_code[:-1].rsplit(maxsplit=1)
    if last_tokens and last_tokens[-1] in _INCOMPLETE_TOKENS:
        return f"it ends after `{last_tokens[-1]}`"
    final_commands: list[Declaration | Command] = [*outline.declarations[-1:], *outline.commands[-1:]]
    last_command = max(final_commands, key=lambda command: command.start, default=None)
    if last_command is None:
        return None
    if get_bracket_balance(masked_code[last_command.start : last_command.end]) > 0:
        return "it ends inside brackets"
    if outline.declarations and last_command is outline.declarations[-1]:
        declaration = outline.declarations[-1]
        if declaration.keyword in _KEYWORDS_WITH_BODY and declaration.signature_end >= declaration.end:
            return f"it ends before the `:=` of {declaration.name or 'an example'}"
        return None
    open_scope_names = [
        command.name
        for command in outline.get_scope_commands(last_command)
        if command.keyword in ("namespace", "section")
    ]
    last_command_text, closing_command = (
        " ".join(masked_code[last_command.start : last_command.end].split()),
        f"end {open_scope_names[-1]}".strip() if open_scope_names else "",
    )
    if (
        closing_command.startswith(last_command_text)
        and last_command_text != closing_command
        and not closing_command.endswith("." + last_command_text.removeprefix("end "))
    ):
        return f"it ends inside `{closing_command}`"
    return None
