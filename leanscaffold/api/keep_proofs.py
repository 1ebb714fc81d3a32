"""`init --keep-proofs`: split ordinary Lean files into definitions, stubs and solutions that Lean has checked."""

import re
from collections.abc import Sequence
from pathlib import Path

from leanscaffold.api.queries import QueryingVerifier, describe_verdict
from leanscaffold.api.temporary_project import TemporaryProject, load_module_graph, open_temporary_project
from leanscaffold.config import Context
from leanscaffold.errors import InputError
from leanscaffold.layout import find_lakefile
from leanscaffold.model.candidates import VALID_VERDICTS
from leanscaffold.model.report import Report
from leanscaffold.model.sources import InMemorySource, Item, Source
from leanscaffold.progress import Progress
from leanscaffold.scaffold.items import render_item
from leanscaffold.scaffold.plan import plan_project_changes
from leanscaffold.scaffold.rewrite.dependencies import CommandDependencyGraph
from leanscaffold.scaffold.rewrite.proof_file_split import (
    InliningLevel,
    ProofFileSplit,
    find_theorems_with_unusable_slugs,
)
from leanscaffold.scaffold.rewrite.source import LeanSource, blank_header
from leanscaffold.scaffold.writer import WorkspaceWriter
from leanscaffold.sources.decoding import decode_source
from leanscaffold.sources.lean_file import looks_like_lean
from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.item_code import get_imports, normalize_newlines
from leanscaffold.util.text import format_name_list
from leanscaffold.workspace.pins import Pins

type FailureReasons = dict[Item, str]  # the reason for each item that Lean rejects

# The option is on by default in Lean, but off in a workspace.
_NEEDS_AUTO_IMPLICIT = re.compile(r"autoImplicit|unknown universe level", re.I)


def split_lean_files(
    root: Path, sources: Sequence[Source], base_directory: Path, context: Context, pins: Pins
) -> list[Item]:
    """Return the items of the Lean files `sources`, checked under the workspace at `root` or a new one with `pins`."""
    texts = dict(_read_lean_source(source, base_directory) for source in sources)
    with open_temporary_project(context) as temporary_project:
        if find_lakefile(root):
            imports = [module for text in texts.values() for module in get_imports(text)]
            temporary_project.copy_workspace(load_module_graph(root.resolve(), context), imports)
        else:
            writer = WorkspaceWriter(temporary_project.root)
            writer.apply_changes(list(plan_project_changes(writer, pins)))
        with QueryingVerifier(temporary_project.root, context) as verifier:
            command_graphs = {
                source_name: _elaborate_lean_source(verifier, source_name, text) for source_name, text in texts.items()
            }
        return [
            item
            for source_name, command_graph in command_graphs.items()
            for item in _find_valid_split(temporary_project, command_graph, source_name, context.progress)
        ]


def _read_lean_source(source: Source, base_directory: Path) -> tuple[str, str]:
    if isinstance(source, str):
        if not (base_directory / source).is_file():
            raise InputError("--keep-proofs takes Lean files, and this is not a file", file=source)
        with (base_directory / source).open("rb") as stream:
            source = InMemorySource.from_stream(source, stream)
    text = normalize_newlines(decode_source(source.data, source.name))
    if not looks_like_lean(text):
        raise InputError("--keep-proofs takes Lean files, and this is not Lean code", file=source.name, line=1)
    return source.name, text


def _elaborate_lean_source(verifier: QueryingVerifier, source_name: str, text: str) -> CommandDependencyGraph:
    """Elaborate `text`, and return the dependency graph of its top-level commands."""
    reply = verifier.query_dependencies(source_name, get_imports(text), blank_header(text), ())
    if any(_NEEDS_AUTO_IMPLICIT.search(error.text) for error in reply.errors):
        header_end = read_header(text).end
        # Keeps the line numbers.
        text = f"{text[:header_end]} set_option autoImplicit true {text[header_end:]}".removeprefix(" ")
        reply = verifier.query_dependencies(source_name, get_imports(text), blank_header(text), ())
    if reply.errors:
        hint = "--keep-proofs needs a file that compiles."
        raise InputError(reply.errors[0].text, file=source_name, line=reply.errors[0].line, hint=hint)
    source = LeanSource(text)
    if solution := next(
        (declaration for declaration in source.outline.declarations if declaration.name == "solution"), None
    ):
        raise InputError("this is already a solution", file=source_name, line=solution.line, hint="Omit --keep-proofs.")
    return CommandDependencyGraph(source, reply)


def _find_valid_split(
    temporary_project: TemporaryProject, command_graph: CommandDependencyGraph, source_name: str, progress: Progress
) -> list[Item]:
    """Return the first split that Lean accepts. Each retry keeps more theorems in the definition files."""
    retained_theorems = find_theorems_with_unusable_slugs(command_graph.source)
    while True:
        split = ProofFileSplit(command_graph, source_name, retained_theorems)
        solutions, failures, notices = _check_solutions(temporary_project, split)
        if not failures:
            break
        if not (newly_retained := split.find_retained_theorems(failures)):
            item, reason = next(iter(failures.items()))
            raise InputError(f"this does not compile as {item.file}: {reason}", file=source_name, line=item.line)
        retained_theorems |= newly_retained
    if retained_theorems:
        names = format_name_list(sorted(retained_theorems))
        notices.append(f"{source_name}: these theorems cannot be stubs, and are proved in Definitions/: {names}")
    for notice in notices:
        progress.report_notice(notice)
    return [*split.items, *solutions]


def _check_solutions(
    temporary_project: TemporaryProject, split: ProofFileSplit
) -> tuple[list[Item], FailureReasons, list[str]]:
    """Return the solutions, the failures and the notices. A failed solution is retried with more lemmas inlined."""
    solutions, notices = dict[str, Item](), list[str]()
    pending_theorems, failures = [name for name in split.stubs if not split.has_sorry(name)], dict[Item, str]()
    for inlining_level in InliningLevel if split.items else ():
        solutions |= {name: split.make_solution(name, inlining_level) for name in pending_theorems}
        report = temporary_project.check_files(
            {item.file: render_item(item) for item in (*split.items, *solutions.values())}
        )
        if failures := _find_statement_failures(split, report):
            break
        judged_by_file = {solution.file: solution for solution in report.solutions}
        for name, item in list(solutions.items()):
            judged_solution = judged_by_file[item.file]
            if judged_solution.verdict in ("failed", "sorry") and split.depends_on_axiom_or_sorry(name):
                notices.append(f"{item.origin}:{item.line}: `{name}` gets no solution: {judged_solution.reason}")
                del solutions[name]
            elif judged_solution.verdict not in (*VALID_VERDICTS, "refused"):
                failures[item] = describe_verdict(judged_solution)
        if not (pending_theorems := [item.name for item in failures]):
            break
    return list(solutions.values()), failures, notices


def _find_statement_failures(split: ProofFileSplit, report: Report) -> FailureReasons:
    """Return the definitions and stubs that have an error, without those that fail because they import one."""
    reasons = {target.file: target.reason or "" for target in report.targets if target.state == "error"}
    reasons |= {error.file: error.message for error in reversed(report.errors)}
    failed_items = {item.module: item for item in split.items if item.file in reasons}
    return {item: reasons[item.file] for item in failed_items.values() if failed_items.keys().isdisjoint(item.imports)}
