"""What every engine offers: a plan that says what it needs, and a memo that solves positions.

Inside a memo a position is `left`, a mask of the plan's numbers that are still in the pool.
A move clears a bit. The first k numbers alone are `(1 << k) - 1`, which for the pool 1..n is
the opening position of the pool 1..k with the same spare sum. So one memo serves both.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

from parallel_solver.game.position import Moves, Position

Check = Callable[[], None]  # called every few milliseconds; raises to end the work
Grant = Callable[[int], int]  # how many of the bytes wanted may be had


class Plan(NamedTuple):
    """One attempt at a position. Every process that takes part opens the same memo from it."""

    engine: str
    kernel: str
    position: Position
    size: int  # bytes of memory that the processes share
    zeroed: int  # how many of them, from the start, must be zero at first
    seconds: float  # a rough guess, for one core
    patience: float | None = None  # give up after this long
    notice: str | None = None  # what the user should know about this choice
    block_numbers: int = 0  # blocks: how many numbers a block spans
    slots: int = 0  # blocks: the size of the ring, or 0 for a whole table
    entries: int = 0  # reference: how many positions may be remembered


class Memory(NamedTuple):
    """The bytes of a memo, and a hint to give before a stretch of them is first written."""

    view: memoryview
    prepare: Callable[[int, int], None]


class Memo(ABC):
    """Solves the positions of one plan, remembering what it can."""

    def __init__(self, plan: Plan, numbers: Iterable[int] | None = None) -> None:
        """`numbers` stand in for the plan's, where an engine treats some of them as equal."""
        actual = plan.position.numbers
        self.numbers = actual if numbers is None else tuple(numbers)
        self.rule = plan.position.rule
        copies = dict.fromkeys(self.numbers, 0)
        for bit, number in enumerate(self.numbers):
            copies[number] |= 1 << bit
        self._copies = {move: copies[as_] for move, as_ in zip(actual, self.numbers, strict=True)}

    @abstractmethod
    def loses(self, left: int, check: Check) -> bool:
        """Whether the player to move loses an unfinished position."""

    def recall(self, left: int) -> bool | None:
        """The same if it is known already, in any process, and otherwise None."""
        return None

    def progress(self) -> float | None:
        """The share of the most work there can be that is done, where that can be known."""
        return None

    def order(self, moves: Iterable[int]) -> list[int]:
        """First moves, in the order in which to try them."""
        return sorted(moves, reverse=True)

    def after(self, left: int, move: int) -> int:
        """The position after a move."""
        copies = left & self._copies[move]
        return left ^ (copies & -copies)

    def wins(self, left: int, remaining: int, move: int, check: Check) -> bool:
        """Solve the subgame of one move."""
        verdict = self.rule.verdict(move, remaining)
        return self.loses(self.after(left, move), check) if verdict is None else verdict

    def known(self, left: int, position: Position) -> Moves:
        """All that is known already about the moves of `position`, whose mask here is `left`."""
        remaining = position.remaining
        verdicts = ((move, self.rule.verdict(move, remaining)) for move in position.moves)
        return Moves.of(
            (move, self.recall(self.after(left, move)) if verdict is None else verdict)
            for move, verdict in verdicts
        )
