"""Read the Lean code and the versions that a mission description states in its own text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from typing import NamedTuple

from leanscaffold.errors import InputError
from leanscaffold.model.sources import Item, Mission, ParseResult, SectionRole, Target
from leanscaffold.sources.lean_file import split_lean_file, starts_with_command
from leanscaffold.sources.locations import relocate_error
from leanscaffold.sources.markdown import parse_blocks
from leanscaffold.sources.prose import THEOREM_OR_EQUATION_LABEL
from leanscaffold.sources.truncation import read_untruncated_outline
from leanscaffold.sources.versions import find_mathlib_commit, find_toolchain_name
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS, UNQUOTED_NAME_PATTERN, get_imports, join_code, validate_name
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.names import make_word_set
from leanscaffold.syntax.outline import read_outline

_COMMAND_LINE = re.compile(
    r"( *+)(?:import [A-Z][\w.]*$|(?:namespace|end) [A-Z][\w.]*$|open (?:scoped )?[A-Z][\w. ]*\w$|variable [({\[]|/--"
    r"|(?:@\[.*?\] )?(?:noncomputable )?(?:theorem|lemma|def|abbrev|structure) [^\W\d]\S*(?:$| [({\[:]| where))"
)
_DECLARATION_BODY = re.compile(r":=|\bwhere$", re.M)
_CORE_TYPES = make_word_set("Array Bool Char False Fin Int List Nat Option Prop Sort String True Type Unit")
_MATHLIB_SYNTAX = re.compile(r"[ℕℤℚℝℂ∑∏∫‖⌊⌈√•]|\blemma\b|Type\*|∃!")
_STATEMENT_SECTION_ROLES = ("targets", "scope")


class _CodeBlock(NamedTuple):
    code: str
    theorem_names: list[str]
    introduction: str  # the paragraph or heading above the block
    section_role: SectionRole


def fence_bare_code(text: str) -> str:
    """Put code fences around the Lean code in `text`, if it has no fence, as in pasted text."""
    if "```" in text or "~~~" in text or ":=" not in text:
        return text
    lines, output_lines, index = text.split("\n"), [], 0
    while index < len(lines):
        end = _find_code_end(lines, index)
        block_lines = lines[index:end]
        is_code = _COMMAND_LINE.match(block_lines[0]) and _DECLARATION_BODY.search("\n".join(block_lines))
        indent = len(block_lines[0]) - len(block_lines[0].lstrip())
        output_lines += (
            ["```lean", *(line.removeprefix(" " * indent) for line in block_lines), "```"] if is_code else block_lines
        )
        index = end
    return "\n".join(output_lines)


def _find_code_end(lines: list[str], start: int) -> int:
    """Return the index after the consecutive Lean commands at `start`, or `start + 1` if there is none."""
    first_command = _COMMAND_LINE.match(lines[start])
    if first_command is None:
        return start + 1
    end, comment_depth = start + 1, 0
    for index in range(start, len(lines)):
        line = lines[index]
        if line.strip():
            if not (comment_depth > 0 or line.startswith(f"{first_command[1]} ") or _COMMAND_LINE.match(line)):
                break
            end = index + 1
            comment_depth += line.count("/-") - line.count("-/")
    return end


def extract_mission_code(mission: Mission) -> ParseResult:
    """Return `mission` with the versions that its text states, and the items of its Lean code blocks.

    A target that one of the theorems states gets that theorem's name.
    """
    text = "\n".join(section.text for section in mission.sections if section.role != "references")
    # The scope section states the versions; another one may only cite an earlier formalization.
    scope_text = "\n".join(section.text for section in mission.sections if section.role == "scope")
    if mission.mathlib is None:
        version_text = scope_text if find_mathlib_commit(scope_text) else text
        if commit := find_mathlib_commit(version_text):
            mission = replace(mission, mathlib=commit, toolchain=find_toolchain_name(version_text))
    if any(target.name or target.id for target in mission.targets):
        return ParseResult(missions=[mission])  # its targets link to published theorems
    blocks = list({block.code: block for block in _iter_code_blocks(mission)}.values())
    if not any(block.theorem_names for block in blocks):
        return ParseResult(missions=[mission])
    try:
        items = _make_items(blocks, mission)
    except InputError as error:
        raise relocate_error(error, mission.origin, mission.line) from error
    items = [replace(item, mathlib=mission.mathlib, toolchain=mission.toolchain, line=mission.line) for item in items]
    names = _match_theorems(mission.targets, blocks, {item.name: item for item in items if item.kind == "theorem"})
    targets = tuple(replace(target, name=names.get(index)) for index, target in enumerate(mission.targets))
    targets_by_name = {target.name: target for target in targets}
    for index, item in enumerate(items):
        if item.kind == "theorem" and (target := targets_by_name.get(item.name)):
            items[index] = replace(item, title=target.title, text=item.text or _remove_code(target.text) or None)
    return ParseResult([replace(mission, targets=targets)], items)


def _remove_code(text: str) -> str:
    return re.sub(r"(```|~~~)(?!math).*?\1", "", text, flags=re.DOTALL).strip()


def _iter_code_blocks(mission: Mission) -> Iterator[_CodeBlock]:
    """Yield the blocks of complete Lean commands. Skip code fragments, and proofs that are only quoted."""
    for section in mission.sections:
        if "```" not in section.text and "~~~" not in section.text:
            continue
        introduction = ""
        for token in parse_blocks(section.text):
            if token.type == "inline":
                introduction = token.content
            elif token.type == "fence" and re.fullmatch(r"(?:lean ?4?\b.*)?", token.info.strip(), re.I):
                if block := _read_code_block(token.content, introduction, section.role):
                    yield block
                introduction = ""


def _read_code_block(code: str, introduction: str, section_role: SectionRole) -> _CodeBlock | None:
    if not starts_with_command(mask_non_code(code)) or re.search(r"(?:\.\.\.|…)\s*$", mask_non_code(code), re.M):
        return None
    outline = read_outline(code)
    theorems = [
        declaration
        for declaration in outline.declarations
        if declaration.keyword in THEOREM_KEYWORDS and declaration.name
    ]
    is_statement = bool(outline.sorries)
    for theorem in reversed(theorems):
        if theorem.signature_end >= theorem.end:  # a statement may be given without a proof
            code, is_statement = f"{code[: theorem.end]} := by sorry{code[theorem.end :]}", True
    if theorems and not is_statement and section_role not in _STATEMENT_SECTION_ROLES:
        return None
    with suppress(InputError):
        read_untruncated_outline("definition", code, "", 1)
        return _CodeBlock(
            join_code(code),
            [declaration.name for declaration in theorems if declaration.name],
            introduction,
            section_role,
        )
    return None


def _make_items(blocks: list[_CodeBlock], mission: Mission) -> list[Item]:
    """Keep each self-contained statement verbatim, and split the other blocks as one Lean file."""
    items: list[Item] = []
    imports: list[str] = []
    bodies: list[str] = []
    for block in blocks:
        header = read_header(block.code)
        imports += [f"import {header_import.module}" for header_import in header.imports]
        if header.imports and not bodies and len(block.theorem_names) == 1 and read_outline(block.code).sorries:
            name = validate_name("theorem", block.theorem_names[0], mission.origin)
            items.append(
                Item(kind="theorem", name=name, imports=get_imports(block.code), code=block.code, origin=mission.origin)
            )
        else:
            bodies.append(block.code[header.end :])
    body = join_code(*bodies)
    if not imports and (mission.mathlib or _needs_mathlib(body)):
        imports = ["import Mathlib"]
    code = join_code("\n".join(dict.fromkeys(imports)), body)
    first_name = next(name for block in blocks for name in block.theorem_names)
    name_prefix = re.sub(r"\W+", "_", first_name, flags=re.ASCII).strip("_")[:100]
    return items + split_lean_file(code, read_outline(code), mission.origin, f"{name_prefix or 'Mission'}_Definitions")


def _needs_mathlib(code: str) -> bool:
    """Return whether `code` uses Mathlib's notation, or a capitalized name that neither it nor core Lean declares."""
    masked_code = mask_non_code(code)
    declared_names = {
        part for declaration in read_outline(code).declarations for part in (declaration.name or "").split(".")
    }
    root_names = set(re.findall(r"(?<![\w.])[A-Z][a-z]\w+", masked_code))
    return bool(_MATHLIB_SYNTAX.search(masked_code) or root_names - declared_names - _CORE_TYPES)


def _match_theorems(targets: tuple[Target, ...], blocks: list[_CodeBlock], theorems: dict[str, Item]) -> dict[int, str]:
    """Map the index of each target to the theorem that states it. An ambiguous match is omitted."""
    indexes_by_name: dict[str, list[int]] = {}
    indexes_by_mention: dict[str, list[int]] = {}
    indexes_by_label: dict[str, list[int]] = {}
    for index, target in enumerate(targets):
        # In a block under a target, helper lemmas precede the target's theorem.
        for name in re.findall(r"\b(?:theorem|lemma)\s+([^\W\d][\w.'!?]*)\s*[({\[⦃:]", target.text)[-1:]:
            indexes_by_name.setdefault(name, []).append(index)
        prose = _remove_code(f"{target.title} {target.text}")
        identifiers = {name for name in UNQUOTED_NAME_PATTERN.findall(prose) if "_" in name or "." in name}
        for name in identifiers.union(re.findall(r"`(\w+)`", prose)):
            indexes_by_mention.setdefault(name, []).append(index)
        for label in {*_find_theorem_labels(target.title), target.role}:
            indexes_by_label.setdefault(label, []).append(index)
    blocks_by_theorem_name = {name: block for block in blocks for name in block.theorem_names if name in theorems}

    def iter_matching_indexes(name: str, block: _CodeBlock) -> Iterator[list[int]]:
        """Yield the indexes of the targets that match `name` by each criterion, most reliable first."""
        parts = name.split(".")
        suffixes = [".".join(parts[start:]) for start in range(len(parts))]
        for target_indexes in (indexes_by_name, indexes_by_mention):
            yield next((target_indexes[suffix] for suffix in suffixes if suffix in target_indexes), [])
        introduction = block.introduction if name == block.theorem_names[-1] else ""
        for description in (theorems[name].text or "", re.sub(r"(?<=\d)_(?=\d)", ".", parts[-1]), introduction):
            labels = _find_theorem_labels(description.replace("_", " "))
            labels = labels or set(re.findall(r"\b(goal|milestone)\b", description.lower()))
            yield sorted({index for label in labels for index in indexes_by_label.get(label, ())})

    matched_names_by_index: dict[int, str] = {}
    for criterion_results in zip(
        *(iter_matching_indexes(name, block) for name, block in blocks_by_theorem_name.items()), strict=True
    ):
        matched_names = set(matched_names_by_index.values())
        names_by_index: dict[int, list[str]] = {}
        for name, indexes in zip(blocks_by_theorem_name, criterion_results, strict=True):
            if len(indexes) == 1 and indexes[0] not in matched_names_by_index and name not in matched_names:
                names_by_index.setdefault(indexes[0], []).append(name)
        matched_names_by_index |= {index: names[0] for index, names in names_by_index.items() if len(names) == 1}
    unmatched_names = blocks_by_theorem_name.keys() - matched_names_by_index.values()
    if len(unmatched_names) == 1 and targets and 0 not in matched_names_by_index:
        (name,) = unmatched_names
        introduction = blocks_by_theorem_name[name].introduction
        describes_non_goal = re.search(r"\b(?:milestone|example|helper|auxiliary)", introduction, re.I)
        if blocks_by_theorem_name[name].section_role in _STATEMENT_SECTION_ROLES and not describes_non_goal:
            matched_names_by_index[0] = name
    return matched_names_by_index


def _find_theorem_labels(text: str) -> set[str]:
    return {label.lower() for label in THEOREM_OR_EQUATION_LABEL.findall(text)}
