"""One solver that serves several threads, of which one has a large question."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import pytest

from parallel_solver import InputError, LimitError, Solver, SolverError
from parallel_solver.engines import auto
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.machine import Turn
from parallel_solver.system.memory import Region
from tests.support import assert_known, needs_c, needs_unix, python, wait_for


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


@needs_c
def test_the_timeout_of_a_call_includes_waiting_and_the_reason_says_so(make_solver, caplog):
    solver = make_solver(n_jobs=1, memory="170M")
    with busy(solver, caplog):
        result = solver.solve(32, 400, timeout=2)  # it needs most of the memory
    assert result.outcome == "unknown"
    assert ("within 2 s" in result.reason, "it waited" in result.reason) == (True, True)


@pytest.mark.slow
@needs_c
def test_a_hopeless_search_leaves_room_and_time_for_others(make_solver, caplog):
    solver = make_solver(n_jobs=2, memory="500M")
    with busy(solver, caplog):
        results = [solver.solve(*case, timeout=50) for case in ((28, 301), (32, 400))]
        assert solver.table(20, 152).outcome() == "loss"
    assert [result.outcome for result in results] == ["win", "loss"]


def test_the_timeout_of_a_call_takes_the_place_of_the_solvers(make_solver):
    solver = make_solver(timeout=1e-9, engine="reference")  # it outlasts a tick of Windows' clock
    assert solver.solve(18, 79).outcome == "unknown"
    assert_known([solver.solve(18, 79, timeout=300)])
    with pytest.raises(InputError, match="timeout must be a positive number"):
        solver.solve(20, 152, timeout=0)


@pytest.mark.slow
@needs_c
def test_the_timeout_holds_for_a_table_that_waits(make_solver, caplog, tmp_path):
    solver = make_solver(n_jobs=1, memory="1G", timeout=0.2)
    caplog.set_level("INFO", "parallel_solver")
    with ThreadPoolExecutor(1) as thread:
        large = thread.submit(solver.solve, 50, 700, timeout=4)
        wait_for(lambda: any("for at most 4 s" in message for message in caplog.messages))
        with pytest.raises(LimitError, match=r"within 0\.2 s.* waited"):
            solver.table(33, 420, out=tmp_path / "t")
        assert not large.done()


def test_ctrl_c_in_the_with_block_stops_the_solves_of_other_threads(caplog):
    caplog.set_level("INFO", "parallel_solver")
    solver = Solver(cache=False, n_jobs=1, memory="100M")
    with ThreadPoolExecutor(1) as thread:
        with suppress(KeyboardInterrupt), solver:
            large = thread.submit(solver.solve, 50, 700)
            wait_for(lambda: any("for at most 60 s" in message for message in caplog.messages))
            raise KeyboardInterrupt
        with pytest.raises(SolverError, match="interrupted"):
            large.result()
    assert_known([solver.solve(18, 79)])


def test_the_timeout_holds_for_the_replies_of_an_explanation(make_solver):
    result = make_solver().solve("5-4000", 10**9, rule="reuse", explain=True, timeout=0.3)
    assert result.outcome == "unknown" or "longer timeout" in result.explanation


@pytest.mark.slow
@needs_unix
def test_a_solver_stays_usable_after_interrupts_at_random_moments():
    script = """
        import random, signal, sys, threading
        from parallel_solver import Solver
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        sys.unraisablehook = lambda event: None  # an interrupt inside a finalizer
        solver, chance = Solver(cache=False), random.Random(0)
        solver.solve(12, 40, length=True)
        for _ in range(1500):
            try:
                signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, 1e-3))
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    solver.solve(12, 40, length=True)
            except KeyboardInterrupt:
                pass
        thread = threading.Thread(target=lambda: print(solver.solve(12, 49).outcome), daemon=True)
        thread.start()
        thread.join(60)
        print(threading.active_count())
    """
    assert python(script).stdout == "win\n1\n"


@pytest.mark.parametrize(
    ("running", "seconds", "waits"),
    [(1, 0.29, False), (1, 0.31, True), (9.9, 1, True), (10, 1, False), (0.29, 1, False)],
)
def test_long_solves_take_turns_but_none_waits_for_one_ten_times_as_long(
    running, seconds, waits, make_solver
):
    machine = make_solver()._pipeline().machine
    first, second = Turn(machine), Turn(machine)
    assert first.may_run(running)
    with ThreadPoolExecutor(1) as thread:
        may_run = thread.submit(second.may_run, seconds).result()
        thread.submit(second.end).result()
    first.end()
    assert may_run != waits


def test_8_mib_are_left_beside_a_solve_that_has_all_the_memory(make_solver):
    budget = make_solver(n_jobs=1, memory="200M")._pipeline().machine.budget
    lend = partial(budget.lend, zeroed=0, kind=Region, call=Call())
    regions = [lend(budget.room()), lend(9 << 20), lend(8 << 20)]
    assert [region is not None for region in regions] == [True, False, True]
    for region in regions[::2]:
        budget.give_back(region)


@pytest.mark.slow
def test_the_solvers_timeout_leaves_out_the_wait_for_other_threads(make_solver, monkeypatch):
    monkeypatch.setattr(auto, "TRIAL_SECONDS", 0)  # so that a quick solve waits for its turn
    solver = make_solver(n_jobs=1, timeout=0.5)
    with ThreadPoolExecutor(2) as threads:
        with solver._pipeline().machine.lock:
            patient = threads.submit(solver.solve, 12, 49)
            assert threads.submit(solver.solve, 12, 49, timeout=1).result().outcome == "unknown"
            assert not patient.done()
        assert patient.result().outcome == "win"


@pytest.mark.slow
@pytest.mark.parametrize("error", [None, KeyError, SystemExit])
def test_closing_waits_for_the_long_solves_of_other_threads(error, caplog):
    caplog.set_level("INFO", "parallel_solver")
    solver = Solver(cache=False, n_jobs=1, engine="reference", timeout=1)
    with ThreadPoolExecutor(1) as thread:
        with suppress(KeyError, SystemExit), solver:
            started = time.monotonic()
            large = thread.submit(solver.solve, 30, 300)
            wait_for(lambda: any("running reference" in message for message in caplog.messages))
            if error:
                raise error
        assert time.monotonic() - started > 0.9
        assert "within 1 s" in large.result().reason
