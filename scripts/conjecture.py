"""Test a conjecture against a sweep, and list its smallest counterexamples."""

import argparse
import ast
import builtins
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn, Self

import experiment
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

EXAMPLE = "total % (n + 1) == 0"
FACTS = "outcome", "winning_moves", "plies", "grundy"  # of a case, each computed only if it is used
NAMES = "n", "pool", "total", "sum", "spare", *FACTS, "math", "solve"
OUTCOMES = "win", "loss", "draw"
REFUTED = 1  # the exit code


class Moves(tuple[int, ...]):
    """Winning moves, which equal a list or a set of the same moves as they do a tuple."""

    def __eq__(self, other: Any) -> bool:
        if isinstance(other, set | frozenset):
            return set(self) == other
        return tuple(self) == tuple(other)  # a single number raises TypeError, as it should

    def __ne__(self, other: Any) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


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


def names_in(expression: str) -> set[str]:
    """The names and attributes that an expression uses. Raises InputError for a typo."""
    try:
        nodes = list(ast.walk(ast.parse(expression.strip(), mode="eval")))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"cannot evaluate {expression!r}: {error}") from None
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    for name in sorted({name.id for name in names} - {*NAMES, *own, *dir(builtins)}):
        raise InputError(f"cannot evaluate {expression!r}: {name} is none of {', '.join(NAMES)}")
    for value in compared_with_outcomes(nodes):
        if value not in (*OUTCOMES, "unknown"):
            raise InputError(
                f"{value!r} is no outcome; write one of {', '.join(map(repr, OUTCOMES))}"
            )
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return {name.id for name in names} | attributes


def compared_with_outcomes(nodes: list[ast.AST]) -> Iterator[object]:
    """The constants in comparisons such as `outcome != "lose"` or `solve(n, 9) in {"lose"}`."""
    for node in nodes:
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        waiting = sides if any(map(is_outcome, sides)) else []
        while waiting:
            match waiting.pop():
                case ast.Constant(value):
                    yield value
                case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                    waiting += items
                case ast.IfExp(_, if_true, if_false):
                    waiting += if_true, if_false


def is_outcome(node: ast.expr) -> bool:
    match node:
        case ast.Name("outcome") | ast.Attribute(_, "outcome") | ast.Call(ast.Name("solve")):
            return True
        case ast.Call(ast.Name("str"), [inner]) | ast.Attribute(inner, "value"):
            return is_outcome(inner)
    return False


def refute(solver: Solver, args: argparse.Namespace) -> int:
    """The sweep runs in order of pool and total, and stops when enough are found."""
    expression = (args.loses_when if args.holds is None else args.holds).strip()
    names = names_in(expression)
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
        return f"{f'pool={result.pool}' if args.pool else f'n={result.n}'}, total={result.total}"

    def contradicts(result: Result) -> bool:
        try:
            is_true = bool(eval(expression, values_of(result)))
        except LimitError:
            raise
        except Exception as error:
            raise InputError(
                f"cannot evaluate {expression!r} for {case_of(result)}: {error}"
            ) from None
        return not is_true if args.holds else is_true != (result.outcome is Outcome.LOSS)

    def describe(result: Result) -> str:
        values = values_of(result)
        more = [f", {fact}={values[fact]}" for fact in FACTS[1:] if fact in names]
        return f"{case_of(result)} is a {result.outcome}{''.join(more)}"

    pools = [Pool.parse(text) for text in args.pool] or range(args.min_n, args.max_n + 1)
    sweep = Sweep(pools, Totals.parse(*args.total), rule=args.rule, **wanted)
    if not sweep:
        raise InputError("there are no cases in this range")
    found = list(islice(filter(contradicts, solver.solve_many(sweep)), args.limit))
    columns = ["n", "total", "outcome", "rule"]
    rows: list[list[object]] = [[r.n, r.total, r.outcome, r.rule] for r in found]
    if args.pool:  # in brackets, as in a result file, so that a spreadsheet makes no date of it
        columns.append("pool")
        for row, result in zip(rows, found, strict=True):
            row.append(result.pool if result.pool.isdigit() else f"[{result.pool}]")
    experiment.write_rows(args.out, columns, rows)
    claim = expression if args.holds else f"the first player loses exactly when {expression}"
    print(f"Conjecture: {claim}")
    if found:
        print("False. The smallest counterexamples:", *map(describe, found), sep="\n  ")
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
        metavar="EXPRESSION",
        help=f"Python that must be true of every case, in {', '.join(NAMES)}",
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
        "--pool", action="append", default=[], help="such as 1-6x4, in place of the range of n"
    )
    parser.add_argument(
        "--total", action="append", default=[], help="as for sweep, such as 2n+1; default: all"
    )
    parser.add_argument("--limit", type=experiment.positive, default=10, help="default: 10")
    experiment.run(refute, parser)
