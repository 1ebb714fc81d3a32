"""The resources of one run in one workspace. Each is acquired on first use, so a cached run starts no program."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
lazy import tempfile

lazy import psutil

from leanscaffold.cache.entry import get_entry_lock, lock_entry
from leanscaffold.cache.store import WorkspaceCache
from leanscaffold.config import Config, Context
from leanscaffold.errors import EnvironmentFailure, InputError
from leanscaffold.layout import OVERRIDES_FILE, find_lakefile
from leanscaffold.lean.packages.readiness import get_mathlib_commit
from leanscaffold.lean.toolchain.discovery import ensure_toolchain
lazy from leanscaffold.lean.native.compiler import NativePrograms, ensure_native_programs, get_native_programs_directory
lazy from leanscaffold.lean.runner.lake import Lake
lazy from leanscaffold.lean.runner.process import ProcessGroup
lazy from leanscaffold.lean.runner.sandbox import WORKSPACE_LOCK_NAME, Sandbox, find_sandbox_error
lazy from leanscaffold.lean.toolchain.bubblewrap import ensure_bubblewrap

_GIB = 2**30
_MIN_STALE_SECONDS = 60  # a younger run directory may not have been locked yet


class Session(contextlib.ExitStack):
    def __init__(self, root: Path, context: Context) -> None:
        super().__init__()
        if not find_lakefile(root):
            hint = (
                "Create one as Prove2Me's setup guide says, or run `leanscaffold init` here with one of its theorems."
            )
            raise InputError(f"no lakefile.toml or lakefile.lean in {root}", hint=hint)
        self.root, self.context, self.config, self.progress = root, context, context.config, context.progress
        self.workspace_cache = WorkspaceCache(root, self.config.cache_directory)
        self.toolchain = ensure_toolchain(root, context)
        if self.config.sandbox:
            _ = self.bubblewrap  # an explicit --sandbox fails without bubblewrap, even if the report is cached

    @cached_property
    def bubblewrap(self) -> Path | None:
        """The sandbox program, or None if the sandbox is disabled or does not work here."""
        if self.config.sandbox is False:
            return None
        program = ensure_bubblewrap(self.context)
        error = find_sandbox_error(program, self.root) if program else "there is no `bwrap` on PATH"
        if error and self.config.sandbox:
            raise EnvironmentFailure(
                f"--sandbox needs bubblewrap, which does not work here: {error}",
                hint="It needs Linux with unprivileged user namespaces, which containers and AppArmor often forbid.",
            )
        return None if error else program

    @cached_property
    def processes(self) -> ProcessGroup:
        return self.enter_context(contextlib.closing(ProcessGroup()))

    @cached_property
    def native_programs(self) -> NativePrograms:
        return ensure_native_programs(self.toolchain, self.context, self.processes)

    @cached_property
    def job_count(self) -> int:
        return get_job_count(self.root, self.config)

    @cached_property
    def run_directory(self) -> Path:
        """A private directory for temporary files. It is outside the workspace, where the sandbox cannot write."""
        runs_directory = self.config.cache_directory / "runs"
        runs_directory.mkdir(parents=True, exist_ok=True)
        for old_directory in runs_directory.iterdir():  # left by runs that were killed
            with contextlib.suppress(OSError):
                if time.time() - old_directory.stat().st_mtime > _MIN_STALE_SECONDS:
                    with get_entry_lock(old_directory / "run").acquire(blocking=False):
                        shutil.rmtree(old_directory)
        directory = Path(tempfile.mkdtemp(dir=runs_directory))
        self.callback(shutil.rmtree, directory, ignore_errors=True)
        lock = get_entry_lock(directory / "run")
        lock.acquire()
        self.callback(lock.release, force=True)
        return directory

    @contextlib.contextmanager
    def make_temp_directory(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.run_directory, ignore_cleanup_errors=True) as directory:
            yield Path(directory)

    def make_sandbox(self) -> Sandbox | None:
        """Return the sandbox for the packages that the manifest lists now."""
        if self.bubblewrap is None:
            return None
        program_paths = (self.toolchain.prefix, get_native_programs_directory(self.context))
        return Sandbox(self.bubblewrap, self.root, program_paths, distrusts_lakefiles=bool(self.config.sandbox))

    def make_lake(self, sandbox_command: tuple[str, ...], lake_options: tuple[str, ...] = ()) -> Lake:
        return Lake(
            self.toolchain, self.root, self.context, self.job_count, sandbox_command, self.processes, lake_options
        )

    @contextlib.contextmanager
    def lock_workspace(self) -> Iterator[None]:
        """Make other runs wait while this one uses the build directory."""
        with lock_entry(self.root / ".lake" / WORKSPACE_LOCK_NAME, self.progress):
            ignore_file = self.root / ".lake" / ".gitignore"
            if not os.path.lexists(ignore_file):
                ignore_file.write_text("*\n")
            yield

    @contextlib.contextmanager
    def reject_new_package_overrides(self) -> Iterator[None]:
        """Remove a package overrides file that a sandboxed module creates, since Lake would prefer it to the pins."""
        path = self.root / OVERRIDES_FILE
        if self.bubblewrap is None or os.path.lexists(path):
            yield
            return
        self.workspace_cache.save_value("overrides-guard", "", True)
        try:
            yield
        finally:
            if was_created := os.path.lexists(path):
                path.rename(path.with_suffix(f".rejected-{os.urandom(4).hex()}"))
            self.workspace_cache.save_value("overrides-guard", "", False)
        if was_created:
            raise EnvironmentFailure("this file appeared while Lean was running, and was renamed", file=OVERRIDES_FILE)

    def check_package_overrides(self) -> None:
        """Reject an overrides file that appeared during a run that was killed before it could rename the file."""
        if os.path.lexists(self.root / OVERRIDES_FILE) and self.workspace_cache.load_value("overrides-guard", "", bool):
            message = "this file appeared during a run that did not finish, so a module may have written it"
            raise InputError(
                message, file=OVERRIDES_FILE, hint="Move it away and run again. If it is yours, restore it."
            )


def get_job_count(root: Path, config: Config) -> int:
    """Return how many Lean processes may run at once."""
    if config.jobs:
        return config.jobs
    available_bytes = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # a container's limit, or "max"
        available_bytes = min(available_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return choose_job_count(os.process_cpu_count() or 1, available_bytes, with_mathlib=bool(get_mathlib_commit(root)))


def choose_job_count(core_count: int, available_bytes: int, *, with_mathlib: bool) -> int:
    return max(1, min(core_count, available_bytes // (3 * _GIB if with_mathlib else _GIB)))
