"""Test a conjecture against a sweep, and list its smallest counterexamples."""

import argparse
import ast
from itertools import islice
from typing import Any

import experiment
from parallel_solver import InputError, Outcome, Pool, Result, Rule, Solver, Sweep, Totals

EXAMPLE = "total % (n + 1) == 0"
NAMES = "n, total, sum, spare, outcome, winning_moves and plies"


def values_of(result: Result) -> dict[str, Any]:
    """What each of the NAMES stands for."""
    whole = Pool.of(result.n).sum
    return {
        "n": result.n,
        "total": result.total,
        "sum": whole,
        "spare": whole - result.total,
        "outcome": result.outcome,
        "winning_moves": result.winning_moves,
        "plies": result.plies,
    }


def names_in(expression: str) -> set[str]:
    """The names that an expression uses."""
    try:
        tree = ast.parse(expression.strip(), mode="eval")
    except (SyntaxError, ValueError) as error:
        raise InputError(f"cannot evaluate {expression!r}: {error}") from None
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def refute(solver: Solver, args: argparse.Namespace) -> None:
    """The sweep runs in order of n and total, and stops when enough are found."""
    expression = args.loses_when if args.holds is None else args.holds
    names = names_in(expression)

    def contradicts(result: Result) -> bool:
        try:
            is_true = bool(eval(expression, values_of(result)))
        except Exception as error:
            case = f"n={result.n}, total={result.total}"
            raise InputError(f"cannot evaluate {expression!r} for {case}: {error}") from None
        return not is_true if args.holds else is_true != (result.outcome is Outcome.LOSS)

    def describe(result: Result) -> str:
        more = [
            f", {name}={getattr(result, name)}"
            for name in ("winning_moves", "plies")
            if name in names
        ]
        return f"n={result.n}, total={result.total} is a {result.outcome}{''.join(more)}"

    sweep = Sweep(
        range(args.min_n, args.max_n + 1),
        Totals.parse(*args.total),
        rule=args.rule,
        all_moves="winning_moves" in names,
        length="plies" in names,
    )
    if not sweep:
        raise InputError("there are no cases in this range")
    found = list(
        islice(filter(contradicts, experiment.decided(solver.solve_many(sweep))), args.limit)
    )
    rows = [(result.n, result.total, result.outcome, result.rule) for result in found]
    experiment.write_rows(args.out, ["n", "total", "outcome", "rule"], rows)
    claim = expression if args.holds else f"the first player loses exactly when {expression}"
    print(f"Conjecture: {claim}")
    if found:
        print("False. The smallest counterexamples:")
    else:
        print(
            f"It holds up to n={args.max_n}, in all {len(sweep):,} cases from n={args.min_n}. "
            "That is an observation, not a proof."
        )
    for result in found:
        print(f"  {describe(result)}")


if __name__ == "__main__":
    parser = experiment.arguments(__doc__, "counterexamples.csv", max_n=20)
    claims = parser.add_mutually_exclusive_group()
    claims.add_argument(
        "--holds", metavar="EXPRESSION", help=f"Python that must be true of every case, in {NAMES}"
    )
    claims.add_argument(
        "--loses-when",
        default=EXAMPLE,
        metavar="EXPRESSION",
        help="the same, but true exactly of the losses; default: n+1 divides the total",
    )
    rules = [rule.value for rule in Rule]
    parser.add_argument("--rule", choices=rules, default="reach", help="default: reach")
    parser.add_argument("--min-n", type=experiment.positive, default=1, help="default: 1")
    parser.add_argument(
        "--total", action="append", default=[], help="as for sweep, such as 2n+1; default: all"
    )
    parser.add_argument("--limit", type=experiment.positive, default=10, help="default: 10")
    experiment.run(refute, parser)
