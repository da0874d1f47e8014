"""Write random positions of one game with their outcomes, as a data set to train a model on."""

import argparse

import numpy as np

import experiment
from parallel_solver import InputError, Solver

MOST_DRAWS = 100  # rounds of drawing, before unfinished positions count as too rare


def label(solver: Solver, args: argparse.Namespace) -> None:
    """Draw distinct unfinished positions, with every depth equally likely, and look them up."""
    chance, numbers = np.random.default_rng(args.seed), np.arange(1, args.n + 1)
    with solver.table(args.n, args.total) as table:
        depths, used = len(table.count_by_depth()), np.zeros((0, args.n), bool)
        for _ in range(MOST_DRAWS):
            order = chance.permuted(np.tile(numbers, (args.count, 1)), axis=1)
            drawn = order <= chance.integers(depths, size=(args.count, 1))
            used = np.unique(np.vstack([used, drawn[drawn @ numbers < args.total]]), axis=0)
            if len(used) >= args.count:
                break
        else:
            raise InputError(f"found only {len(used):,} different positions; lower --count")
        used = chance.permutation(used)[: args.count]
        wins = table.wins(used @ (1 << np.arange(args.n, dtype=np.uint64)))
    header = ",".join([*(f"used_{number}" for number in numbers), "remaining", "wins"])
    rows = np.column_stack([used, args.total - used @ numbers, wins])
    np.savetxt(args.out, rows, "%d", ",", header=header, comments="")
    print(f"{args.count:,} positions, of which the player to move wins {wins.mean():.1%}")


if __name__ == "__main__":
    parser = experiment.arguments(__doc__, "positions.csv")
    parser.add_argument("--n", type=experiment.positive, default=24, help="default: 24")
    parser.add_argument("--total", type=experiment.positive, default=200, help="default: 200")
    parser.add_argument(
        "--count", type=experiment.positive, default=100_000, help="default: 100000"
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    experiment.run(label, parser)
