"""The limits in docs/limits.md, each from both sides where that is quick."""

import errno
import json

import pytest

from parallel_solver import InputError, Pool, Sweep, plot
from parallel_solver.files.batch import Batch
from parallel_solver.files.read import MAX_CASES
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question
from parallel_solver.parallel.call import Call
from parallel_solver.system.memory import SharedRegion
from parallel_solver.tables import cache as table_cache
from tests.support import needs_c, run


@needs_c
def test_blocks_takes_64_numbers_that_are_left(make_solver):
    solver = make_solver(engine="blocks", n_jobs=1)
    assert solver.solve(65, 135, [1]).outcome != "unknown"
    assert "at most 64" in solver.solve(65, 135).reason


@needs_c
def test_search_takes_4096_numbers_that_are_left(make_solver):
    solver = make_solver(n_jobs=1)
    result = solver.solve(4097, 8195 + 4097, [4097])
    assert (result.source, result.reason) == ("search", None)
    assert "at most 4,096" in solver.solve(4098, 8195 + 4098, [4098]).reason


@needs_c
@pytest.mark.parametrize("case", [(50, 700), (100, 424), (1000, 3112)])
@pytest.mark.parametrize(("timeout", "seconds"), [(None, 60), (20, 20), (600, 600)])
def test_search_has_60_seconds_or_the_timeout(case, timeout, seconds, make_solver):
    machine = make_solver(memory="100M")._pipeline().machine
    attempt = machine.attempts(Position.of(make_question(*case)), False, Call(timeout))[-1]
    assert (attempt.plan.engine.name, attempt.time_limit) == ("search", seconds)


@pytest.mark.parametrize(("n", "first"), [(50, 1228), (64, 2019), (100, 4953), (1000, 499_503)])
def test_the_long_games_have_a_closed_form(n, first, make_solver):
    results = make_solver(cached_only=True).sweep(n, range(first, Pool(n).sum + 1))
    assert {(result.source, result.reason) for result in results} == {("rule", None)}


def test_n_and_the_total_may_have_100_digits(make_solver):
    most = 10**100 - 1
    assert make_solver().solve(most, most).outcome == "win"
    for case in (most + 1, 5), (5, most + 1):
        with pytest.raises(InputError, match="100 digits"):
            make_solver().solve(*case)
    run("solve", most, most)
    assert "100 digits" in run("solve", 5, most + 1, code=2).stderr


@pytest.mark.parametrize("pool_of", [lambda n: Pool([2] * n), lambda n: Pool.parse(f"2x{n}")])
def test_a_pool_may_have_4096_numbers(pool_of):
    assert pool_of(4096).size == 4096
    with pytest.raises(InputError, match="4,096"):
        pool_of(4097)


def test_a_pool_may_hold_a_billion():
    assert Pool([3, 10**9]) == Pool.parse("3,1000000000")
    with pytest.raises(InputError, match="1,000,000,000"):
        Pool([3, 10**9 + 1])


def test_a_sweep_may_have_a_hundred_million_cases():
    assert len(Sweep(5, range(10**8))) == len(Sweep([5, 6], range(10**8 // 2))) == 10**8
    for totals, rules in (10**8 + 1, ["reach"]), (10**8 // 2 + 1, ["reach", "exact"]):
        with pytest.raises(InputError, match="100,000,000"):
            Sweep(5, range(totals), rule=rules)


@pytest.mark.slow
def test_a_sweep_may_have_100000_pools_with_totals_of_their_own():
    assert len(Sweep(range(1, 100_001), lambda pool: range(1, 2))) == 100_000
    assert len(Sweep(range(1, 100_002), 5)) == 100_001
    for arguments in (range(1, 100_002), lambda pool: 1), ([*range(1, 100_001), "2,3"], 5):
        with pytest.raises(InputError, match="100,000 pools"):
            Sweep(*arguments)


def test_a_line_of_a_table_may_have_100000_characters(tmp_path):
    def read(characters):
        (tmp_path / "cases").write_text("n,total,note\n" + "10,11,".ljust(characters, "x") + "\n")
        return Batch([str(tmp_path / "cases")])

    assert len(read(100_000)) == 1
    with pytest.raises(InputError, match=r"line 2: .* 100,000 characters"):
        read(100_001)


def test_the_limits_that_are_too_large_to_try():
    """Other tests lower them, and see them heeded."""
    assert (MAX_CASES, table_cache.OLDER_BYTES) == (10_000_000, 1 << 30)


@pytest.mark.slow
def test_a_request_may_have_16_mib():
    requests = ['{"n": 10, "total": 11'.ljust((16 << 20) + more) + "}\n" for more in (-2, 0)]
    first, second = run("query", stdin="".join(requests)).stdout.splitlines()
    assert json.loads(first)["outcome"] == "loss"
    assert "16 MiB" in json.loads(second)["error"]


def test_play_takes_4096_numbers_and_any_with_reuse():
    run("play", 4096, 5, stdin="5\n")
    run("play", 4097, 5, "--rule", "reuse", stdin="5\n")
    assert "4,096" in run("play", 4097, 5, stdin="5\n", code=2).stderr


def test_a_review_takes_4096_moves(make_solver):
    solver = make_solver()
    assert len(solver.review(5000, 10**9, range(1, 4097))) == 4096
    with pytest.raises(InputError, match="4,096 moves"):
        solver.review(5000, 10**9, range(1, 4098))


def test_a_plot_may_not_have_more_than_20_million_cells(make_solver):
    diagonal = make_solver().solve_many((n, n) for n in range(1, 4474))
    with pytest.raises(InputError, match="20,000,000 cells"):
        plot(diagonal)


def test_the_total_with_reuse_may_be_ten_million_or_more_if_the_outcomes_repeat(make_solver):
    solver, late = make_solver(), [2 * 10**7, 10**9]
    assert "within 10,000,000 totals" in solver.solve(late, 10**10, rule="reuse").reason
    assert solver.solve([2, 3], 10**50, rule="reuse-exact").outcome == "loss"


@pytest.mark.parametrize(("engine", "length"), [("auto", True), ("reference", False)])
def test_the_total_with_reuse_is_limited_for_lengths_and_reference(engine, length, make_solver):
    result = make_solver(engine=engine).solve([2, 3], 10**6 + 1, rule="reuse", length=length)
    assert (result.outcome, "up to 1,000,000" in result.reason) == ("unknown", True)


def test_a_million_moves_are_listed(make_solver):
    solver = make_solver()
    assert len(solver.solve(10**6, 1, all_moves=True).winning_moves) == 10**6
    assert solver.solve(10**6 + 1, 1, all_moves=True).outcome == "unknown"


@pytest.mark.parametrize("plies", [10**6, 10**6 + 1])
@pytest.mark.parametrize("rule", ["reach", "reuse"])
def test_a_best_line_of_more_than_a_million_moves_is_left_out(rule, plies, make_solver):
    case = (1, plies) if rule == "reuse" else (plies, 10**20)
    result = make_solver().solve(*case, rule=rule, length=True)
    assert (result.plies, len(result.best_line or ())) == (plies, plies if plies == 10**6 else 0)


@needs_c
@pytest.mark.slow
def test_a_case_is_solved_in_one_process_if_its_shared_memory_is_refused(make_solver, monkeypatch):
    solver = make_solver(n_jobs=2)
    assert solver.solve(18, 79).workers == 2

    def refuse(size):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr(SharedRegion, "allocate", refuse)
    result = solver.solve(28, 300)
    assert (result.outcome, result.workers) == (make_solver(n_jobs=1).solve(28, 300).outcome, 0)
