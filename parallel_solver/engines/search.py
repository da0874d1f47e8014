"""The engine for short games with big pools: a search of single positions, best move first."""

from collections import Counter
from collections.abc import Iterable
from math import prod

from parallel_solver.engines import kernels
from parallel_solver.engines.engine import Check, Memo, Memory, Plan, Resources
from parallel_solver.engines.kernels.python import score
from parallel_solver.engines.masks import LeftMasks
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes

SMALLEST_MEMO = 1 << 14
LARGEST_MEMO = 1 << 29
BYTES_PER_POSITION = 16


class Search:
    """Its memo is a hash table of a fixed size. A plan's details are the kernel's name."""

    name = "search"
    automatic = True
    predictable = False  # single cases stray from the guess by a factor of a hundred, either way

    def applies(self, position: Position) -> bool:
        return not position.rule.reuses

    def plan(self, position: Position, resources: Resources) -> Plan:
        numbers = position.numbers
        positions = prod(copies + 1 for copies in Counter(capped(position)).values())
        wanted = min(max(positions * BYTES_PER_POSITION, SMALLEST_MEMO), LARGEST_MEMO)
        size = 1 << max(resources.afford(wanted).bit_length() - 1, 0)
        if size < SMALLEST_MEMO:
            raise LimitError(f"search needs at least {format_bytes(2 * SMALLEST_MEMO)} of memory")
        rounds = position.remaining * len(numbers) / (2 * sum(numbers))
        nodes = min(len(numbers) ** rounds, positions)
        seconds = nodes * kernels.SPEEDS[resources.kernel].seconds_per_node
        return Plan(self, position, seconds, size, size, resources.kernel)

    def open(self, plan: Plan, memory: Memory) -> Memo:
        return _HashMemo(plan, memory)


def capped(position: Position) -> tuple[int, ...]:
    """The numbers, with all that exceed the spare made equal.

    The game cannot end while such a number is left, whatever its size. So they act as copies of
    one number, and a game with a small spare has few distinct positions.
    """
    most = position.spare + 1
    return tuple(min(number, most) for number in position.numbers)


class _HashMemo(Memo):
    def __init__(self, plan: Plan, memory: Memory) -> None:
        self._numbers, self._ending = capped(plan.position), plan.position.ending()
        self._kernel = kernels.available()[plan.details]
        self._memo = memory.view
        self._masks = LeftMasks(self._numbers)

    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        check()
        left = self._masks.after(position, move)
        return self._kernel.search(self._numbers, self._ending, self._memo, left, check)

    def recall(self, position: Position, move: int) -> bool | None:
        return self._kernel.recall(self._memo, self._masks.after(position, move))

    def order(self, position: Position, moves: Iterable[int]) -> list[int]:
        def rank(move: int) -> tuple[bool, int, int]:
            child = self._masks.after(position, move)
            values = [number for bit, number in enumerate(self._numbers) if child >> bit & 1]
            return sum(values) > self._ending.spare, -score(values, self._ending), move

        return sorted(moves, key=rank)
