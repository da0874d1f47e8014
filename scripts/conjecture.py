"""Test a conjecture against a sweep, and list its smallest counterexamples."""

import argparse
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn, Self

import experiment
from expression import Expression, Moves
from parallel_solver import (
    InputError,
    LimitError,
    Outcome,
    Pool,
    Result,
    Rule,
    Solver,
    Sweep,
    Totals,
)
from parallel_solver.files.writers import pool_cell

EXAMPLE = "total % (n + 1) == 0"
FACTS = "outcome", "winning_moves", "plies", "grundy"  # of a case, each computed only if it is used
NAMES = "n", "pool", "total", "sum", "spare", *FACTS, "math", "solve"
REFUTED = 1  # the exit code


class Solved(str):
    """What `solve` gives in an expression: an outcome, with the FACTS as its attributes."""

    _solver: Solver
    _result: Result

    @classmethod
    def of(cls, solver: Solver, result: Result) -> Self:
        (result,) = experiment.decided([result])
        solved = cls(result.outcome)
        solved._solver = solver
        solved._result = result
        return solved

    @property
    def outcome(self) -> Outcome:
        return self._result.outcome

    @property
    def winning_moves(self) -> Moves:
        return Moves(self._result.winning_moves or ())

    @property
    def plies(self) -> int | None:
        return self._result.plies

    @property
    def grundy(self) -> int:
        """The value of the opening."""
        result = self._result
        values = self._solver.grundy(result.pool, result.total, result.rule)
        return int(values[result.total if Rule(result.rule).reuses else 0])

    def __bool__(self) -> NoReturn:
        raise TypeError('solve(...) has no truth value; compare it with "win"')


def refute(solver: Solver, args: argparse.Namespace) -> int:
    """The sweep runs in order of pool and total, and stops when enough are found."""
    text, *others = args.holds or args.loses_when or [EXAMPLE]
    if others:
        raise InputError("give one conjecture at a time, or join them with `and`")
    expression = Expression(text.strip(), NAMES)
    names = expression.names
    wanted: dict[str, Any] = {"all_moves": "winning_moves" in names, "length": "plies" in names}

    def solve(n: Any, total: int, rule: Any = args.rule) -> Solved:
        return Solved.of(solver, solver.solve(n, total, rule=rule, **wanted))

    def values_of(result: Result) -> dict[str, Any]:
        pool = Pool.parse(result.pool)
        solved = Solved.of(solver, result)
        return {
            "n": result.n,
            "pool": pool,
            "total": result.total,
            "sum": pool.sum,
            "spare": pool.sum - result.total,
            **{fact: getattr(solved, fact) for fact in FACTS if fact in names},
            "math": math,
            "solve": solve,
        }

    def case_of(result: Result) -> str:
        pool = f"pool={result.pool}" if args.pool else f"n={result.n}"
        return f"{pool}, total={result.total}"

    def counterexamples(sweep: Sweep) -> Iterator[tuple[Result, str]]:
        """Each with its description."""
        for result in solver.solve_many(sweep):
            try:
                values = values_of(result)
                is_true = expression.is_true(values)
            except LimitError:
                raise
            except Exception as error:
                case = case_of(result)
                raise InputError(f"cannot evaluate {text!r} for {case}: {error}") from None
            must_be_true = bool(args.holds) or result.outcome is Outcome.LOSS
            if is_true != must_be_true:
                yield result, describe(result, values)

    def describe(result: Result, values: dict[str, Any]) -> str:
        more = [f", {fact}={values[fact]}" for fact in FACTS[1:] if fact in names]
        return f"{case_of(result)} is a {result.outcome}{''.join(more)}"

    pools = [Pool.parse(text) for text in args.pool] or range(args.min_n, args.max_n + 1)
    sweep = Sweep(pools, Totals.parse(*args.total), rule=args.rule, **wanted)
    if not sweep:
        raise InputError("there are no cases in this range")
    found = list(islice(counterexamples(sweep), args.limit))
    columns = ["n", "total", "outcome", "rule"]
    rows: list[list[object]] = [[r.n, r.total, r.outcome, r.rule] for r, _ in found]
    if args.pool:
        columns.append("pool")
        for row, (result, _) in zip(rows, found, strict=True):
            row.append(pool_cell(result.pool))
    experiment.write_rows(args.out, columns, rows)
    claim = text if args.holds else f"the first player loses exactly when {text}"
    print(f"Conjecture: {claim}")
    if found:
        print("False. The smallest counterexamples:", *(said for _, said in found), sep="\n  ")
        return REFUTED
    cases = f"in all {len(sweep):,} cases"
    extent = cases if args.pool else f"up to n={args.max_n}, {cases} from n={args.min_n}"
    print(f"It holds {extent}. That is an observation, not a proof.")
    return 0


if __name__ == "__main__":
    parser = experiment.arguments(__doc__, "counterexamples.csv", max_n=20)
    claims = parser.add_mutually_exclusive_group()
    claims.add_argument(
        "--holds",
        action="append",
        metavar="EXPRESSION",
        help=f"Python that must be true of every case, in {', '.join(NAMES)}",
    )
    claims.add_argument(
        "--loses-when",
        action="append",
        metavar="EXPRESSION",
        help="the same, but true exactly of the losses; default: n+1 divides the total",
    )
    rules = [rule.value for rule in Rule]
    parser.add_argument("--rule", choices=rules, default="reach", help="default: reach")
    parser.add_argument("--min-n", type=experiment.positive, default=1, help="default: 1")
    parser.add_argument(
        "--pool", action="append", default=[], help="such as 1-6x4, in place of the range of n"
    )
    parser.add_argument(
        "--total", action="append", default=[], help="as for sweep, such as 2n+1; default: all"
    )
    parser.add_argument("--limit", type=experiment.positive, default=10, help="default: 10")
    experiment.run(refute, parser)
