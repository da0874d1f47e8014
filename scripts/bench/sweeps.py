"""Whole commands: start-up, sweeps and their cache."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from bench.harness import Bench, Row, Timed, agree, race, ratio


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
    work = "peak memory, sweep of 1,000,000 cases by rule / of 100,000"
    yield Row(work, measured, long.peak_bytes / short.peak_bytes)


def length_cost(bench: Bench) -> Iterator[Row]:
    """What finding every game's length adds to a sweep."""
    lengths, plain = race(
        lambda: bench.command(f"sweep --n 1-26 --length {bench.new_cache()}"),
        lambda: bench.command(f"sweep --n 1-26 {bench.new_cache()}"),
        rounds=3,
    )
    agree("n=1-26", _answers(lengths), _answers(plain))
    yield ratio("sweep n=1-26: with `--length` / without", lengths, plain)
