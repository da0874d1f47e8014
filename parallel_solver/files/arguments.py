"""Validates the cases that are given to `solve_many`."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.game.question import Question, make_question
from parallel_solver.game.result import Result
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import quoted, require_iterable


def questions_of(
    cases: Any, rule: Any, all_moves: bool, length: bool
) -> tuple[Iterator[Question], int | None]:
    """Validate a user's cases as they are needed. Also gives their number, if it is known."""
    listed = require_iterable(cases, "cases", "a collection of (n, total) pairs")
    count = len(cases) if isinstance(cases, Sized) else None
    return _questions(listed, Rule.of(rule), all_moves, length), count


def _questions(
    cases: Iterator[Any], rule: Rule, all_moves: bool, length: bool
) -> Iterator[Question]:
    for at, case in enumerate(cases):
        try:
            question = _question(case, rule)
        except InputError as error:
            error.args = (f"cases[{at}]: {error}",)  # a GameOverError stays one
            raise
        if all_moves or length:
            game = question.game
            used = question.used
            question = Question(
                game, used, all_moves or question.all_moves, length or question.length
            )
        yield question


def _question(case: Any, rule: Rule) -> Question:
    if isinstance(case, Question):  # from a file's reader or a Sweep, which has checked it
        return case
    if type(case) is tuple:
        parts = case
    elif isinstance(case, Result):
        parts = case.pool, case.total, case.used, case.rule
    elif (named := _by_name(case)) is not None:
        from parallel_solver.files.roles import question_of_mapping  # a sweep needs none of it

        return question_of_mapping(named, rule)
    else:
        parts = tuple(require_iterable(case, "a case", "(n, total), with optional used and rule"))
    if not 2 <= len(parts) <= 4:
        raise InputError(f"expected (n, total[, used[, rule]]), not {quoted(case)}")
    return make_question(*parts, *((), rule)[len(parts) - 2 :])


def _by_name(case: Any) -> Mapping[Any, Any] | None:
    """A mapping, or a row with the names of a case: a named tuple, or one of pandas or NumPy."""
    if isinstance(case, Mapping):
        return case
    names = getattr(case, "_fields", None) or getattr(getattr(case, "dtype", None), "names", None)
    if hasattr(case, "keys"):
        names = list(case.keys())
    if not names:
        return None
    from parallel_solver.files.names import input_among, names_a_case

    texts = list(map(str, names))
    return (
        dict(zip(names, case, strict=True)) if names_a_case(texts) or input_among(texts) else None
    )
