"""A game, and a question about it as a user asks it."""

from collections import Counter
from itertools import accumulate, islice
from typing import Any, Literal, NamedTuple

from parallel_solver.errors import GameOverError, InputError
from parallel_solver.game.pool import MAX_LISTED, Pool
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import case_name, require_int, require_iterable


class Game(NamedTuple):
    """The numbers, how the game ends, and the total that ends it."""

    pool: Pool
    rule: Rule
    total: int

    def __str__(self) -> str:
        return case_name(self.pool, self.total, self.rule)


class MoveLimit(NamedTuple):
    """One player must win within `plies` moves, and the other wins by lasting longer.

    `plies` is always a length at which the rule lets the player in a hurry win.
    """

    plies: int
    mover_hurries: bool


class Question(NamedTuple):
    """A game that is not over yet, and what the user wants to know about it."""

    game: Game
    used: tuple[int, ...] = ()
    all_moves: bool = False
    length: bool = False
    move_limit: MoveLimit | None = None  # set only in the steps that find a game's length

    @property
    def pool(self) -> Pool:
        return self.game.pool

    @property
    def rule(self) -> Rule:
        return self.game.rule

    @property
    def total(self) -> int:
        return self.game.total

    @property
    def remaining(self) -> int:
        """How far the sum still is from the total."""
        return self.game.total - sum(self.used)

    @property
    def gone(self) -> tuple[int, ...]:
        """The numbers that have left the pool: the used ones, unless they may be picked again."""
        return () if self.rule.reuses else self.used

    def allows(self, move: int) -> bool:
        """Whether a number can still be picked."""
        return self.pool.numbers.count(move) > self.gone.count(move)


def make_question(
    pool: Any,
    total: Any,
    used: Any = (),
    rule: Any = Rule.REACH,
    all_moves: bool = False,
    length: bool = False,
) -> Question:
    """Validate a user's arguments. Raises InputError."""
    pool = Pool.of(pool)
    total = require_int(total, "total", 0)
    game = Game(pool, Rule.of(rule), total)
    used = _whole_numbers(used)
    if used:
        _check_used(game, used)
    return Question(game, used, all_moves, length)


def _whole_numbers(used: Any) -> tuple[int, ...]:
    if type(used) in (tuple, list) and set(map(type, used)) <= {int} and min(used, default=1) > 0:
        return tuple(used)
    listed = islice(require_iterable(used, "used", "a list of whole numbers"), MAX_LISTED + 1)
    return tuple(require_int(number, "each used number", 1) for number in listed)


def _check_used(game: Game, used: tuple[int, ...]) -> None:
    pool, rule, total = game
    if len(used) > MAX_LISTED:
        raise InputError(f"used lists more than {MAX_LISTED:,} numbers, which is the limit")
    distinct = set(used)
    for number in [max(used)] if pool.standard else distinct:  # 1..n has all below the largest
        if number not in pool.numbers:
            named = require_int(number, "each used number", 1)  # which refuses one too long to name
            raise InputError(f"the used number {named} is not in the pool {pool}")
    if len(distinct) < len(used) and not rule.reuses:
        for number, times in Counter(used).items():
            if times > (copies := pool.numbers.count(number)):
                raise InputError(
                    f"{number} is used {times} times, but the pool {pool} has {copies}"
                )
    if sum(used) >= total:
        raise GameOverError(
            f"the game is already over: the used numbers sum to {sum(used)}, "
            f"and the total is {total}",
            _winner(game, used),
        )
    if len(used) == pool.size and not rule.reuses:
        raise GameOverError(f"the game is already over: every number of the pool {pool} is used")


def _winner(game: Game, used: tuple[int, ...]) -> Literal["first", "second"]:
    """Who has won, given moves that reach the total. Any after the one that does are too late."""
    at, reached = next((at, s) for at, s in enumerate(accumulate(used)) if s >= game.total)
    mover_wins = game.rule.hit_wins if reached == game.total else game.rule.pass_wins
    return "first" if mover_wins == (at % 2 == 0) else "second"
