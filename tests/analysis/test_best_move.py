import pickle
import re

import pytest

from parallel_solver import GameOverError, InputError, LimitError
from parallel_solver.analysis import best_move
from tests.support import ROOT, RULES, best, left_after, move_values, needs_c, python


@pytest.mark.parametrize("rule", RULES)
def test_it_is_the_quickest_win_or_the_slowest_loss(rule, make_solver):
    solver = make_solver()
    for pool in range(1, 8), [1, 1, 2, 4, 4, 7, 9]:
        for used in (), (4,):
            for total in range(5, sum(pool) + 2):
                values = move_values(left_after(pool, used, rule), total - sum(used), rule)
                assert values[solver.best_move(pool, total, used, rule=rule)] == best(values)


def test_without_the_length_it_is_any_win_or_the_smallest_number(make_solver):
    solver = make_solver()
    assert solver.best_move(100, 1010, [1]) == 100
    assert solver.best_move(100, 1010, [1, 100]) == 2
    assert solver.best_move(10**9, 10**19) == 1


@needs_c
def test_a_length_that_takes_too_long_is_not_waited_for(make_solver, monkeypatch):
    monkeypatch.setattr(best_move, "LENGTH_SECONDS", 0)
    solver = make_solver(cache=True)
    solver.solve(32, 397)
    monkeypatch.setattr(best_move, "LENGTH_FACTOR", 1)
    assert solver.best_move(32, 397) == (solver.solve(32, 397).winning_move or 1)
    assert solver.lookup(32, 397, length=True) is None


def test_an_unknown_outcome_raises(make_solver):
    with pytest.raises(LimitError, match="timeout"):
        make_solver().best_move(50, 700, timeout=0.05)


@pytest.mark.parametrize(
    ("total", "used", "rule", "winner"),
    [
        (7, [4, 3], "reach", "second"),
        (7, [1, 2, 4], "reach", "first"),
        (7, [4, 3, 1], "reach", "second"),
        (7, [4, 3], "misere", "first"),
        (7, [4, 3], "exact", "second"),
        (6, [4, 3], "exact", "first"),
        (9, [4, 4, 4], "reuse", "first"),
        (11, [1, 2, 3, 4], "reach", None),
    ],
)
def test_a_finished_game_names_its_winner(total, used, rule, winner, make_solver):
    with pytest.raises(GameOverError) as end:
        make_solver().best_move(4, total, used, rule=rule)
    assert isinstance(end.value, InputError)
    assert pickle.loads(pickle.dumps(end.value)).winner == winner
    with pytest.raises(GameOverError):
        list(make_solver().solve_many([(4, total, used, rule)]))


def test_the_whole_game_in_the_manual():
    (game,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    assert len(game.splitlines()) <= 10
    assert python(game, stdin="1\n4\n").stdout.endswith("second\n")
    assert python(game, stdin="1\n10\n").stdout.endswith("first\n")


@pytest.mark.parametrize(
    ("outcome_seconds", "timeout", "length_seconds"),
    [(0, None, 2), (1000, None, 20_000), (1000, 3000, 2000)],
)
def test_the_length_gets_two_seconds_or_twenty_times_the_outcomes(
    outcome_seconds, timeout, length_seconds, make_solver, solves_take
):
    solver = make_solver(cache=True)
    solver.solve(10, 40)  # so the outcome takes next to no real time
    allowed = solves_take(outcome_seconds)
    solver.best_move(10, 40, timeout=timeout)
    assert allowed[1] == pytest.approx(length_seconds, rel=0.01, abs=0.4)


def test_with_only_the_outcome_known_it_is_a_winning_move(make_solver):
    make_solver(cache=True).solve(10, 40, [3, 7])
    assert make_solver(cache=True, cached_only=True).best_move(10, 40, [3, 7]) == 6


@pytest.mark.parametrize("used", [[3, 3], [11], [0]])
def test_a_used_number_that_was_not_free_is_refused(used, make_solver):
    with pytest.raises(InputError) as refusal:
        make_solver().best_move(10, 40, used)
    assert not isinstance(refusal.value, GameOverError)
