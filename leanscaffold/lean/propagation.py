"""Derive the facts of the modules that import a failed or unchecked module."""

from collections.abc import Iterable, Mapping
from copy import replace

from leanscaffold.lean.build.builder import Builder
from leanscaffold.lean.build.graph import BuildGraph
from leanscaffold.lean.probe.recovery import describe_missing_imports, make_import_error
from leanscaffold.model.facts import ModuleFacts


def find_import_failures(graph: BuildGraph, builder: Builder, modules: Mapping[str, ModuleFacts]) -> dict[str, str]:
    """Return the modules that cannot be imported, each with the first module that failed and the cause.

    A workspace module that is not in `modules` yet counts only for its imports.
    """
    import_failures: dict[str, str] = {}
    for name in graph.import_order:
        if inherited_cause := next(filter(None, map(import_failures.get, graph.imports[name])), None):
            import_failures[name] = inherited_cause
        elif not graph.is_in_workspace(name):
            if cause := _describe_dependency_failure(graph, builder, name, modules.get(name)):
                import_failures[name] = f"{name}, {cause}"
        elif (module := modules.get(name)) and (cause := _describe_workspace_failure(graph, name, module)):
            import_failures[name] = f"{name}, {cause}"
    return import_failures


def _describe_workspace_failure(graph: BuildGraph, name: str, module: ModuleFacts) -> str | None:
    if module.built and not module.unchecked_reason:
        return None if graph.modules[name].source.location.buildable else "which the lakefile's globs leave out"
    return (
        "which was not checked" if module.built or (module.may_differ_on_retry and not module.errors) else "which fails"
    )


def _describe_dependency_failure(
    graph: BuildGraph, builder: Builder, name: str, facts: ModuleFacts | None
) -> str | None:
    if failure := builder.failures.get(name):
        module = graph.modules[name]
        missing_import_errors = describe_missing_imports(graph, module.source.text, module.direct_imports)
        details = missing_import_errors[0].text if missing_import_errors else failure.log[-2000:]
        return f"which Lake could not build\n{failure.unchecked_reason or details}"
    if facts and facts.unchecked_reason:
        return f"which was not checked: {facts.unchecked_reason}"
    for constant in facts.constants if facts else ():
        if reason := constant.kernel_error or constant.untrusted_reason:
            return f"whose `{constant.name}` the kernel has not accepted: {reason}"
    return None


def make_import_failure_facts(
    graph: BuildGraph, text: str, direct_imports: Iterable[str], import_failures: Mapping[str, str]
) -> ModuleFacts | None:
    """Return the facts of a module with this `text` if it imports one of `import_failures`, else None."""
    imported_module = next((name for name in direct_imports if name in import_failures), None)
    if imported_module is None:
        return None
    reason = f"it imports {import_failures[imported_module]}"
    summary = reason.partition("\n")[0]
    # A dependency has no row in the report, so its error is shown where it is imported.
    errors = () if graph.is_in_workspace(imported_module) else (make_import_error(text, imported_module, reason),)
    imports = tuple(filter(graph.is_in_workspace, direct_imports))
    may_differ_on_retry = bool(errors) or summary.endswith("which was not checked")
    return ModuleFacts(imports, errors=errors, unchecked_reason=summary, may_differ_on_retry=may_differ_on_retry)


def propagate_failures(
    graph: BuildGraph, modules: Mapping[str, ModuleFacts], import_failures: Mapping[str, str]
) -> dict[str, ModuleFacts]:
    """Return the facts of every workspace module of `graph`, each after those that it imports."""
    result: dict[str, ModuleFacts] = {}
    for name in filter(graph.is_in_workspace, graph.import_order):
        module = graph.modules[name]
        if failure_facts := make_import_failure_facts(
            graph, module.source.text, module.direct_imports, import_failures
        ):
            result[name] = failure_facts
        else:
            imports = {*graph.imports[name], *modules[name].imports}
            result[name] = replace(modules[name], imports=tuple(sorted(imports & result.keys())))
    acyclic_modules = set(graph.import_order)
    for name in sorted(filter(graph.is_in_workspace, graph.modules.keys() - acyclic_modules)):
        imported_module = next(
            imported_module for imported_module in graph.imports[name] if imported_module not in acyclic_modules
        )
        error = make_import_error(
            graph.modules[name].source.text, imported_module, f"its import of {imported_module} leads into a cycle"
        )
        result[name] = ModuleFacts(errors=(error,), unchecked_reason=error.text)
    return result
