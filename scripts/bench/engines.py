"""The engines on one core, in this process."""

import ctypes
import mmap
import random
from collections.abc import Iterator
from functools import partial

from bench.harness import Bench, Row, agree, duration, medians, one_core, race, ratio, won
from parallel_solver import Outcome, can_i_win

AUTO_POOLS = 20, 26, 30, 33, 36, 40, 48, 56, 64


def one_case(bench: Bench) -> Iterator[Row]:
    """One hard case against flat C."""
    (flat,) = race(lambda: bench.baselines.flat_c(26, 240), rounds=2)
    with one_core() as solver:
        (ours,) = race(lambda: won(solver.solve(26, 240)))
    agree("n=26, total 240", flat.value, ours.value)
    yield ratio("n=26, total 240: flat C / ours", flat, ours, least=80)


def every_total(bench: Bench) -> Iterator[Row]:
    """A whole row of the map against flat C, as a median against a median."""
    flat, ours = medians(
        lambda: race(lambda: [bench.baselines.flat_c(24, t) for t in range(1, 301)], rounds=1)[0],
        lambda: race(lambda: [won(result) for result in one_core().sweep([24])], rounds=1)[0],
        rounds=3,
    )
    agree("n=24", flat.value, ours.value)
    yield ratio("n=24, every total: flat C / ours", flat, ours, least=250)


def leetcode(bench: Bench) -> Iterator[Row]:
    """Everything that the problem allows, against one case in classic Python."""
    cases = [(n, total) for n in range(1, 21) for total in range(301)]
    classic, ours = race(
        lambda: bench.baselines.classic_python(20, 152),
        lambda: {case: can_i_win(*case) for case in cases},
        rounds=2,
    )
    agree("n=20, total 152", classic.value, ours.value[20, 152])
    agree("n up to 20", ours.value, {case: bench.baselines.flat_c(*case) for case in cases})
    yield ratio("all 6,020 LeetCode inputs / classic Python on (20, 152)", ours, classic, most=1)


def short_games(bench: Bench) -> Iterator[Row]:
    """A pool far beyond any table."""
    flat, ours = race(
        lambda: bench.baselines.flat_c(26, 240),
        lambda: [won(result) for result in one_core().sweep([63], range(1, 193))],
        rounds=2,
    )
    agree("n=63", ours.value, [won(r) for r in one_core(engine="search").sweep(63, range(1, 193))])
    yield ratio("n=63, totals up to 192 / flat C on (26, 240)", ours, flat, most=1)


def memory_floor(bench: Bench) -> Iterator[Row]:
    """The kernel against merely writing one bit for each position."""
    mapping = mmap.mmap(-1, 512 << 20, flags=mmap.MAP_PRIVATE)
    mapping.madvise(mmap.MADV_HUGEPAGE)  # as the solver's table has
    table = (ctypes.c_char * len(mapping)).from_buffer(mapping)
    with one_core() as solver:
        ours, zeroing, floor, reading = race(
            lambda: won(solver.solve(32, 400)),
            lambda: ctypes.memset(table, 0, len(table)),
            lambda: ctypes.memset(table, 1, len(table)),
            lambda: ctypes.CDLL(None).memchr(table, 0, ctypes.c_size_t(len(table))),
            rounds=10,
        )
    agree("n=32, total 400", ours.value, won(one_core(memory="300M").solve(32, 400)))
    yield ratio("n=32, total 400, warm / `memset` of 512 MiB with ones", ours, floor, most=15)
    yield ratio("the same / `memset` with zeros", ours, zeroing)
    yield ratio("the same / reading 512 MiB once", ours, reading)


def variants(bench: Bench) -> Iterator[Row]:
    """Other pools and rules, and lengths. All moves are solved, so no case gets off lightly."""
    pool = random.Random(28).sample(range(1, 10**9), 28)
    total = sum(pool) * 300 // 406
    with one_core() as solver:
        solve = partial(solver.solve, all_moves=True)
        standard, length, *others = race(
            partial(solve, 28, 300),
            partial(solve, 28, 300, length=True),
            *(partial(solve, pool, total, rule=rule) for rule in ("reach", "exact", "misere")),
            rounds=10,
        )
        plain, plain_length = race(
            partial(solver.solve, 28, 300), partial(solver.solve, 28, 300, length=True), rounds=10
        )
    agree("n=28, total 300", *(won(t.value) for t in (standard, length, plain, plain_length)))
    for timed in others:
        rule = timed.value.rule
        ring = one_core(memory="16M").solve(pool, total, rule=rule, all_moves=True)
        agree(f"28 numbers under {rule}", timed.value.winning_moves, ring.winning_moves)
        yield ratio(f"28 arbitrary numbers, `{rule}` / n=28, total 300", timed, standard, most=2)
    yield ratio("n=28, total 300: with length / without", plain_length, plain, most=15)
    yield ratio("the same with all moves", length, standard, most=15)


def auto_choice(bench: Bench) -> Iterator[Row]:
    """`auto` against the better of the two named engines, from short games to long ones."""
    worst, solved, missed = Row("", "", 0), 0, 0
    for n in AUTO_POOLS:
        whole = n * (n + 1) // 2
        short = [int(rounds * (n + 1)) + 1 for rounds in (2.3, 2.9, 3.3, 3.9, 4.5)]
        for total in [*short, whole * 2 // 5, whole * 3 // 4, whole - 20, whole - 8]:
            times: dict[str, float] = {}
            answers: list[bool] = []
            for engine in "blocks", "search", "auto":
                limit = 30 if engine == "auto" else min([3, *times.values()]) + 0.1
                if engine == "auto" and not answers:
                    break
                with one_core(engine=engine, timeout=limit) as solver:
                    other = partial(solver.solve, 9, 23)  # so that no round finds the memo full
                    (timed,) = race(partial(solver.solve, n, total), rounds=2, before=other)
                if engine == "auto" or timed.value.outcome is not Outcome.UNKNOWN:
                    times[engine] = timed.seconds
                    answers.append(won(timed.value))
            if not answers:
                continue
            agree(f"n={n}, total {total}", *answers)
            auto, best, solved = times.pop("auto"), min(times.values()), solved + 1
            share = auto / max(2 * best, best + 0.1)
            missed += share > 1
            if share > worst.ratio:
                measured = f"{duration(auto)} against {duration(best)}, at n={n}, total {total}"
                worst = Row("", measured, share, most=1)
    worst.work = f"`auto` / (twice the best engine, or 0.1 s more), worst of {solved} cases"
    worst.measured += f"; {missed} of the cases miss"
    yield worst


def reusable_numbers(bench: Bench) -> Iterator[Row]:
    """A huge total, for pools whose period is not known yet."""
    chance, rules = random.Random(10), ["reuse", "reuse-exact", "reuse-misere"]
    pools = [chance.sample(range(1, 40), 10) for _ in range(100)]
    solves = (
        partial(one_core().solve, pool, 10**18, rule=rule) for pool in pools for rule in rules
    )
    slowest = max(race(*solves, rounds=1), key=lambda timed: timed.seconds)
    won(slowest.value)
    (flat,) = race(lambda: bench.baselines.flat_c(26, 240), rounds=2)
    work = "ten reusable numbers below 40, total 10^18, slowest of 300 / flat C on (26, 240)"
    yield ratio(work, slowest, flat, most=0.01)


def early_stop(bench: Bench) -> Iterator[Row]:
    """What stopping at the first winning move saves `blocks`."""
    for games, n, totals in ("long", 26, range(150, 330)), ("short", 40, range(90, 130)):
        with one_core(engine="blocks") as solver:

            def solve(all_moves: bool, n: int = n, totals: range = totals) -> list[bool]:
                return [won(solver.solve(n, total, all_moves=all_moves)) for total in totals]

            every, first = race(partial(solve, True), partial(solve, False), rounds=3)
        agree(f"n={n}", every.value, first.value)
        yield ratio(f"`blocks`, {games} games of n={n}: all moves / early stop", every, first)
