import pytest
from hypothesis import given, settings

from tests.support import KERNELS, RULES, best, left_after, move_values, positions

SETUPS = [("auto", "", ""), ("reference", "", "")]
SETUPS += [(engine, kernel, "") for engine in ("blocks", "search") for kernel in KERNELS]
SETUPS += [("blocks", kernel, 3) for kernel in KERNELS]


def check(solver, pool, total, used, rule, all_moves=True):
    result = solver.solve(pool, total, used, rule=rule, all_moves=all_moves, length=True)
    numbers, remaining = left_after(pool, used, rule), total - sum(used)
    values = move_values(numbers, remaining, rule)
    assert (result.outcome, result.plies) == best(values)
    if all_moves:
        assert list(result.move_lengths) == [(move, *values[move]) for move in sorted(values)]
        assert result.winning_moves == tuple(m for m in sorted(values) if values[m][0] == "win")
    assert len(result.best_line) == result.plies
    for move in result.best_line:
        values = move_values(numbers, remaining, rule)
        assert values[move] == best(values)
        numbers, remaining = left_after(numbers, [move], rule), remaining - move
    assert remaining <= 0 or not numbers


@pytest.mark.parametrize(("engine", "kernel", "block_numbers"), SETUPS)
def test_lengths_and_lines_match_plain_minimax(engine, kernel, block_numbers, make_solver):
    solver = make_solver(kernel, block_numbers, engine=engine, n_jobs=1)

    @settings(max_examples=120)
    @given(positions(most=9))
    def agrees(position):
        check(solver, *position)

    agrees()


@pytest.mark.parametrize("all_moves", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_every_small_opening(rule, all_moves, make_solver):
    solver = make_solver()
    for n in range(1, 8):
        for total in range(n * (n + 1) // 2 + 3):
            check(solver, range(1, n + 1), total, (), rule, all_moves)


@pytest.mark.parametrize("rule", ["reach", "exact", "misere"])
def test_lengths_in_blocks_of_many_tiles(rule, make_solver):
    for total in 31, 45, 70:
        check(make_solver(block_numbers=22), [1, 2, 3, 4, 5, 6] * 4, total, (), rule)


def test_lengths_go_through_the_workers_and_the_cache(make_solver):
    first = make_solver(cache=True, n_jobs=2).solve(10, 40, length=True)
    again = make_solver(cache=True).solve(10, 40, length=True)
    assert (first.outcome, first.plies, first.workers) == ("loss", 8, 2)
    assert (again.source, again.plies, again.best_line) == ("cache", 8, first.best_line)
