"""Finds, for each n, the totals that are answered within a time limit, for docs/limits.md.

    scripts/run scripts/answered_totals.py 40 50 64 100 1000

It works inwards from both ends of the totals, with default options and no cache. Each direction
stops at its first `unknown`, so a total in between may well be answered too.
"""

import argparse
from collections.abc import Iterable

from parallel_solver import Outcome, Solver


def last_answered(solver: Solver, n: int, totals: Iterable[int]) -> int | None:
    """The last of the totals before the first that is `unknown`."""
    last = None
    for total in totals:
        if solver.solve(n, total).outcome is Outcome.UNKNOWN:
            break
        last = total
    return last


def main() -> None:
    """Print a row of the table for each n."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("n", type=int, nargs="+")
    parser.add_argument("--seconds", type=float, default=60, help="the limit for one total")
    parser.add_argument("--step", type=int, default=1, help="try only every so many totals")
    parser.add_argument("--jobs", type=int, help="the number of workers")
    args = parser.parse_args()
    print("| n | Every total up to | Every total from | The pool's sum |\n" + "| --- " * 4 + "|")
    with Solver(cache=False, timeout=args.seconds, n_jobs=args.jobs) as solver:
        for n in args.n:
            whole = n * (n + 1) // 2
            low = last_answered(solver, n, range(1, whole + 1, args.step)) or 0
            high = last_answered(solver, n, range(whole, low, -args.step)) or whole
            print(f"| {n:,} | {low:,} | {high:,} | {whole:,} |", flush=True)


if __name__ == "__main__":
    main()
