"""A real Dask cluster of two workers on 127.0.0.1."""

import asyncio
import json
import logging
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL
from types import SimpleNamespace

import distributed
import joblib
import psutil
import pytest

from parallel_solver import InputError, Solver, SolverError, WorkerError, dask_cluster, internals
from parallel_solver.settings import Settings
from parallel_solver.sweep import cluster
from parallel_solver.sweep.plan import Task
from tests.support import DATA, answers, assert_known, needs_c, rows, run, started, wait_for

pytestmark = pytest.mark.slow

DASK = {"command": [sys.executable, "-m", "dask"], "stdout": DEVNULL, "stderr": DEVNULL}
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def running_cluster(folder, *worker_options):
    file = folder / "scheduler.json"
    env = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    with ExitStack() as stack:
        options = ["--port", 0, "--scheduler-file", file]
        scheduler = stack.enter_context(started("scheduler", *LOCAL, *options, env=env, **DASK))
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = ["--nthreads", 1, "--memory-limit", "500MB", "--local-directory", folder]
        for _ in range(2):
            stack.enter_context(
                started("worker", address, *LOCAL, *options, *worker_options, **DASK)
            )
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        client.address, client.process = address, scheduler
        yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("dask")) as client:
        yield client


def busy(client):
    """The process ids of the workers that are running a task."""
    state = client.run(
        lambda dask_worker: dask_worker.state.executing_count and os.getpid(), on_error="ignore"
    )
    return [pid for pid in state.values() if pid]


def test_sweep_and_batch_commands_write_the_local_cache(client):
    remote = run("sweep", "--n", "1-18", "--all-moves", "--scheduler", client.address).stdout
    local = run("sweep", "--n", "1-18", "--all-moves").stdout
    assert answers(remote) == answers((DATA / "first-moves.csv").read_text())[:1140]
    assert {row["source"] for row in rows(local)} == {"rule", "cache"}
    batch = run("batch", DATA / "inputs/plain.csv", "--no-cache", "--scheduler", client.address)
    assert [row["outcome"] for row in rows(batch.stdout)] == ["loss", "win", "win", "loss", "draw"]


def test_each_worker_uses_its_own_device_but_only_for_the_engine_gpu(client, device_number):
    def choose(switch):
        client.run(lambda: os.environ.update(PARALLEL_SOLVER_DEVICE=switch))

    sweep = ["sweep", "--n", "9-18", "--all-moves", "--no-cache", "--scheduler", client.address]
    choose("Voodoo")
    assert "on a Dask worker" in run(*sweep, "--engine", "gpu", code=1).stderr
    assert "gpu" not in {row["source"] for row in rows(run(*sweep).stdout)}
    choose(str(device_number))
    remote = run(*sweep, "--engine", "gpu").stdout
    assert answers(remote) == answers((DATA / "first-moves.csv").read_text())[120:1140]
    assert {row["source"] for row in rows(remote)} == {"blocks", "gpu"}


def test_a_grid_with_lengths(client):
    grid = [
        "sweep",
        "--n",
        "8-9",
        "--total",
        "3n..4n",
        "--rule",
        "reach",
        "--rule",
        "exact",
        "--length",
    ]
    remote = rows(run(*grid, "--scheduler", client.address).stdout)
    for options in ["--no-cache"], ["--cached-only"]:
        local = rows(run(*grid, *options).stdout)
        assert [r["best_line"] for r in local] == [r["best_line"] for r in remote]


def test_the_library_follows_joblibs_backend_and_leaving_cancels(client):
    with joblib.parallel_config(backend="dask", client=client), Solver(engine="search") as solver:
        assert {result.workers for result in assert_known(solver.sweep([12]))} == {1}
        assert_known([solver.solve(14, 60)])
        results = solver.solve_many([(13, 49), *((50, total) for total in range(700, 710))])
        assert_known([next(results)])
        wait_for(lambda: busy(client))
        results.close()
        wait_for(lambda: not busy(client) and not any(client.processing().values()))


@needs_c
def test_each_workers_memory_limit_is_respected(client):
    before = client.run(os.getpid)
    with joblib.parallel_config(backend="dask", client=client), Solver(engine="blocks") as solver:
        fits, too_big = solver.solve_many([(32, 400), (36, 470)])
    assert (fits.outcome, too_big.outcome) == ("loss", "unknown")
    assert client.run(os.getpid) == before


@needs_c
def test_a_workers_threads_share_its_memory(tmp_path):
    with (
        running_cluster(tmp_path, "--nthreads", 4) as client,
        joblib.parallel_config(backend="dask", client=client),
        Solver(engine="blocks") as solver,
    ):
        (result,) = solver.solve_many([(32, 400)])  # which fits a worker that has one thread
    assert "the budget leaves 41.7 MiB" in result.reason  # half of a quarter of 70% of 500 MB


def test_a_worker_killed_mid_sweep_loses_nothing(client):
    sweep = ["sweep", "--n", "15-17", "--engine", "reference", "--total", "60-90"]
    with started(*sweep, "--scheduler", client.address) as process:
        psutil.Process(wait_for(lambda: busy(client))[0]).kill()
        output, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    assert answers(output) == answers(
        run("sweep", "--n", "15-17", "--total", "60-90", "--no-cache").stdout
    )


def test_a_case_that_keeps_killing_workers_is_an_error(client):
    client.wait_for_workers(2, timeout=60)
    with started("sweep", "--n", 50, "--total", 700, "--scheduler", client.address) as process:

        def kill_whoever_takes_it():
            for pid in busy(client):
                with suppress(psutil.Error):
                    psutil.Process(pid).kill()
            return process.poll() is not None

        wait_for(kill_whoever_takes_it, seconds=120)
        _, errors = process.communicate()
    assert process.returncode == 1
    assert "error: the case of pool 1-50, total 700 keeps killing Dask workers" in errors


@pytest.mark.parametrize("lost", ["scheduler", "workers"])
def test_losing_the_cluster_is_an_error(lost, tmp_path):
    with (
        running_cluster(tmp_path, "--no-nanny") as client,
        joblib.parallel_config(backend="dask", client=client, wait_for_workers_timeout=2),
        Solver(engine="search") as solver,
    ):
        results = solver.solve_many([(13, 49), (50, 700)])
        assert_known([next(results)])
        for pid in [client.process.pid] if lost == "scheduler" else client.run(os.getpid).values():
            psutil.Process(pid).kill()
        with pytest.raises(WorkerError, match="Dask"):
            next(results)


def test_the_command_reports_a_lost_scheduler_in_one_line(tmp_path):
    with (
        running_cluster(tmp_path) as client,
        started("sweep", "--n", 50, "--total", 700, "--scheduler", client.address) as process,
    ):
        wait_for(lambda: busy(client))
        client.process.kill()
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert errors.startswith("error: ")
    assert errors.count("\n") == 1


def test_an_unreachable_scheduler_is_an_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(WorkerError, match="cannot reach"), cluster.connected(address):
            pass
    assert "tcp://host:8786" in run("sweep", "--n", 5, "--scheduler", "nope://", code=2).stderr


def test_tls_without_its_settings_is_an_error():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tls://127.0.0.1:{deaf.getsockname()[1]}"
        assert "needs TLS settings" in run("sweep", "--n", 5, "--scheduler", address, code=2).stderr


def test_an_adaptive_cluster_scales_up_from_nothing():
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=0, **local) as adaptive, adaptive.get_client():
        adaptive.adapt(minimum=0, maximum=1, interval="100ms")
        with joblib.parallel_config("dask", wait_for_workers_timeout=60), Solver() as solver:
            assert {result.workers for result in assert_known(solver.sweep(12, [49, 50]))} == {1}


def test_a_sweep_waits_for_a_worker_that_comes_late_and_says_so():
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=0, **local) as queue,
        started("sweep", "--n", 12, "--scheduler", queue.scheduler_address) as process,
    ):
        assert any("waiting" in line for line in process.stderr)
        time.sleep(cluster.JOBLIB_WORKER_WAIT)  # joblib's default is no limit of ours
        queue.scale(1)
        output, _ = process.communicate(timeout=60)
    assert (process.returncode, len(rows(output))) == (0, 78)


def test_an_asynchronous_client_is_refused_by_name(client):
    async def sweep():
        options = {"asynchronous": True, "set_as_default": False}
        async with distributed.Client(client.address, **options) as own:
            with joblib.parallel_config("dask", client=own), Solver() as solver:
                list(solver.sweep(12))

    with pytest.raises(InputError, match="asynchronous"):
        asyncio.run(sweep())


def test_options_for_dask_are_passed_on(client):
    with (
        joblib.parallel_config("dask", client=client, resources={"licence": 1}),
        Solver() as solver,
        ThreadPoolExecutor(1) as threads,
    ):

        def close_once_a_task_lacks_a_worker():
            def states(dask_scheduler):
                return [task.state for task in dask_scheduler.tasks.values()]

            try:
                wait_for(lambda: "no-worker" in client.run_on_scheduler(states), 20)
            finally:
                solver.close()

        results = solver.sweep(12, 49)
        closing = threads.submit(close_once_a_task_lacks_a_worker)
        with pytest.raises(SolverError, match="closed"):
            next(results)
        closing.result()


def test_a_slow_consumer_does_not_wait_for_a_result_on_a_worker_that_has_died(tmp_path):
    with (
        running_cluster(tmp_path, "--no-nanny") as client,
        joblib.parallel_config(backend="dask", client=client, wait_for_workers_timeout=2),
        Solver(engine="reference", cache=False) as solver,
    ):
        results = solver.solve_many([(14, 60), (17, 120), (50, 700)])
        assert_known([next(results)])
        wait_for(lambda: sum(map(len, client.has_what().values())) and len(busy(client)) == 1)
        for pid in client.run(os.getpid).values():
            psutil.Process(pid).kill()
        with pytest.raises(WorkerError, match="Dask"):
            list(results)


def test_a_maximum_time_on_the_cluster(client):
    client.wait_for_workers(2, timeout=60)
    cases, options = "50 700\n18 79\n50 701\n20 152\n", ["--scheduler", client.address]
    found = rows(run("batch", "-", "--max-time", 5, *options, stdin=cases, code=3).stdout)
    assert [row["outcome"] for row in found] == ["unknown", "win", "unknown", "loss"]
    wait_for(lambda: not busy(client))


def test_the_loggers_get_their_levels_back():
    loggers = [logging.getLogger(name) for name in ("asyncio", "tornado", "distributed")]
    before = [logger.level for logger in loggers]
    with pytest.raises(InputError), dask_cluster("no://address"):
        pass
    assert [logger.level for logger in loggers] == before


@pytest.mark.parametrize(
    ("threads", "memory", "budget"), [(1, None, 700), (4, None, 175), (1, 300 * 10**6, 300)]
)
def test_a_case_may_use_70_percent_of_its_threads_memory(threads, memory, budget, monkeypatch):
    monkeypatch.setattr(internals, "dask_task", lambda: (10**9, threads, lambda: False))
    options = SimpleNamespace(
        settings=Settings.of("auto", 1, memory),
        solve=lambda task, machine, call: machine.settings.memory,
    )
    assert cluster._solve(options, None, Task([])) == pytest.approx(budget * 10**6)


@pytest.mark.parametrize("wait", [9, 10, 11, 600])
def test_any_wait_for_workers_other_than_joblibs_default_is_a_limit(wait, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(cluster, "time", clock)
    idle = SimpleNamespace(asynchronous=False, status="running", nthreads=dict)
    backend = SimpleNamespace(client=idle, submit_kwargs={}, wait_for_workers_timeout=wait)
    watch = cluster._WorkerWatch(backend)
    clock.monotonic = lambda: wait - 1
    with pytest.warns(RuntimeWarning, match="no worker"):
        watch.look()
    clock.monotonic = lambda: wait + 1
    if wait == 10:
        watch.look()
    else:
        with pytest.raises(WorkerError, match="no worker"):
            watch.look()


def test_a_maximum_time_ends_the_wait_for_a_worker():
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, **local) as queue:
        options = "--max-time", 0.5, "--scheduler", queue.scheduler_address
        found = rows(run("sweep", "--n", 10, "--total", "11,40", *options, code=3).stdout)
    assert [row["outcome"] for row in found] == ["loss", "unknown"]
