"""Validates the cases that are given to `solve_many`."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.game.question import Question, ask
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import items, shown


def questions_of(cases: Any, rule: Any, all_moves: bool) -> tuple[Iterator[Question], int | None]:
    """Validate a user's cases as they are needed. Also gives their number, if it is known."""
    default = Rule.of(rule)

    def question(at: int, case: Any) -> Question:
        if isinstance(case, Question):  # from read_cases() or a Sweep, and so checked already
            return case._replace(all_moves=True) if all_moves and not case.all_moves else case
        try:
            if isinstance(case, Mapping) and {"n", "total"} <= set(case):
                case = case["n"], case["total"], case.get("used", ()), case.get("rule", default)
            parts = tuple(items(case, "a case", "(n, total), with optional used and rule"))
            if not 2 <= len(parts) <= 4:
                raise InputError(f"expected (n, total[, used[, rule]]), not {shown(case)}")
            pool, total, used, rule = parts + ((), default)[len(parts) - 2 :]
            return ask(pool, total, used, rule, all_moves)
        except InputError as error:
            raise InputError(f"cases[{at}]: {error}") from None

    listed = items(cases, "cases", "a collection of (n, total) pairs")
    count = len(cases) if isinstance(cases, Sized) else None
    return (question(at, case) for at, case in enumerate(listed)), count
