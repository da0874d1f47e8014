"""The engine for short games with big pools: a search of single positions, best move first."""

from collections import Counter
from collections.abc import Iterable
from math import prod

from parallel_solver.engines import kernels
from parallel_solver.engines.kernels.python import promise
from parallel_solver.engines.memo import Check, Grant, Memo, Memory, Plan
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes

SMALLEST_MEMO = 1 << 14
QUICK_MEMO = 1 << 23
LARGEST_MEMO = 1 << 29
QUICK_SECONDS = 0.3  # about how long the quick memo takes to fill
BYTES_PER_POSITION = 16


def capped(position: Position) -> list[int]:
    """The numbers, with all that exceed the spare sum made equal.

    The game cannot end while such a number is left, whatever its size. So they are copies of
    one number, and a game that needs nearly the whole pool has few distinct positions.
    """
    return [min(number, position.spare + 1) for number in position.numbers]


def positions(position: Position) -> int:
    """The most distinct positions that a search can meet."""
    return prod(copies + 1 for copies in Counter(capped(position)).values())


def seconds(position: Position, kernel: str) -> float:
    """A guess at the time. Single cases stray from it by a factor of a hundred, either way."""
    numbers = position.numbers
    rounds = position.remaining * len(numbers) / (2 * sum(numbers))
    nodes: float = min(len(numbers) ** rounds, positions(position))
    return nodes * kernels.SPEEDS[kernel].seconds_per_node


def plans(position: Position, kernel: str, grant: Grant) -> tuple[Plan, Plan]:
    """A brief attempt with a small memo, which most short games get by on, and a full one."""

    def plan(most: int, guess: float, patience: float | None) -> Plan:
        wanted = min(max(positions(position) * BYTES_PER_POSITION, SMALLEST_MEMO), most)
        size = 1 << max(grant(wanted).bit_length() - 1, 0)
        if size < SMALLEST_MEMO:
            raise LimitError(f"search needs at least {format_bytes(2 * SMALLEST_MEMO)} of memory")
        return Plan("search", kernel, position, size, size, guess, patience)

    guess = max(seconds(position, kernel), 2 * QUICK_SECONDS)
    return plan(QUICK_MEMO, 0, QUICK_SECONDS), plan(LARGEST_MEMO, guess, None)


class Search(Memo):
    """Its memo is a hash table of a fixed size, which all workers share."""

    def __init__(self, plan: Plan, memory: Memory) -> None:
        super().__init__(plan, capped(plan.position))
        self._kernel = kernels.available()[plan.kernel]
        self._ending = plan.position.ending()
        self._memo = memory.view

    def loses(self, left: int, check: Check) -> bool:
        check()
        return self._kernel.search(self.numbers, self._ending, self._memo, left, check)

    def recall(self, left: int) -> bool | None:
        return self._kernel.recall(self._memo, left)

    def order(self, moves: Iterable[int]) -> list[int]:
        def rank(move: int) -> tuple[bool, int, int]:
            child = self.after((1 << len(self.numbers)) - 1, move)
            values = [number for bit, number in enumerate(self.numbers) if child >> bit & 1]
            return sum(values) > self._ending.spare, -promise(values, self._ending), move

        return sorted(moves, key=rank)
