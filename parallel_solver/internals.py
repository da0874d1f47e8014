"""Every use of a dependency's private or undocumented names, each with its reason.

tests/test_internals.py has a test for each, which fails when the dependency changes.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import sqlite3

# joblib


def import_joblib_without_numpy() -> None:
    """joblib imports NumPy if it can. That takes a tenth of a second, and starts threads, after
    which workers could not be forked. joblib has no switch for it, but works without NumPy."""
    if "numpy" not in sys.modules and "joblib" not in sys.modules:
        sys.modules["numpy"] = None  # type: ignore[assignment]
        try:
            import_module("joblib")
        finally:
            del sys.modules["numpy"]


def joblib_context() -> tuple[str, Any, int | None]:
    """What `joblib.parallel_config` has chosen: the backend's name, the backend, and n_jobs.

    joblib documents how to set these, but not how to read them.
    """
    from joblib import parallel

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
    is table memory that is kept warm on purpose."""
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


# diskcache


def read_only_cache(connection: "sqlite3.Connection", disk: Any) -> Any:
    """A diskcache.Cache whose `get` reads through this connection.

    Opening a Cache in the usual way writes its settings. That fails on a read-only disk, and
    waits for up to a minute while another process writes.
    """
    import diskcache

    class ReadOnly(diskcache.Cache):  # type: ignore[misc]
        statistics, eviction_policy = False, "none"
        _sql, _disk = connection.execute, disk

        def __init__(self) -> None:
            """Do not open anything."""

    return ReadOnly()


def cache_rows(connection: "sqlite3.Connection", in_order: bool) -> Iterator[tuple[bytes, bytes]]:
    """Every key and value. A value that is not raw bytes is empty.

    diskcache's iterators give only keys, and a `get` for each is five times slower.
    """
    from diskcache.core import MODE_RAW

    raw = f"raw = 1 AND mode = {MODE_RAW} AND filename IS NULL AND typeof(value) = 'blob'"
    return connection.execute(
        f"SELECT ifnull(CAST(key AS BLOB), x''), CASE WHEN {raw} THEN value ELSE x'' END "
        f"FROM Cache {'ORDER BY key' * in_order}"
    )


def requote_triggers(connection: "sqlite3.Connection") -> None:
    """diskcache's triggers put strings in double quotes, which some builds of SQLite reject.

    Replace them by the same triggers with single quotes. diskcache keeps triggers that exist.
    """
    connection.execute("BEGIN IMMEDIATE")
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND instr(sql, '\"')"
    for name, sql in connection.execute(query).fetchall():
        if name.startswith("Settings_"):
            connection.execute(f"DROP TRIGGER {name}")
            connection.execute(sql.replace('"', "'"))
    connection.execute("COMMIT")
