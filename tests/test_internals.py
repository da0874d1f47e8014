"""Each test fails when a dependency changes something that internals.py relies on."""

import distributed
import joblib
import pytest

from parallel_solver import Solver, internals
from tests.support import LINUX, needs_unix, python, wait_for


def test_joblib_works_without_numpy_and_starts_no_thread():
    script = """
        import sys
        from parallel_solver import internals
        from parallel_solver.system import processes
        internals.import_joblib(without_numpy=True)
        print("joblib" in sys.modules, "numpy" in sys.modules, processes.can_fork())
    """
    assert python(script).stdout == f"True False {LINUX}\n"


def test_joblibs_context_can_be_read():
    assert internals.joblib_context()[::2] == ("loky", None)
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert internals.joblib_context()[::2] == ("threading", 3)
    inside = joblib.delayed(lambda: internals.joblib_context()[0])
    assert joblib.Parallel(2, "threading")([inside()]) == ["nested"]


@pytest.mark.slow
def test_a_worker_that_grows_is_not_restarted():
    script = """
        import os, sys, time
        from joblib.externals.loky import ProcessPoolExecutor
        from parallel_solver import internals

        def grow():
            sys.kept = b"x" * 400_000_000
            time.sleep(1.1)

        with ProcessPoolExecutor(1, initializer=internals.allow_worker_to_grow) as pool:
            first, _, last = [pool.submit(f).result() for f in (os.getpid, grow, os.getpid)]
        print(first == last)
    """
    assert python(script).stdout == "True\n"


@pytest.mark.parametrize(
    "start",
    [
        "main()",
        pytest.param(
            "multiprocessing.get_context('fork').Process(target=main).start()", marks=needs_unix
        ),
    ],
)
def test_the_exit_hook_runs_before_the_wait_for_workers(start):
    script = f"""
        import multiprocessing, time
        from joblib.externals.loky import ProcessPoolExecutor
        from parallel_solver import internals

        def main():
            pool = ProcessPoolExecutor(1)
            pool.submit(time.sleep, 1000)
            internals.run_before_workers_are_joined(lambda: pool.shutdown(kill_workers=True))
            print("started")

        {start}
    """
    assert python(script).stdout == "started\n"


@pytest.mark.slow
def test_dasks_options_and_a_tasks_cancellation_can_be_read(tmp_path):
    def task():
        limit, threads, cancelled = internals.dask_task()
        (tmp_path / "started").write_text(f"{limit} {threads} {cancelled()}")
        wait_for(cancelled)
        (tmp_path / "cancelled").touch()

    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with (
        distributed.Client(
            n_workers=1, threads_per_worker=2, memory_limit=10**10, **local
        ) as client,
        joblib.parallel_config("dask", wait_for_workers_timeout=7, priority=3),
    ):
        name, backend, _ = internals.joblib_context()
        assert (name, *internals.dask_options(backend)) == ("dask", client, {"priority": 3}, 7)
        future = client.submit(task)
        wait_for((tmp_path / "started").exists)
        future.cancel()
        wait_for((tmp_path / "cancelled").exists)
    assert (tmp_path / "started").read_text() == "10000000000 2 False"


def test_without_joblibs_undocumented_function_the_default_backend_is_assumed(monkeypatch):
    monkeypatch.delattr(joblib.parallel, "get_active_backend")
    with Solver(cache=False) as solver:
        assert len(list(solver.sweep(12))) == 78
        assert solver.solve(26, 240).outcome in ("win", "loss")
