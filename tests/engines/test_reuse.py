import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from parallel_solver import Solver
from parallel_solver.engines import reuse
from parallel_solver.game.position import Position
from parallel_solver.game.question import make_question
from tests.support import needs_unix, run

REUSE_RULES = ["reuse", "reuse-exact", "reuse-misere"]


def test_known_subtraction_games(make_solver):
    def losing(pool, totals, rule):
        return [
            r.total for r in make_solver().sweep([pool], totals, rule=rule) if r.outcome == "loss"
        ]

    assert losing([1, 3, 8], range(20, 24), "reuse-exact") == [22]
    assert losing([k * k for k in range(1, 9)], range(1, 11), "reuse-exact") == [2, 5, 7, 10]
    assert losing(3, range(18, 25), "reuse-misere") == [21]
    assert "first player loses" in run("solve", "1,3,8", 22, "--rule", "reuse-exact").stdout


@pytest.mark.parametrize("rule", REUSE_RULES)
def test_totals_past_the_period_match_reference(rule, make_solver):
    solver, plain, chance = make_solver(), make_solver(engine="reference"), random.Random(0)
    for _ in range(40):
        pool = [*chance.sample(range(1, 40), chance.randint(1, 10)), chance.choice([2, 300])]
        for total in chance.sample(range(1, 3000), 3):
            found, expected = (
                s.solve(pool, total, rule=rule, all_moves=True) for s in (solver, plain)
            )
            assert found.winning_moves == expected.winning_moves


@pytest.mark.parametrize("rule", REUSE_RULES)
def test_a_huge_total_agrees_with_the_closed_form(rule, make_solver):
    for total in range(10**18, 10**18 + 9):
        found = [make_solver(engine=e).solve(7, total, rule=rule) for e in ("search", "auto")]
        assert [(r.source, r.winning_move) for r in found] == [
            (source, found[1].winning_move) for source in ("search", "rule")
        ]


def test_limits(make_solver, monkeypatch):
    monkeypatch.setattr(reuse, "MAX_TOTALS", 5000)
    solver = make_solver()
    assert solver.solve([2, 10**9], 5000, rule="reuse-exact").outcome == "loss"
    assert "do not repeat within 5,000" in solver.solve([2, 10**9], 10**10, rule="reuse").reason
    assert "up to 1,000,000" in solver.solve([2, 3], 10**7, rule="reuse", length=True).reason
    hurried = make_solver(timeout=0.001).solve([2, 3, 77], 10**6, rule="reuse", length=True)
    assert "longer timeout" in hurried.reason


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@needs_unix
def test_a_slow_pool_holds_up_no_other_thread_and_no_forked_child():
    position, stuck, go_on = (
        Position.of(make_question("2-200:3", 999, rule="reuse-exact")),
        Event(),
        Event(),
    )

    def check():
        stuck.set()
        go_on.wait()

    def solve():
        result = Solver(cache=False).solve("1,3,8", 99, rule="reuse-exact", length=True)
        assert result.outcome == "loss"

    with ThreadPoolExecutor(2) as threads:
        try:
            threads.submit(reuse.signed_lengths, position, check)
            stuck.wait()
            child = multiprocessing.get_context("fork").Process(target=solve, daemon=True)
            child.start()
            child.join(30)
            assert child.exitcode == 0
            threads.submit(solve).result(30)
        finally:
            go_on.set()


def test_under_reuse_misere_a_player_who_can_only_pass_the_total_loses(make_solver):
    assert make_solver().solve("3,4", 2, rule="reuse-misere").outcome == "loss"


@pytest.mark.parametrize("rule", REUSE_RULES)
def test_a_sweep_that_extends_the_totals_many_times_matches_reference(rule, make_solver):
    pool, totals = [5, 9, 230, 301, 702], range(0, 1500, 7)
    found, expected = (
        [
            r.winning_moves
            for r in make_solver(engine=e).sweep([pool], totals, rule=rule, all_moves=True)
        ]
        for e in ("auto", "reference")
    )
    assert found == expected


def test_a_large_move_may_lead_back_within_the_limit(make_solver, monkeypatch):
    monkeypatch.setattr(reuse, "MAX_TOTALS", 5000)
    assert make_solver().solve([3, 10**8], 10**8 + 1, rule="reuse-exact").winning_move == 10**8
