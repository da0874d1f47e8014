"""A sweep with a time budget, a solver in a service, `query`, and labels for a data set."""

import csv
import io
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

import numpy as np

from bench.harness import Bench, Row, Timed, agree, medians, race, ratio, won
from parallel_solver import Solver, Table

COMMAND = [sys.executable, "-m", "parallel_solver"]
ECHO = "import json, sys\nfor line in sys.stdin: print(json.dumps({'line': line}), flush=True)"


def time_budget(bench: Bench) -> Iterator[Row]:
    """`--max-time`, twice on one cache."""
    line = [*COMMAND, *f"sweep --n 1-40 --max-time 20 --quiet {bench.new_cache()}".split()]
    sweep = partial(subprocess.run, line, stdout=subprocess.PIPE, text=True)
    first, second = race(sweep, sweep, rounds=1)
    unknown, still_unknown = (
        [int(row["n"]) for row in csv.DictReader(io.StringIO(timed.value.stdout)) if row["reason"]]
        for timed in (first, second)
    )
    work = "`sweep --n 1-40 --max-time 20`, empty cache"
    yield Row(f"{work}: seconds", "", first.seconds, most=22)
    yield Row("the same: complete up to this n", "", min(unknown) - 1, least=28)
    measured = f"{len(unknown):,} - {len(still_unknown):,}"
    yield Row("cases that a second run adds", measured, len(unknown) - len(still_unknown), least=1)


def service(bench: Bench) -> Iterator[Row]:
    """Small solves that need an engine, one each millisecond, beside a large one."""
    totals = cycle(total for total in range(60, 130) if total % 19)

    def small_solve() -> float:
        time.sleep(0.001)
        (timed,) = race(partial(solver.solve, 18, next(totals), all_moves=True), rounds=1)
        agree("the engine of a small solve", timed.value.source, "blocks")
        return timed.seconds

    with Solver(cache=False) as solver, ThreadPoolExecutor(1) as thread:
        alone, beside = [small_solve() for _ in range(500)], []
        large = thread.submit(solver.solve, 35, 471)
        while not large.done():
            beside.append(small_solve())
        won(large.result())
    busy, idle = (Timed(statistics.median(times), None) for times in (beside, alone))
    yield ratio("median small solve: beside (35, 471) / on an idle solver", busy, idle, most=5)
    work = f"milliseconds for the slowest of those {len(beside):,}"
    yield Row(work, "", max(beside) * 1000, most=100)


def query(bench: Bench) -> Iterator[Row]:
    """Round trips through a pipe, start-up included."""
    cache = bench.new_cache()
    rows = csv.DictReader(io.StringIO(bench.command(f"sweep --n 10-22 {cache}")))
    solved = [row for row in rows if row["source"] != "rule"]
    cases = [solved[at % len(solved)] for at in range(10_000)]
    lines = [f"{case['n']} {case['total']}\n" for case in cases]
    talks = [*COMMAND, "query", "--quiet", cache], [sys.executable, "-c", ECHO]
    ours, echo = medians(*(partial(_talk, command, lines) for command in talks), rounds=5)
    expected = [(case["outcome"], "cache") for case in cases]
    agree("query", [(reply["outcome"], reply["source"]) for reply in ours.value], expected)
    yield ratio("`query`, 10,000 cached cases in turn / a JSON echo", ours, echo, most=2)


def _talk(command: list[str], lines: list[str]) -> Timed:
    started, replies, pipe = time.perf_counter(), [], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:
        assert process.stdin
        assert process.stdout
        for line in lines:
            process.stdin.write(line)
            replies.append(json.loads(process.stdout.readline()))
    return Timed(time.perf_counter() - started, replies)


def labels(bench: Bench) -> Iterator[Row]:
    """A table with lengths, and its arrays."""

    def table(n: int, total: int, length: bool) -> Table:
        with Solver(cache=False) as solver:
            return solver.table(n, total, length=length)

    full, plain = race(partial(table, 28, 300, True), partial(table, 28, 300, False))
    with Solver(cache=False) as solver:
        agree("(28, 300)", full.value.plies(0), solver.solve(28, 300, length=True).plies)
    yield ratio("`table(28, 300)`: with lengths / without", full, plain, most=20)
    yield Row("the same, by size", "", full.value.bytes / plain.value.bytes, most=6)
    small, masks = table(24, 200, True), np.random.default_rng(24).integers(2**24, size=10**6)
    methods = small.wins, small.winning_masks, small.plies
    wins, winning, plies = race(*(partial(method, masks) for method in methods))
    agree(
        "the labels", *(a.tobytes() for a in (wins.value, winning.value > 0, plies.value % 2 > 0))
    )
    work = "a million positions at n=24"
    yield ratio(f"{work}: `winning_masks` / `wins`", winning, wins, most=20)
    yield ratio("the same: `plies` / `wins`", plies, wins, most=8)
