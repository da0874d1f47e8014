"""The private or undocumented names of joblib and Dask that are used, each with its reason.

tests/test_internals.py has a test for each, which fails when the dependency changes.
"""

import sys
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

from parallel_solver.system.processes import run_to_its_end

# joblib


def import_joblib(without_numpy: bool) -> Any:
    """joblib imports NumPy if it can. That takes a tenth of a second, and starts threads, after
    which workers could not be forked. joblib has no switch for it, but works without NumPy."""

    def load() -> None:
        hides_numpy = without_numpy and "numpy" not in sys.modules
        if hides_numpy:
            sys.modules["numpy"] = None  # type: ignore[assignment]
        try:
            import_module("joblib")
        finally:
            if hides_numpy:
                del sys.modules["numpy"]

    if "joblib" not in sys.modules:
        run_to_its_end(load)  # a package whose import is cut short stays half loaded
    return import_module("joblib")


def joblib_context() -> tuple[str, Any, int | None]:
    """What `joblib.parallel_config` has chosen: the backend's name, the backend, and n_jobs.

    joblib documents how to set these, but not how to read them. If a release of it has no such
    function, the default is assumed.
    """
    from joblib import parallel

    if not hasattr(parallel, "get_active_backend"):
        return "loky", None, None
    backend, n_jobs = parallel.get_active_backend()
    if backend.nesting_level:
        name = "nested"  # this process is one of joblib's workers
    elif hasattr(backend, "client") and hasattr(backend, "submit_kwargs"):
        name = "dask"
    else:
        name = next((n for n, kind in parallel.BACKENDS.items() if type(backend) is kind), "other")
    return name, backend, n_jobs


def dask_options(backend: Any) -> tuple[Any, dict[str, Any], float | None]:
    """What a user gave joblib's Dask backend: the client, the options for `submit`, and
    `wait_for_workers_timeout`. The backend does not document these attributes."""
    return backend.client, backend.submit_kwargs, backend.wait_for_workers_timeout


def allow_worker_to_grow() -> None:
    """loky restarts a worker that has grown by 300 MB, taking that for a leak. In our workers it
    is the memory of memos, which is kept on purpose."""
    from joblib.externals.loky import process_executor

    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def run_before_workers_are_joined(action: Callable[[], None]) -> None:
    """Run `action` before the exiting process waits for its workers.

    A main process waits in loky's exit hook, and a multiprocessing child waits for its own
    children. Both do so before `atexit` runs. Call this after loky has started a worker, since
    the hook that was added last runs first.
    """
    from multiprocessing.util import Finalize

    threading._register_atexit(action)  # type: ignore[attr-defined]
    Finalize(None, action, exitpriority=100)


# Dask


def dask_task() -> tuple[int | None, int, Callable[[], bool]]:
    """Inside a task: its worker's memory limit and threads, and a test for whether the task was
    cancelled. Dask does not tell a running task that it is no longer wanted."""
    import distributed

    worker: Any = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    limit = worker.memory_manager.memory_limit
    return limit, worker.state.nthreads, lambda: task.state == "cancelled"
