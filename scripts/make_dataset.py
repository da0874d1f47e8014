"""Write random positions of one game with their labels, as a data set to train a model on."""

import argparse
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

import experiment
from parallel_solver import InputError, LimitError, Rule, Solver, Table
from parallel_solver.files.output import binary_output, format_for
from parallel_solver.files.writers import RESULT_FORMATS

FORMATS = (*RESULT_FORMATS, "npz")
MOST_PER_KEPT = 100  # positions that are drawn for each one that lasts long enough


def draw(table: Table, args: argparse.Namespace) -> NDArray[np.uint64]:
    """Take larger samples until enough of their positions last --min-plies."""
    count: int = args.count
    masks = table.sample(count, args.seed, args.part)
    with suppress(InputError, LimitError):  # there is no larger sample
        while len(masks) <= MOST_PER_KEPT * count + 10_000:
            kept = masks[table.plies(masks) >= args.min_plies]
            if len(kept) >= count:
                return np.asarray(kept[:count])
            size = math.ceil(len(masks) * (count + math.sqrt(count)) / max(len(kept), count / 10))
            masks = table.sample(size, args.seed, args.part)
    raise InputError(f"too few positions last {args.min_plies} plies; lower --min-plies or --count")


def label(table: Table, masks: NDArray[np.uint64]) -> dict[str, Any]:
    """An array for each label, in the order of the columns."""
    bits = np.uint64(1) << np.arange(table.pool.size, dtype=np.uint64)
    used = masks[:, None] & bits != 0
    return {
        "used": used,
        "remaining": table.total - used @ np.array(table.pool.numbers),
        "wins": table.wins(masks),
        "plies": table.plies(masks),
        "winning": table.winning_masks(masks)[:, None] & bits != 0,
    }


def column_names(prefix: str, numbers: Sequence[int]) -> Iterator[str]:
    copies = Counter[int]()
    for number in numbers:
        copies[number] += 1
        yield f"{prefix}_{number}" + (f"_{copies[number]}" if copies[number] > 1 else "")


def write_dataset(solver: Solver, args: argparse.Namespace) -> None:
    with solver.table(args.n, args.total, args.rule, length=True) as table:
        masks = draw(table, args)
        numbers = table.pool.numbers
        labels = label(table, masks)
    if re.fullmatch(r"[0-9]+(-|\.\.)[0-9]+", args.n) and not table.pool.standard:
        print(
            f"note: {args.n} is one pool of {len(numbers)} numbers, not a range of n",
            file=sys.stderr,
        )
    if args.total > sum(numbers):
        print(f"warning: every position is a draw, as --total is {args.total}", file=sys.stderr)
    if format_for(args.out, FORMATS) == "npz":
        with binary_output(str(args.out)) as file:
            np.savez_compressed(file, numbers=numbers, masks=masks, **labels)
    else:
        names = [*column_names("used", numbers), "remaining", "wins", "plies"]
        names += column_names("winning", numbers)
        rows = np.column_stack(list(labels.values()))
        experiment.write_rows(args.out, names, map(np.ndarray.tolist, rows))
    print(f"{args.count:,} positions, of which the player to move wins {labels['wins'].mean():.1%}")


if __name__ == "__main__":
    parser = experiment.arguments(__doc__, "positions.csv")
    parser.add_argument(
        "--n", "--pool", default="24", help="n, or a pool such as 1-6x4; default: 24"
    )
    rules = [rule.value for rule in Rule if not rule.reuses]
    parser.add_argument("--rule", choices=rules, default="reach", help="default: reach")
    parser.add_argument("--total", type=experiment.positive, default=200, help="default: 200")
    parser.add_argument(
        "--count", type=experiment.positive, default=100_000, help="default: 100000"
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--part", choices=["train", "test"], help="draw from one of two parts that never meet"
    )
    parser.add_argument(
        "--min-plies",
        type=experiment.positive,
        default=1,
        help="leave out the positions that end sooner under best play; default: 1",
    )
    experiment.run(write_dataset, parser, FORMATS)
