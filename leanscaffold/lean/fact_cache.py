"""What the build and the probe found in earlier runs, each with a key: a hash of all that it was derived from."""

from collections.abc import Container

from leanscaffold.cache.store import WorkspaceCache, get_code_version
from leanscaffold.model.facts import FactsStruct, ModuleFacts, StatementComparison


class _CachedFacts(FactsStruct, frozen=True):
    modules: dict[str, tuple[str, ModuleFacts]]
    comparisons: dict[str, tuple[str, StatementComparison]]


class FactCache:
    def __init__(self, workspace_cache: WorkspaceCache) -> None:
        self._workspace_cache = workspace_cache
        self._cached_facts = workspace_cache.load_value("facts", get_code_version(), _CachedFacts) or _CachedFacts(
            {}, {}
        )

    def get_module(self, name: str, key: str, *, replay: bool, canonical_forms: bool) -> ModuleFacts | None:
        cached_key, module = self._cached_facts.modules.get(name, ("", ModuleFacts()))
        is_sufficient = module.unchecked_reason or (
            module.replayed >= replay and module.has_canonical_forms >= canonical_forms
        )
        return module if cached_key == key and is_sufficient else None

    def get_comparison(self, solution: str, key: str) -> StatementComparison | None:
        cached_key, comparison = self._cached_facts.comparisons.get(solution, ("", None))
        return comparison if cached_key == key else None

    def add_module(self, name: str, key: str, module: ModuleFacts) -> None:
        if not module.may_differ_on_retry:
            self._cached_facts.modules[name] = (key, module)

    def add_comparison(self, solution: str, key: str, comparison: StatementComparison) -> None:
        if comparison.outcome != "interrupted":
            self._cached_facts.comparisons[solution] = (key, comparison)

    def save_facts(self, existing_modules: Container[str]) -> None:
        """Save the facts and comparisons of the modules in `existing_modules`."""
        modules = {
            name: keyed_value for name, keyed_value in self._cached_facts.modules.items() if name in existing_modules
        }
        comparisons = {
            name: keyed_value
            for name, keyed_value in self._cached_facts.comparisons.items()
            if name in existing_modules
        }
        self._workspace_cache.save_value("facts", get_code_version(), _CachedFacts(modules, comparisons))
