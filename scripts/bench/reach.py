"""The largest cases: two workers, and memory."""

from collections.abc import Iterator
from functools import partial

from bench.harness import GIB, Bench, Row, agree, answer_in, duration, idle, one_core, race, ratio
from parallel_solver import Solver

OPTIONS = "--no-cache --json --all-moves"


def two_workers(bench: Bench) -> Iterator[Row]:
    """The split by first move against one core."""
    for n, total in (35, 444), (36, 470):
        solve = f"solve {n} {total} {OPTIONS} --jobs"
        commands = (partial(bench.command, f"{solve} {jobs}") for jobs in (1, 2))
        one, two = race(*commands, rounds=3, before=idle)
        agree(f"n={n}", answer_in(one.value), answer_in(two.value))
        yield ratio(f"n={n}, total {total}, whole command: one worker / two", one, two)
    with one_core() as single, Solver(cache=False, n_jobs=2) as double:
        one, two = race(*(partial(s.solve, 36, 470, all_moves=True) for s in (single, double)))
    agree("n=36", one.value.winning_moves, two.value.winning_moves)
    yield ratio("n=36, total 470, warm solver: one worker / two", one, two)


def first_run(bench: Bench) -> Iterator[Row]:
    """The default schedule against those that a smaller budget forces, and its memory."""
    for case, budgets in ("37 500", ["2800M", "4G"]), ("35 444 --all-moves", ["950M", "2G"]):
        solve = f"solve {case} --no-cache --json"
        commands = [solve, *(f"{solve} --memory {budget}" for budget in budgets)]
        default, *others = race(
            *(partial(bench.command, c) for c in commands), rounds=3, before=idle
        )
        agree(case, *(answer_in(timed.value) for timed in (default, *others)))
        best = min(others, key=lambda timed: timed.seconds)
        yield ratio(f"`solve {case}`: default / best `--memory`", default, best)
    peak = bench.watched(solve).peak_bytes
    whole = 2**35 * 3 // 32
    measured = f"{peak / GIB:.2f} GiB / {whole / GIB:.2f} GiB"
    yield Row("the same: peak memory / the whole table", measured, peak / whole)


def table_memory(bench: Bench) -> Iterator[Row]:
    """A large case, checked against a ring of smaller blocks."""
    run = bench.watched(f"solve 36 470 {OPTIONS}")
    smaller = bench.command(f"solve 36 470 {OPTIONS} --memory 1600M")
    agree("n=36", answer_in(run.output), answer_in(smaller))
    allowed = 2**36 // 8 + 300_000_000
    work = "n=36, total 470: peak memory / (one bit a position + 300 MB)"
    yield _within(work, run.peak_bytes, allowed)


def level_by_level(bench: Bench) -> Iterator[Row]:
    """Cases whose tables do not fit their budgets."""
    for n, total, budget in (38, 550, 8), (39, 601, 14), (40, 630, 20):
        solve = f"solve {n} {total} {OPTIONS} --memory {budget}G"
        run = bench.watched(solve)
        work = f"n={n}, total {total}: peak memory / budget"
        yield _within(work, run.peak_bytes, budget * GIB)
        if n != 39:
            answer_in(run.output)
            continue
        (large,) = race(partial(bench.command, solve), rounds=1, before=idle)
        (small,) = race(partial(bench.command, f"solve 34 421 {OPTIONS}"), rounds=3, before=idle)
        agree("n=39", answer_in(run.output), answer_in(large.value))
        measured = f"{duration(large.seconds)} / (32 x {duration(small.seconds)})"
        work = "time for each position, whole command: n=39, total 601 / n=34, total 421"
        yield Row(work, measured, large.seconds / (32 * small.seconds))


def _within(work: str, peak: int, allowed: int) -> Row:
    return Row(work, f"{peak / GIB:.2f} GiB / {allowed / GIB:.2f} GiB", peak / allowed)
