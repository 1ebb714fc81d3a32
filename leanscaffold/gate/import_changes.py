"""Protect a lock that has no hash of its dependencies, by comparing the imports of its file in two revisions."""

from collections.abc import Callable, Collection, Iterator
from functools import cache

from leanscaffold.gate.baseline import Baseline
from leanscaffold.gate.file_tree import FileTree
from leanscaffold.gate.violations import Violation, get_lock_hashes_by_name, is_same_lock_hash, make_violation
from leanscaffold.model.findings import RuleId, quote_names
from leanscaffold.syntax.platform_rules import is_standard_module
from leanscaffold.util.graphs import find_reachable


def find_replaced_imports(
    old: Baseline, new: Baseline, old_tree: FileTree, new_tree: FileTree, analysed_files: Collection[str]
) -> Iterator[Violation]:
    """Yield a violation for each lock without `dependency_hash` whose file replaced an import from a dependency.

    An import that is only added or only removed cannot change what a name refers to. Neither can a replacement within
    the standard libraries, whose modules can all be imported together.
    """
    old_files = {lock.name: lock.file for lock in old.locks if not lock.dependency_hash}
    if not old_files:
        return
    workspace_files = {*analysed_files, *(entry.file for entry in old.declarations)}
    old_modules, get_old_imports = _index_imports(old_tree, workspace_files)
    new_modules, get_new_imports = _index_imports(new_tree, workspace_files)
    if all(_read_imports(old_tree, file) == _read_imports(new_tree, file) for file in workspace_files):
        return
    old_lock_hashes, new_lock_hashes = get_lock_hashes_by_name(old.locks), get_lock_hashes_by_name(new.locks)
    for lock in new.locks:
        name = lock.name
        if name not in old_files or not is_same_lock_hash(old_lock_hashes[name], new_lock_hashes[name]):
            continue
        before, after = get_old_imports(old_files[name]), get_new_imports(lock.file)
        removed, added = (before - after).difference(old_modules), after - before
        if removed and added and not all(map(is_standard_module, removed | added.difference(new_modules))):
            message = (
                f"the locked statement of `{name}` now imports {quote_names(sorted(added))} instead of "
                f"{quote_names(sorted(removed))}, which may define its constants differently"
            )
            yield make_violation(
                RuleId.STATEMENT_CHANGED, name, lock.file, old_lock_hashes[name], new_lock_hashes[name], message
            )


def _index_imports(tree: FileTree, files: Collection[str]) -> tuple[dict[str, str], Callable[[str], set[str]]]:
    """Return the file of each workspace module, and a function that gives the transitive imports of a file."""
    module_files: dict[str, str] = {}
    for file in sorted((file for file in files if file in tree.files), key=len, reverse=True):
        parts = file.removesuffix(".lean").split("/")
        module_files |= {".".join(parts[start:]): file for start in range(len(parts))}  # for any `srcDir`
    get_direct_imports = cache(lambda file: _read_imports(tree, file))

    def get_transitive_imports(file: str) -> set[str]:
        return find_reachable(
            get_direct_imports(file),
            lambda module: get_direct_imports(module_files[module]) if module in module_files else (),
        )

    return module_files, get_transitive_imports


def _read_imports(tree: FileTree, file: str) -> list[str]:
    return [import_clause.module for import_clause in tree.parse_file(file).imports]
