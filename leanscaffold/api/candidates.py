"""`verify`: judge candidate proofs without writing them into the workspace.

A candidate is the text of a possible solution. A snippet is a candidate without a target. A `WorkspaceSnapshot` has the
built modules that candidates import.
"""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from pathlib import Path
from typing import Self

import psutil

from leanscaffold.config import Context
from leanscaffold.errors import InputError
from leanscaffold.layout import get_file_slug, get_item_file
from leanscaffold.lean.candidates.facts import Candidate, CandidateFacts, collect_candidate_facts
from leanscaffold.lean.candidates.snapshot import WorkspaceSnapshot, WorkspaceSnapshotCache
from leanscaffold.lean.runner.limits import Limits, describe_timeout
from leanscaffold.lean.session import get_job_count
from leanscaffold.model.candidates import VALID_VERDICTS, CandidateGoal, CandidateMessage, CandidateResult
from leanscaffold.scaffold.solution_template.solution_file import write_solution_file
from leanscaffold.scaffold.solution_template.target import find_target
from leanscaffold.status.candidates import get_snippet_verdict
from leanscaffold.status.report_builder import ReportBuilder
from leanscaffold.syntax.examples import convert_examples_to_definitions
from leanscaffold.syntax.names import format_lean_name
from leanscaffold.util.hashing import stat_file
from leanscaffold.workspace.module_graph import read_imports

DEFAULT_TIMEOUT = 300  # seconds, as on Prove2Me
MAX_CANDIDATE_BYTES = 8 * 2**20
_MAX_DEFAULT_MEMORY = 7 * 2**30  # about Prove2Me's limit


class Verifier:
    """Judges candidates with warm Lean processes. Any number of threads can use one. Close it to stop them."""

    def __init__(self, root: Path, context: Context, *, max_memory: int | None = None) -> None:
        """`max_memory` is the limit for each candidate in bytes. It defaults to a share of the free memory."""
        self._root, self._context = root, context
        self.worker_count = get_job_count(root, context.config)
        memory_per_worker = min(_MAX_DEFAULT_MEMORY, psutil.virtual_memory().available // self.worker_count)
        self._max_memory = max_memory or memory_per_worker
        self._snapshot_cache = WorkspaceSnapshotCache(root, context)
        self._worker_semaphore = threading.BoundedSemaphore(self.worker_count)
        self._resolved_targets: dict[str, tuple[object, str, str]] = {}  # file stats, full name, file

    def resolve_target(self, name: str) -> tuple[str, str]:
        """Return the full name and the file of the target `name`. Raises `InputError` if there is none."""
        directory_stat, cached = stat_file(self._root / "Theorems"), self._resolved_targets.get(name)
        if not cached or cached[0] != (directory_stat, stat_file(self._root / cached[2])):
            full_name = find_target(self._root, name).name
            file = get_item_file("theorem", full_name)
            cached = self._resolved_targets[name] = ((directory_stat, stat_file(self._root / file)), full_name, file)
        return cached[1:]

    def verify_candidate(
        self, target: str | None, source: str, *, name: str = "", timeout: float | None = None, save: bool = False
    ) -> CandidateResult:
        """Return the verdict that `source` would get as a solution of `target`.

        With no `target`, it is accepted if each of its declarations is proved. `name` is the result's `file`.
        `timeout` is in seconds. `save` stores an accepted candidate or a sketch under the next free name.
        """
        return self._verify_source(target, source, source, name, timeout, save)

    def _verify_source(
        self,
        target: str | None,
        source: str,
        untrusted_text: str,
        name: str,
        timeout: float | None = None,
        save: bool = False,
    ) -> CandidateResult:
        """Judge `source`. `untrusted_text` is the part of it that leanscaffold did not generate."""
        if len(source.encode(errors="replace")) > MAX_CANDIDATE_BYTES:
            raise InputError(f"this is larger than the limit of {MAX_CANDIDATE_BYTES >> 20} MiB", file=name or None)
        target_name, target_file = self.resolve_target(target) if target is not None else (None, None)
        candidate = _make_candidate(source.encode(errors="replace").decode(), target_file, untrusted_text)
        limits = Limits(timeout or self._context.config.timeout or DEFAULT_TIMEOUT, self._max_memory)
        targets = frozenset(filter(None, [candidate.target]))
        with self._worker_semaphore:
            start_time = time.monotonic()
            with self._snapshot_cache.use_snapshot(frozenset(candidate.direct_imports), targets) as snapshot:
                if not targets <= snapshot.build_context.graph.workspace_graph.sources.keys():
                    raise InputError("no `lean_lib` covers this file", file=target_file)
                result = self._run_candidate(snapshot, candidate, limits)
                if result.verdict == "accepted" and not candidate.target:
                    result = self._check_examples(snapshot, candidate, limits, result)
        saved_as = None
        if save and target_name and result.verdict in VALID_VERDICTS:
            saved_as = write_solution_file(self._root, target_name, candidate.text)[0]
        return replace(
            result,
            file=name,
            elapsed_seconds=round(time.monotonic() - start_time, 4),
            timed_out=result.verdict == "unchecked" and describe_timeout(limits.timeout) in (result.reason or ""),
            saved_as=saved_as,
        )

    def _run_candidate(self, snapshot: WorkspaceSnapshot, candidate: Candidate, limits: Limits) -> CandidateResult:
        facts = collect_candidate_facts(snapshot, candidate, limits)
        return _judge_candidate(snapshot, candidate, facts)

    def _check_examples(
        self, snapshot: WorkspaceSnapshot, snippet: Candidate, limits: Limits, accepted_result: CandidateResult
    ) -> CandidateResult:
        """Judge `snippet` again with its examples as definitions. The messages remain those of its own text."""
        text = convert_examples_to_definitions(snippet.text)
        if text == snippet.text:
            return accepted_result
        result = self._run_candidate(snapshot, replace(snippet, text=text), limits)
        if result.verdict == "accepted":
            return accepted_result
        verdict = "unchecked" if result.verdict == "compile-error" else result.verdict
        return replace(
            accepted_result, verdict=verdict, reason=f"with each `example` named: {result.reason}", line=result.line
        )

    def verify_candidates(
        self, target: str | None, sources: Iterable[str], *, names: Iterable[str] = (), save: bool = False
    ) -> list[CandidateResult]:
        """Judge `sources` in parallel, and return the results in the order given."""
        if isinstance(sources, str):
            raise TypeError("`sources` is a list of Lean files' texts, not one string")
        texts, names_by_index = list(sources), dict(enumerate(names))
        executor = ThreadPoolExecutor(self.worker_count)
        try:
            futures = [
                executor.submit(
                    self.verify_candidate, target, text, name=names_by_index.get(index, f"candidate {index + 1}")
                )
                for index, text in enumerate(texts)
            ]
            results = [future.result() for future in futures]
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
        if save and target is not None:  # afterwards and in order, so that the file names do not depend on timing
            target_name = self.resolve_target(target)[0]
            for index, result in enumerate(results):
                if result.verdict in VALID_VERDICTS:
                    results[index] = replace(
                        result, saved_as=write_solution_file(self._root, target_name, texts[index])[0]
                    )
        return results

    def release_workers(self) -> None:
        """Free the memory of the warm processes. The next candidate imports again."""
        self._snapshot_cache.release_workers()

    def close(self) -> None:
        self._snapshot_cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self._snapshot_cache.wait_for_import_snapshots()
        finally:
            self.close()


def _make_candidate(text: str, target_file: str | None, untrusted_text: str) -> Candidate:
    slug = get_file_slug("theorem", target_file or "")
    file = get_item_file("solution", f"{slug}__candidate") if slug else "Snippet__candidate.lean"
    module, target = (format_lean_name(path.removesuffix(".lean").split("/")) for path in (file, target_file or "_"))
    return Candidate(module, file, text, read_imports(text), target if target_file else None, untrusted_text)


def _judge_candidate(
    snapshot: WorkspaceSnapshot, candidate: Candidate, candidate_facts: CandidateFacts
) -> CandidateResult:
    """Apply the rules of `status` to the facts about `candidate`."""
    workspace, facts = snapshot.build_context.graph.workspace_graph, candidate_facts.facts
    texts = {file: workspace.texts.get(file, "") for file in facts.files.values()} | {candidate.file: candidate.text}
    policy = workspace.policy
    if policy.is_ignored(candidate.file):
        policy = replace(policy, ignore=())
    report = ReportBuilder(facts, texts, policy).build_report()
    solution = next((solution for solution in report.solutions if solution.file == candidate.file), None)
    if solution:
        proved_targets = {target.name for target in report.targets if target.state == "proved"}
        # `children` has the names of the targets that a solution imports.
        result = CandidateResult(
            file=candidate.file,
            verdict=solution.verdict,
            reason=solution.reason and solution.reason.replace(f" ({candidate.file})", ""),
            line=solution.line,
            disproof=solution.disproof,
            waiting_on=tuple(
                imported_target for imported_target in solution.children if imported_target not in proved_targets
            ),
        )
    elif candidate.target:
        result = CandidateResult(file=candidate.file, verdict="unchecked", reason="its target's file has no theorem")
    else:
        verdict, reason, line = get_snippet_verdict(report, facts.modules[candidate.module])
        result = CandidateResult(file=candidate.file, verdict=verdict, reason=reason, line=line)
    messages = tuple(
        CandidateMessage(
            "info" if message.severity == "information" else message.severity,
            message.pos.line,
            message.pos.column,
            message.data,
            message.end_pos.line if message.end_pos else None,
            message.end_pos.column if message.end_pos else None,
        )
        for message in candidate_facts.reply.messages
    ) or tuple(CandidateMessage("error", *error.at, error.text) for error in facts.modules[candidate.module].errors)
    goals = tuple(dict.fromkeys(CandidateGoal(*goal.at, goal.text) for goal in candidate_facts.reply.goals))
    return replace(result, messages=messages, goals=goals)
