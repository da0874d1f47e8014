"""Test a conjecture against a sweep, and list its smallest counterexamples."""

import argparse
from itertools import islice

import experiment
from parallel_solver import InputError, Outcome, Result, Solver

EXAMPLE = "total % (n + 1) == 0"


def refute(solver: Solver, args: argparse.Namespace) -> None:
    """The sweep runs in order of n and total, and stops when enough are found."""

    def contradicts(result: Result) -> bool:
        try:
            predicted = eval(args.loses_when, {"n": result.n, "total": result.total})
        except Exception as error:
            raise InputError(f"cannot evaluate {args.loses_when!r}: {error}") from None
        return bool(predicted) != (result.outcome is Outcome.LOSS)

    results = experiment.decided(solver.sweep(range(1, args.max_n + 1)))
    found = list(islice(filter(contradicts, results), args.limit))
    rows = [f"{result.n},{result.total},{result.outcome}\n" for result in found]
    args.out.write_text("n,total,outcome\n" + "".join(rows))
    print(f"Conjecture: the first player loses exactly when {args.loses_when}")
    print("False. The smallest counterexamples:" if found else f"It holds up to n={args.max_n}.")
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
    parser.add_argument("--limit", type=experiment.positive, default=10, help="default: 10")
    experiment.run(refute, parser)
