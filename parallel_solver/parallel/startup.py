"""Starts a pool of worker processes, and proves with a probe that it works."""

import copy
import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psutil
from joblib.externals import loky

from parallel_solver import internals
from parallel_solver.errors import WorkerError
from parallel_solver.system import processes
from parallel_solver.system.memory import Handle, SharedRegion, remove_shared_files

PROBE_SECONDS = 4.0  # for a new pool to reply,
SECONDS_PER_WORKER = 0.5  # and so much longer for each of its workers
PAUSE = 2e-4  # seconds between a worker's looks at whether the others have attached

log = logging.getLogger(__name__)


def start_pool(jobs: int, fork: bool) -> Any:
    """A loky executor whose workers have each attached to shared memory, and replied.

    If that fails in any way, it ends the processes that it started, and raises.
    """
    log.info("starting %d workers by %s", jobs, "fork" if fork else "spawn")
    context, started = _recording_context(fork)
    region = SharedRegion.allocate(jobs)
    executor = None
    try:
        executor = loky.ProcessPoolExecutor(
            jobs,
            context=context,
            initializer=_become_worker,
            initargs=(os.getpid(),),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )
        _probe(executor, jobs, region.handle, fork)
    except BaseException:
        processes.run_to_its_end(partial(_end_pool, executor, started))
        raise
    finally:
        region.free()
    return executor


def _end_pool(executor: Any, started: list[Any]) -> None:
    if executor:
        with suppress(Exception):  # a pool that is half started may fail again
            executor.shutdown(kill_workers=True)
    for process in started:
        if process.is_alive():
            psutil.Process(process.pid).kill()  # it may still have SIGTERM blocked
            process.join()


def _recording_context(fork: bool) -> tuple[Any, list[Any]]:
    """A multiprocessing context, and the list of the processes that it makes. loky itself ends
    them only if its own threads are running."""
    plain: Any = multiprocessing.get_context("fork") if fork else loky.backend.get_context()
    context = copy.copy(plain)
    started = []

    def record(**options: Any) -> Any:
        started.append(plain.Process(**options))
        return started[-1]

    context.Process = record
    return context, started


def _probe(executor: Any, jobs: int, handle: Handle, fork: bool) -> None:
    seconds = PROBE_SECONDS + jobs * SECONDS_PER_WORKER
    with _failure_of_lokys_threads() as failure:
        with processes.interrupts_blocked(spawning=not fork):  # the first task starts the workers
            replies = [executor.submit(_attach, handle, place) for place in range(jobs)]
        try:
            finished = as_completed([failure, *replies], seconds)
            for _ in replies:
                next(finished).result()
        except BrokenExecutor:
            raise WorkerError("a new process ended before it replied") from None
        except TimeoutError:
            raise WorkerError(f"the new processes did not reply within {seconds:g} s") from None


@contextmanager
def _failure_of_lokys_threads() -> Iterator["Future[None]"]:
    """A future that gets the exception if one of loky's threads fails. loky would only print it,
    and leave its tasks waiting for ever."""
    failure: Future[None] = Future()
    usual = threading.excepthook

    def catch(event: threading.ExceptHookArgs) -> None:
        if type(event.thread).__module__.startswith(loky.__name__) and not failure.done():
            failure.set_exception(event.exc_value)
        else:
            usual(event)

    threading.excepthook = catch
    try:
        yield failure
    finally:
        failure.cancel()
        if threading.excepthook is catch:
            threading.excepthook = usual


# In a worker


def _become_worker(parent: int) -> None:
    processes.heed_interrupts()
    internals.allow_worker_to_grow()
    try:
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    except RuntimeError:  # the probe reports it, whereas loky would print a traceback
        os._exit(1)


def _attach(handle: Handle, place: int) -> None:
    """Mark a place, and wait for the other marks. So no worker can reply for another."""
    with SharedRegion.attached(handle) as region:
        marks = region.view(handle.size)
        marks[place] = True
        while not all(marks):
            time.sleep(PAUSE)


def _exit_with(parent: int) -> None:
    processes.wait_for_exit(parent)
    remove_shared_files(parent)
    os._exit(1)
