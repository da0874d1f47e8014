import random
import time

import pytest
from hypothesis import given, settings

from parallel_solver import InputError, ReviewedMove
from tests.support import RULES, best, left_after, move_values, positions


def test_random_games_against_plain_minimax(make_solver):
    solver, seen = make_solver(), set()

    @settings(max_examples=300)
    @given(positions(most=8))
    def agrees(position):
        pool, total, _, rule = position
        chance, numbers, moves, values = random.Random(total), tuple(sorted(pool)), [], []
        while numbers and sum(moves) < total and chance.random() < 0.9:
            values.append(move_values(numbers, total - sum(moves), rule))
            moves.append(chance.choice(numbers))
            numbers = left_after(numbers, moves[-1:], rule)
        review = solver.review(pool, total, moves, rule=rule)
        for (move, verdict, better), played, value in zip(review, moves, values, strict=True):
            expected = {"loss": "lost", "draw": "drawn", "win": "blunder"}[best(value)[0]]
            assert (move, verdict) == (played, "winning" if value[move][0] == "win" else expected)
            assert value[better][0] == "win" if verdict == "blunder" else better is None
            seen.add(verdict)

    agrees()
    assert seen == {"winning", "blunder", "lost", "drawn"}


@pytest.mark.parametrize(
    ("game", "moves", "verdicts"),
    [
        ((10, 40), [3, 11, 5], ["lost", "illegal"]),
        ((10, 40), [3, 3], ["lost", "illegal"]),
        ((10, 40), [0], ["illegal"]),
        ((10, 40), [-1, 3], ["illegal"]),
        ((10, 11), [5, 6, 1], ["lost", "winning", "illegal"]),
        ((10, 0), [5, 6], ["winning", "illegal"]),
        ((2, 9), [1, 2, 1], ["drawn", "drawn", "illegal"]),
        (("1-2x2", 6), [1, 1, 1], ["lost", "winning", "illegal"]),
        ((10, 40), [], []),
    ],
)
def test_the_list_stops_at_an_illegal_move(game, moves, verdicts, make_solver):
    assert make_solver().review(*game, moves) == list(map(ReviewedMove, moves, verdicts))


def test_later_moves_are_judged_when_early_ones_are_out_of_reach(make_solver):
    moves = [*range(50, 29, -1), 1, 2]
    review = make_solver(memory="100M", n_jobs=1).review(50, 900, moves, timeout=2)
    assert review[0].verdict == "unknown"
    assert {move.verdict for move in review[-3:]} <= {"winning", "blunder", "lost"}


def test_nothing_is_solved_once_the_time_is_up(make_solver, caplog):
    def late_moves():
        time.sleep(0.05)  # longer than a tick of Windows' clock
        yield from [3, 7, 5, 1]

    caplog.set_level("DEBUG", "parallel_solver")
    review = make_solver().review(14, 60, late_moves(), timeout=0.001)
    assert ([move.verdict for move in review[1:]], caplog.messages) == (["unknown"] * 3, [])


def test_a_game_that_only_a_proof_decides(make_solver):
    review = make_solver(cached_only=True).review(100, 1010, [3, 98, 50, 1])
    assert [move.verdict for move in review] == ["lost", "winning", "lost", "unknown"]


@pytest.mark.parametrize(
    ("moves", "options", "cause"),
    [
        ("3,7", {}, "moves must be a list"),
        ([1.5], {}, "each move must be a whole number"),
        (range(5000), {}, "up to 4,096 moves"),
        ([1], {"timeout": 0}, "timeout must be"),
    ],
)
def test_bad_arguments(moves, options, cause, make_solver):
    with pytest.raises(InputError, match=cause):
        make_solver().review(10, 40, moves, **options)


def test_the_calls_timeout_is_for_all_moves_and_the_solvers_for_each(make_solver, solves_take):
    moves, allowed = [1, 2, 3, 4, 5, 6], solves_take(400)
    review = make_solver().review(12, 50, moves, timeout=1000)
    assert allowed == pytest.approx([1000, 600, 200], abs=50)
    assert (review[0].verdict, review[-1].verdict == "unknown") == ("unknown", False)
    review = make_solver(timeout=1000).review(12, 50, moves)
    assert "unknown" not in {move.verdict for move in review}


@pytest.mark.parametrize("rule", RULES)
def test_a_review_after_used_is_the_end_of_the_whole_review(rule, make_solver):
    solver, moves = make_solver(), [2, 5, 1, 2, 6, 3]
    whole = [move.verdict for move in solver.review("1-6x2", 17, moves, rule=rule)]
    for at in 1, 2, 3:
        later = solver.review("1-6x2", 17, moves[at:], used=moves[:at], rule=rule)
        assert [move.verdict for move in later] == whole[at:]


def test_a_number_in_used_is_used_up_only_without_reuse(make_solver):
    assert make_solver().review(10, 14, [3], used=[3]) == [ReviewedMove(3, "illegal")]
    assert make_solver().review(10, 17, [3], used=[3], rule="reuse") == [ReviewedMove(3, "winning")]
