"""The tools of `mcp`. Each method's docstring is the description that an agent reads."""

from copy import replace
from typing import Annotated, Literal

import msgspec
from pydantic import Field

from leanscaffold.api.initialize import create_workspace
from leanscaffold.api.search import search_library
from leanscaffold.api.solution import find_lean_sources
from leanscaffold.api.workspace import Workspace
from leanscaffold.errors import InputError
from leanscaffold.model.sources import InMemorySource
from leanscaffold.render.report.explanation import render_explanation
from leanscaffold.render.terminal_style import TerminalStyle
from leanscaffold.scaffold.pull import find_workspace_mathlib_commit
from leanscaffold.scaffold.solution_template.compose import compose_solution_template
from leanscaffold.scaffold.solution_template.target import find_target
from leanscaffold.server.service import VerificationJob, VerificationService
from leanscaffold.server.truncation import MAX_RESULT_LENGTH, encode_summary, truncate_text

_SEVERITIES = ("error", "warning", "info")
_MAX_MESSAGES = 10
# The number of files that are elaborated to get the proof goals at their sorries.
_MAX_GOAL_FILES = 8

Limit = Annotated[int, Field(ge=1, le=200, description="The maximum number of items in each list.")]
SolutionPath = Annotated[str, Field(description="A solution file, relative to the workspace.")]
TargetName = Annotated[str, Field(description="The target's full name, a suffix of it, or its file.")]


class WorkspaceTools:
    def __init__(self, workspace: Workspace, service: VerificationService, library: str | None) -> None:
        """`library` is the directory or URL that provides published items."""
        self._workspace, self._service, self._library = workspace, service, library

    def get_status(self, limit: Limit = 20) -> str:
        """Build the workspace. Return counts by status, and list what is not proved or has an error."""
        # `compact` keeps long `blocked_by` lists as bitsets, which saves memory.
        report = self._workspace.get_analysis(compact=True).report
        item_files = {target.file for target in report.targets} | {solution.file for solution in report.solutions}
        summary = {
            "counts": {
                group: {status: count for status, count in counts.items() if count}
                for group, counts in msgspec.structs.asdict(report.summary).items()
            },
            "unresolved_targets": [
                _select_fields(target, "name", "state", "waiting_on", "reason")
                for target in report.targets
                if target.state not in ("proved", "disproved")
            ],
            "unaccepted_solutions": [
                _select_fields(solution, "file", "verdict", "reason")
                for solution in report.solutions
                if solution.verdict != "accepted"
            ],
            "other_unproved_declarations": [
                _select_fields(declaration, "name", "file", "line", "status", "reason")
                for declaration in report.declarations
                if declaration.status != "proved" and declaration.file not in item_files
            ],
            "errors": report.errors,
            "notices": report.notices,
        }
        return encode_summary(summary, limit)

    def list_next_targets(self, limit: Limit = 10) -> str:
        """List the open targets to prove next. `unblocks` counts the sketched targets that depend on each."""
        report = self._workspace.get_analysis(compact=True).report
        titles = {target.name: target.title for target in report.targets}
        # `frontier` has the open targets to prove next.
        targets = [
            {"name": open_target.name, "unblocks": open_target.unblocks, "title": titles[open_target.name]}
            for open_target in report.frontier
        ]
        return encode_summary({"total": len(targets), "targets": targets}, limit)

    def get_target(
        self,
        target: TargetName,
        disprove: Annotated[bool, Field(description="State the negation of the target.")] = False,
        keep_namespace: Annotated[bool, Field(description="Use this if `open` makes a name ambiguous.")] = False,
    ) -> str:
        """Return a target's `statement` file and, as `skeleton`, the template of a solution. This writes no file.

        Replace the template's `sorry` with a proof, and pass the result to `verify_candidate`.
        """
        root = self._workspace.root
        target_file = find_target(root, target)
        lean_source_directory = find_lean_sources(root, self._workspace.context)
        template = compose_solution_template(
            root,
            target_file,
            disprove=disprove,
            keep_namespace=keep_namespace,
            lean_source_directory=lean_source_directory,
        )
        result = {
            "name": target_file.name,
            "file": target_file.file,
            "statement": truncate_text(target_file.text, MAX_RESULT_LENGTH // 2),
            "skeleton": template.code,
            "notices": template.notices,
        }
        return msgspec.json.encode(result).decode()

    def explain_declaration(
        self, name: Annotated[str, Field(description="A target, a declaration or a solution file.")]
    ) -> str:
        """Show why `name` is not proved: the dependency chain to each sorry, with its goal, and to each error."""
        explanation = self._workspace.explain_declaration(name, max_goal_files=_MAX_GOAL_FILES)
        return truncate_text(render_explanation(explanation, TerminalStyle()), MAX_RESULT_LENGTH)

    def verify_candidate(
        self,
        source: Annotated[str, Field(description="A complete Lean file, including its imports.")],
        target: Annotated[
            str | None, Field(description="The target that `theorem solution` proves. Omit it for other Lean code.")
        ] = None,
        save: Annotated[bool, Field(description="Store an accepted candidate or a sketch in Solutions/.")] = False,
        timeout: Annotated[float, Field(gt=0, description="The time limit in seconds.")] = 60,
    ) -> str:
        """Check a proof with Lean's kernel. Return the verdict, Lean's messages and the goal at each sorry.

        Only the verdict `accepted` means proved. A `sketch` is correct, but imports the unproved targets in
        `waiting_on`. `unchecked` means that no verdict was reached, as after a timeout. Without `target`, each
        declaration must be proved. Unchanged lemmas at the start of `source` are reused between calls.
        """
        if save and target is None:
            raise InputError("`save` requires a `target`")
        result = self._service.submit_jobs([VerificationJob(source, target, timeout, save)])[0].result()
        messages = sorted(result.messages, key=lambda message: _SEVERITIES.index(message.severity))
        return encode_summary(replace(result, messages=tuple(messages)), _MAX_MESSAGES)

    def extract_sorries(
        self,
        file: SolutionPath,
        line: Annotated[int | None, Field(ge=1, description="Extract only the sorries of this line.")] = None,
        name: Annotated[str | None, Field(description="The full name of the only new target.")] = None,
        dry_run: Annotated[bool, Field(description="Check the result, but write nothing.")] = False,
        limit: Limit = 20,
    ) -> str:
        """Turn each sorry of a solution into a new open target, and rewrite the file as a sketch that imports them."""
        return encode_summary(self._workspace.extract_sorries(file, line=line, name=name, dry_run=dry_run), limit)

    def bundle_solution(self, file: SolutionPath) -> str:
        """Return a solution and its helper modules as one checked file for Prove2Me. This writes nothing."""
        result = self._workspace.bundle_solution(file)
        return msgspec.json.encode(_select_fields(result, "target", "verdict", "code", "inlined_modules")).decode()

    def import_proofs(
        self,
        source: Annotated[str, Field(description="A complete Lean file with any number of theorems.")],
        name: Annotated[
            str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,99}$", description="The file's name, without `.lean`.")
        ],
        limit: Limit = 20,
    ) -> str:
        """Add a Lean file to the workspace: a target for each theorem, and a checked solution for each proof."""
        root, context = self._workspace.root, self._workspace.context
        file = InMemorySource(f"{name}.lean", source.encode())
        result = create_workspace(
            root, file, context.config, library=self._library, keep_proofs=True, base_directory=root
        )
        files = [file_result for file_result in result.files if file_result.outcome != "unchanged"]
        return encode_summary({"files": files, "missing": result.missing}, limit)

    def search_library(
        self,
        query: Annotated[str, Field(description="Words of a name, a title or a cited source.")],
        status: Literal["Open", "Proved", "Disproved", "Definition"] | None = None,
        limit: Limit = 10,
    ) -> str:
        """Search the theorems and definitions that are published on Prove2Me. This does not search Mathlib."""
        result = search_library(
            query,
            self._workspace.context.config,
            library=self._library,
            mathlib=find_workspace_mathlib_commit(self._workspace.root, []),
            status=status,
            limit=limit,
        )
        search_hits = [_select_fields(hit, "name", "module", "status", "title") for hit in result.results]
        return encode_summary({"total": result.total, "results": search_hits}, limit)

    def pull_updates(
        self,
        solutions: Annotated[bool, Field(description="Also fetch the accepted solutions.")] = False,
        limit: Limit = 20,
    ) -> str:
        """Refresh each target's platform status, and fetch newly published items. Local work is never overwritten."""
        return encode_summary(self._workspace.pull_updates(library=self._library, solutions=solutions), limit)

    def export_uploads(
        self,
        file: Annotated[str | None, Field(description="A listed file, to get its complete upload fields.")] = None,
        limit: Limit = 20,
    ) -> str:
        """List the unpublished files in a valid upload order, or return one file's fields. This uploads nothing."""
        result = self._workspace.export_uploads()
        if file is None:
            items = [_select_fields(item, "kind", "file") for item in result.items]
            return encode_summary({"total": len(items), "items": items, "skipped": result.skipped}, limit)
        if item := next((item for item in result.items if item.file == file), None):
            return msgspec.json.encode(item).decode()
        raise InputError("this is not an exported file", file=file, hint="Omit `file` to list them.")


def _select_fields(value: object, *names: str) -> dict[str, object]:
    return {name: getattr(value, name) for name in names}
