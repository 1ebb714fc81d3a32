"""Find where each command starts in masked Lean code, whose comments and literals are replaced with filler.

A reserved keyword starts a command at any position, so an unclosed bracket affects only its own declaration.
Without Lean, a user-defined command cannot be distinguished from a term, so its indentation is used.
A command's head is its docstring, attributes, modifiers and keyword.
"""

import re
from collections.abc import Iterator

from leanscaffold.syntax.masking import DOCSTRING_MARKER, MASK_FILLER, MODULE_DOC_MARKER, get_bracket_balance
from leanscaffold.syntax.names import make_word_set

_RESERVED_DECLARATIONS = "theorem def abbrev instance structure class inductive coinductive opaque axiom example"
DECLARATION_KEYWORDS = make_word_set(f"{_RESERVED_DECLARATIONS} lemma irreducible_def")
_RESERVED_KEYWORDS = make_word_set(
    f"""{_RESERVED_DECLARATIONS} namespace section end mutual variable universe include omit attribute export import
    notation infix infixl infixr prefix postfix syntax macro macro_rules elab elab_rules declare_syntax_cat
    initialize builtin_initialize add_decl_doc unif_hint #exit #eval #eval! #print #reduce #synth #guard
    {MODULE_DOC_MARKER}"""
)
# These also occur inside terms and proofs, or are identifiers without Mathlib.
_PREFIX_KEYWORDS = frozenset({"open", "set_option", "#guard_msgs"})
_AMBIGUOUS_KEYWORDS = _PREFIX_KEYWORDS | {"lemma", "irreducible_def", "deriving", "#check"}
_MODIFIERS = make_word_set("private public protected noncomputable meta unsafe partial nonrec local scoped")
# No command starts with these keywords, so a line that does continues the previous command.
_CONTINUATION_KEYWORDS = make_word_set(
    """where with deriving termination_by termination_by? decreasing_by partial_fixpoint inductive_fixpoint finally
    coinductive_fixpoint extends by do fun λ then else from in at using catch let have show calc match if return _
    sorry admit stop exact apply refine intro intros rw simp simp_all simpa rfl omega decide constructor cases
    induction obtain rcases unfold grind trivial assumption norm_num linarith nlinarith ring aesop use
    s! m! f!"""
)

_IDENTIFIER_END = r"(?![\w'!?]|\.[\w«])"
_SQUARE_BRACKETS = r"\[(?>(?:[^\[\]]++|\[(?>(?:[^\[\]]++|\[[^\[\]]*+\])*)\])*)\]"
_COMMAND_HEAD = re.compile(
    rf"""(?P<docstring>{DOCSTRING_MARKER}{MASK_FILLER}*+)?\s*+
    (?P<attributes>@{_SQUARE_BRACKETS})?\s*+
    (?P<modifiers>(?:(?:scoped\[[\w.]*+\]|(?:{"|".join(sorted(_MODIFIERS))}){_IDENTIFIER_END})\s*+){{1,7}})?
    (?P<keyword>\#?[^\W\d][\w'!?]*+(?:\.[\w'!?]++)*%?|{MODULE_DOC_MARKER}|)
    (?:(?<=\bclass)\s++(?:inductive|abbrev){_IDENTIFIER_END}|(?<=\battribute)\s*+{_SQUARE_BRACKETS}|(?<={MODULE_DOC_MARKER}){MASK_FILLER}*+
      |(?<=\bderiving)\s++(?:noncomputable\s++)?instance{_IDENTIFIER_END})?""",
    re.VERBOSE,
)


def _make_alternation(words: list[str]) -> str:
    """Return a regex alternation of `words`, grouped by first letter so that it fails faster."""
    initials = sorted({word[0] for word in words})
    return "|".join(
        f"{initial}(?:{'|'.join(word[1:] for word in words if word[0] == initial)})" for initial in initials
    )


_CANDIDATE_KEYWORDS = sorted({*_RESERVED_KEYWORDS, *_AMBIGUOUS_KEYWORDS, *_MODIFIERS})
_CANDIDATE_START = re.compile(
    rf"""[ \n)\]}}⟩"{DOCSTRING_MARKER}](?=[a-z#@{MODULE_DOC_MARKER}{MASK_FILLER}])"""
    rf"(?=(?:{_make_alternation(_CANDIDATE_KEYWORDS)}){_IDENTIFIER_END}|@\[|(?<={DOCSTRING_MARKER}))"
)
_IN_PREFIX_SEQUENCE = re.compile(
    r"""(?>(?:
        (?:open\s++(?>(?:(?!(?:in|open)\s)[\w.'!?«»(),→>-]++[ \t]*+(?:\n++[ \t]++)?)*)
          |set_option\s++\S++\s++\S++\s++
          |\#guard_msgs\s*+(?:\([^()]*+\)\s*+)?
        )in\s++
    )+)""",
    re.VERBOSE,
)
_SIGNATURE_START = re.compile(r"\s++[\w.'!?«»]++\s*+(?:[({\[⦃]|:(?!=))")
_TOKEN_NEEDING_CONTINUATION = re.compile(
    r"(?:[,:=←→↔↦∧∨+<$;]|=>|->|<\||<;>|\b(?:by|do|where|with|from|then|else|fun|calc|in))\Z"
)
_UNINDENTED_LINE = re.compile(r"\n(?=[\w#«])")
_INDENTED_LINE = re.compile(r"\n *+(?=[\w#«])")
_BLANK_LINE = re.compile(r"\n *\n")
_BY_KEYWORD = re.compile(r"\bby\b")
_LOOKBEHIND_LENGTH = 200


def match_command_head(masked_code: str, position: int) -> re.Match[str]:
    """Match the docstring, attributes, modifiers and keyword at `position`. Each is optional."""
    head = _COMMAND_HEAD.match(masked_code, position)
    assert head is not None
    return head


def _get_leading_column(masked_code: str, position: int) -> int | None:
    """Return the column of `position`, or None if code precedes it on its line."""
    if position == 0 or masked_code[position - 1] == "\n":
        return 0
    line_prefix = masked_code[max(position - _LOOKBEHIND_LENGTH, 0) : position].rpartition("\n")[2]
    return len(line_prefix) if line_prefix.isspace() else None


def _find_previous_token_end(masked_code: str, position: int) -> int:
    """Return the end offset of the last token before `position`."""
    while position:
        window = masked_code[max(position - _LOOKBEHIND_LENGTH, 0) : position]
        trimmed_length = len(window.rstrip())
        position -= len(window) - trimmed_length
        if trimmed_length:
            break
    return position


def _find_incomplete_token(masked_code: str, position: int) -> str:
    """Return the token before `position` if no command can end with it, and otherwise ""."""
    end = _find_previous_token_end(masked_code, position)
    token = _TOKEN_NEEDING_CONTINUATION.search(masked_code, max(end - 5, 0), end)
    return token[0] if token else ""


def _follows_constructor_bar(masked_code: str, position: int) -> bool:
    """Return whether `position` names a constructor, which may be any keyword, as in `| end`."""
    return position > 2 and masked_code[position - 2 : position] == "| " and masked_code[position - 3].isspace()


def _is_command(masked_code: str, head: re.Match[str], current_head: re.Match[str] | None, base_indent: int) -> bool:
    """Return whether `head`, whose keyword is not reserved, starts a command."""
    keyword, position = head["keyword"], head.start()
    if current_head is None:
        return True
    if keyword == "deriving":
        return head.end() > head.end("keyword")
    column = _get_leading_column(masked_code, position)
    at_base_indent = column is not None and column <= base_indent
    if keyword in DECLARATION_KEYWORDS:
        has_signature = _SIGNATURE_START.match(masked_code, head.end()) and _find_incomplete_token(
            masked_code, position
        ) in (
            "",
            "in",
            "by",
            "where",
        )
        return at_base_indent or position < head.start("keyword") or bool(has_signature)
    if keyword == "#check":
        return (
            at_base_indent
            or current_head["keyword"] not in DECLARATION_KEYWORDS
            or not _BY_KEYWORD.search(masked_code, current_head.end(), position)
        )
    if position == head.start("keyword") or not keyword:
        return False
    if (
        current_head["keyword"] not in DECLARATION_KEYWORDS
        and head["modifiers"]
        and head["modifiers"].startswith("scoped")
    ):
        return at_base_indent  # otherwise it continues `open scoped`
    if current_head["keyword"] in ("structure", "class") and _SIGNATURE_START.match(
        masked_code, head.start("keyword") - 1
    ):
        return False  # a field, with its docstring
    return at_base_indent and not _find_incomplete_token(masked_code, position).startswith(("where", ":", "="))


def _iter_builtin_heads(masked_code: str, start: int) -> Iterator[re.Match[str]]:
    """Yield the commands that start with a reserved keyword, a docstring, an attribute or a modifier."""
    current_head = None
    base_indent = 0
    prefix_chain_end = 0
    position = len(masked_code) - len(masked_code[start:].lstrip())
    while position < len(masked_code):
        head = match_command_head(masked_code, position)
        keyword = head["keyword"]
        resume_offset = head.end()
        if keyword in _RESERVED_KEYWORDS:
            starts_command = not _follows_constructor_bar(masked_code, position)
        elif keyword in _PREFIX_KEYWORDS:
            prefix_chain = (
                None if position < prefix_chain_end else _IN_PREFIX_SEQUENCE.match(masked_code, head.start("keyword"))
            )
            starts_command = prefix_chain is None
            if prefix_chain:
                next_keyword = match_command_head(masked_code, prefix_chain.end())["keyword"]
                starts_command = next_keyword in _RESERVED_KEYWORDS or next_keyword in DECLARATION_KEYWORDS
                if not starts_command and (next_keyword in ("#check", "deriving") or position < head.start("keyword")):
                    column = _get_leading_column(masked_code, position)
                    starts_command = (
                        column is not None
                        and column <= base_indent
                        and _find_incomplete_token(masked_code, position) in ("", "in")
                    )
                prefix_chain_end, resume_offset = (
                    (prefix_chain.end(), resume_offset) if starts_command else (0, prefix_chain.end() - 1)
                )
            starts_command = starts_command and not _follows_constructor_bar(masked_code, position)
        else:
            starts_command = _is_command(masked_code, head, current_head, base_indent)
        if starts_command or current_head is None:
            yield head
            current_head = head
            if (column := _get_leading_column(masked_code, position)) is not None:
                base_indent = column
        candidate = _CANDIDATE_START.search(masked_code, max(resume_offset - 1, position))
        if candidate is None:
            return
        position = candidate.start() if candidate[0] == DOCSTRING_MARKER else candidate.end()


def _iter_custom_heads(masked_code: str, head: re.Match[str], end: int) -> Iterator[re.Match[str]]:
    """Yield the user-defined commands between `head` and the offset `end`."""
    base_indent = _get_leading_column(masked_code, head.start()) or 0
    bracket_depth, scanned_offset = 0, head.end()
    is_unindented_block = False
    for line in (_INDENTED_LINE if base_indent else _UNINDENTED_LINE).finditer(masked_code, scanned_offset, end):
        position = line.end()
        if position - line.start() - 1 > base_indent or position < scanned_offset:
            continue
        line_head = match_command_head(masked_code, position)
        keyword = line_head["keyword"]
        bracket_depth += get_bracket_balance(masked_code[scanned_offset:position])
        scanned_offset = position
        previous_end = _find_previous_token_end(masked_code, position)
        incomplete_token = _find_incomplete_token(masked_code, previous_end)
        follows_blank_line = _BLANK_LINE.search(masked_code, previous_end, position) is not None
        # A docstring that belongs to no command.
        follows_field_docstring = masked_code[previous_end - 1] == MASK_FILLER and previous_end > head.end()
        if follows_field_docstring or incomplete_token in ("by", "do", "where") or keyword in ("let", "have", "calc"):
            is_unindented_block = True
        if (
            not keyword
            or follows_field_docstring
            or keyword in _CONTINUATION_KEYWORDS
            or (incomplete_token and not (follows_blank_line and incomplete_token == "where"))
            or ((is_unindented_block or bracket_depth > 0) and not follows_blank_line and not keyword.startswith("#"))
            or (previous_end == head.end() and head["keyword"] in DECLARATION_KEYWORDS)
        ):
            continue
        yield line_head
        head, bracket_depth, scanned_offset, is_unindented_block = line_head, 0, line_head.end(), False


def iter_command_heads(masked_code: str, start: int) -> Iterator[re.Match[str]]:
    """Yield the head of each command from `start` on. Syntax quotations must be masked in `masked_code`."""
    builtin_heads = list(_iter_builtin_heads(masked_code, start))
    for head, end in zip(
        builtin_heads, [*(head.start() for head in builtin_heads[1:]), len(masked_code)], strict=False
    ):
        yield head
        if masked_code[head.start() - 1] != "\n" or _UNINDENTED_LINE.search(masked_code, head.end(), end):
            yield from _iter_custom_heads(masked_code, head, end)
