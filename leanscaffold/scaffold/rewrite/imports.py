"""Choose the imports of a generated file."""

from collections.abc import Callable, Iterable

from leanscaffold.layout import get_file_slug
from leanscaffold.syntax.item_code import get_imports
from leanscaffold.workspace.module_graph import ModuleGraph


def is_theorem_module(module_graph: ModuleGraph, module: str) -> bool:
    return module in module_graph.sources and module_graph.sources[module].file in module_graph.theorem_module_by_file


def is_definition_module(module_graph: ModuleGraph, module: str) -> bool:
    return module in module_graph.sources and get_file_slug("definition", module_graph.sources[module].file) is not None


def is_non_item_module(module_graph: ModuleGraph, module: str) -> bool:
    """Return whether `module` is in the workspace but is neither a statement nor a definition."""
    return module in module_graph.sources and not (
        is_theorem_module(module_graph, module) or is_definition_module(module_graph, module)
    )


def expand_imports(
    module_graph: ModuleGraph, imports: Iterable[str], should_expand: Callable[[str], bool]
) -> list[str]:
    """Return `imports`, in which each workspace module that `should_expand` is replaced with its own imports."""
    pending_modules, is_kept = list(imports)[::-1], dict[str, bool]()
    while pending_modules:
        if (module := pending_modules.pop()) not in is_kept:
            is_kept[module] = not (module in module_graph.sources and should_expand(module))
            if not is_kept[module]:
                pending_modules += reversed(get_imports(module_graph.sources[module].text))
    return [module for module in is_kept if is_kept[module]]


def format_imports(modules: Iterable[str]) -> str:
    return "\n".join(f"import {module}" for module in dict.fromkeys(modules))
