"""A custom joblib backend, over a pool of workers that belongs to one solver.

joblib's default pool is shared by the whole process. Another caller with other settings would
restart that pool in the middle of our work, or would wait behind a sweep that is read slowly.
"""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from joblib import ParallelBackendBase


class PoolBackend(ParallelBackendBase):  # type: ignore[misc]
    """Sends joblib's tasks to a loky executor. A lost worker raises BrokenExecutor."""

    supports_retrieve_callback = True

    def __init__(self, executor: Any, jobs: int, kill: Callable[[], None]) -> None:
        super().__init__(nesting_level=0)
        self._executor = executor
        self._jobs = jobs
        self._kill = kill

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._jobs

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Future[Any]:
        future: Future[Any]
        try:
            future = self._executor.submit(func)
        except (RuntimeError, OSError) as error:  # the pool is broken, or Python is exiting
            future = Future()
            future.set_exception(BrokenExecutor(error))
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except RuntimeError as error:  # which is how loky reports a pool that died or was closed
            raise BrokenExecutor(error) from error

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._kill()
