"""Which blocks a memo has, in what order, and how many must be held at once.

A block holds all positions that agree on the high numbers and differ in the low ones. With
the pool 1..7 and blocks of 4 numbers, the position with 1, 3, 5 and 7 left is

    number   7 6 5   4 3 2 1
    left     1 0 1   0 1 0 1      bit 0b0101 of block 0b101

A block whose fullest position is already won is *dead*: with fewer numbers left, every other
position in it is won too. Dead blocks are never solved and never stored.
"""

import struct
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from math import comb
from operator import add

from parallel_solver.engines.engine import Check
from parallel_solver.game.position import Ending

RESOLUTION = 2048  # count_live() is exact for high numbers that sum to less
GROUP_NUMBERS = 4  # with more, bound_bandwidth() is closer and slower


class BlockOrder:
    """The live blocks, each after all its children."""

    def __init__(
        self,
        numbers: tuple[int, ...],
        ending: Ending,
        low: int,
        by_level: bool,
        check: Check = lambda: None,
    ) -> None:
        self.key = numbers, ending, low, by_level
        self._ending = ending
        self._high = numbers[low:]
        root = (1 << len(self._high)) - 1
        self._high_sums: dict[int, int] = {}
        # A parent of a live block is live, so taking numbers out one by one finds them all.
        found = [(root, sum(self._high))]
        low_sum = sum(numbers[:low])
        largest = (numbers[low - 1], *self._high)
        if not ending.is_won(low_sum + found[0][1], len(numbers), numbers[-1]):
            for bit, number in enumerate(self._high):
                check()
                children = ((block ^ 1 << bit, high_sum - number) for block, high_sum in found)
                found += [
                    (block, high_sum)
                    for block, high_sum in children
                    if not ending.is_won(
                        low_sum + high_sum, low + block.bit_count(), largest[block.bit_length()]
                    )
                ]
            self._high_sums = dict(found)
        descending = list(self._high_sums)
        self.blocks = sorted(descending, key=int.bit_count) if by_level else descending[::-1]
        self.index = {block: index for index, block in enumerate(self.blocks)}

    def ending_in(self, block: int) -> Ending:
        """The ending as seen from inside a block, with its high numbers taken off."""
        spare, without_largest, horizon, finished = self._ending
        if not block:
            return self._ending
        high_sum = self._high_sums[block]
        largest = self._high[block.bit_length() - 1] if without_largest else 0
        horizon -= block.bit_count()
        return Ending(spare - high_sum + largest, False, horizon, finished - high_sum)


_last_order = BlockOrder((1,), Ending(0, False), 1, by_level=False)


def order_of(
    numbers: tuple[int, ...], ending: Ending, low: int, by_level: bool, check: Check = lambda: None
) -> BlockOrder:
    """The last one is kept, because a worker opens the same memo for every task."""
    global _last_order
    order = _last_order
    if order.key != (numbers, ending, low, by_level):
        order = _last_order = BlockOrder(numbers, ending, low, by_level, check)
    return order


@cache
def most_bandwidth(high: int) -> int:
    """The *bandwidth* is the greatest distance between a block and one of its children, in level
    order. This is its value when no block is dead, which is the bandwidth of a hypercube."""
    return sum(comb(k, k // 2) for k in range(high))


def count_live(numbers: tuple[int, ...], ending: Ending, low: int) -> int:
    """An upper bound on the number of live blocks, found without listing them."""
    scale, at_least = _weights(numbers[low:], ending.without_largest)
    needed = max((ending.spare - sum(numbers[:low])) // scale + 1, 0)
    return at_least[needed] if needed < len(at_least) else 0


@lru_cache(maxsize=256)
def _weights(high: tuple[int, ...], without_largest: bool) -> tuple[int, list[int]]:
    """For each w, how many blocks have high numbers that sum to w * scale or more.

    Large numbers are scaled down and rounded up, which can only overstate the count.
    """
    scale = 1 + sum(high) // RESOLUTION
    sums = sums_without_largest = [1]  # for each weight, how many blocks have it
    for number in high:
        gap = [0] * -(-number // scale)
        # The blocks in which this number is the largest weigh as much as those before it.
        sums_without_largest = list(map(add, sums_without_largest, sums)) + gap
        sums = list(map(add, sums + gap, gap + sums))
    weights = sums_without_largest if without_largest else sums
    return scale, list(accumulate(reversed(weights)))[::-1]


def bound_bandwidth(numbers: tuple[int, ...], ending: Ending, low: int) -> int:
    """An upper bound on the bandwidth, found without listing the blocks.

    Within a level masks descend, and a child's mask is less than its parent's. So between the two
    lie only lesser masks of the child's level, and greater masks of the parent's. These are
    counted in groups of blocks that agree on the largest few numbers.
    """
    first_top = max(len(numbers) - GROUP_NUMBERS, low)
    middle = numbers[low:first_top]
    top = numbers[first_top:]
    spare = ending.spare - sum(numbers[:low])
    groups = []  # in ascending order of masks, the live blocks of each group at each level
    for count, total, largest in _subsets(top):
        scale, at_least = _weights_by_level(middle, ending.without_largest and not count)
        needed = (spare - total + largest * ending.without_largest) // scale + 1
        live = at_least[min(max(needed, 0), len(at_least) - 1)]
        groups.append((0,) * count + live + (0,) * (len(top) - count))
    most = 0
    for children, parents in pairwise(zip(*groups, strict=True)):
        lesser = accumulate(children)
        greater = reversed(list(accumulate(reversed(parents))))
        most = max(most, *map(add, lesser, greater))
    return min(most, most_bandwidth(len(numbers) - low))


def _subsets(numbers: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """For each mask of ascending numbers, the count, the sum and the largest of those in it."""
    subsets = [(0, 0, 0)]
    for number in numbers:
        subsets += [(count + 1, total + number, number) for count, total, _ in subsets]
    return subsets


@lru_cache(maxsize=256)
def _weights_by_level(
    high: tuple[int, ...], without_largest: bool
) -> tuple[int, list[tuple[int, ...]]]:
    """As _weights(), but with a count for each level. The last counts are all 0."""
    scale = 1 + sum(high) // RESOLUTION
    weights = [-(-number // scale) for number in high]
    # Each level is one long integer, whose w-th digit of 64 bits counts the blocks of weight w.
    # So a shift adds a number to all of them at once.
    sums = sums_without_largest = [1]
    for weight in weights:
        fewer = [0, *sums]
        sums_without_largest = list(map(add, [*sums_without_largest, 0], fewer))
        sums = [
            same + (lighter << 64 * weight) for same, lighter in zip([*sums, 0], fewer, strict=True)
        ]
    digits = struct.Struct(f">{sum(weights) + 2}Q")  # the heaviest first
    levels = sums_without_largest if without_largest else sums
    at_least = (accumulate(digits.unpack(level.to_bytes(digits.size))) for level in levels)
    return scale, list(zip(*at_least, strict=True))[::-1]
