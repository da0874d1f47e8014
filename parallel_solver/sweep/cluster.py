"""Runs tasks on a Dask cluster, through Dask's own client.

joblib's Dask backend only says which cluster to use. It is not used to run the tasks, because
it cannot cancel them, and waits for ever when one keeps killing workers.
"""

import logging
import math
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from typing import Any

import distributed
import joblib

from parallel_solver import internals
from parallel_solver.engines.gpu import Gpu
from parallel_solver.engines.gpu.choice import NO_DEVICE
from parallel_solver.errors import DeviceError, InputError, SolverError, WorkerError
from parallel_solver.parallel.call import Call, CancelledError
from parallel_solver.parallel.device import Device
from parallel_solver.parallel.machine import Machine
from parallel_solver.settings import Settings
from parallel_solver.sweep.plan import Task, families
from parallel_solver.sweep.tasks import Finished, Solved, TaskOptions
from parallel_solver.system.memory import available

CONNECT_SECONDS = 10
NOTICE_SECONDS = 3  # without any worker, before a warning says that the sweep is waiting
JOBLIB_WORKER_WAIT = 10  # the value of wait_for_workers_timeout when the user has not set it
POLL_SECONDS = 0.01
MEMORY_SHARE = 0.7  # Dask pauses a worker at 0.8 of its limit, and kills it at 0.95

_LOST = "lost the Dask scheduler; the same command resumes from the cache"

_device_of_this_worker = cache(Device)  # its threads share it, and it stays from task to task
_starting = threading.Lock()


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the cluster at this address joblib's backend."""
    names = "distributed", "distributed.client", "tornado", "tornado.application", "asyncio"
    with ExitStack() as stack:
        for logger in map(logging.getLogger, names):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)  # we report failures ourselves
        client = stack.enter_context(_connect(address))
        with joblib.parallel_config(backend="dask", client=client):
            yield


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise InputError(f"{address!r} is no address like tcp://host:8786: {error}") from None
    except TypeError as error:
        raise InputError(
            f"{address} needs TLS settings, from Dask's configuration distributed.comm.tls: {error}"
        ) from None
    except (OSError, RuntimeError) as error:
        raise WorkerError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def threads(backend: Any) -> int:
    """How many tasks the cluster runs at once, at present."""
    client, *_ = internals.dask_options(backend)
    if client.asynchronous:
        raise InputError("a sweep needs an ordinary Dask client, and this one is asynchronous")
    try:
        if client.status == "running":
            return sum(client.nthreads().values())
    except (OSError, RuntimeError, AttributeError):
        pass
    raise WorkerError(_LOST)


def run(backend: Any, options: TaskOptions, todo: list[Task], call: Call) -> Finished:
    """Yield each task's outcome as it comes. Leaving early cancels the rest."""
    client, for_dask, _ = internals.dask_options(backend)
    for_dask = {"fifo_timeout": "0ms", **for_dask, "pure": False}  # run tasks in the order given
    # Dask would take a task apart if it were an argument, so it is bound to the function.
    futures = {
        client.submit(partial(_solve, options, call.timeout, task), **for_dask): index
        for index, task in enumerate(todo)
    }
    # Results are fetched in the background, as waiting for one whose worker has died never ends.
    finished = distributed.as_completed(  # type: ignore[no-untyped-call]
        futures, loop=client.loop, with_results=True, raise_errors=False
    )
    watch = _WorkerWatch(backend)
    try:
        while futures:
            for future, solved in finished.next_batch(block=False):  # type: ignore[no-untyped-call]
                index = futures.pop(future)
                if not isinstance(solved, Solved):
                    raise _failure(future, todo[index])
                yield index, solved
            call.check()
            time.sleep(POLL_SECONDS)
            watch.look()
    finally:
        if futures and client.status == "running":
            with suppress(OSError, RuntimeError):
                client.cancel(list(futures))


class _WorkerWatch:
    """Notices a cluster without workers. They may still be in a queue, so the sweep waits."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        *_, wait = internals.dask_options(backend)
        self._most_seconds = wait if wait and wait != JOBLIB_WORKER_WAIT else math.inf
        self._looked_at = self._had_workers_at = time.monotonic()
        self._has_warned = False

    def look(self) -> None:
        """Raises WorkerError if the scheduler is lost, or the user's limit for waiting is past."""
        now = time.monotonic()
        if now < self._looked_at + 1:
            return
        self._looked_at = now
        if threads(self._backend):
            self._had_workers_at = now
        elif now > self._had_workers_at + self._most_seconds:
            raise WorkerError(f"the Dask cluster has had no worker for {self._most_seconds:g} s")
        elif now > self._had_workers_at + NOTICE_SECONDS and not self._has_warned:
            self._has_warned = True
            message = "the Dask cluster has no worker; waiting for one"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


def _failure(future: Any, task: Task) -> SolverError:
    if future.status != "error":
        return WorkerError(_LOST)
    if isinstance(error := future.exception(), distributed.KilledWorker):
        return WorkerError(f"{task} keeps killing Dask workers; check their memory limit")
    if isinstance(error, DeviceError):
        return DeviceError(f"on a Dask worker, {error}")
    return WorkerError(
        f"Dask failed on {task}: {error!r}; is this release installed on every worker?"
    )


def _solve(options: TaskOptions, timeout: float | None, task: Task) -> Solved | None:
    """The worker has its own memory, and may have another kernel, so it makes its own plans."""
    limit, thread_count, cancelled = internals.dask_task()
    share = int(limit * MEMORY_SHARE if limit else available()) // thread_count
    settings = options.settings
    own = Settings.of(settings.engine, 1, min(share, settings.memory or share))
    device = None
    if settings.engine == Gpu.name:
        with _starting:
            device = _device_of_this_worker(own._replace(memory=None))
    else:
        own = own._replace(device=NO_DEVICE)
    with closing(Machine(own, device)) as machine, suppress(CancelledError):
        call = Call(timeout, cancelled=cancelled)
        return options.solve(Task(families(task.misses, machine, call)), machine, call)
    return None
