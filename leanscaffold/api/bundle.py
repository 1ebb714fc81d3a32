"""`bundle`: turn a solution that imports helper modules into one file, its bundle.

A helper module is a workspace module that is neither a target nor a definition item.
"""

import os
from pathlib import Path

from leanscaffold.api.queries import QueryingVerifier, describe_verdict, find_solution_module
from leanscaffold.api.temporary_project import load_module_graph
from leanscaffold.config import Context
from leanscaffold.errors import InputError
from leanscaffold.model.candidates import VALID_VERDICTS, CandidateResult
from leanscaffold.model.rewrite import BundleResult
from leanscaffold.scaffold.rewrite.bundle import ConcatenatedSolution
from leanscaffold.scaffold.rewrite.dependencies import CommandDependencyGraph
from leanscaffold.scaffold.rewrite.imports import is_definition_module


def bundle_solution(root: Path, file: str | os.PathLike[str], context: Context) -> BundleResult:
    """Return the solution `file` as one file that Prove2Me takes, after Lean has checked it. This writes nothing.

    `file` is absolute or relative to `root`. Raises `InputError` if the result is not `accepted` or a `sketch`.
    """
    graph = load_module_graph(root, context)
    module = find_solution_module(graph, root / file)
    solution_file, solution = graph.sources[module].file, ConcatenatedSolution(graph, module)
    with QueryingVerifier(root, context) as verifier:
        target = verifier.resolve_target(graph.sources[graph.target_module_by_solution[module]].file)[0]
        modules = {name for name in graph.get_import_closure([module]) if not is_definition_module(graph, name)}
        reply = verifier.query_dependencies(solution_file, solution.imports, solution.source.text, modules)
        if reply.errors:
            error_file, line = solution.locate_line(reply.errors[0].line)
            hint = "If `leanscaffold status` shows no such error, two of the inlined modules conflict."
            raise InputError(
                reply.errors[0].text, file=error_file, line=line, hint=hint * bool(solution.inlined_modules)
            )
        results_by_code: dict[str, CandidateResult] = {}
        for bundle in solution.iter_bundles(CommandDependencyGraph(solution.source, reply)):
            context.progress.report_step("Checking the bundle")
            result = results_by_code[bundle.code] = results_by_code.get(bundle.code) or verifier.verify_candidate(
                target, bundle.code
            )
            if result.verdict in VALID_VERDICTS:
                return BundleResult(
                    file=solution_file,
                    target=target,
                    verdict=result.verdict,
                    code=bundle.code,
                    inlined_modules=tuple(solution.inlined_modules),
                    removed_imports=bundle.removed_imports,
                    removed_declarations=bundle.removed_declarations,
                )
            if result.verdict != "compile-error":
                break
    raise InputError(f"its bundle would get the verdict {describe_verdict(result)}", file=solution_file)
