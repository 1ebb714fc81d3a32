"""Query Lean for the goals and dependencies in a text, through the programs in `templates/rewrite/`."""

import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

import msgspec

from leanscaffold.api.candidates import Verifier
from leanscaffold.errors import InputError
from leanscaffold.model.candidates import CandidateResult
from leanscaffold.model.report import Solution
from leanscaffold.scaffold.rewrite.imports import format_imports
from leanscaffold.scaffold.rewrite.replies import DependencyReply, GoalReply, Reply
from leanscaffold.workspace.module_graph import ModuleGraph, get_relative_file

type SorryRequest = tuple[tuple[int, int], list[list[str]]]  # a position, and the alternative scopes of its theorem


def find_solution_module(graph: ModuleGraph, path: Path) -> str:
    """Return the module of the solution file at the absolute `path`. Raises `InputError` for any other file."""
    file = get_relative_file(graph.root, str(path.parent.resolve() / path.name))
    if not path.is_file():
        raise InputError("there is no such file", file=file)
    module = next((name for name in graph.target_module_by_solution if graph.sources[name].file == file), None)
    if module is None:
        hint = "A solution is Solutions/Sol_<slug>.lean, or starts with `-- Prove2me | solution 1 for NAME`."
        raise InputError("this is not a solution of any target of the workspace", file=file, hint=hint)
    return module


def describe_verdict(result: CandidateResult | Solution) -> str:
    return f"`{result.verdict}`" + (f": {result.reason}" if result.reason else "")


class QueryingVerifier(Verifier):
    """A verifier that also elaborates a text without a header, under given imports. `file` is for messages."""

    def query_dependencies(
        self, file: str, imports: Sequence[str], text: str, modules: Iterable[str]
    ) -> DependencyReply:
        """Return the constants that each command of `text` declares and uses, and which of `modules` it uses."""
        request = {"text": text, "modules": sorted(modules)}
        return self._run_program("Dependencies", file, imports, request, text, DependencyReply)

    def query_goals(
        self, file: str, imports: Sequence[str], definitions: str, text: str, sorries: Sequence[SorryRequest]
    ) -> GoalReply:
        """Return the goals at `sorries` in `text`, as signatures that need only `imports` and `definitions`."""
        definitions = f"section\n{definitions}\nend"  # their scope ends with their file
        request = {"text": text, "definitions": definitions, "sorries": sorries}
        return self._run_program("Goals", file, imports, request, f"{definitions}\n{text}", GoalReply)

    def _run_program[T: Reply](
        self, program: str, file: str, imports: Sequence[str], request: object, code: str, reply_type: type[T]
    ) -> T:
        self._context.progress.report_step(f"Elaborating {file}")
        directory = files("leanscaffold.templates") / "rewrite"
        sources = [(directory / f"{name}.lean").read_text(encoding="utf-8") for name in ("Commands", program)]
        literal = json.dumps(json.dumps(request, ensure_ascii=False), ensure_ascii=False)  # also valid in Lean
        call = f"run_cmd Lean.Elab.Leanscaffold.report{program} {literal}\n"
        candidate = "\n".join([format_imports([*imports, "Lean"]), *sources, call])
        result = self._verify_source(None, candidate, code, file)
        replies = [message.text for message in result.messages if message.text.startswith('{"')]
        if not replies:
            raise InputError(f"Lean cannot elaborate this file: {result.reason}", file=file)
        return msgspec.json.decode(replies[-1], type=reply_type)
