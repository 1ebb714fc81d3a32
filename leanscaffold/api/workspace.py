"""The public entry point: one method for each command."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing
from pathlib import Path

from leanscaffold.config import Config, Context
from leanscaffold.errors import InputError
from leanscaffold.layout import find_workspace
from leanscaffold.progress import Progress
from leanscaffold.util.hashing import FileStat
lazy from leanscaffold.api.analysis import AnalysisOptions, analyse_shard, analyse_workspace
lazy from leanscaffold.api.bundle import bundle_solution
lazy from leanscaffold.api.candidates import Verifier
lazy from leanscaffold.api.check import check_baseline
lazy from leanscaffold.api.explanation import explain_declaration
lazy from leanscaffold.api.export import export_uploads
lazy from leanscaffold.api.extract import extract_sorries
lazy from leanscaffold.api.pull import pull_updates
lazy from leanscaffold.api.setup import SetupResult, install_dependencies
lazy from leanscaffold.api.solution import create_solution
lazy from leanscaffold.api.worker_host import WorkerHost
lazy from leanscaffold.gate.inputs import CheckOptions
lazy from leanscaffold.gate.lint import lint_workspace
lazy from leanscaffold.lean.input_files import stat_input_files
lazy from leanscaffold.model.candidates import CandidateResult
lazy from leanscaffold.model.explanation import Explanation
lazy from leanscaffold.model.findings import GateResult
lazy from leanscaffold.model.library import ExportResult, PullResult
lazy from leanscaffold.model.report import Analysis, Report
lazy from leanscaffold.model.rewrite import BundleResult, ExtractResult
lazy from leanscaffold.scaffold.solution_template.solution_file import SolutionFile
lazy from leanscaffold.workspace.policy import load_policy

type StrPath = str | os.PathLike[str]


class Workspace:
    """A Lake project. Its methods return frozen values, raise `LeanscaffoldError`, and never print."""

    def __init__(self, path: StrPath, config: Config | None = None, *, progress: Progress | None = None) -> None:
        """Open the project at `path`. `config` defaults to `Config.from_environment()`."""
        self.root = find_workspace(Path(path))
        self.context = Context(config or Config.from_environment(), progress or Progress())

    def get_status(self, modules: Iterable[str] = (), *, replay: bool = True, merge: Iterable[StrPath] = ()) -> Report:
        """Build the workspace, and return the status of each declaration, target and solution.

        `modules` restricts the report to these module names, files or directories, relative to the workspace.
        `replay=False` skips the kernel replay outside targets and solutions.
        `merge` reads files from `build_shard` and builds nothing.
        """
        return self.get_analysis(modules, replay=replay, merge=merge).report

    def get_analysis(
        self, modules: Iterable[str] = (), *, replay: bool = True, merge: Iterable[StrPath] = (), compact: bool = False
    ) -> Analysis:
        """Return the report of `get_status` together with the source texts that it describes.

        With `compact`, a long `blocked_by` may be a sequence other than a tuple, which saves memory.
        """
        options = AnalysisOptions(tuple(modules), replay, merge=tuple(map(Path, merge)), use_blocked_by_bitsets=compact)
        return analyse_workspace(self.root, load_policy(self.root), options, self.context)

    def build_shard(self, shard: str, modules: Iterable[str] = (), *, replay: bool = True) -> bytes:
        """Build part I of N of the modules, given as `shard="I/N"`, and return the content of a file for `merge`."""
        options = AnalysisOptions(tuple(modules), replay, shard)
        return analyse_shard(self.root, load_policy(self.root), options, self.context)

    def stat_input_files(self) -> dict[str, FileStat | None]:
        """Return the metadata of each file that the last report depended on. It differs once that report is stale."""
        return stat_input_files(self.root, self.context.config)

    def keep_workers_warm(self, *, idle_timeout: float = 3600) -> AbstractContextManager[object]:
        """Keep Lean's imports loaded between builds, until the `with` block ends or `idle_timeout` seconds pass unused.

        Runs in this workspace with the same settings use them, in any process.
        """
        return closing(WorkerHost(self.root, self.context.config, idle_timeout))

    def open_verifier(self, *, max_memory: int | None = None) -> Verifier:
        """Return a verifier that keeps its Lean processes warm until it is closed. Use it in a `with` statement."""
        return Verifier(self.root, self.context, max_memory=max_memory)

    def verify_candidates(self, target: str, sources: Iterable[str], *, save: bool = False) -> list[CandidateResult]:
        """Return the verdict that each of `sources` would get as a solution of `target`, in the order given.

        `save` stores each accepted candidate and each sketch under the next free name. For many calls, use
        `open_verifier`, which imports only once.
        """
        with self.open_verifier() as verifier:
            return verifier.verify_candidates(target, sources, save=save)

    def explain_declaration(self, name: str, *, max_goal_files: int = 32) -> Explanation:
        """Return the dependency chain from `name` down to each sorry, error and disallowed axiom."""
        return explain_declaration(self.root, name, max_goal_files, self.context)

    def check_baseline(
        self,
        *,
        update: bool = False,
        approve: Iterable[str] = (),
        reason: str = "",
        base: str | None = None,
        require: Iterable[str] = (),
        deny_sorry: bool = False,
        merge: Iterable[StrPath] = (),
    ) -> GateResult:
        """Build the workspace, and compare it with its baseline. The arguments are the flags of `check`."""
        options = CheckOptions(update, tuple(approve), reason.strip(), base, tuple(require), deny_sorry)
        if (options.approve or reason) and not (update and options.approve and options.reason):
            hint = 'Run `leanscaffold check --update --approve NAME --reason "..."`.'
            raise InputError("an approval takes --update, --approve and --reason together", hint=hint)
        return check_baseline(self.root, options, tuple(map(Path, merge)), self.context)

    def lint_files(self, *, staged: bool = False) -> GateResult:
        """Find, without Lean, the edits that `check_baseline` would reject. `staged` reads git's index."""
        return lint_workspace(self.root, staged=staged, progress=self.context.progress)

    def create_solution(self, target: str, *, disprove: bool = False, keep_namespace: bool = False) -> SolutionFile:
        """Write a solution file that states `target`, or with `disprove` its negation."""
        return create_solution(self.root, target, self.context, disprove=disprove, keep_namespace=keep_namespace)

    def extract_sorries(
        self, file: StrPath, *, line: int | None = None, name: str | None = None, dry_run: bool = False
    ) -> ExtractResult:
        """Turn each sorry of the solution `file`, or the one on `line`, into a new target that `file` then imports."""
        return extract_sorries(self.root, file, self.context, line=line, name=name, dry_run=dry_run)

    def bundle_solution(self, file: StrPath) -> BundleResult:
        """Return the solution `file` with its helper modules inlined, as one file. Nothing is written."""
        return bundle_solution(self.root, file, self.context)

    def pull_updates(self, *, library: StrPath | None = None, solutions: bool = False) -> PullResult:
        """Refresh each target's platform status, and fetch new items, and with `solutions` the accepted solutions."""
        return pull_updates(self.root, self.context, library=library, solutions=solutions)

    def export_uploads(self, *, solutions: bool = True) -> ExportResult:
        """Return the upload fields of each unpublished file, in a valid upload order."""
        return export_uploads(self.root, self.context, solutions=solutions)

    def install_dependencies(self, *, from_source: bool = False) -> SetupResult:
        """Install the pinned Lean and the dependencies. `from_source` compiles Mathlib instead of downloading it."""
        return install_dependencies(self.root, self.context, from_source=from_source)
