"""A position as the engines and the cache see it, and what is known about its moves.

A mask has a bit for each number of the pool, smallest first, set when the number is used.
Copies of a number are used from the lowest bit up, so a position has one mask:

    pool   1 2 2 3 5        used 2 and 5
    bit    0 1 2 3 4        mask 0b10010
    set    . x . . x
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from parallel_solver.errors import LimitError
from parallel_solver.game.pool import MAX_NUMBERS, Pool
from parallel_solver.game.question import Question, Rule


class Deadline(NamedTuple):
    """One player must win within `plies` moves; the other wins by lasting longer.

    `plies` is always a length at which the rule lets the player in a hurry win.
    """

    plies: int
    mover_hurries: bool


class Ending(NamedTuple):
    """The one description of rule and deadline that every fast engine works from.

    It marks the positions that are won before any child is looked at, by the numbers still
    left in the pool. Any other position loses unless it has a child that loses.
    """

    spare: int  # won: their sum is at most this ...
    without_largest: bool  # ... not counting the largest of them, if set
    horizon: int = -1  # won: fewer than this many are left, or exactly this many ...
    finished: int = -1  # ... and their sum is more than this

    def is_won(self, total: int, count: int, largest: int) -> bool:
        """Whether a position is marked, given the sum, count and largest of its numbers."""
        return (
            total - largest * self.without_largest <= self.spare
            or count < self.horizon
            or (count == self.horizon and total > self.finished)
        )


class Position(NamedTuple):
    """An unfinished game that must end in a win or a loss, with up to 64 numbers left."""

    pool: Pool
    rule: Rule
    total: int
    mask: int = 0
    deadline: Deadline | None = None

    @classmethod
    def of(cls, question: Question) -> "Position":
        """The position that a question is about. Raises LimitError beyond 64 numbers."""
        left = question.pool.size - len(question.used)
        if left > MAX_NUMBERS:
            raise LimitError(
                f"{left:,} numbers are in play, and no proven rule gives all that was asked; "
                f"the engines take at most {MAX_NUMBERS}"
            )
        bits = bytearray(question.pool.size // 8 + 1)
        for number, times in Counter(question.used).items() if question.used else ():
            first = bisect_left(question.pool.numbers, number)
            for bit in range(first, first + times):
                bits[bit // 8] |= 1 << bit % 8
        return cls(question.pool, question.rule, question.total, int.from_bytes(bits, "little"))

    @property
    def numbers(self) -> tuple[int, ...]:
        """The numbers that are left, ascending."""
        return _left(self.pool, self.mask)[0]

    @property
    def moves(self) -> frozenset[int]:
        """Each value that can be picked."""
        return _left(self.pool, self.mask)[1]

    @property
    def spare(self) -> int:
        """The pool's sum less the total: the game is over once no more than this is left."""
        return self.pool.sum - self.total

    @property
    def remaining(self) -> int:
        """How far the sum still is from the total."""
        return sum(self.numbers) - self.spare

    def after(self, move: int) -> "Position":
        """The position after a move that does not end the game."""
        bit = 1 << bisect_left(self.pool.numbers, move)
        while self.mask & bit:
            bit <<= 1
        deadline = self.deadline
        deadline = deadline and Deadline(deadline.plies - 1, not deadline.mover_hurries)
        return Position(self.pool, self.rule, self.total, self.mask | bit, deadline)

    def ending(self) -> Ending:
        """Describe this position's game for the engines.

        Where passing the total wins, a position is won when its largest number gets there.
        That also marks positions past the end, harmlessly: only a won position leads to one.
        Otherwise a position is won when the opponent has just lost. An exact hit that wins is
        left unmarked: it loses, as it should, because all its children are past the total.
        """
        rule = self.rule
        spare = self.spare - (rule.hit_wins and not rule.pass_wins)
        if self.deadline is None:
            return Ending(spare, rule.pass_wins)
        # The horizon lies where the player who only has to last is to move.
        plies, mover_hurries = self.deadline
        left = len(self.numbers) - plies
        if mover_hurries == (plies % 2 == 1):
            return Ending(spare, rule.pass_wins, left, self.spare)
        return Ending(spare, rule.pass_wins, left - 1)


@lru_cache(maxsize=1024)
def _left(pool: Pool, mask: int) -> tuple[tuple[int, ...], frozenset[int]]:
    bits = reversed(f"{mask:0{pool.size}b}")
    numbers = tuple(number for number, bit in zip(pool.numbers, bits, strict=True) if bit == "0")
    return numbers, frozenset(numbers)


class Moves(NamedTuple):
    """The moves of one position that are known to win, and those known to lose."""

    wins: frozenset[int] = frozenset()
    losses: frozenset[int] = frozenset()

    @classmethod
    def of(cls, verdicts: Iterable[tuple[int, bool | None]]) -> "Moves":
        """Collect (move, whether it wins) pairs; None stands for not known."""
        wins, losses = [], []
        for move, verdict in verdicts:
            if verdict:
                wins.append(move)
            elif verdict is not None:
                losses.append(move)
        return cls(frozenset(wins), frozenset(losses))

    def merged(self, other: "Moves") -> "Moves":
        """All that either knows."""
        return Moves(self.wins | other.wins, self.losses | other.losses)

    def answers(self, position: Position, all_moves: bool) -> bool:
        """Whether this is enough to answer a question about the position."""
        complete = len(self.wins) + len(self.losses) == len(position.moves)
        return complete or (bool(self.wins) and not all_moves)


Facts = dict[Position, Moves]  # solved states, on their way from an engine to the cache
