"""One solver that serves several threads, of which one has a large question."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from parallel_solver import InputError, SolverError
from tests.support import assert_known, wait_for


@contextmanager
def busy(solver, caplog):
    """Another thread has the turn, and all the memory, until the block ends."""
    caplog.set_level("INFO", "parallel_solver")
    endless = solver.solve_many([(50, 700)])
    with ThreadPoolExecutor(1) as thread:
        large = thread.submit(next, endless)
        try:
            wait_for(lambda: any("for at most 60 s" in message for message in caplog.messages))
            yield
            assert not large.done()
        finally:
            solver.close()
        with pytest.raises(SolverError, match="closed"):
            large.result()


@pytest.mark.parametrize("jobs", [1, 2])
def test_small_solves_do_not_wait_for_a_large_one(jobs, make_solver, caplog):
    solver = make_solver(cache=True, n_jobs=jobs, memory="100M")
    with busy(solver, caplog):
        results = assert_known(solver.solve(18, total) for total in range(100, 110))
    assert {(result.source, result.workers) for result in results} == {("blocks", 0)}


def test_the_timeout_of_a_call_includes_waiting(make_solver, caplog):
    solver = make_solver(n_jobs=1, memory="100M")
    with busy(solver, caplog):
        result = solver.solve(50, 701, timeout=1)
    assert (result.outcome, "within 1 s" in result.reason) == ("unknown", True)


def test_the_timeout_of_a_call_takes_the_place_of_the_solvers(make_solver):
    solver = make_solver(timeout=1e-9)
    assert solver.solve(20, 152).outcome == "unknown"
    assert_known([solver.solve(20, 152, timeout=300)])
    with pytest.raises(InputError, match="timeout must be a positive number"):
        solver.solve(20, 152, timeout=0)
