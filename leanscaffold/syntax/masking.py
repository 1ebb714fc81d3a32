"""Mask everything in Lean text that is not code, so that regex searches match only code.

A mask has the length of its text, so offsets are the same in both. A comment becomes whitespace, a docstring becomes
`DOCSTRING_MARKER` and filler, a literal becomes filler between two `"`, and a «quoted» name contains only underscores.
The code between the braces of an interpolated string is kept.
"""

import re
from collections.abc import Iterator

DOCSTRING_MARKER = "\x01"
MODULE_DOC_MARKER = "\x02"
MASK_FILLER = "\x03"
_REPLACEMENTS = {"\r": " ", "\t": " ", "\xa0": " ", DOCSTRING_MARKER: "\0", MODULE_DOC_MARKER: "\0", MASK_FILLER: "\0"}

_NON_CODE_START_ALTERNATIVES = (
    r"""(?<=-)(?<!<-)-|(?<=/)-|(?<=["«])|(?<=')(?<![\w'!?\]¹∑∏×]')(?:\\(?:x..|u....|.)|[^\\'])'"""
)
# One leading character class lets the regex engine skip ahead without trying the alternatives.
_NON_CODE_START = re.compile(rf"""[-/"'«](?:{_NON_CODE_START_ALTERNATIVES})""")
_NON_CODE_START_OR_BRACE = re.compile(rf"""[-/"'«{{}}](?:{_NON_CODE_START_ALTERNATIVES}|(?<=[{{}}]))""")
_STRING_REMAINDER = re.compile(r'[^"\\]*+(?>(?:\\.[^"\\]*+)*)"', re.DOTALL)
_INTERPOLATED_CHUNK = re.compile(r'[^"\\{]*+(?>(?:\\.[^"\\{]*+)*)["{]', re.DOTALL)
_INTERPOLATED_STRING_PREFIX = re.compile(
    r"""(?<![\w.'])(?:
        (?:[smf]!|println!|throwError|dbg_trace|report\w*Issue!|[\w.]*trace\w*\[[^\]]*\])\s*
      | (?:throwErrorAt|(?:throw|log)Named(?:Error|Warning)(?:At\s+\S+)?)\s+(?:\(.*\)|\S+)\s+
      | (?!panic|assert|get)\w+!
    )\Z""",
    re.VERBOSE,
)
_LOOKBEHIND_LENGTH = 100
_COMMENT_DELIMITER = re.compile(r"/-|-/")
_JSX_TAG = re.compile(r"<(?P<closing>/)?(?P<name>[A-Za-z][\w.]*+)(?(closing) *+>|(?=[\s/>])(?:[^<>]*+>)?)")
_PARENTHESIS = re.compile(r"[()]")


def find_comment_end(text: str, start: int) -> int:
    """Return the end of the block comment at `start`. Like Lean, this skips the character after `/-`."""
    closer_offset = text.find("-/", start + 3)
    if closer_offset >= 0 and text.find("/-", start + 3, closer_offset + 1) < 0:
        return closer_offset + 2
    depth = 1
    for delimiter in _COMMENT_DELIMITER.finditer(text, start + 3):
        depth += 1 if delimiter[0] == "/-" else -1
        if depth == 0:
            return delimiter.end()
    return len(text)


def _make_literal_mask(length: int) -> str:
    return f'"{MASK_FILLER * (length - 2)}"' if length > 1 else '"' * length


def _get_raw_string_hashes(text: str, quote_offset: int, min_offset: int) -> str | None:
    """Return the `#`s between the `r` and the quote of a raw string, or None if it is not raw."""
    start = quote_offset
    while start > min_offset and text[start - 1] == "#":
        start -= 1
    if start == min_offset or text[start - 1] != "r":
        return None
    previous_character = text[start - 2] if start - 1 > min_offset else " "
    return None if previous_character.isalnum() or previous_character in "_'" else text[start:quote_offset]


def mask_non_code(text: str) -> str:
    """Mask the comments and literals of `text`. An unclosed quote is left unchanged."""
    for character, replacement in _REPLACEMENTS.items():
        if character in text:
            text = text.replace(character, replacement)
    pieces = ["\n"] if text.startswith("\ufeff") else []
    copied_offset = position = len(pieces)
    brace_depths: list[int] = []  # one for each enclosing interpolated string
    last_closing_guillemet_offset = text.rfind("»")
    has_closing_quote = True
    while match := (_NON_CODE_START_OR_BRACE if brace_depths else _NON_CODE_START).search(text, position):
        start, position = match.span()
        opener = text[start]
        if opener == "-":
            position = text.find("\n", start)
            if position < 0:
                position = len(text)
            mask = "\t" * (position - start)
        elif opener == "/":
            position = find_comment_end(text, start)
            content_length = position - start - 2
            marker = {"-": DOCSTRING_MARKER, "!": MODULE_DOC_MARKER}.get(text[start + 2 : start + 3])
            mask = f" {chr(9) * content_length} " if marker is None else marker + MASK_FILLER * (content_length + 1)
        elif opener == "'":
            mask = _make_literal_mask(position - start)
        elif opener == "«":
            if start > last_closing_guillemet_offset:
                continue
            position = text.index("»", start) + 1
            mask = f"«{'_' * (position - start - 2)}»"
        elif opener == "{" or (opener == "}" and brace_depths[-1]):
            brace_depths[-1] += 1 if opener == "{" else -1
            continue
        elif (
            opener == '"'
            and text[start - 1] in "r#"
            and (hashes := _get_raw_string_hashes(text, start, copied_offset)) is not None
        ):
            closer_offset = text.find('"' + hashes, position)
            start, position = (
                start - len(hashes) - 1,
                len(text) if closer_offset < 0 else closer_offset + 1 + len(hashes),
            )
            mask = _make_literal_mask(position - start)
        else:
            if opener == "}":
                brace_depths.pop()
            remainder = _INTERPOLATED_CHUNK.match(text, position) if has_closing_quote else None
            if remainder and text[remainder.end() - 1] == "{":
                if opener == "}" or _INTERPOLATED_STRING_PREFIX.search(text, max(start - _LOOKBEHIND_LENGTH, 0), start):
                    brace_depths.append(0)
                else:
                    remainder = _STRING_REMAINDER.match(text, position)
            if remainder is None:
                has_closing_quote = False
                continue
            position = remainder.end()
            mask = _make_literal_mask(position - start)
        pieces += text[copied_offset:start], mask
        copied_offset = position
    pieces.append(text[copied_offset:])
    return "".join(pieces)


def mask_quotations(code: str) -> str:
    """Mask each syntax quotation in `code` as a literal, since the commands in it are data."""
    pieces: list[str] = []
    copied_offset = position = 0
    while (position := code.find("`(", position)) >= 0:
        open_offsets: list[int] = []
        outermost_spans: list[tuple[int, int]] = []  # several only if the first quotation never closes
        for parenthesis in _PARENTHESIS.finditer(code, position):
            if parenthesis[0] == "(":
                open_offsets.append(parenthesis.start())
                continue
            start = open_offsets.pop() - 1
            if code[start] == "`":
                while outermost_spans and outermost_spans[-1][0] > start:
                    outermost_spans.pop()
                outermost_spans.append((start, parenthesis.end()))
            if not open_offsets:
                break
        for start, end in outermost_spans:
            pieces += code[copied_offset:start], _make_literal_mask(end - start)
            copied_offset = end
        position = len(code) if open_offsets else copied_offset
    pieces.append(code[copied_offset:])
    return "".join(pieces)


def mask_jsx_elements(code: str) -> str:
    """Mask each ProofWidgets element such as `<p>text</p>` as a literal: Lean does not tokenize its text."""
    if "</" not in code:
        return code
    open_tags: dict[str, list[int]] = {}
    spans: list[tuple[int, int]] = []
    for tag in _JSX_TAG.finditer(code):
        offsets = open_tags.setdefault(tag["name"], [])
        if not tag["closing"]:
            offsets += [] if tag[0].endswith("/>") else [tag.start()]
        elif offsets:
            start = offsets.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            if not spans or spans[-1][1] <= start:
                spans.append((start, tag.end()))
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        pieces += code[position:start], _make_literal_mask(end - start)
        position = end
    return "".join([*pieces, code[position:]])


def get_bracket_balance(code: str) -> int:
    """Return the number of opening brackets minus the number of closing brackets in masked `code`."""
    count = code.count
    balance = count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
    return balance if code.isascii() else balance + count("⟨") + count("⦃") - count("⟩") - count("⦄")


def find_outside_brackets(pattern: re.Pattern[str], code: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Yield the matches of `pattern` between `start` and `end` that no bracket encloses."""
    depth = 0
    for match in pattern.finditer(code, start, end):
        depth += get_bracket_balance(code[start : match.start()])
        start = match.start()
        if depth <= 0:
            yield match
