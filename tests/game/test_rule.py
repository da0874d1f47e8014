"""The rules, and how they relate to each other."""

import pytest

from parallel_solver import InputError
from tests.support import RULES


@pytest.mark.parametrize("rule", RULES)
def test_any_first_move_passes_a_total_of_0(rule, make_solver):
    expected = ("win", (1, 2, 3)) if rule in ("reach", "reuse") else ("loss", ())
    for engine in "auto", "search", "reference":
        for pool in 3, "1-3x2":
            result = make_solver(engine=engine).solve(pool, 0, rule=rule, all_moves=True)
            assert (result.outcome, result.winning_moves) == expected


@pytest.mark.parametrize("pool", [range(1, 8), [2, 3, 3, 7, 8]])
def test_exact_is_misere_with_the_next_total_except_at_the_pools_sum(pool, make_solver):
    solver, top = make_solver(), sum(pool)
    *exact, at_the_sum = solver.sweep([pool], range(1, top + 1), rule="exact", all_moves=True)
    *misere, beyond = solver.sweep([pool], range(2, top + 2), rule="misere", all_moves=True)
    assert [r.winning_moves for r in exact] == [r.winning_moves for r in misere]
    assert (at_the_sum.outcome, beyond.outcome) == ("win", "draw")


def test_the_rules_with_reuse_differ(make_solver):
    def first_loss(rule):
        results = make_solver().sweep(["1,3,8"], range(1, 20), rule=rule)
        return next(result.total for result in results if result.outcome == "loss")

    assert [first_loss(rule) for rule in ("reuse", "reuse-exact", "reuse-misere")] == [9, 2, 1]


@pytest.mark.parametrize("rule", RULES[3:])
def test_a_game_with_reuse_has_no_workers_no_record_and_no_table(rule, make_solver):
    solver = make_solver(cache=True, n_jobs=2)
    results = [solver.solve("2,3,8", 40, rule=rule, length=length) for length in (False, True) * 2]
    assert {(result.source, result.workers) for result in results} == {("search", 0)}
    with pytest.raises(InputError, match="reuse"):
        solver.table("2,3,8", 40, rule)


@pytest.mark.parametrize("rule", RULES[:3])
def test_a_drawn_game_lasts_until_the_pool_is_empty(rule, make_solver):
    result = make_solver().solve("1-3x2", 13, [2], rule=rule, length=True)
    assert (result.outcome, result.plies, result.winning_move) == ("draw", 5, None)
