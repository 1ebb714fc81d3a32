"""Find where a declaration's signature ends and its body begins."""

import re

from leanscaffold.syntax.masking import find_outside_brackets

_SIGNIFICANT_TOKEN = re.compile(
    r"""[:=|←wlhmfλdo](?:
        (?<=:)= | (?<==)> | (?<=←) | (?<=[^|<]\|)(?![|>])
      | (?<![\w.'`].)(?:(?<=w)here|(?<=l)et(?:I|_\w+|\ mut)?|(?<=h)aveI?|(?<=o)btain|(?<=m)atch|(?<=d)eriving
                     |(?<=f)un|(?<=λ))
        (?![\w'!?.])
    )""",
    re.VERBOSE,
)
_CONSTRUCTORS_START = re.compile(r"\|(?<!\|\|)(?![|>])|:=|\b(?:where|deriving)\b(?![.'!?])")
_NEXT_BAR = re.compile(r"\s*+\|")
_ASSIGNMENT_TARGET = re.compile(r"(?:\n|;|\bdo|\bthen|\belse)\s*+[\w']++ *+\Z")
_LOOKBEHIND_LENGTH = 100


def find_signature_end(masked_code: str, keyword: str, start: int, end: int) -> int:
    """Return the offset of the `:=`, `where` or `|` that begins the body, or `end` if there is none.

    `masked_code` has its comments and literals masked, and `start` is the offset after the declaration's name.
    """
    if keyword.endswith("inductive"):
        return next(
            (match.start() for match in find_outside_brackets(_CONSTRUCTORS_START, masked_code, start, end)), end
        )
    binding_count = 0  # each `let` and `have` in the signature consumes one `:=`
    has_let_mut = expects_alternatives = False
    alternatives_column = None  # of the signature's outermost `match`
    # Only a later `=>` shows that a `|` began an alternative, and not `|x|` or `∑ i | p i, f i`.
    pending_bars: list[tuple[bool, int, int]] = []  # whether code precedes it on its line, its offset, its column
    line_start = scanned_offset = start
    for match in find_outside_brackets(_SIGNIFICANT_TOKEN, masked_code, start, end):
        lexeme, offset = match[0], match.start()
        if lexeme == "|":
            line_start = masked_code.rfind("\n", scanned_offset, offset) + 1 or line_start
            scanned_offset = offset
            if masked_code[offset - 1].isspace() or expects_alternatives:
                is_first_on_line = (
                    offset - line_start < _LOOKBEHIND_LENGTH and not masked_code[line_start:offset].strip()
                )
                pending_bars.append((not (is_first_on_line or expects_alternatives), offset, offset - line_start))
            elif pending_bars and not masked_code[pending_bars[-1][1] + 1].isspace():
                pending_bars.pop()
            continue
        if lexeme == "=>":
            if pending_bars:
                _, bar_offset, column = min(pending_bars)
                if expects_alternatives or (binding_count and alternatives_column is None):
                    binding_count -= not expects_alternatives  # `let f | 0 => ...` has no `:=`
                    alternatives_column = column if alternatives_column is None else min(column, alternatives_column)
                    expects_alternatives = False
                elif alternatives_column is None or column < alternatives_column:
                    return bar_offset
        elif lexeme in ("where", "deriving"):
            return offset
        elif lexeme == ":=" and not binding_count:
            if not (
                has_let_mut and _ASSIGNMENT_TARGET.search(masked_code, max(offset - _LOOKBEHIND_LENGTH, start), offset)
            ):
                return offset
        elif lexeme in (":=", "←"):
            binding_count = max(binding_count - 1, 0)
        elif lexeme in ("match", "fun", "λ"):
            expects_alternatives |= lexeme == "match" or _NEXT_BAR.match(masked_code, match.end()) is not None
        else:
            binding_count += 1
            has_let_mut |= lexeme == "let mut"
        pending_bars.clear()
    return end
