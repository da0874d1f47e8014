"""A sweep with a time budget, a solver in a service, `query`, review, play, and labels."""

import csv
import io
import json
import random
import statistics
import subprocess
import sys
import time
from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, chain, cycle

import numpy as np

from bench.harness import Bench, Row, Timed, agree, duration, medians, race, ratio, won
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
    yield Row(f"{work}: seconds", "", first.seconds)
    yield Row("the same: complete up to this n", "", min(unknown) - 1)
    measured = f"{len(unknown):,} - {len(still_unknown):,}"
    yield Row("cases that a second run adds", measured, len(unknown) - len(still_unknown))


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
    yield ratio("median small solve: beside (35, 471) / on an idle solver", busy, idle)
    work = f"milliseconds for the slowest of those {len(beside):,}"
    yield Row(work, "", max(beside) * 1000)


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
    yield ratio("`query`, 10,000 cached cases in turn / a JSON echo", ours, echo)


def query_threads(bench: Bench) -> Iterator[Row]:
    """Small requests behind a large one."""
    requests = "36 470\n" + "".join(f"18 {total}\n" for total in range(60, 160))
    line = [*COMMAND, "query", "--threads", "4", "--quiet", bench.new_cache()]
    replies = subprocess.check_output(line, input=requests, text=True).splitlines()
    sizes = [json.loads(reply)["n"] for reply in replies]
    agree("the replies", sorted(sizes), [18] * 100 + [36])
    yield Row(
        "`query --threads 4`: of 100 small replies, before that for n=36", "", sizes.index(36)
    )


def review(bench: Bench) -> Iterator[Row]:
    """Random games, against all moves of the same positions. Each run has an empty cache."""
    chance = random.Random(24)
    games = []
    for _ in range(1000):
        moves = chance.sample(range(1, 25), 24)
        games.append(moves[: bisect_left(list(accumulate(moves)), 200) + 1])
    cases = [(24, 200, game[:at]) for game in games for at in range(len(game))]

    def by_review() -> list[bool]:
        with Solver(bench.new_folder()) as solver:
            return [m.verdict == "winning" for game in games for m in solver.review(24, 200, game)]

    def by_solve_many() -> list[bool]:
        with Solver(bench.new_folder()) as solver:
            played = zip(chain(*games), solver.solve_many(cases, all_moves=True), strict=True)
            return [move in (result.winning_moves or ()) for move, result in played]

    reviewed, solved = race(by_review, by_solve_many)
    agree("the games", reviewed.value, solved.value)
    yield ratio(
        "`review`, 1,000 games of (24, 200) / `solve_many` with all moves", reviewed, solved
    )


def play(bench: Bench) -> Iterator[Row]:
    """The wait for each reply in a game that only a proof decides."""
    line = [*COMMAND, "play", "1000", "500000", bench.new_cache()]
    pipe = subprocess.PIPE
    left = list(range(1, 1001))
    waits = []
    chance = random.Random(1000)
    with subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:
        assert process.stdin
        assert process.stdout
        for said in process.stdout:
            if said.startswith("Sum:"):
                process.stdin.write(f"{left.pop(chance.randrange(len(left)))}\n")
                asked = time.perf_counter()
            elif said.startswith("I pick"):
                waits.append(time.perf_counter() - asked)
                left.remove(int(said[7:-2]))
    agree("the winner", said.endswith("I win.\n"), True)
    measured = f"the median of {len(waits)} is {duration(statistics.median(waits))}"
    yield Row("`play 1000 500000`: milliseconds for the slowest move", measured, max(waits) * 1000)


def _talk(command: list[str], lines: list[str]) -> Timed:
    started = time.perf_counter()
    replies = []
    pipe = subprocess.PIPE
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
    yield ratio("`table(28, 300)`: with lengths / without", full, plain)
    yield Row("the same, by size", "", full.value.bytes / plain.value.bytes)
    small = table(24, 200, True)
    masks = np.random.default_rng(24).integers(2**24, size=10**6)
    methods = small.wins, small.winning_masks, small.plies
    wins, winning, plies = race(*(partial(method, masks) for method in methods))
    agree(
        "the labels", *(a.tobytes() for a in (wins.value, winning.value > 0, plies.value % 2 > 0))
    )
    work = "a million positions at n=24"
    yield ratio(f"{work}: `winning_masks` / `wins`", winning, wins)
    yield ratio("the same: `plies` / `wins`", plies, wins)
