"""Validates the cases that are given to `solve_many`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import lru_cache
from typing import Any

from parallel_solver.errors import InputError
from parallel_solver.game import cells
from parallel_solver.game.fields import QUESTION_FIELDS, field_of, locate
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Question, ask
from parallel_solver.game.result import Result
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import items, shown

_EXACT_FLOATS = 2**53  # a larger float may have been rounded
_POOL_NOTATION = re.compile(r"[0-9](?:[-xX]|\.\.|,[1-9][0-9]?\b)")  # but not 79,0 or 1,000

Parts = tuple[Any, Any, Any, Any]  # pool, total, used and rule


def questions_of(
    cases: Any, rule: Any, all_moves: bool, length: bool
) -> tuple[Iterator[Question], int | None]:
    """Validate a user's cases as they are needed. Also gives their number, if it is known."""
    default = Rule.of(rule)

    def question(at: int, case: Any) -> Question:
        if isinstance(case, Question):  # from a file's reader or a Sweep, which has checked it
            checked: Question = (
                case._replace(all_moves=True) if all_moves and not case.all_moves else case
            )
            return checked._replace(length=True) if length else checked
        try:
            return ask(*_parts(case, default), all_moves, length)
        except InputError as error:
            raise InputError(f"cases[{at}]: {error}") from None

    listed = items(cases, "cases", "a collection of (n, total) pairs")
    count = len(cases) if isinstance(cases, Sized) else None
    return (question(at, case) for at, case in enumerate(listed)), count


def _parts(case: Any, rule: Rule) -> Parts:
    if isinstance(case, Result):
        return Pool.parse(case.pool), case.total, case.used, case.rule
    if isinstance(case, Mapping):
        return _parts_of_mapping(case, rule)
    parts = tuple(items(case, "a case", "(n, total), with optional used and rule"))
    if not 2 <= len(parts) <= 4:
        raise InputError(f"expected (n, total[, used[, rule]]), not {shown(case)}")
    pool, total, used, rule = parts + ((), rule)[len(parts) - 2 :]
    return pool, total, used, rule


def _parts_of_mapping(case: Mapping[Any, Any], default: Rule) -> Parts:
    """Read a mapping as `batch` reads a row. Its values may be text, numbers or lists."""
    surplus = case.get(None)  # where csv.DictReader puts the cells that have no column
    if isinstance(surplus, list) and any(str(cell).strip() for cell in surplus):
        raise InputError(f"the row has more values than columns: {shown(surplus)}")
    keys = _keys(tuple(case))
    n, pool, total, used, rule = (None if key is None else _given(case[key]) for key in keys)
    if total is None or (n is None and pool is None):
        raise InputError(f"{'total' if total is None else 'n'} is missing")
    if isinstance(used, str):
        used = cells.numbers(used, "each used number")
    elif not isinstance(used, Iterable):
        used = () if used is None else (used,)  # pandas reads a cell with one move as a number
    return (
        _pool(n, pool),
        cells.number(total, "total", 0) if isinstance(total, str) else total,
        used,
        cells.rule(rule) if isinstance(rule, str) else default if rule is None else rule,
    )


@lru_cache(maxsize=64)
def _keys(keys: tuple[Any, ...]) -> tuple[str | None, ...]:
    """The key for each field. Beside the key `total`, a key such as `target` is just an extra."""
    names = [key for key in keys if isinstance(key, str)]
    names = [name for name in names if name in QUESTION_FIELDS or field_of(name) not in names]
    return tuple(None if at is None else names[at] for at in locate(names, QUESTION_FIELDS))


def _given(value: Any) -> Any:
    """None for an empty cell, NaN or pandas.NA, and an int for a float such as 79.0."""
    if isinstance(value, str):
        return value if cells.tidy(value) else None
    if isinstance(value, float):
        if value.is_integer() and abs(value) < _EXACT_FLOATS:
            return int(value)
        return None if value != value else value
    return None if type(value).__name__ == "NAType" else value


def _pool(n: Any, pool: Any) -> Pool:
    if isinstance(n, str):
        n = cells.pool(n) if _POOL_NOTATION.search(n) else cells.number(n, "n", 1)
    if pool is None:
        return Pool.of(n)
    given = cells.pool(pool) if isinstance(pool, str) else Pool.of(pool)
    if n is not None:
        named = Pool.of(n)
        if not named.standard and named != given:
            raise InputError(f"n gives the pool {named}, but pool gives {given}")
        cells.check_size(named.size, given)
    return given
