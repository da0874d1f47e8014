"""The rules of the game, and a question about it as a user asks it."""

from collections import Counter
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple, Self

from parallel_solver.errors import InputError
from parallel_solver.game.pool import MAX_LISTED, Pool
from parallel_solver.game.values import items, shown, whole


class Rule(StrEnum):
    """What happens to the player who brings the sum to the total, or past it."""

    hit_wins: bool
    pass_wins: bool
    reuses: bool
    summary: str

    REACH = "reach", True, True, False, "reaching or passing it wins"
    EXACT = "exact", True, False, False, "hitting it wins, passing it loses"
    MISERE = "misere", False, False, False, "reaching or passing it loses"
    REUSE = "reuse", True, True, True, "reaching or passing it wins, and numbers may repeat"

    def __new__(cls, name: str, *traits: Any) -> Self:
        rule = str.__new__(cls, name)
        rule._value_ = name
        rule.hit_wins, rule.pass_wins, rule.reuses, rule.summary = traits
        return rule

    @classmethod
    def of(cls, name: Any) -> Self:
        """The rule of this name."""
        try:
            return cls(name)
        except ValueError:
            raise InputError(f"rule must be one of {', '.join(cls)}, not {shown(name)}") from None

    def verdict(self, move: int, remaining: int) -> bool | None:
        """Whether a move that ends the game wins it. None for a move that does not end it."""
        if move < remaining:
            return None
        return self.hit_wins if move == remaining else self.pass_wins


class Question(NamedTuple):
    """A game that is not over yet, and what is wanted to be known about it."""

    pool: Pool
    total: int
    used: tuple[int, ...] = ()
    rule: Rule = Rule.REACH
    all_moves: bool = False
    length: bool = False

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
    listed = islice(items(used, "used", "a list of whole numbers"), MAX_LISTED + 1)
    used = tuple(whole(number, "each used number", 1) for number in listed)
    question = Question(pool, total, used, rule, all_moves, length)
    if used:
        _check_used(question)
    return question


def _check_used(question: Question) -> None:
    pool, total, used, rule = question[:4]
    if len(used) > MAX_LISTED:
        raise InputError(f"used lists more than {MAX_LISTED:,} numbers, which is the limit")
    for number, times in Counter(used).items():
        copies = pool.numbers.count(number)
        if not copies:
            raise InputError(f"the used number {number} is not in the pool {pool}")
        if times > copies and not rule.reuses:
            raise InputError(f"{number} is used {times} times, but the pool {pool} has {copies}")
    if sum(used) >= total:
        raise InputError(
            f"the game is already over: the used numbers sum to {sum(used)}, "
            f"and the total is {total}"
        )
    if len(used) == pool.size and not rule.reuses:
        raise InputError(f"the game is already over: every number of the pool {pool} is used")
