"""Test a conjecture against a sweep, and list its smallest counterexamples."""

import argparse
from itertools import islice

import experiment
from parallel_solver import InputError, Outcome, Result, Solver, Sweep, Totals

EXAMPLE = "total % (n + 1) == 0"


def refute(solver: Solver, args: argparse.Namespace) -> None:
    """The sweep runs in order of n and total, and stops when enough are found."""

    def contradicts(result: Result) -> bool:
        try:
            predicted = eval(args.loses_when, {"n": result.n, "total": result.total})
        except Exception as error:
            raise InputError(f"cannot evaluate {args.loses_when!r}: {error}") from None
        return bool(predicted) != (result.outcome is Outcome.LOSS)

    sweep = Sweep(range(args.min_n, args.max_n + 1), Totals.parse(*args.total))
    if not sweep:
        raise InputError("there are no cases in this range")
    found = list(
        islice(filter(contradicts, experiment.decided(solver.solve_many(sweep))), args.limit)
    )
    rows = [f"{result.n},{result.total},{result.outcome}\n" for result in found]
    args.out.write_text("n,total,outcome\n" + "".join(rows))
    print(f"Conjecture: the first player loses exactly when {args.loses_when}")
    if found:
        print("False. The smallest counterexamples:")
    else:
        print(
            f"It holds up to n={args.max_n}, in all {len(sweep):,} cases from n={args.min_n}. "
            "That is an observation, not a proof."
        )
    for result in found:
        print(f"  n={result.n}, total={result.total} is a {result.outcome}")


if __name__ == "__main__":
    parser = experiment.arguments(__doc__, "counterexamples.csv", max_n=20)
    parser.add_argument(
        "--loses-when",
        default=EXAMPLE,
        metavar="EXPRESSION",
        help="Python in n and total; default: n+1 divides the total",
    )
    parser.add_argument("--min-n", type=experiment.positive, default=1, help="default: 1")
    parser.add_argument(
        "--total", action="append", default=[], help="as for sweep, such as 2n+1; default: all"
    )
    parser.add_argument("--limit", type=experiment.positive, default=10, help="default: 10")
    experiment.run(refute, parser)
