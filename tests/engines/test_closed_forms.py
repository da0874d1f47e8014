import random

import pytest

from tests.support import RULES, assert_known, reference

BILLION = 10**9


@pytest.mark.parametrize("all_moves", [False, True])
def test_closed_forms_match_the_known_answers(all_moves, make_solver):
    results = make_solver().sweep(range(1, 21), all_moves=all_moves)
    assert len(assert_known((r for r in results if r.source == "rule"), all_moves)) > 250


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("used", [(), (1,), (2, 4)])
def test_closed_forms_match_reference_in_every_variant(rule, used, make_solver):
    solver, checked = make_solver(), 0
    for pool in *range(4, 10), [1, 2, 2, 4, 4, 9]:
        for total in range(sum(used) + 1, 48):
            result = solver.solve(pool, total, used, rule=rule)
            if result.source == "rule":
                expected = reference(pool, total, used, rule=rule, all_moves=True)
                assert result.outcome == expected.outcome
                assert result.winning_move in (expected.winning_moves or [None])
                checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    ("total", "outcome", "move"),
    [
        (0, "win", BILLION),
        (BILLION, "win", BILLION),
        (BILLION + 1, "loss", None),
        (BILLION + 8, "win", 7),
        (12345 * (BILLION + 1), "loss", None),
        (BILLION * (BILLION + 1) // 2, "loss", None),
        (BILLION**2, "draw", None),
        (3 * BILLION, "unknown", None),
    ],
)
def test_a_billion_numbers(total, outcome, move, make_solver):
    result = make_solver().solve(BILLION, total)
    assert (result.outcome, result.winning_move) == (outcome, move)


def test_huge_pools_with_used_numbers_and_long_lists(make_solver):
    solver = make_solver()
    result = solver.solve(BILLION, 2 * BILLION - 3, [BILLION], all_moves=True)
    assert result.winning_moves == (BILLION - 3, BILLION - 2, BILLION - 1)
    assert solver.solve(10**30, 10**30 + 5, length=True).best_line == (4, 1, 10**30)
    assert "the limit is 1,000,000" in solver.solve(BILLION, 5, all_moves=True).reason


def test_a_named_engine_searches_where_a_closed_form_would_answer(make_solver):
    solver = make_solver(engine="search")
    assert assert_known([solver.solve(10, 11)])[0].source == "search"
    assert solver.solve(5, 50).source == "rule"


def test_the_hundred_game(make_solver):
    solver = make_solver()
    assert solver.solve(10, 100, rule="reuse", all_moves=True).winning_moves == (1,)
    assert solver.solve(10, 99, rule="reuse").outcome == "loss"
    huge = solver.solve(BILLION, 10**40, [5, 5], rule="reuse", length=True)
    assert huge.winning_move == (10**40 - 10) % (BILLION + 1)
    assert huge.best_line is None


@pytest.mark.parametrize("all_moves", [False, True])
def test_near_the_sum_against_reference(all_moves, make_solver):
    solver, chance, checked = make_solver(), random.Random(0), 0
    for _ in range(600):
        pool = chance.choices(range(1, 12), k=chance.randint(3, 11))
        used, total = pool[: chance.randint(0, 2)], sum(pool) - chance.randint(1, 6)
        if total > sum(used) + 22:
            found = solver.solve(pool, total, used, all_moves=all_moves)
            expected = reference(pool, total, used, all_moves=True)
            assert found.outcome == expected.outcome
            assert found.winning_move in (expected.winning_moves or [None])
            assert found.winning_moves == (expected.winning_moves if all_moves else None)
            checked += found.source == "rule"
    assert checked > 150


@pytest.mark.parametrize("n", [100, 101, 10**30])
def test_every_spare_below_half_of_n_is_a_closed_form(n, make_solver):
    for spare in 1, 7, (n - 1) // 2:
        result = make_solver().solve(n, n * (n + 1) // 2 - spare)
        assert (result.source, result.outcome) == ("rule", "win" if n % 2 else "loss")
