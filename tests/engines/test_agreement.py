"""Every engine and kernel against the known answers, and against `reference`."""

import pytest
from hypothesis import given, settings

from tests.support import FAST, KERNELS, assert_known, known, positions, reference

# The largest n that each takes in reasonable time.
REACH = [("blocks", kernel, 18 if kernel == "python" else 24) for kernel in KERNELS]
REACH += [("search", kernel, 12 if kernel == "python" else 17) for kernel in {KERNELS[0], "python"}]
REACH = [*sorted(REACH), ("reference", "", 13), ("auto", "", 18)]
ENGINES = [(engine, kernel) for engine, kernel, _ in REACH]


@pytest.mark.parametrize(("engine", "kernel", "largest"), REACH)
def test_known_answers_in_process(engine, kernel, largest, make_solver):
    solver = make_solver(kernel, engine=engine, n_jobs=1)
    cases = [case for case in known() if case[0] <= largest]
    results = assert_known((solver.solve(*case, all_moves=True) for case in cases), all_moves=True)
    assert all(result.winning_moves is not None and result.workers == 0 for result in results)
    assert engine == "auto" or {result.source for result in results} == {engine}
    assert_known(solver.solve(*case) for case in cases[::3])


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "kernel", "largest"), REACH)
def test_known_answers_on_two_workers(engine, kernel, largest, make_solver):
    solver = make_solver(kernel, engine=engine, n_jobs=2)
    assert_known(solver.sweep(range(1, largest + 1), all_moves=True), all_moves=True)
    cases = [case for case in known() if case[0] <= largest]
    cases = cases[:: len(cases) // 40]  # the split takes some milliseconds a case
    results = assert_known((solver.solve(*case, all_moves=True) for case in cases), all_moves=True)
    assert {result.workers for result in results if result.source != "rule"} == {2}


@pytest.mark.slow
def test_every_known_answer_through_the_split(make_solver):
    solver = make_solver(engine="blocks", n_jobs=2)
    cases = [case for case in known() if FAST or case[0] <= 18]
    assert_known((solver.solve(*case, all_moves=True) for case in cases), all_moves=True)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(("engine", "kernel"), ENGINES)
def test_random_positions(engine, kernel, jobs, make_solver):
    solver = make_solver(kernel, engine=engine, n_jobs=jobs)

    @settings(max_examples=150 if jobs == 1 else 30)
    @given(positions(most=13))
    def agrees(position):
        pool, total, used, rule = position
        expected = reference(pool, total, used, rule=rule, all_moves=True)
        found = solver.solve(pool, total, used, rule=rule, all_moves=True)
        assert (found.outcome, found.winning_moves) == (expected.outcome, expected.winning_moves)
        found = solver.solve(pool, total, used, rule=rule)
        assert found.outcome == expected.outcome
        assert found.winning_move in (expected.winning_moves or [None])

    agrees()


def test_dudeney(make_solver):
    solver = make_solver()
    thirty_one = solver.solve([1, 2, 3, 4, 5, 6] * 4, 31, rule="exact", all_moves=True)
    assert (thirty_one.winning_moves, thirty_one.pool, thirty_one.n) == ((1, 2, 5), "1-6x4", 24)
    assert 1 in solver.solve([1, 2, 3, 4] * 4, 22, rule="exact", all_moves=True).winning_moves
