"""Build the baseline that describes an analysis."""

import re
from collections.abc import Callable, Mapping
from copy import replace

from leanscaffold.gate.baseline import (
    Baseline,
    DeclarationEntry,
    DefinitionEntry,
    LockEntry,
    SolutionEntry,
    TargetEntry,
    get_locked_names,
)
from leanscaffold.gate.file_tree import FileTree
from leanscaffold.gate.pins import SOURCE_HASH_PIN_SUFFIX
from leanscaffold.model.policy import Policy
from leanscaffold.model.report import Analysis, Declaration, Ref, Report, get_verdict_ignoring_refusal

_NATIVE_AXIOM_NUMBER = re.compile(r"(?<=\._native\.)(.+)\.ax(?:_\d+)+$")

type DeclarationLines = Mapping[Ref, int]


def normalize_axiom_name(axiom: str) -> str:
    """Remove the numbers from an axiom of `native_decide` or `bv_decide`, because any edit changes them."""
    return _NATIVE_AXIOM_NUMBER.sub(r"\1", axiom)


def normalize_kind(keyword: str) -> str:
    return "theorem" if keyword == "lemma" else keyword


def get_declaration_lines(report: Report) -> DeclarationLines:
    return {Ref(declaration.file, declaration.name): declaration.line for declaration in report.declarations}


def build_baseline(analysis: Analysis, policy: Policy, pins: Mapping[str, str], tree: FileTree) -> Baseline:
    """Return the baseline of `analysis`, without approvals and signature hashes. `tree` has the analysed texts."""
    report = analysis.report
    targets = [target for target in report.targets if not policy.is_ignored(target.file)]
    target_names = {target.name for target in targets}
    locks, definitions = _build_lock_entries(analysis, policy, target_names, tree)
    # The sources of a path dependency are pinned only for a workspace that locks a target or a name in `lock`.
    keeps_source_hash_pins = any(lock.name in target_names or lock.name in policy.extra_locked_names for lock in locks)
    proved_targets = {target.name for target in report.targets if target.state == "proved"}
    required_names = set(policy.require).difference(target.name for target in report.targets)
    return Baseline(
        pins=frozendict(
            {
                name: pin
                for name, pin in pins.items()
                if keeps_source_hash_pins or not name.endswith(SOURCE_HASH_PIN_SUFFIX)
            }
        ),
        policy=replace(policy, unlocked_targets=()),
        approvals=(),
        targets=tuple(TargetEntry(target.name, target.file, target.state) for target in targets),
        solutions=tuple(
            SolutionEntry(solution.file, solution.target, get_verdict_ignoring_refusal(solution, proved_targets))
            for solution in report.solutions
        ),
        locks=tuple(locks),
        definitions=tuple(definitions),
        declarations=tuple(
            _build_declaration_entry(declaration, policy, tree, is_required=declaration.name in required_names)
            for declaration in report.declarations
            if not policy.is_ignored(declaration.file)
        ),
    )


def add_signature_hashes(
    baseline: Baseline, tree: FileTree, is_selected: Callable[[DeclarationEntry], bool]
) -> Baseline:
    """Set `signature_hash` and any empty `kind` on the selected declarations. This parses their files in `tree`."""

    def add_signature_hash(entry: DeclarationEntry) -> DeclarationEntry:
        parsed_file = tree.parse_file(entry.file)
        for syntax in parsed_file.declarations.get(entry.name_or_instance_hash, ()):
            kind = entry.kind or normalize_kind(syntax.keyword)
            return replace(entry, kind=kind, signature_hash=parsed_file.hash_signature(syntax))
        return entry

    entries = (add_signature_hash(entry) if is_selected(entry) else entry for entry in baseline.declarations)
    return replace(baseline, declarations=tuple(entries))


def _build_declaration_entry(
    declaration: Declaration, policy: Policy, tree: FileTree, *, is_required: bool
) -> DeclarationEntry:
    name, status, parsed_file = declaration.name, declaration.status, tree.parse_file(declaration.file)
    axioms: tuple[str, ...] = ()
    if status not in ("proved", "unsafe"):
        disallowed_axioms = set(declaration.axioms).difference(policy.allowed_axioms)
        axioms = tuple(sorted(set(map(normalize_axiom_name, disallowed_axioms))))
    counts_sorries = status == "proved" and bool(parsed_file.sorry_tokens)
    syntax = (
        parsed_file.find_declaration(name, declaration.line)
        if counts_sorries or declaration.kind == "instance"
        else None
    )
    return DeclarationEntry(
        file=declaration.file,
        name=name,
        status=status,
        axioms=axioms,
        sorry_count=len(parsed_file.get_sorries(syntax)) if syntax and counts_sorries else 0,
        anonymous_instance_hash=parsed_file.get_name_or_instance_hash(syntax) if syntax and not syntax.name else "",
        required=is_required and name in parsed_file.declarations,
        kind=normalize_kind(declaration.kind),
    )


def _build_lock_entries(
    analysis: Analysis, policy: Policy, target_names: set[str], tree: FileTree
) -> tuple[list[LockEntry], list[DefinitionEntry]]:
    declaration_lines = get_declaration_lines(analysis.report)
    # `require` locks only theorems: the body of a required definition is the work that may change.
    required_only = policy.non_target_locked_names.difference(policy.extra_locked_names, target_names)
    required_definitions = {
        declaration.name
        for declaration in (analysis.report.declarations if required_only else ())
        if declaration.name in required_only and normalize_kind(declaration.kind) != "theorem"
    }
    locked_names = get_locked_names(policy, target_names) - required_definitions

    def get_token_and_instance_hashes(ref: Ref) -> tuple[str, str]:
        parsed_file = tree.parse_file(ref.file)
        syntax = parsed_file.find_declaration(ref.name, declaration_lines.get(ref, 0))
        if syntax is None:
            return "", ""
        return parsed_file.compute_token_hash(syntax), "" if syntax.name else parsed_file.get_name_or_instance_hash(
            syntax
        )

    locks = []
    visited_tables = set()  # thousands of locks can share one table of definitions
    definitions: dict[Ref, DefinitionEntry] = {}
    for ref in sorted((ref for ref in analysis.locks if ref.name in locked_names), key=lambda r: (r.name, r.file)):
        lock = analysis.locks[ref]
        token_hash, anonymous_instance_hash = get_token_and_instance_hashes(ref)
        locks.append(
            LockEntry(
                ref.name,
                ref.file,
                lock.combined_hash,
                lock.statement_hash,
                token_hash,
                anonymous_instance_hash,
                lock.dependency_hash,
            )
        )
        if id(lock.definition_hashes) in visited_tables:
            continue
        visited_tables.add(id(lock.definition_hashes))
        for definition_ref, digest in lock.definition_hashes.items():
            if definition_ref not in definitions:
                definitions[definition_ref] = DefinitionEntry(
                    definition_ref.name,
                    definition_ref.file,
                    digest,
                    ref.name,
                    *get_token_and_instance_hashes(definition_ref),
                )
    return locks, sorted(definitions.values())
