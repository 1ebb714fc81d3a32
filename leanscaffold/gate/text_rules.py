"""The `lint` rules for a new sorry in a proof, a changed statement and a missing required name."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from leanscaffold.gate.approvals import format_approval_command, make_approvable_finding
from leanscaffold.gate.baseline import DeclarationEntry, DefinitionEntry, LockEntry
from leanscaffold.gate.lint_scope import LintScope
from leanscaffold.gate.violations import RootCause
from leanscaffold.model.findings import Finding, RuleId, make_finding, quote_names


def find_new_sorries(scope: LintScope, excluded_files: Collection[str]) -> Iterator[Finding]:
    """Report each proved declaration that now has a sorry token, or that uses a new helper with one."""
    files = [file for file in scope.files if file not in excluded_files and scope.get_sorry_tokens(file)]
    if not files:
        return
    recorded_entries = _find_recorded_entries(scope, files)
    stubs = {(target.file, target.name) for target in scope.baseline.targets}
    for file in files:
        parsed_file = scope.tree.parse_file(file)
        new_unproved_names: set[str] = set()
        for name_or_hash, declarations in parsed_file.declarations.items():
            entries = recorded_entries.get((file, name_or_hash), [])
            sorries = [token for syntax in declarations for token in parsed_file.get_sorries(syntax)]
            if sorries and not entries:
                new_unproved_names.add(name_or_hash)
            if not entries or any(entry.status != "proved" for entry in entries) or (file, name_or_hash) in stubs:
                continue
            if len(sorries) > sum(entry.sorry_count for entry in entries):
                line, description = sorries[0].line, f"has `{sorries[0].keyword}`"
            elif new_unproved_names and (
                used := new_unproved_names & parsed_file.get_referenced_names(declarations[0])
            ):
                line, description = declarations[0].line, f"uses {quote_names(sorted(used))}, with a sorry"
            else:
                continue
            name = declarations[0].name or entries[0].name
            message = f"`{entries[0].name}` was proved, and now {description}"
            yield make_approvable_finding(RootCause(RuleId.REGRESSION, name, file, message, line))


def _find_recorded_entries(scope: LintScope, files: list[str]) -> dict[tuple[str, str], list[DeclarationEntry]]:
    """Map each declaration in `files` to its baseline entries, following moves and renames.

    A declaration is identified by its file and its name, or for an anonymous instance a hash.
    """
    files_by_declaration = scope.tree.index_declarations(files)
    unmoved: dict[tuple[str, str], list[DeclarationEntry]] = defaultdict(list)
    moved: dict[tuple[str, str], list[DeclarationEntry]] = defaultdict(list)
    missing_theorems: dict[str, dict[str, DeclarationEntry]] = {file: {} for file in files}
    for entry in scope.baseline.declarations:
        name_or_hash = entry.name_or_instance_hash
        if name_or_hash in files_by_declaration:
            unmoved[entry.file, name_or_hash].append(entry)
            for file in (
                files_by_declaration[name_or_hash]
                if entry.name != "solution" and scope.is_absent_from_recorded_file(entry)
                else ()
            ):
                if scope.solution_files.allows_move(name_or_hash, entry.file, file):
                    moved[file, name_or_hash].append(entry)
        elif entry.file in missing_theorems and (entry.kind, entry.status) == ("theorem", "proved"):
            missing_theorems[entry.file][entry.signature_hash] = entry
    recorded = {**moved, **unmoved}
    for file, by_signature_hash in missing_theorems.items():
        parsed_file = scope.tree.parse_file(file)
        new_names = (
            [name_or_hash for name_or_hash in parsed_file.declarations if (file, name_or_hash) not in recorded]
            if by_signature_hash
            else []
        )
        # A renamed theorem is matched with a sorry-free declaration if there is one.
        for name_or_hash in sorted(
            new_names, key=lambda name_or_hash: bool(parsed_file.get_sorries(parsed_file.declarations[name_or_hash][0]))
        ):
            renamed = by_signature_hash.pop(parsed_file.hash_signature(parsed_file.declarations[name_or_hash][0]), None)
            if renamed and not scope.locate_entry(renamed):
                recorded[file, name_or_hash] = [renamed]
    return recorded


def find_changed_statements(scope: LintScope) -> Iterator[Finding]:
    """Report each locked statement, and each definition that one uses, whose token hash changed."""
    entries = scope.baseline.locks_and_definitions
    if scope.changed_files is not None:
        files_by_declaration = scope.tree.index_declarations(scope.files)
        entries = tuple(
            entry
            for entry in entries
            if scope.is_changed(entry.file) or entry.name_or_instance_hash in files_by_declaration
        )
    visited = set()
    for entry in entries:
        if entry.token_hash and (entry.file, entry.name) not in visited:
            visited.add((entry.file, entry.name))
            yield from _compare_token_hash(scope, entry)


def _compare_token_hash(scope: LintScope, entry: LockEntry | DefinitionEntry) -> Iterator[Finding]:
    name, locations = entry.name, scope.locate_entry(entry)
    if any(scope.tree.parse_file(file).compute_token_hash(syntax) == entry.token_hash for file, syntax in locations):
        return
    file, line = (locations[0][0], locations[0][1].line) if locations else (entry.file, 1)
    hint = (
        "If it means the same, run `leanscaffold check --update` and stage proof-status.json. "
        f"If it is meant to differ, run `{format_approval_command(name)}`."
    )
    if isinstance(entry, DefinitionEntry):
        change = "changed" if locations else "is gone"
        message = (
            f"the definition of `{name}` {change}, and the locked statement of `{entry.first_dependent}` depends on it"
        )
        yield make_finding(RuleId.STATEMENT_CHANGED, file, line, message, hint)
    elif locations:
        yield make_finding(RuleId.STATEMENT_CHANGED, file, line, f"the locked statement of `{name}` changed", hint)
    elif name not in scope.target_names and name in scope.policy.extra_locked_names:
        hint = "Restore it, or remove it from `lock` in leanscaffold.toml."
        yield make_finding(RuleId.PROTECTED_NAME_MISSING, file, line, f"the locked name `{name}` is gone", hint)


def find_missing_required_names(scope: LintScope) -> Iterator[Finding]:
    """Report each required name that no checked file declares any more."""
    for entry in scope.baseline.declarations if scope.policy.require else ():
        if entry.required and scope.is_absent_from_recorded_file(entry) and not scope.locate_entry(entry):
            hint = "Restore it, or remove it from `require` in leanscaffold.toml."
            yield make_finding(
                RuleId.PROTECTED_NAME_MISSING, entry.file, 1, f"the required name `{entry.name}` is gone", hint
            )
