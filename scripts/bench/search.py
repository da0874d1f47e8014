"""`search` on one core: short games with big pools, and a pool with repeats."""

from collections.abc import Iterator
from functools import partial

from bench.harness import GIB, Bench, Row, agree, answer_in, one_core, race, ratio, won
from parallel_solver import EngineName, Pool

YARDSTICK = "flat C on (26, 240)"


def wide_pools(bench: Bench) -> Iterator[Row]:
    """Pools far beyond any table."""
    doubles = range(4, 1001)
    flat, longer, wider, widest = race(
        partial(bench.baselines.flat_c, 26, 240),
        partial(_outcomes, [(63, total) for total in range(1, 257)]),
        partial(_outcomes, [(n, t) for n in (100, 127) for t in range(1, 3 * (n + 1) + 1)]),
        partial(_outcomes, [(n, 2 * n + 1) for n in doubles]),
        rounds=2,
    )
    tables = one_core(engine="blocks").sweep(63, range(1, 161))
    agree("n=63", longer.value[:160], [won(result) for result in tables])
    agree("n=100", wider.value[:201], _outcomes([(100, t) for t in range(1, 202)], "search"))
    # Not proven, but true wherever it was tried: a win if 2 divides n an odd number of times.
    agree("the totals 2n+1", widest.value, [(n & -n).bit_length() % 2 == 0 for n in doubles])
    yield ratio(f"n=63, totals up to 256 / {YARDSTICK}", longer, flat)
    yield ratio(f"n=100 and 127, totals up to 3(n+1) / {YARDSTICK}", wider, flat)
    yield ratio(f"total 2n+1, for n from 4 to 1,000 / {YARDSTICK}", widest, flat)


def repeats(bench: Bench) -> Iterator[Row]:
    """A deck of cards, which the dense memo holds in two bits a position."""
    (flat,) = race(partial(bench.baselines.flat_c, 26, 240), rounds=2)
    with one_core() as solver:
        (ours,) = race(partial(solver.solve, Pool.parse("1-13x4"), 150, all_moves=True), rounds=1)
    run = bench.watched("solve 1-13x4 150 --no-cache --json --all-moves --jobs 1")
    agree("1-13x4", ours.value.winning_moves, tuple(answer_in(run.output)[1]), (7, 9, 10, 11))
    yield ratio(f"`1-13x4`, total 150, all moves / {YARDSTICK}", ours, flat)
    peak = run.peak_bytes / GIB
    yield Row("the same: peak memory / 1 GiB", f"{peak:.2f} GiB", peak)


def search_early_stop(bench: Bench) -> Iterator[Row]:
    """What stopping at the first winning move saves."""

    def outcomes(all_moves: bool) -> list[bool]:
        with one_core(engine="search") as solver:
            return [won(solver.solve(40, t, all_moves=all_moves)) for t in range(124, 165)]

    every, one = race(partial(outcomes, True), partial(outcomes, False), rounds=2)
    agree("n=40", every.value, one.value)
    yield ratio("`search`, n=40, totals 124 to 164: all moves / one winning move", every, one)


def _outcomes(cases: list[tuple[int, int]], engine: EngineName = "auto") -> list[bool]:
    with one_core(engine=engine) as solver:
        return [won(solver.solve(*case)) for case in cases]
