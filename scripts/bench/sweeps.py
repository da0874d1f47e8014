"""Whole commands: start-up, sweeps and their cache."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from bench.harness import Bench, Row, Timed, agree, race, ratio
from parallel_solver import Solver, Sweep


def _bare_start() -> None:
    subprocess.run([sys.executable, "-c", "pass"], check=True)


def _answers(timed: Timed) -> list[list[str]]:
    return [line.split(",")[:4] for line in timed.value.splitlines()]


def startup(bench: Bench) -> Iterator[Row]:
    """A small case, and a cached one."""
    cache = bench.new_cache()
    bench.command(f"solve 30 350 {cache}")
    bare, small, cached = race(
        _bare_start,
        lambda: bench.command(f"solve 20 152 {bench.new_cache()}"),
        lambda: bench.command(f"solve 30 350 {cache}"),
        rounds=20,
    )
    yield ratio("a small `solve`, empty cache / a bare interpreter start", small, bare)
    yield ratio("a cached `solve` / a bare interpreter start", cached, bare)


def cache_cost(bench: Bench) -> Iterator[Row]:
    """What writing the cache adds to a sweep."""
    cached, uncached = race(
        lambda: bench.command(f"sweep --n 1-28 {bench.new_cache()}"),
        lambda: bench.command("sweep --n 1-28 --no-cache"),
        rounds=7,
    )
    agree("n=1-28", _answers(cached), _answers(uncached))
    yield ratio("sweep n=1-28: empty cache / `--no-cache`", cached, uncached)


def large_sweep(bench: Bench) -> Iterator[Row]:
    """Workers, sharing between cases, and a warm cache."""
    one, two, top = race(
        lambda: bench.command(f"sweep --n 1-30 --jobs 1 {bench.new_cache()}"),
        lambda: bench.command(f"sweep --n 1-30 --jobs 2 {bench.new_cache()}"),
        lambda: bench.command(f"sweep --n 30 --jobs 2 {bench.new_cache()}"),
        rounds=3,
    )
    again = f"sweep --n 1-30 {bench.new_cache()}"
    bench.command(again)
    bare, warm = race(_bare_start, partial(bench.command, again), rounds=10)
    agree("n=1-30", _answers(one), _answers(two), _answers(warm))
    agree("n=30", _answers(two)[-465:], _answers(top)[1:])
    yield ratio("sweep n=1-30: one worker / two", one, two)
    yield ratio("sweep n=1-30 / sweep n=30", two, top)
    workers = bench.watched(again).processes - 1
    work = f"sweep n=1-30, warm cache, {workers} workers started / a bare interpreter start"
    yield ratio(work, warm, bare)


def long_sweep(bench: Bench) -> Iterator[Row]:
    """Memory against the number of cases."""
    long, short = (
        bench.watched(f"sweep --n 1000000 --total 1-{count} {bench.new_cache()}")
        for count in (1_000_000, 100_000)
    )
    agree("the long sweep", long.output.count(",win,"), 1_000_000)
    measured = f"{long.peak_bytes / 2**20:.1f} MiB / {short.peak_bytes / 2**20:.1f} MiB"
    work = "peak memory, sweep of 1,000,000 cases by closed forms / of 100,000"
    yield Row(work, measured, long.peak_bytes / short.peak_bytes)


def length_cost(bench: Bench) -> Iterator[Row]:
    """What finding every game's length adds to a first sweep."""
    for sweep in "1-22 --jobs 1", "1-27 --jobs 1", "1-27 --jobs 2":
        lengths, plain = race(
            partial(_first_run, bench, f"sweep --n {sweep} --length"),
            partial(_first_run, bench, f"sweep --n {sweep}"),
            rounds=2,
        )
        agree(f"n={sweep}", _answers(lengths), _answers(plain))
        yield ratio(f"`sweep --n {sweep}`: with `--length` / without", lengths, plain)


def cached_lengths(bench: Bench) -> Iterator[Row]:
    """What lengths add to a sweep that is all in the cache, without the start of a command."""
    with Solver(bench.folder / "lengths") as solver:
        both = [Sweep(range(1, 25), all_moves=True, length=length) for length in (True, False)]

        def winning_moves(cases: Sweep) -> list[object]:
            return [result.winning_moves for result in solver.solve_many(cases)]

        agree("n=1-24", *map(winning_moves, both))
        for name, work in ("sweep", winning_moves), ("dry run", solver.forecast):
            lengths, plain = race(*(partial(work, cases) for cases in both), rounds=5)
            yield ratio(f"a cached {name} of n=1-24, all moves: lengths / none", lengths, plain)


def long_length(bench: Bench) -> Iterator[Row]:
    """One length that is too long for its steps to share their memos."""
    commands = "solve 34 421 --length", "solve 34 421"
    length, plain = race(*(partial(_first_run, bench, line) for line in commands), rounds=2)
    yield ratio("`solve 34 421`: with `--length` / without", length, plain)
    more, less = (bench.watched(f"{line} {bench.new_cache()}").peak_bytes for line in commands)
    measured = f"{more / 2**20:.0f} MiB / {less / 2**20:.0f} MiB"
    yield Row("the same, peak memory", measured, more / less)


def _first_run(bench: Bench, command: str) -> str:
    return bench.command(f"{command} {bench.new_cache()}")
