"""The engines on one core, in this process."""

import ctypes
import random
from collections.abc import Callable, Iterator
from functools import partial

from bench.harness import Bench, Row, agree, duration, medians, one_core, race, ratio, won
from parallel_solver import Outcome, Rule, can_i_win, kernel_name
from parallel_solver.engines.blocks.layout import most_bandwidth
from parallel_solver.engines.blocks.memo import ring_slots
from parallel_solver.engines.kernels import available
from parallel_solver.system.memory import Region

AUTO_POOLS = 20, 26, 30, 33, 36, 40, 48, 56, 64


def one_case(bench: Bench) -> Iterator[Row]:
    """One hard case against flat C."""
    (flat,) = race(lambda: bench.baselines.flat_c(26, 240), rounds=2)
    with one_core() as solver:
        (ours,) = race(lambda: won(solver.solve(26, 240)))
    agree("n=26, total 240", flat.value, ours.value)
    yield ratio("n=26, total 240: flat C / ours", flat, ours)


def every_total(bench: Bench) -> Iterator[Row]:
    """A whole row of the map against flat C, as a median against a median."""
    flat, ours = medians(
        lambda: race(lambda: [bench.baselines.flat_c(24, t) for t in range(1, 301)], rounds=1)[0],
        lambda: race(lambda: [won(result) for result in one_core().sweep([24])], rounds=1)[0],
        rounds=3,
    )
    agree("n=24", flat.value, ours.value)
    yield ratio("n=24, every total: flat C / ours", flat, ours)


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
    yield ratio("all 6,020 LeetCode inputs / classic Python on (20, 152)", ours, classic)


def short_games(bench: Bench) -> Iterator[Row]:
    """A pool far beyond any table."""
    flat, ours = race(
        lambda: bench.baselines.flat_c(26, 240),
        lambda: [won(result) for result in one_core().sweep([63], range(1, 193))],
        rounds=2,
    )
    agree("n=63", ours.value, [won(r) for r in one_core(engine="search").sweep(63, range(1, 193))])
    yield ratio("n=63, totals up to 192 / flat C on (26, 240)", ours, flat)


def memory_floor(bench: Bench) -> Iterator[Row]:
    """The kernel against a loop that only moves the same data, level by level through one ring."""
    for n, total in (32, 397), (35, 472):
        with one_core(engine="blocks", memory=2**n // 24 + (100 << 20)) as solver:
            solve = partial(solver.solve, n, total, all_moves=True)
            ours, floor = race(solve, _moving_only(bench, n), rounds=4)
        agree(f"n={n}", won(ours.value), won(one_core().solve(n, total)))
        yield ratio(f"n={n}, one core, memory already touched / only moving the data", ours, floor)


def _moving_only(bench: Bench, n: int) -> Callable[[], None]:
    """In these long games no block is dead, so every mask of the high numbers is a block."""
    low, high = 24, n - 24
    block_bytes = available()[kernel_name()].block_bytes(low)
    order = sorted(range(2**high - 1, -1, -1), key=int.bit_count)
    slots = ring_slots(most_bandwidth(high))
    slot_of = {block: index % slots for index, block in enumerate(order)}
    ring = (ctypes.c_char * (slots * block_bytes)).from_buffer(Region.allocate(slots * block_bytes))

    def move() -> None:
        for block in order:
            children = [slot_of[block ^ 1 << bit] for bit in range(high) if block >> bit & 1]
            sizes = ctypes.c_size_t(block_bytes), ctypes.c_size_t(slot_of[block])
            listed = (ctypes.c_size_t * len(children))(*children)
            bench.baselines.move_block(ring, *sizes, listed, len(children))

    return move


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
        yield ratio(f"28 arbitrary numbers, `{rule}` / n=28, total 300", timed, standard)
    yield ratio("n=28, total 300: with length / without", plain_length, plain)
    yield ratio("the same with all moves", length, standard)


def auto_choice(bench: Bench) -> Iterator[Row]:
    """`auto` against the better of the two named engines, from short games to long ones."""
    worst = Row("", "", 0)
    solved = 0
    missed = 0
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
            auto = times.pop("auto")
            best = min(times.values())
            solved = solved + 1
            share = auto / max(2 * best, best + 0.1)
            missed += share > 1
            if share > worst.figure:
                measured = f"{duration(auto)} against {duration(best)}, at n={n}, total {total}"
                worst = Row("", measured, share)
    work = f"`auto` / (twice the best engine, or 0.1 s more), worst of {solved} cases"
    yield Row(work, f"{worst.measured}; {missed} of the cases are above 1", worst.figure)


def reusable_numbers(bench: Bench) -> Iterator[Row]:
    """A huge total, for pools whose period is not known yet."""
    chance = random.Random(10)
    rules = [rule for rule in Rule if rule.reuses]
    pools = [chance.sample(range(1, 40), 10) for _ in range(100)]
    solves = (
        partial(one_core().solve, pool, 10**18, rule=rule) for pool in pools for rule in rules
    )
    slowest = max(race(*solves, rounds=1), key=lambda timed: timed.seconds)
    won(slowest.value)
    (flat,) = race(lambda: bench.baselines.flat_c(26, 240), rounds=2)
    work = "ten reusable numbers below 40, total 10^18, slowest of 300 / flat C on (26, 240)"
    yield ratio(work, slowest, flat)


def early_stop(bench: Bench) -> Iterator[Row]:
    """What stopping at the first winning move saves `blocks`."""
    for games, n, totals in ("long", 26, range(150, 330)), ("short", 40, range(90, 130)):
        with one_core(engine="blocks") as solver:

            def solve(all_moves: bool, n: int = n, totals: range = totals) -> list[bool]:
                return [won(solver.solve(n, total, all_moves=all_moves)) for total in totals]

            every, first = race(partial(solve, True), partial(solve, False), rounds=3)
        agree(f"n={n}", every.value, first.value)
        yield ratio(f"`blocks`, {games} games of n={n}: all moves / early stop", every, first)
