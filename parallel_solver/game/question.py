"""A question about a game, as a user asks it."""

from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.game.pool import MAX_LISTED, Pool
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import items, whole


class Deadline(NamedTuple):
    """One player must win within `plies` moves, and the other wins by lasting longer.

    `plies` is always a length at which the rule lets the player in a hurry win.
    """

    plies: int
    mover_hurries: bool


class Question(NamedTuple):
    """A game that is not over yet, and what the user wants to know about it."""

    pool: Pool
    total: int
    used: tuple[int, ...] = ()
    rule: Rule = Rule.REACH
    all_moves: bool = False
    length: bool = False
    deadline: Deadline | None = None  # set only in the steps that find a game's length

    @property
    def remaining(self) -> int:
        """How far the sum still is from the total."""
        return self.total - sum(self.used)


def ask(
    pool: Any,
    total: Any,
    used: Any = (),
    rule: Any = Rule.REACH,
    all_moves: bool = False,
    length: bool = False,
) -> Question:
    """Validate a user's arguments."""
    pool, total, rule = Pool.of(pool), whole(total, "total", 0), Rule.of(rule)
    if type(used) not in (tuple, list) or set(map(type, used)) - {int} or min(used, default=1) < 1:
        listed = islice(items(used, "used", "a list of whole numbers"), MAX_LISTED + 1)
        used = [whole(number, "each used number", 1) for number in listed]
    used = tuple(used)
    question = Question(pool, total, used, rule, all_moves, length)
    if used:
        _check_used(question)
    return question


def _check_used(question: Question) -> None:
    pool, total, used, rule = question[:4]
    if len(used) > MAX_LISTED:
        raise InputError(f"used lists more than {MAX_LISTED:,} numbers, which is the limit")
    plainly_valid = pool.standard and max(used) <= pool.size and len(set(used)) == len(used)
    for number, times in () if plainly_valid else Counter(used).items():
        copies = pool.numbers.count(number)
        if not copies:
            raise InputError(
                f"the used number {whole(number, 'each used number', 1)} is not in the pool {pool}"
            )
        if times > copies and not rule.reuses:
            raise InputError(f"{number} is used {times} times, but the pool {pool} has {copies}")
    if sum(used) >= total:
        raise InputError(
            f"the game is already over: the used numbers sum to {sum(used)}, "
            f"and the total is {total}"
        )
    if len(used) == pool.size and not rule.reuses:
        raise InputError(f"the game is already over: every number of the pool {pool} is used")
