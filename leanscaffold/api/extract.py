"""`extract`: turn the sorries of a solution into new targets.

A goal here is Lean's proof goal at a sorry. A refused sorry is one that cannot be extracted, and is unrelated to the
verdict `refused`.
"""

import difflib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from leanscaffold.api.queries import QueryingVerifier, describe_verdict, find_solution_module
from leanscaffold.api.temporary_project import TemporaryProject, load_module_graph, open_temporary_project
from leanscaffold.config import Context
from leanscaffold.errors import InputError
from leanscaffold.layout import get_item_file, make_slug
from leanscaffold.model.candidates import VALID_VERDICTS
from leanscaffold.model.library import FileResult
from leanscaffold.model.outline import Sorry
from leanscaffold.model.report import Report, Verdict
from leanscaffold.model.rewrite import ExtractResult, RefusedSorry
from leanscaffold.scaffold.items import render_item
from leanscaffold.scaffold.rewrite.dependencies import CommandDependencyGraph
from leanscaffold.scaffold.rewrite.extract import (
    MovedDefinitions,
    Sketch,
    SketchComposer,
    list_scope_alternatives,
    select_definitions,
)
from leanscaffold.scaffold.rewrite.replies import ProofGoal
from leanscaffold.scaffold.rewrite.source import LeanSource, blank_header, blank_spans
from leanscaffold.scaffold.solution_template.target import find_target
from leanscaffold.scaffold.writer import FileChange, WorkspaceWriter, acquire_write_lock, decode_file
from leanscaffold.syntax.item_code import get_imports, validate_name
from leanscaffold.util.files import decode_text
from leanscaffold.workspace.module_graph import ModuleGraph


def extract_sorries(
    root: Path,
    file: str | os.PathLike[str],
    context: Context,
    *,
    line: int | None = None,
    name: str | None = None,
    dry_run: bool = False,
) -> ExtractResult:
    """Write a new target for each sorry of the solution `file`, and rewrite `file` as a sketch that imports them.

    `file` is absolute or relative to `root`. `line` selects the sorries of one line, and `name` is the full name of
    the only new target. `dry_run` checks the result with Lean but writes nothing. A sorry that cannot be extracted
    stays, and is in the result's `refused`. Raises `InputError` if none can be.
    """
    graph = load_module_graph(root, context)
    extraction = _Extraction(graph, find_solution_module(graph, root / file), line, name)
    with QueryingVerifier(root, context) as verifier:
        goals, moved_definitions = extraction.query_goals(verifier)
    with open_temporary_project(context) as temporary_project:
        sketch, verdict = extraction.check_sketch(temporary_project, goals, moved_definitions)
    changes = extraction.plan_changes(sketch)
    if not dry_run:
        with acquire_write_lock(context.config):
            extraction.writer.apply_changes(changes, all_or_nothing=True)
    return ExtractResult(
        file=extraction.file,
        target=extraction.target,
        verdict=verdict,
        targets=tuple(sketch.targets),
        refused=tuple(extraction.list_refused_sorries()),
        files=tuple(FileResult(change.file, change.outcome) for change in changes),
        diff="".join(itertools.chain.from_iterable(map(_iter_diff_lines, changes))),
        dry_run=dry_run,
    )


class _Extraction:
    """The state of one `extract` run on one solution file."""

    def __init__(self, graph: ModuleGraph, module: str, line: int | None, name: str | None) -> None:
        self._graph, self._module, self._name = graph, module, name
        self.file, self.writer = graph.sources[module].file, WorkspaceWriter(graph.root)
        self.target = find_target(graph.root, graph.sources[graph.target_module_by_solution[module]].file).name
        self._content = self.writer.read_file(self.file) or b""
        self._source = LeanSource(decode_text(self._content, self.file).replace("\r\n", "\n"))
        self._sorries = [sorry for sorry in self._source.sorries if line in (None, sorry.line)]
        self._refusal_reasons: dict[Sorry, str] = {}
        self._existing_files = {file.casefold() for file in (*graph.texts, *graph.files_outside_lake_targets)}
        if (graph.root / self.file).is_symlink():
            raise InputError("a symbolic link cannot be rewritten", file=self.file)
        if self._source.outline.is_module:
            raise InputError("a `module` cannot import targets", file=self.file, line=1, hint="Remove `module`.")
        if not self._sorries:
            lines = ", ".join(map(str, dict.fromkeys(sorry.line for sorry in self._source.sorries)))
            raise InputError(
                "there is no sorry here", file=self.file, line=line, hint=lines and f"Lines with one: {lines}."
            )
        if name is not None and self._is_name_in_use("theorem", validate_name("theorem", name, self.file)):
            raise InputError(f"the name `{name}` is taken", file=get_item_file("theorem", name))

    def _is_name_in_use(self, kind: str, name: str) -> bool:
        """Return whether an item `name` would replace a file, or become the target of a file such as `Sol_a_2`."""
        files = (get_item_file(kind, name), *[get_item_file("solution", name)] * (kind == "theorem"))
        return any(file.casefold() in self._existing_files for file in files)

    def _iter_unused_names(self, kind: str, prefix: str) -> Iterator[str]:
        names = (validate_name("theorem", f"{prefix}{number}", self.file) for number in itertools.count(1))
        return (name for name in names if not self._is_name_in_use(kind, name))

    def query_goals(self, verifier: QueryingVerifier) -> tuple[dict[Sorry, list[ProofGoal]], MovedDefinitions]:
        """Return the goals of each sorry that is not refused, and the definitions that they need."""
        source, namespace = self._source, (self._name or self.target).rpartition(".")[0]
        imports, text, moved_definitions = get_imports(source.text), blank_header(source.text), MovedDefinitions()
        requests = [
            ((sorry.line, sorry.column), list_scope_alternatives(source, sorry, namespace)) for sorry in self._sorries
        ]
        reply = verifier.query_goals(self.file, imports, "", text, requests)
        if reply.errors:
            raise InputError(
                reply.errors[0].text, file=self.file, line=reply.errors[0].line, hint="Fix this error first."
            )
        if any(goal.same_file_constants for goal in reply.goals):
            dependencies = verifier.query_dependencies(
                self.file, imports, text, self._graph.get_import_closure([self._module])
            )
            selected_definitions = select_definitions(CommandDependencyGraph(source, dependencies), reply.goals)
            retry_reply = verifier.query_goals(
                self.file, imports, selected_definitions.code, blank_spans(text, selected_definitions.spans), requests
            )
            if not retry_reply.errors and sum(not goal.error for goal in retry_reply.goals) > sum(
                not goal.error for goal in reply.goals
            ):
                reply, moved_definitions = retry_reply, selected_definitions
        return self._group_goals(reply.goals), moved_definitions

    def _group_goals(self, goals: Iterable[ProofGoal]) -> dict[Sorry, list[ProofGoal]]:
        goals_by_position: dict[tuple[int, int], dict[str, ProofGoal]] = {}
        for goal in goals:
            goals_by_position.setdefault(goal.position, {}).setdefault(goal.signature, goal)
        goals_by_sorry = {}
        for sorry in self._sorries:
            sorry_goals = list(goals_by_position.get((sorry.line, sorry.column), {}).values())
            if sorry.keyword == "stop":
                self._refusal_reasons[sorry] = "`stop` discards the tactics after it; write `sorry` instead"
            elif not sorry_goals:
                self._refusal_reasons[sorry] = "it closes no goal"
            elif error := next((goal.error for goal in sorry_goals if goal.error), None):
                self._refusal_reasons[sorry] = error
            else:
                goals_by_sorry[sorry] = sorry_goals
        if self._name and (goal_count := sum(map(len, goals_by_sorry.values()))) > 1:
            message = f"`name` needs exactly one goal, and there are {goal_count}"
            raise InputError(message, file=self.file, line=self._sorries[0].line, hint="Select one with --line.")
        return goals_by_sorry

    def check_sketch(
        self,
        temporary_project: TemporaryProject,
        goals: dict[Sorry, list[ProofGoal]],
        moved_definitions: MovedDefinitions,
    ) -> tuple[Sketch, Verdict]:
        """Return a sketch that Lean accepts, and its verdict. Each sorry whose replacement fails is refused."""
        definition_name = next(self._iter_unused_names("definition", f"{make_slug(self.target)}_defs"))
        composer = SketchComposer(self._graph, self._source, moved_definitions, definition_name)
        temporary_project.copy_workspace(
            self._graph, [self._module, self._graph.target_module_by_solution[self._module]]
        )
        while remaining_goals := {
            sorry: sorry_goals for sorry, sorry_goals in goals.items() if sorry not in self._refusal_reasons
        }:
            names = iter([self._name]) if self._name else self._iter_unused_names("theorem", f"{self.target}_step")
            sketch = composer.compose_sketch(remaining_goals, names)
            report = temporary_project.check_files(
                {item.file: render_item(item) for item in sketch.items} | {self.file: sketch.text}
            )
            if not (failures := self._find_failures(sketch, report)):
                return sketch, self._get_verdict(sketch, report)
            self._refusal_reasons |= failures
        first_refused, *other_refused = self.list_refused_sorries()
        hint = "\n".join(f"{self.file}:{refused.line}: {refused.reason}" for refused in other_refused)
        raise InputError(
            f"this sorry cannot be extracted: {first_refused.reason}",
            file=self.file,
            line=first_refused.line,
            hint=hint,
        )

    def _find_failures(self, sketch: Sketch, report: Report) -> dict[Sorry, str]:
        """Return a reason for each sorry whose target is not open, or else whose replacement has an error."""
        reasons_by_target = {
            target.name: target.reason or target.state for target in report.targets if target.state != "open"
        }
        reasons_by_line = {
            target.line: f"its target does not compile: {reasons_by_target[target.name]}"
            for target in sketch.targets
            if target.name in reasons_by_target
        }
        if reasons_by_line:
            return {
                sorry: reasons_by_line[sorry.line]
                for sorry in sketch.replacement_line_by_sorry
                if sorry.line in reasons_by_line
            }
        errors_by_line = {error.line: error.message for error in report.errors if error.file == self.file}
        return {
            sorry: f"its target does not close the goal: {errors_by_line[line]}"
            for sorry, line in sketch.replacement_line_by_sorry.items()
            if line in errors_by_line
        }

    def _get_verdict(self, sketch: Sketch, report: Report) -> Verdict:
        solution = next(solution for solution in report.solutions if solution.file == self.file)
        if solution.disproof:
            raise InputError("a disproof may import no target, so its sorries cannot be extracted", file=self.file)
        has_sorry = len(sketch.replacement_line_by_sorry) < len(self._source.sorries)
        if solution.verdict not in (*VALID_VERDICTS, "refused", *["sorry"] * has_sorry):
            raise InputError(f"as a sketch, this would get the verdict {describe_verdict(solution)}", file=self.file)
        return solution.verdict

    def list_refused_sorries(self) -> Sequence[RefusedSorry]:
        return [
            RefusedSorry(sorry.line, sorry.column, self._refusal_reasons[sorry])
            for sorry in self._sorries
            if sorry in self._refusal_reasons
        ]

    def plan_changes(self, sketch: Sketch) -> list[FileChange]:
        """Plan the new files, and last the solution, so that a killed run leaves no import of a missing file."""
        text = sketch.text.replace("\n", "\r\n") if b"\r\n" in self._content else sketch.text
        creations = [self.writer.plan_creation(item.file, render_item(item)) for item in sketch.items]
        return [*creations, self.writer.plan_update(self.file, self._content, text.encode())]


def _iter_diff_lines(change: FileChange) -> Iterator[str]:
    old_lines, new_lines = (
        decode_file(content or b"").splitlines(keepends=True) for content in (change.previous_content, change.content)
    )
    old_name = "/dev/null" if change.previous_content is None else f"a/{change.file}"
    for line in difflib.unified_diff(old_lines, new_lines, old_name, f"b/{change.file}"):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
