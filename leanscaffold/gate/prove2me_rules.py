"""Find what the Prove2Me server refuses, as far as the source text shows it."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cache

from leanscaffold.gate.file_tree import FileTree
from leanscaffold.gate.publication_rules import find_unpublishable_code
from leanscaffold.layout import get_file_slug, get_module_file, make_slug
from leanscaffold.model.findings import Finding, RuleId, make_finding
from leanscaffold.model.outline import Import
from leanscaffold.model.policy import Policy
from leanscaffold.syntax.item_code import THEOREM_KEYWORDS
from leanscaffold.syntax.platform_rules import find_import_refusal, find_source_refusals
from leanscaffold.util.graphs import find_reachable, merge_bitsets, propagate_labels
from leanscaffold.workspace.solutions import list_possible_target_slugs

_VALID_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NON_ASCII_NAME = re.compile(r"(?:theorem|lemma|namespace)\s++[A-Za-z0-9_.]*+[^\s(\[{:⦃]")


def find_prove2me_findings(
    tree: FileTree, files: Iterable[str], policy: Policy, proved_files: Container[str]
) -> Iterator[Finding]:
    """Check the statements, definitions and solutions among `files`. `proved_files` are those of proved targets."""
    if not tree.has_theorem_files:
        return
    import_checker = _ImportChecker(tree)
    target_files = {}
    for file in files:
        if policy.is_ignored(file):
            continue
        target_file = tree.find_target_file(file, policy)
        kind = "solution" if target_file else _get_item_kind(tree, file, policy)
        if kind is None:
            continue
        for refusal in find_source_refusals(tree.read_text(file)):
            yield make_finding(RuleId(refusal.rule), file, refusal.line, refusal.problem)
        yield from import_checker.find_local_imports(file, is_solution=kind == "solution")
        if kind == "solution":
            yield from _find_namespaced_solution(tree, file)
            if target_file:
                target_files[file] = target_file
        else:
            invalid_names = list(_find_invalid_names(tree, file, kind))
            yield from invalid_names or find_unpublishable_code(tree, file, policy, proved_files)
    yield from import_checker.find_own_target_imports(target_files)


def _get_item_kind(tree: FileTree, file: str, policy: Policy) -> str | None:
    """Return `theorem`, `definition` or `solution` for a file without a target, or None if it is never submitted."""
    if kind := next((kind for kind in ("theorem", "definition") if get_file_slug(kind, file)), None):
        return kind
    if not list_possible_target_slugs(file, tree.read_text(file), policy):
        return None
    # A file with neither a target nor a `solution` is a development file, whatever its name.
    is_submitted = any(name.rpartition(".")[2] == "solution" for name in tree.parse_file(file).declarations)
    return "solution" if is_submitted else None


def _find_namespaced_solution(tree: FileTree, file: str) -> Iterator[Finding]:
    text = tree.read_text(file)
    if ("namespace" in text or ".solution" in text) and "solution" not in tree.parse_file(file).declarations:
        for name, (declaration, *_) in tree.parse_file(file).declarations.items():
            if name.endswith(".solution"):
                message = f"this declares `{name}`, and the server looks for `solution`"
                yield make_finding(RuleId.NAMESPACED_SOLUTION, file, declaration.line, message)


def _find_invalid_names(tree: FileTree, file: str, kind: str) -> Iterator[Finding]:
    slug = get_file_slug(kind, file) or ""
    if not _VALID_NAME.fullmatch(slug):
        yield make_finding(RuleId.BAD_NAME, file, 1, f"`{slug}` cannot be the name of a {kind}")
    elif kind == "theorem" and _NON_ASCII_NAME.search(tree.read_text(file)):
        declarations = tree.parse_file(file).outline.declarations
        lines = {
            syntax.name: syntax.line for syntax in declarations if syntax.name and syntax.keyword in THEOREM_KEYWORDS
        }
        if slug not in map(make_slug, lines):  # next to a valid target, a helper may have any name
            for name, line in lines.items():
                if not _VALID_NAME.fullmatch(make_slug(name)):
                    yield make_finding(RuleId.BAD_NAME, file, line, f"`{name}` cannot be the name of a theorem")


class _ImportChecker:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._get_imports = cache(self._read_imports)
        self._is_in_workspace = cache(self._has_module_file)

    def _read_imports(self, file: str) -> list[tuple[Import, str]]:
        """Return each import clause of `file` with the file that it names."""
        return [
            (import_clause, get_module_file(import_clause.module))
            for import_clause in self._tree.parse_file(file).imports
        ]

    def _get_imported_files(self, file: str) -> list[str]:
        return [imported_file for _, imported_file in self._get_imports(file) if imported_file in self._tree.files]

    def _has_module_file(self, file: str) -> bool:
        return file in self._tree.files or any(other.endswith(f"/{file}") for other in self._tree.files)

    def find_local_imports(self, file: str, *, is_solution: bool) -> Iterator[Finding]:
        for import_clause, imported_file in self._get_imports(file):
            if (refusal := find_import_refusal(import_clause)) and self._is_in_workspace(imported_file):
                yield make_finding(
                    RuleId.LOCAL_IMPORT,
                    file,
                    refusal.line,
                    refusal.problem,
                    severity=None if is_solution else "warning",
                )

    def find_own_target_imports(self, target_files: dict[str, str]) -> Iterator[Finding]:
        """Report each import that leads to a solution's target. `target_files` maps solutions to theorem files."""
        indexes = {file: index for index, file in enumerate(find_reachable(target_files, self._get_imported_files))}
        edges = [[indexes[imported_file] for imported_file in self._get_imported_files(file)] for file in indexes]
        # Bitsets keep the memory small for a chain of thousands of imports.
        target_bits = {file: 1 << bit for bit, file in enumerate(indexes.keys() & target_files.values())}
        reachable = propagate_labels(edges, [target_bits.get(file, 0) for file in indexes], merge_bitsets)
        for file, target_file in target_files.items():
            for import_clause, imported_file in self._get_imports(file):
                if imported_file in indexes and reachable[indexes[imported_file]] & target_bits.get(target_file, 0):
                    relation = "is" if imported_file == target_file else f"imports {target_file}, which is"
                    message = f"`{import_clause.module}` {relation} this solution's target"
                    yield make_finding(RuleId.OWN_TARGET_IMPORT, file, import_clause.line, message)
