import multiprocessing

import psutil
import pytest

from parallel_solver import Solver
from tests.support import assert_known, needs_linux, needs_unix, python, workers_of


def worker_ids():
    return {worker.pid for worker in workers_of(psutil.Process())}


def test_small_work_stays_in_process_unless_jobs_are_asked_for(make_solver):
    before = worker_ids()
    assert make_solver().solve(20, 152).workers == 0
    assert worker_ids() <= before
    assert make_solver(n_jobs=2).solve(12, 49).workers == 2
    assert len(worker_ids() - before) == 2
    assert make_solver(n_jobs=2).solve(10, 11).workers == 0


def test_there_are_no_more_workers_than_moves_or_than_fit_the_budget(make_solver):
    assert make_solver(n_jobs=1000).solve([2, 3, 3, 4, 4], 11).workers == 3
    assert make_solver(n_jobs=16, memory="200M").solve(20, 152).workers == 2


def test_the_first_winning_move_stops_the_rest_and_the_pool_stays_warm(make_solver):
    solver = make_solver(engine="reference", n_jobs=2)
    solver.solve(12, 49)
    warm = worker_ids()
    # After 10**9 any reply passes the total. Every other subgame would take `reference` for ever.
    result = solver.solve([*range(2, 60), 10**9], 10**9 + 1, rule="exact")
    assert (result.winning_move, result.workers) == (10**9, 2)
    assert_known([solver.solve(12, 49, all_moves=True)], all_moves=True)
    assert worker_ids() == warm


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("engine", "memory"),
    [("blocks", None), ("blocks", "1G"), ("search", "64M"), ("reference", None)],
)
def test_a_timeout_is_unknown_and_is_never_stored(engine, memory, jobs, make_solver):
    solver = make_solver(engine=engine, memory=memory, n_jobs=jobs, timeout=0.01, cache=True)
    for _ in range(2):
        result = solver.solve(33, 420, all_moves=True)
        assert (result.outcome, result.winning_moves, result.source) == ("unknown", None, engine)
        assert "within 0.01 s" in result.reason


def test_inside_another_pools_worker_it_solves_in_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        script = "__import__('parallel_solver').Solver(cache=False, n_jobs=2).solve(12, 49)"
        assert assert_known([pool.apply(eval, [script])])[0].workers == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("daemon", [True, False])
@needs_unix
def test_a_forked_child_leaves_the_parents_workers_and_table_alone(daemon, make_solver):
    solver = make_solver(n_jobs=2, block_numbers=8)
    results = solver.sweep([16, 17], all_moves=True)
    solver.solve(18, 79)
    next(results)

    def solve_in_the_child():
        assert_known([solver.solve(16, 101)])
        solver.close()

    child = multiprocessing.get_context("fork").Process(target=solve_in_the_child, daemon=daemon)
    child.start()
    assert_known(
        (solver.solve(18, total, all_moves=True) for total in range(100, 110)), all_moves=True
    )
    child.join()
    assert child.exitcode == 0
    assert_known(results, all_moves=True)


def test_closing_ends_the_workers():
    before = worker_ids()
    with Solver(n_jobs=2) as solver:
        solver.solve(12, 49)
        assert worker_ids() - before
    assert worker_ids() <= before


@pytest.mark.parametrize(("jobs", "workers"), [(None, 3), (-1, 3), (-2, 2)])
def test_long_work_gets_every_core(jobs, workers, make_solver, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    assert make_solver(n_jobs=jobs)._pipeline().machine.jobs(10, 1, tasks=40) == workers


@pytest.mark.parametrize(
    ("fork", "least"), [pytest.param(True, 0.35, marks=needs_linux), (False, 1)]
)
def test_by_default_workers_start_only_for_work_that_repays_them(
    fork, least, make_solver, monkeypatch
):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    machine = make_solver(fork=fork)._pipeline().machine
    startup = machine.workers.startup_seconds
    assert [machine.jobs(least * share, startup, tasks=40) for share in (0.99, 1.01)] == [1, 3]


@pytest.mark.slow
@pytest.mark.parametrize("fork", [False, True])
def test_only_fork_loads_joblib_without_numpy(fork):
    script = f"""
        import sys, parallel_solver
        with parallel_solver.Solver(n_jobs=2, fork={fork}) as solver:
            print(solver.solve(12, 49).workers, "numpy" in sys.modules)
    """
    assert python(script).stdout == f"2 {not fork}\n"


@pytest.mark.slow
@needs_unix
def test_a_forked_child_gets_workers_of_its_own():
    script = """
        import os, psutil, warnings, parallel_solver
        warnings.filterwarnings("ignore", ".*fork")
        with parallel_solver.Solver(n_jobs=2, cache=False) as solver:
            solver.solve(12, 49)
            if os.fork() == 0:
                workers = solver.solve(18, 79).workers
                print(workers, len(psutil.Process().children()) >= 2, flush=True)
                solver.close()
                os._exit(0)
            os.wait()
    """
    assert python(script).stdout == "2 True\n"
