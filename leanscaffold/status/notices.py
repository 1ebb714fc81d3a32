"""Find the notices: warnings that change no status."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

from leanscaffold.layout import POLICY_FILE, get_file_slug
from leanscaffold.model.facts import Facts
from leanscaffold.model.policy import Policy
from leanscaffold.model.report import Notice, NoticeRule
from leanscaffold.status.source_module import SourceModule
from leanscaffold.status.targets import TargetDeclaration
from leanscaffold.status.verdicts import ValidationResult
from leanscaffold.syntax.metadata import read_metadata
from leanscaffold.syntax.platform_rules import MAX_COMPILE_SECONDS
from leanscaffold.workspace.solutions import list_possible_target_slugs

# The server elaborates on one thread, so it can take twice as long as a local build.
SLOW_COMPILE_SECONDS = MAX_COMPILE_SECONDS / 2


def is_missing_definition_file(module: SourceModule) -> bool:
    """Return whether `module` is the placeholder that `init` writes for a missing definition."""
    return get_file_slug("definition", module.file) is not None and read_metadata(module.text).placeholder


def find_placeholder_notices(module: SourceModule) -> Iterator[Notice]:
    if is_missing_definition_file(module):
        message = (
            "this stands in for a definition that `init` could not find; paste its code here, or run `init` with it"
        )
        yield _make_notice(NoticeRule.PLACEHOLDER, module.file, message)


def find_module_notices(
    module: SourceModule, targets: Mapping[str, TargetDeclaration], result: ValidationResult | None, policy: Policy
) -> Iterator[Notice]:
    """Yield the notices of a reported `module`. `targets` is by module, and `result` is None for a non-solution."""
    file, facts = module.file, module.facts
    if facts.unchecked_reason and not module.declarations and not facts.errors:
        yield _make_notice(NoticeRule.UNCHECKED_FILE, file, f"Lean did not check this file: {facts.unchecked_reason}")
    if (slug := get_file_slug("theorem", file)) is not None and module.name not in targets:
        message = f"this holds no target: no theorem's name gives `{slug}` with each `.` as `_`"
        yield _make_notice(NoticeRule.NO_TARGET, file, message)
    if result:
        yield from _find_solution_notices(module, targets, result)
    elif not policy.is_ignored(file) and list_possible_target_slugs(file, module.text, policy):
        message = "this belongs to no target: neither its header nor its name leads to a theorem in Theorems/"
        if file in policy.target_by_solution_file:
            target_name = policy.target_by_solution_file[file]
            message = f"this belongs to no target: {POLICY_FILE} names `{target_name}`, which is not one"
        yield _make_notice(NoticeRule.STRAY_SOLUTION, file, message)
    yield from _find_anonymous_sorries(module)


def report_files_outside_lake_targets(facts: Facts, policy: Policy) -> Iterator[Notice]:
    for file in facts.files_outside_lake_targets:
        if not policy.is_ignored(file):
            message = f"{file} was not checked: no `lean_lib` or `lean_exe` covers it"
            yield _make_notice(NoticeRule.UNCOVERED_FILE, file, message)


def _find_solution_notices(
    module: SourceModule, targets: Mapping[str, TargetDeclaration], result: ValidationResult
) -> Iterator[Notice]:
    for import_clause in module.outline.imports if result.rejection is None else ():
        if (target := targets.get(import_clause.module)) and target.name not in result.used_targets:
            message = f"the proof never uses `{target.name}`, but has to wait for it as long as it imports it"
            yield _make_notice(NoticeRule.UNUSED_IMPORT, module.file, message, import_clause.line)
    if (seconds := result.compile_seconds or 0) >= SLOW_COMPILE_SECONDS:
        message = (
            f"it took {seconds:.0f} s to compile, and the Prove2Me server allows {MAX_COMPILE_SECONDS} s on one thread;"
            " split it into several theorems"
        )
        yield _make_notice(NoticeRule.SLOW_SOLUTION, module.file, message, result.line)


def _find_anonymous_sorries(module: SourceModule) -> Iterator[Notice]:
    """Yield a notice for each sorry warning of Lean that neither a status nor a sorry token accounts for."""
    parsed_declarations, tokens = module.outline.declarations, module.outline.sorries
    for position in sorted(set(module.facts.sorry_warnings)):
        offset = module.lines.get_offset(position)
        if module.find_declaration_name(offset) is not None:
            continue
        index = bisect_right(parsed_declarations, offset, key=lambda syntax: syntax.start) - 1
        end = max(parsed_declarations[index].end, offset + 1) if index >= 0 else offset + 1
        next_token = bisect_right(tokens, offset - 1, key=lambda token: token.offset)
        if next_token == len(tokens) or tokens[next_token].offset >= end:
            message = "Lean reports a sorry here, outside any named declaration"
            yield _make_notice(NoticeRule.ANONYMOUS_SORRY, module.file, message, position[0])


def _make_notice(rule: NoticeRule, file: str, message: str, line: int = 1) -> Notice:
    return Notice(rule.value, file, line, message)
