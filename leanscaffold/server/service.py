"""A bounded job queue in front of a `Verifier`, for the HTTP and MCP servers."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from leanscaffold.api.candidates import DEFAULT_TIMEOUT
from leanscaffold.api.workspace import Workspace
from leanscaffold.errors import EnvironmentFailure, LeanscaffoldError
from leanscaffold.model.candidates import CandidateResult

MAX_QUEUED_CHARACTERS = 2**28


class QueueFullError(LeanscaffoldError):
    """The queue has no capacity for a batch now."""


@dataclass(frozen=True)
class VerificationJob:
    source: str
    target: str | None = None
    timeout: float | None = None  # in seconds; None or 0 means the service's limit
    save: bool = False


class VerificationService:
    """Runs jobs in submission order, and releases the warm workers after `idle_timeout` seconds without a job."""

    def __init__(
        self, workspace: Workspace, *, idle_timeout: float, queue_size: int = 1024, max_memory: int | None = None
    ) -> None:
        """`queue_size` limits the waiting and running jobs together. `max_memory` is in bytes, for each job."""
        self.queue_size = queue_size
        self._max_timeout = workspace.context.config.timeout or DEFAULT_TIMEOUT
        self._idle_timeout = idle_timeout
        self._verifier = workspace.open_verifier(max_memory=max_memory)
        self._resources = ExitStack()
        self._resources.enter_context(workspace.keep_workers_warm(idle_timeout=idle_timeout))
        self._executor = ThreadPoolExecutor(self._verifier.worker_count)
        self._unfinished_job_lengths: dict[Future[CandidateResult], int] = {}  # in characters of source
        self._idle_deadline: float | None = None
        self._is_closed = False
        self._condition = threading.Condition()
        threading.Thread(target=self._release_idle_workers, daemon=True).start()

    def submit_jobs(self, jobs: Sequence[VerificationJob]) -> list[Future[CandidateResult]]:
        """Queue all of `jobs`, or raise `QueueFullError` and queue none."""
        with self._condition:
            self._check_open()
            character_count = sum(self._unfinished_job_lengths.values()) + sum(len(job.source) for job in jobs)
            if (
                len(self._unfinished_job_lengths) + len(jobs) > self.queue_size
                or character_count > MAX_QUEUED_CHARACTERS
            ):
                raise QueueFullError(
                    f"the queue is full, with {len(self._unfinished_job_lengths)} unfinished candidates"
                )
            futures = []
            for job in jobs:
                futures.append(future := self._executor.submit(self._run_job, job))
                self._unfinished_job_lengths[future] = len(job.source)
                future.add_done_callback(self._remove_job)
            return futures

    def _check_open(self) -> None:
        if self._is_closed:
            raise EnvironmentFailure("the server is shutting down")

    def _run_job(self, job: VerificationJob) -> CandidateResult:
        self._check_open()
        timeout = min(job.timeout or self._max_timeout, self._max_timeout)
        try:
            return self._verifier.verify_candidate(job.target, job.source, timeout=timeout, save=job.save)
        finally:
            self._check_open()  # discard the result if `close` killed the Lean process

    def _remove_job(self, future: Future[CandidateResult]) -> None:
        with self._condition:
            del self._unfinished_job_lengths[future]
            self._idle_deadline = time.monotonic() + self._idle_timeout
            self._condition.notify()

    def _release_idle_workers(self) -> None:
        while self._wait_until_idle():
            self._verifier.release_workers()

    def _wait_until_idle(self) -> bool:
        """Block until the idle timeout expires, and return True. Return False once the service is closed."""
        with self._condition:
            while not self._is_closed:
                if self._unfinished_job_lengths or self._idle_deadline is None:
                    self._condition.wait()
                elif (remaining_seconds := self._idle_deadline - time.monotonic()) > 0:
                    self._condition.wait(min(remaining_seconds, threading.TIMEOUT_MAX))
                else:
                    self._idle_deadline = None
                    return True
        return False

    def close(self) -> None:
        """Stop every Lean process. Each unfinished job raises `EnvironmentFailure`."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._verifier.close()
        self._resources.close()
        self._executor.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
