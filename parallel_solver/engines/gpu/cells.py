"""What a pass on a device solves, the memory that it takes, and which of its cells come back.

A *cell* is a block of the ten smallest numbers, as blocks/layout.py draws it. Its *level* is how
many of the other, *high*, numbers are left in it. Its *rank* is its place among the masks of that
level, in ascending order. With four high numbers:

    level 0    0000
    level 1    0001 0010 0100 1000
    level 2    0011 0101 0110 1001 1010 1100
    level 3    0111 1011 1101 1110
    level 4    1111

A *pass* solves the cells level by level, in a ring in which a level overwrites the one before it.
The first k + 1 cells of level k are *kept*. They hold the opening, and the positions one move
later, of every pool that the pass's numbers begin with. So one pass answers a whole family. The
last few levels are kept whole, for the positions that the cache saves after a long solve.
"""

from functools import lru_cache
from itertools import accumulate
from math import comb
from typing import NamedTuple

from parallel_solver.engines.blocks.layout import count_live, most_bandwidth
from parallel_solver.game.position import Ending, Position

LOW = 10  # the numbers that a cell spans
FEWEST_NUMBERS = LOW + 1
MOST_NUMBERS = 44  # with more, a rank would not fit 32 bits
RING_CELL_BYTES = 96  # a cell in the ring is packed,
KEPT_CELL_BYTES = 128  # and a kept one has a bit for each position
USUAL_LEAD = 1 << 20  # cells; so many keep the largest card busy
LEAD_SHARE = 32  # in a larger ring, the lead is the bandwidth over this
DEAD_CELLS_PER_LIVE = 8  # about so many are passed over in the time that solving one takes


class Ring(NamedTuple):
    """The slots that hold a pass's cells on the device."""

    slots: int
    lead: int  # how many cells may be solved at once, without overwriting one that is still needed

    @classmethod
    def of(cls, count: int, lead: int | None = None) -> "Ring":
        """The ring that suits every game with that many numbers."""
        bandwidth = most_bandwidth(count - LOW)
        lead = lead or max(bandwidth // LEAD_SHARE, min(bandwidth, USUAL_LEAD))
        return cls(bandwidth + lead, lead)

    @property
    def size(self) -> int:
        """Its bytes."""
        return self.slots * RING_CELL_BYTES


class Pass(NamedTuple):
    """All that a device needs to know of a game."""

    numbers: tuple[int, ...]
    ending: Ending
    whole_levels: int = 4  # how many of the last levels are kept whole
    lead: int | None = None  # forces the ring's lead, for the trial and for tests

    @property
    def high(self) -> int:
        """How many high numbers there are, which is also the last level."""
        return len(self.numbers) - LOW

    @property
    def levels(self) -> range:
        """The levels to solve. Those below them hold only dead cells."""
        first = next((level for level in range(self.high) if self._may_live(level)), self.high)
        return range(first, self.high + 1)

    @property
    def cells(self) -> int:
        """How many cells those levels have."""
        return sum(comb(self.high, level) for level in self.levels)

    @property
    def ring(self) -> Ring:
        """A short game has so few levels that a smaller ring holds them all, side by side."""
        usual = Ring.of(len(self.numbers), self.lead)
        return usual._replace(slots=min(usual.slots, self.cells))

    @property
    def work(self) -> float:
        """A measure of its time. A cell takes longer in a larger pool, as it has more children."""
        live = min(count_live(self.numbers, self.ending, LOW), self.cells)
        return (live + self.cells / DEAD_CELLS_PER_LIVE) * self.high

    @property
    def kept_starts(self) -> tuple[int, ...]:
        """Where each level's kept cells start among all of them, and last, how many those are."""
        return _kept_starts(self.high, self.whole_levels)

    def answers(self, position: Position) -> bool:
        """Whether the kept cells settle every move of a position."""
        numbers = position.numbers
        return numbers == self.numbers[: len(numbers)] and position.ending() == self.ending

    def is_lost(self, kept: memoryview, left: int) -> bool | None:
        """Whether the player to move loses a position, or None if its cell is not kept."""
        level, rank = _level_and_rank(left >> LOW)
        start, end = self.kept_starts[level : level + 2]
        if start + rank >= end:
            return None
        byte, bit = divmod(left % (1 << LOW), 8)
        return bool(kept[(start + rank) * KEPT_CELL_BYTES + byte] >> bit & 1)

    def _may_live(self, level: int) -> bool:
        """If the heaviest cell of a level is dead, so are the others. That fails only at the
        horizon, where a position is won for being heavy."""
        fullest = self.numbers[:LOW] + self.numbers[len(self.numbers) - level :]
        is_at_horizon = len(fullest) == self.ending.horizon
        return is_at_horizon or not self.ending.is_won(sum(fullest), len(fullest), fullest[-1])


def largest_n(memory: int) -> int:
    """The most numbers for which every game fits into that many bytes, or 0."""
    counts = range(FEWEST_NUMBERS, MOST_NUMBERS + 1)
    return max((count for count in counts if Ring.of(count).size <= memory), default=0)


@lru_cache(maxsize=64)
def _kept_starts(high: int, whole_levels: int) -> tuple[int, ...]:
    counts = (
        comb(high, level) if level > high - whole_levels else level + 1 for level in range(high + 1)
    )
    return tuple(accumulate(counts, initial=0))


@lru_cache(maxsize=1024)
def _level_and_rank(cell: int) -> tuple[int, int]:
    bits = [bit for bit in range(cell.bit_length()) if cell >> bit & 1]
    return len(bits), sum(comb(bit, place) for place, bit in enumerate(bits, 1))
