"""Convert a workspace's unpublished files to Prove2Me's upload fields, in an order that the platform accepts."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from copy import replace

import msgspec

from leanscaffold.layout import get_item_file, get_module_file, make_slug
from leanscaffold.library.formalpedia import parse_item_module
from leanscaffold.model.library import SkippedFile, UploadItem
from leanscaffold.model.report import Solution
from leanscaffold.model.sources import Item
from leanscaffold.scaffold.writer import WorkspaceWriter, decode_file
from leanscaffold.syntax.item_code import SECTION_KEYWORDS, find_theorem_by_slug, get_imports, join_code
from leanscaffold.syntax.masking import mask_non_code
from leanscaffold.syntax.metadata import read_header_comment
from leanscaffold.syntax.outline import read_outline

_PLACEHOLDER_STATEMENT = re.compile(r"\(\s*sorry\s*:\s*Prop\s*\)")
_PLATFORM_NAME = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", re.ASCII)


class _ItemCondition(msgspec.Struct, frozen=True):
    """A state of an item on the platform that an upload requires."""

    file: str
    state: str  # "published" or "proved"


class _UploadRule(msgspec.Struct, frozen=True):
    """Once all `requirements` hold, `upload` is possible and `postcondition` holds."""

    requirements: tuple[_ItemCondition, ...]
    postcondition: _ItemCondition
    upload: UploadItem | None = None


def is_published(item: Item) -> bool:
    return bool(item.platform_status or item.url)


def plan_uploads(
    writer: WorkspaceWriter, items: Sequence[Item], solutions: Sequence[Solution]
) -> tuple[list[UploadItem], list[SkippedFile]]:
    """Return the uploads in a valid order, and the unpublished files that cannot be uploaded."""
    rules: list[_UploadRule] = []
    skipped_files: list[SkippedFile] = []
    for item in items:
        if is_published(item):
            rules.append(_UploadRule((), _ItemCondition(item.file, "published")))
            if item.platform_status == "Proved":
                rules.append(_UploadRule((), _ItemCondition(item.file, "proved")))
            continue
        if item.kind == "theorem":
            item = replace(item, name=find_theorem_by_slug(item.code, item.name) or "")
        if reason := _find_rejection_reason(item) or _describe_local_import(writer, item.imports):
            skipped_files.append(SkippedFile(item.origin, reason))
        else:  # The platform rejects a statement or a definition that imports an unproved theorem.
            requirements = _get_import_requirements(item.imports, "proved")
            rules.append(_UploadRule(requirements, _ItemCondition(item.file, "published"), _convert_item(item)))
    items_by_file = {item.file: item for item in items}
    for solution in solutions:
        rules += _get_solution_rules(writer, solution, items_by_file, skipped_files)
    uploads, blocked_files = _resolve_rules(rules)
    return uploads, sorted([*skipped_files, *blocked_files], key=lambda skipped_file: skipped_file.file)


def _find_rejection_reason(item: Item) -> str | None:
    if not item.name:
        return "it declares no theorem with the slug of its file name"
    if item.placeholder or _PLACEHOLDER_STATEMENT.search(mask_non_code(item.code)):
        return "it has no statement yet"
    if not _PLATFORM_NAME.fullmatch(item.name):
        return f"the platform accepts only ASCII letters, digits and `_` in names, unlike {item.name}"
    if item.kind == "definition" and read_outline(item.code).sorries:
        return "the platform rejects a definition that contains `sorry`"
    return None


def _describe_local_import(writer: WorkspaceWriter, imports: Sequence[str]) -> str | None:
    for module in imports:
        if not parse_item_module(module) and writer.read_file(get_module_file(module)) is not None:
            return f"it imports {module}, which exists only in this workspace"
    return None


def _get_import_requirements(imports: Sequence[str], theorem_state: str) -> tuple[_ItemCondition, ...]:
    return tuple(
        _ItemCondition(get_module_file(module), theorem_state if kind_and_slug[0] == "theorem" else "published")
        for module in imports
        if (kind_and_slug := parse_item_module(module))
    )


def _convert_item(item: Item) -> UploadItem:
    tags = tuple(filter(None, map(str.strip, (item.tags or "").split(","))))
    # An item's `text` is its informal statement, and its `source` the work that it cites.
    upload = UploadItem(kind=item.kind, file=item.file, source=item.source, tags=tags)
    if item.kind == "definition":
        title = item.title or item.name
        upload = replace(upload, definition_name=item.name, definition_title=title, definition=item.code)
        return replace(upload, natural_language_statement=item.text)
    outline = read_outline(item.code)
    theorem = next(declaration for declaration in outline.declarations if declaration.name == item.name)
    docstring = theorem.docstring and item.code[theorem.docstring[0] + 3 : theorem.docstring[1] - 2].strip()
    # The statement includes the namespaces and sections around the theorem, and prefixes such as `open X in`.
    enclosing_commands = (
        command
        for command in outline.get_scope_commands(theorem)
        if command.keyword in SECTION_KEYWORDS or command.ends_with_in
    )
    start = min((command.start for command in enclosing_commands), default=theorem.start)
    # The platform's statements end in `sorry`; a proof belongs in a solution.
    signature, suffix = item.code[start : theorem.signature_end], item.code[theorem.end :]
    return replace(
        upload,
        theorem_name=item.name,
        theorem_title=item.title or item.name,
        preamble=item.code[:start].strip(),
        formal_statement=f"{signature}:= by sorry{suffix}".strip(),
        natural_language_statement=item.text or docstring or None,
    )


def _get_solution_rules(
    writer: WorkspaceWriter, solution: Solution, items_by_file: Mapping[str, Item], skipped_files: list[SkippedFile]
) -> Iterator[_UploadRule]:
    """Yield the rules that upload `solution` and that then prove its target. Add a rejected one to `skipped_files`."""
    text = decode_file(writer.read_file(solution.file) or b"")
    header = read_header_comment(text)
    code = join_code(text[header.end :] if header else text)
    imports = get_imports(code)
    target_file = get_item_file("theorem", make_slug(solution.target))
    solution_published = _ItemCondition(solution.file, "published")
    is_download = header is not None and bool(header.metadata_fields.keys() & {"status", "url"})
    if solution.verdict not in ("accepted", "sketch"):
        if not is_download:
            reason = f"its verdict is {solution.verdict}" + (f": {solution.reason}" if solution.reason else "")
            skipped_files.append(SkippedFile(solution.file, reason))
        return
    if is_download:
        yield _UploadRule((), solution_published)
    elif local_import_reason := _describe_local_import(writer, imports):
        skipped_files.append(SkippedFile(solution.file, local_import_reason))
    else:
        target = items_by_file.get(target_file)
        upload = UploadItem(
            kind="solution",
            file=solution.file,
            theorem_name=solution.target,
            theorem_id=target.id if target else None,
            proof_type="disprove" if solution.disproof else "prove",
            content=code,
        )
        requirements = (_ItemCondition(target_file, "published"), *_get_import_requirements(imports, "published"))
        yield _UploadRule(requirements, solution_published, upload)
    if not solution.disproof:
        yield _UploadRule(
            (solution_published, *_get_import_requirements(imports, "proved")), _ItemCondition(target_file, "proved")
        )


def _resolve_rules(rules: Sequence[_UploadRule]) -> tuple[list[UploadItem], list[SkippedFile]]:
    """Apply each rule once its requirements hold. Return the uploads in that order, and those that stay blocked."""
    pending_requirements = [set(rule.requirements) for rule in rules]
    rule_indexes_by_requirement: defaultdict[_ItemCondition, list[int]] = defaultdict(list)
    for index, requirements in enumerate(pending_requirements):
        for condition in requirements:
            rule_indexes_by_requirement[condition].append(index)
    ready_indexes = deque(index for index, requirements in enumerate(pending_requirements) if not requirements)
    uploads = []
    while ready_indexes:
        rule = rules[ready_indexes.popleft()]
        if rule.upload:
            uploads.append(rule.upload)
        for index in rule_indexes_by_requirement.pop(rule.postcondition, ()):
            pending_requirements[index].remove(rule.postcondition)
            if not pending_requirements[index]:
                ready_indexes.append(index)
    blocked_files = []
    for rule, requirements in zip(rules, pending_requirements, strict=True):
        if rule.upload and requirements:
            unmet_condition = next(condition for condition in rule.requirements if condition in requirements)
            blocked_files.append(
                SkippedFile(rule.upload.file, f"{unmet_condition.file} must be {unmet_condition.state} first")
            )
    return uploads, blocked_files
