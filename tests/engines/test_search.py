"""`search` against `reference` and `blocks`: closed forms, both keys, both memos, wide pools."""

import random
import threading
from itertools import combinations_with_replacement

import pytest

from parallel_solver import Pool
from parallel_solver.engines.kernels import available, python
from parallel_solver.game.position import Ending
from tests.support import KERNELS, needs_c, plan_of, reference

BOTH = sorted({KERNELS[0], "python"})
RULES = ["reach", "exact", "misere"]


def buffers(memo=1 << 13):
    return memoryview(bytearray(memo)), memoryview(bytearray(512))


def go_on():
    pass


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("name", BOTH)
def test_positions_match_a_block_under_every_ending(name, dense):
    kernel, chance = available()[name], random.Random(dense)
    for _ in range(150 if name == "python" else 1500):
        count, largest = chance.randint(1, 11), chance.choice([3, 12, 40, 10**9])
        numbers = tuple(sorted(chance.choices(range(1, largest + 1), k=count)))
        spare = max(sum(chance.sample(numbers, chance.randint(0, count - 1))) - count % 2, 0)
        horizon = chance.choice([-1, chance.randint(0, count)])
        ending = Ending(spare, chance.random() < 0.5, horizon, chance.choice([-1, spare + 1]))
        table = memoryview(bytearray(python.block_bytes(count)))
        python.solve_block(numbers, ending, table, 0, [])
        game, memory = kernel.game(numbers, ending, dense), buffers()
        for size in [chance.randint(0, count) for _ in range(8)] + [1, 0]:
            bits = chance.sample(range(count), size)
            used = tuple(numbers[bit] for bit in bits)
            left = (1 << count) - 1 - sum(1 << bit for bit in bits)
            lost = python.is_lost(numbers, table, 0, left)
            assert kernel.recall(game, *memory, used) in (None, lost)
            assert kernel.search(game, *memory, used, go_on) == lost, (numbers, ending, used)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", BOTH)
def test_wide_pools_match_the_reference(name, rule, make_solver):
    solver, chance = make_solver(name, engine="search", n_jobs=1), random.Random(rule)
    for _ in range(2 if name == "python" else 8):
        # All but a few numbers are large, so that the game is short enough for `reference`.
        pool = chance.choices(range(1, 60), k=4) + chance.sample(range(100, 260), 68)
        used = chance.sample(pool, chance.randint(0, 3))
        question = pool, sum(used) + chance.randint(200, 400), used
        asked = {"rule": rule, "all_moves": True}
        found, expected = solver.solve(*question, **asked), reference(*question, **asked)
        assert found.winning_moves == expected.winning_moves is not None


@needs_c
@pytest.mark.parametrize("rule", ["exact", "misere"])
def test_ranked_keys_give_the_same_answers_as_mixed_radix(rule, make_solver):
    """Numbers beyond the total are never worth playing, but they make the radix overflow."""
    solver, chance = make_solver(engine="search", n_jobs=1), random.Random(rule)
    for _ in range(25):
        pool = chance.choices(range(1, 25), k=13)
        total = chance.randint(30, sum(pool) - 5)
        wide = [*pool, *range(1000, 1000 + chance.choice([64, 300]))]
        found = solver.solve(wide, total, rule=rule, all_moves=True)
        expected = make_solver(engine="blocks").solve(pool, total, rule=rule, all_moves=True)
        assert found.winning_moves == expected.winning_moves is not None


@needs_c
def test_an_answer_is_recalled_for_no_other_position():
    kernel, numbers = available()[KERNELS[0]], tuple(sorted([*range(1, 46)] * 2))
    ending = Ending(sum(numbers) - 150, True)
    game, shared = kernel.game(numbers, ending, False), buffers(1 << 20)
    positions = [used for k in (1, 2) for used in combinations_with_replacement(range(1, 46), k)]
    together = [kernel.search(game, *shared, used, go_on) for used in positions]
    assert together == [kernel.search(game, *buffers(), used, go_on) for used in positions]


@needs_c
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("rule", RULES)
def test_the_dense_memo_matches_blocks(rule, jobs, make_solver):
    solver, pool = make_solver(engine="search", n_jobs=jobs), Pool.parse("1-8x3")
    assert plan_of(solver, pool, 70).layout.dense
    for total in range(50, 100, 7):
        found = solver.solve(pool, total, rule=rule, all_moves=True)
        expected = make_solver(engine="blocks").solve(pool, total, rule=rule, all_moves=True)
        assert (found.winning_moves, found.source) == (expected.winning_moves, "search")


@pytest.mark.slow
@needs_c
def test_a_total_of_2n_plus_1_follows_the_powers_of_two(make_solver):
    solver = make_solver(n_jobs=1)
    for n in [*range(4, 140), 256, 512, 1000, 2048, 4096]:
        twos = (n & -n).bit_length() - 1
        assert solver.solve(n, 2 * n + 1).outcome == ("win" if twos % 2 else "loss"), n


@needs_c
@pytest.mark.parametrize("rule", RULES)
def test_lengths_in_a_wide_pool_match_the_reference(rule, make_solver):
    pool = [3, 17, 40, *range(100, 230, 2)]
    found = make_solver().solve(pool, 310, [17], rule=rule, all_moves=True, length=True)
    expected = reference(pool, 310, [17], rule=rule, all_moves=True, length=True)
    assert found.move_lengths == expected.move_lengths is not None


@pytest.mark.parametrize("name", BOTH)
def test_a_game_of_thousands_of_moves_fits_a_small_stack(name, make_solver):
    solver, found = make_solver(name, engine="search", n_jobs=1), []
    thread = threading.Thread(target=lambda: found.append(solver.solve([2] * 4096, 8001)))
    before = threading.stack_size(1 << 18)
    try:
        thread.start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert found[0].outcome == "win"  # it takes 4,001 moves


def test_the_reference_refuses_a_game_too_long_for_its_recursion():
    assert "moves" in reference([2] * 4096, 8001).reason


@pytest.mark.parametrize("name", BOTH)
def test_a_search_that_was_stopped_can_go_on(name):
    kernel, numbers = available()[name], tuple(range(1, 13 if name == "python" else 18))
    ending = Ending(sum(numbers) // 4, True)
    game, memory = kernel.game(numbers, ending, False), buffers(1 << 16)
    with pytest.raises(ZeroDivisionError):
        [kernel.search(game, *memory, (move,), lambda: 1 / 0) for move in numbers]
    fresh = kernel.game(numbers, ending, False), *buffers(1 << 16)
    for move in numbers:
        assert kernel.search(game, *memory, (move,), go_on) == kernel.search(*fresh, (move,), go_on)


@needs_c
def test_the_boundary_refuses_what_would_overrun():
    kernel, ending, (memo, history) = available()[KERNELS[0]], Ending(40, True), buffers()
    game, dense = (kernel.game(tuple(range(1, 25)), ending, dense) for dense in (False, True))
    ranked = kernel.game(tuple(range(1, 99)), ending, True)

    def again():
        kernel.recall(game, memo, history, ())

    for cause, call in [
        ("too many numbers", lambda: kernel.game((1,) * 4097, ending, False)),
        ("ascending", lambda: kernel.game((2, 1), ending, False)),
        ("too big", lambda: kernel.game((1 << 50,), ending, False)),
        ("ending out of", lambda: kernel.game((1,), Ending(-2, True), False)),
        ("memo too small", lambda: kernel.recall(game, history, history, ())),
        ("memo too small", lambda: kernel.recall(dense, memo, history, ())),
        ("memo too small", lambda: kernel.recall(ranked, memo, history, ())),
        ("history's size", lambda: kernel.order(game, memo, history[:4], ())),
        ("misaligned", lambda: kernel.order(game, memo, history[1:], ())),
        ("position outside", lambda: kernel.search(game, memo, history, (25,), print)),
        ("position outside", lambda: kernel.search(game, memo, history, (0,), print)),
        ("position outside", lambda: kernel.search(game, memo, history, (3, 3), print)),
        ("in use", lambda: kernel.search(game, memo, history, (), again)),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_hopeless_wide_game_is_unknown_at_once(make_solver):
    for n, total in (1000, 250000), (4096, 4_000_000):
        result = make_solver().solve(n, total)
        assert "too long for search" in result.reason
        assert result.seconds < 5
    assert "at most 4,096" in make_solver().solve(4097, 9000).reason


@needs_c
def test_a_wide_position_is_cached(make_solver):
    first, second = (
        make_solver(cache=True).solve(300, 700, [7, 150], all_moves=True) for _ in "12"
    )
    assert (first.source, second.source) == ("search", "cache")
    assert first.winning_moves == second.winning_moves
