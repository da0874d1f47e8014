"""Generate a test set for LeetCode 464, half true and half false, with hard cases in both."""

import argparse
import random
from collections import defaultdict
from itertools import chain, zip_longest

import experiment
from parallel_solver import InputError, Outcome, Result, Solver


def kind_of(result: Result, max_n: int) -> str:
    """What a case tests."""
    n = result.n
    total = result.total
    if result.outcome is Outcome.DRAW:
        return "unreachable"
    if total <= n + 1 or total == n * (n + 1) // 2:
        return "edge"
    # The longest searches: a large pool, a long game, and at most one move that wins.
    if n >= max_n - 2 and 4 * total > n * (n + 1) and len(result.winning_moves or ()) <= 1:
        return "hard"
    divisible = total % (n + 1) == 0
    return "defeats a shortcut" if divisible != (result.outcome is Outcome.LOSS) else "ordinary"


def generate(solver: Solver, args: argparse.Namespace) -> None:
    """For each answer, draw from every kind in turn."""
    chance = random.Random(args.seed)
    kinds: dict[bool, dict[str, list[tuple[int, int, str]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    results = solver.sweep(range(1, args.max_n + 1), range(args.max_total + 1), all_moves=True)
    for result in experiment.decided(results):
        kind = kind_of(result, args.max_n)
        kinds[result.outcome is Outcome.WIN][kind].append((result.n, result.total, kind))
    rows = []
    for wins, wanted in (True, (args.count + 1) // 2), (False, args.count // 2):
        groups = sorted(kinds[wins].items(), key=lambda item: item[0] != "hard")
        shuffled = [chance.sample(cases, len(cases)) for _, cases in groups]
        drawn = [case for case in chain(*zip_longest(*shuffled)) if case][:wanted]
        if len(drawn) < wanted:
            raise InputError(f"only {len(drawn)} cases in range are {wins}; lower --count")
        rows += [(n, total, str(wins).lower(), kind) for n, total, kind in drawn]
    chance.shuffle(rows)
    names = ["maxChoosableInteger", "desiredTotal", "expected", "kind"]
    experiment.write_rows(args.out, names, rows)


if __name__ == "__main__":
    parser = experiment.arguments(__doc__, "test-set.csv", max_n=20)
    parser.add_argument("--max-total", type=experiment.positive, default=300, help="default: 300")
    parser.add_argument("--count", type=experiment.positive, default=100, help="default: 100")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    experiment.run(generate, parser)
