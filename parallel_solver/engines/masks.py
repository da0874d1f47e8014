"""Translates positions into the masks that the engines work with.

Inside an engine a position is `left`: a mask over the plan's numbers, in which a set bit is a
number that is still in the pool. A move clears a bit. With the plan's numbers 1 2 2 3 5:

    numbers left   1 . 2 3 .        left 0b01101

For the pool 1..n, the mask `(1 << k) - 1` is the opening position of the pool 1..k with the same
spare (the pool's sum less the total). That is how one memo serves a whole family of cases.
"""

from bisect import bisect_left, bisect_right
from collections import Counter

from parallel_solver.game.position import Position


class LeftMasks:
    """The masks over one plan's numbers. Copies of a number leave from the lowest bit up."""

    def __init__(self, numbers: tuple[int, ...]) -> None:
        self._numbers = numbers
        self._last: tuple[Position | None, int] = None, 0  # it is asked for once for each move

    def of(self, position: Position) -> int:
        """The mask of a position whose numbers are among the plan's."""
        if position is not self._last[0]:
            self._last = position, self._mask(position.numbers)
        return self._last[1]

    def after(self, position: Position, move: int) -> int:
        """The mask of the position after a move."""
        left = self.of(position)
        first = bisect_left(self._numbers, move)
        copies = left >> first
        return left ^ (copies & -copies) << first

    def _mask(self, numbers: tuple[int, ...]) -> int:
        count = len(numbers)
        if numbers == self._numbers[:count] and count == bisect_right(self._numbers, numbers[-1]):
            return (1 << count) - 1
        return sum(
            ((1 << copies) - 1) << bisect_right(self._numbers, number) - copies
            for number, copies in Counter(numbers).items()
        )
