"""Runs chunks on a Dask cluster, through joblib's backend for it.

Workers there share no memory or disk with us: they get whole cases, and we write the cache.
"""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import distributed
import joblib
from joblib._dask import DaskDistributedBackend

from parallel_solver.errors import InputError, SolverError, WorkerError
from parallel_solver.parallel.budget import available
from parallel_solver.parallel.runner import Runner
from parallel_solver.parallel.watch import StoppedError
from parallel_solver.settings import Settings
from parallel_solver.sweep.chunks import Chunk, Report

CONNECT_SECONDS = 10
DESERTED_SECONDS = 20  # without a scheduler, or without a single worker
MEMORY_SHARE = 0.7  # Dask pauses a worker at 0.8 of its limit, and kills it at 0.95


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the cluster at this address joblib's backend."""
    for name in "distributed", "distributed.client", "tornado", "tornado.application", "asyncio":
        logging.getLogger(name).setLevel(logging.CRITICAL)  # we report failures ourselves
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise InputError(f"{address!r} is no address like tcp://host:8786: {error}") from None
    except OSError as error:
        raise WorkerError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client, joblib.parallel_config(backend="dask", client=client):
        yield


def active_client() -> Any:
    """The client of joblib's active backend, if that is Dask."""
    backend, _ = joblib.parallel.get_active_backend()
    return backend.client if isinstance(backend, DaskDistributedBackend) else None


def threads(client: Any) -> int:
    """How many tasks the cluster runs at once. Waits a while for its first worker."""
    try:
        client.wait_for_workers(1, timeout=DESERTED_SECONDS)
        return max(sum(client.nthreads().values()), 1)
    except (OSError, RuntimeError) as error:
        raise WorkerError(f"the Dask cluster has no worker to take the cases: {error}") from None


def scatter(
    client: Any, settings: Settings, todo: dict[int, Chunk]
) -> Generator[tuple[int, Report], None, None]:
    """Yield each chunk's report as it comes. Leaving early cancels the rest."""
    parallel = joblib.Parallel(
        -1, _Backend(client), return_as="generator_unordered", batch_size=1, pre_dispatch="all"
    )
    # The chunk is no argument, or joblib would store it on one worker and lose it with that.
    reports = parallel(joblib.delayed(partial(_solve, settings, c))() for c in todo.values())
    try:
        yield from filter(None, reports)  # a cancelled task reports None
    except SolverError:
        raise
    except Exception as error:
        raise WorkerError(f"the Dask cluster failed: {error!r}") from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unfinished tasks were cancelled
            reports.close()


def _solve(settings: Settings, chunk: Chunk) -> tuple[int, Report] | None:
    worker: Any = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    limit = worker.memory_manager.memory_limit
    share = int(limit * MEMORY_SHARE if limit else available()) // worker.state.nthreads
    settings = settings._replace(jobs=1, memory=min(share, settings.memory or share))
    runner = Runner(settings, stopped=lambda: task.state == "cancelled")
    try:
        return chunk.solve(runner)
    except StoppedError:
        return None
    finally:
        runner.close()


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    """joblib's backend waits for ever if a task keeps killing workers or the cluster goes
    away, and cancels nothing when it is aborted. This one fails, and cancels."""

    def __init__(self, client: Any) -> None:
        super().__init__(client=client, fifo_timeout="0ms")  # run tasks in the order given
        self._waiting: dict[Any, Callable[[Any], None]] = {}
        self._over = threading.Event()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(threads(self.client), 2)  # with 1, joblib would run the tasks right here

    def start_call(self) -> None:
        super().start_call()
        threading.Thread(target=self._watch, daemon=True).start()

    def stop_call(self) -> None:
        self._over.set()
        super().stop_call()

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
        def settled(future: Any) -> None:
            del self._waiting[future]
            if error := future.exception():
                callback(_failure(error, func.items[0][0].args[-1]))

        future = super().submit(func, callback)
        self._waiting[future] = callback
        future.add_done_callback(settled)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, SolverError):
            raise out
        if isinstance(out, BaseException):
            raise WorkerError("lost the Dask scheduler; the same command resumes from the cache")
        return super().retrieve_result_callback(out)

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self.client.loop.add_callback(self._cancel)  # behind the submissions that are queued

    async def _cancel(self) -> None:
        futures = list(self._callbacks)
        super().abort_everything()
        with suppress(OSError, AttributeError):
            await self.client.cancel(futures, asynchronous=True)

    def _watch(self) -> None:
        seen = time.monotonic()
        while not self._over.wait(1):
            with suppress(Exception):  # whatever the failure, the cluster was not seen
                if self.client.sync(self.client.scheduler.ncores, callback_timeout=CONNECT_SECONDS):
                    seen = time.monotonic()
            if time.monotonic() - seen > DESERTED_SECONDS:
                error = WorkerError(f"the Dask cluster has had no worker for {DESERTED_SECONDS} s")
                for callback in list(self._waiting.values())[:1]:
                    callback(error)
                return


def _failure(error: BaseException, chunk: Chunk) -> WorkerError:
    if isinstance(error, distributed.KilledWorker):
        return WorkerError(f"{chunk} keeps killing Dask workers; check their memory limit")
    return WorkerError(f"a Dask worker failed on {chunk}: {error!r}; is parallel-solver installed?")
