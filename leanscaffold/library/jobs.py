"""Run downloads concurrently, and handle their results on the calling thread."""

import queue
from collections.abc import Callable
from typing import Any
lazy from multiprocessing.pool import ThreadPool

from leanscaffold.progress import Progress

_THREAD_COUNT = 8


class JobQueue:
    """A queue of jobs whose callbacks may submit further jobs."""

    def __init__(self, label: str, progress: Progress) -> None:
        self._label, self._progress = label, progress
        self._pending: list[tuple[Callable[[], Any], Callable[[Any], None]]] = []

    def submit_job[Result](self, job: Callable[[], Result], callback: Callable[[Result], None]) -> None:
        self._pending.append((job, callback))

    def run_jobs(self) -> None:
        """Run jobs until none is left, and raise the first exception of any."""
        if not self._pending:
            return
        completed: queue.SimpleQueue[tuple[Callable[[Any], None], Any]] = queue.SimpleQueue()

        def run_job(job: Callable[[], Any], callback: Callable[[Any], None]) -> None:
            try:
                completed.put((callback, job()))
            except Exception as error:
                completed.put((_raise_error, error))

        started_count = completed_count = 0
        # Unlike those of `ThreadPoolExecutor`, these threads do not delay Ctrl-C until their requests finish.
        with ThreadPool(_THREAD_COUNT) as pool:
            while self._pending or completed_count < started_count:
                for arguments in self._pending:
                    pool.apply_async(run_job, arguments)
                started_count += len(self._pending)
                self._pending = []
                self._progress.report_step(self._label, completed_count, started_count)
                callback, result = completed.get()
                callback(result)
                completed_count += 1


def _raise_error(error: Exception) -> None:
    raise error
