"""The main engine: the memoized depth-first search, with a whole block of positions as a node.

This file plans it: how large a block is, and which schedule to take. Depth first keeps the whole
table. Level by level keeps only a *ring* of recent blocks. layout.py lists the blocks, and
memo.py solves them.
"""

from functools import lru_cache

from parallel_solver.engines import kernels
from parallel_solver.engines.blocks.layout import count_live, most_bandwidth
from parallel_solver.engines.blocks.memo import (
    LEAST_LEAD,
    DepthFirst,
    LevelByLevel,
    Schedule,
    layout_of,
    ring_slots,
)
from parallel_solver.engines.engine import Memo, Memory, Plan, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes

PAGE = 4096
MAX_NUMBERS = 64
MAX_BLOCKS = 1 << 18  # each costs every process about 200 bytes
FEWEST_NUMBERS = 11  # in a block, unless the pool has fewer
MOST_UNDIVIDED = 22  # a pool up to this size is not worth dividing
HIGH_NUMBERS = 3  # at least; a winning first move among them saves up to half the work
MOST_HIGH = 24  # numbers outside a block, for which a ring is measured exactly
SMALL_TABLE = 1 << 24  # bytes; not worth making smaller
LEAST_RING_SHARE = 0.15  # a ring needs at least this share of the whole table's memory
SECONDS_PER_BLOCK = 8e-6
SECONDS_PER_BYTE = 1e-10
EARLY_STOP_SAVING = 0.12  # the mean over the long games of n = 22 to 24


class Blocks:
    """A plan's details are a Schedule."""

    name = "blocks"
    automatic = True
    predictable = True

    def applies(self, position: Position) -> bool:
        return not position.rule.reuses

    def plan(self, position: Position, resources: Resources) -> Plan:
        """The cheaper of the two schedules that fits. If neither does, smaller blocks are tried:
        they are slower, but waste less memory."""
        if len(position.numbers) > MAX_NUMBERS:
            raise LimitError(f"blocks takes at most {MAX_NUMBERS} numbers")
        first = whole = self._fastest(position, resources)
        while whole.details.blocks <= MAX_BLOCKS:
            if whole.size > SMALL_TABLE and (ring := _ring_if_cheaper(whole, resources)):
                return ring
            room = resources.afford(whole.size)
            if room == whole.size:
                return whole
            if room >= whole.size * LEAST_RING_SHARE and (ring := _tight_ring(whole, room)):
                return ring
            if whole.details.low <= FEWEST_NUMBERS:
                break
            whole = self._whole(position, resources.kernel, whole.details.low - 1)
        raise LimitError(_too_big(first, resources.afford(first.size)))

    def open(self, plan: Plan, memory: Memory) -> Memo:
        return (LevelByLevel if plan.details.slots else DepthFirst)(plan, memory)

    def _fastest(self, position: Position, resources: Resources) -> Plan:
        """The whole table with the best size of block, however much memory it takes."""
        kernel, forced, count = resources.kernel, resources.block_numbers, len(position.numbers)
        most = kernels.SPEEDS[kernel].block_numbers
        low = min(forced or max(count - HIGH_NUMBERS, MOST_UNDIVIDED), count, most)
        plan = self._whole(position, kernel, low)
        # In a short game most of a large block is won from the start, so smaller blocks do better.
        while not forced and plan.size > SMALL_TABLE and low > FEWEST_NUMBERS:
            smaller = self._whole(position, kernel, low := low - 1)
            if smaller.seconds >= plan.seconds or smaller.details.blocks > MAX_BLOCKS:
                break
            plan = smaller
        return plan

    # A sweep plans each case twice: to schedule it, and to solve it.
    @lru_cache(maxsize=4096)  # noqa: B019
    def _whole(self, position: Position, kernel: str, low: int) -> Plan:
        numbers = position.numbers
        blocks = count_live(numbers, position.ending(), low)
        states = blocks + -blocks % PAGE
        block_bytes = kernels.available()[kernel].block_bytes(low)
        size = states + blocks * block_bytes
        # A position costs more in a larger pool, as more children are read. SPEEDS is for n=32.
        children = max(len(numbers) - 16, 8) / 16
        seconds = work(position) * children * kernels.SPEEDS[kernel].seconds_per_position
        seconds += blocks * SECONDS_PER_BLOCK + size * SECONDS_PER_BYTE
        schedule = Schedule(kernel, low, blocks, block_bytes)
        return Plan(self, position, seconds, size, states, schedule, serves_family=True)


def live_blocks(plan: Plan) -> list[int]:
    """The masks of the blocks that a plan solves."""
    position, schedule = plan.position, plan.details
    return layout_of(position.numbers, position.ending(), schedule.low, schedule.slots > 0).blocks


def work(position: Position) -> int:
    """About how many positions the kernel solves. It is the same on every machine."""
    low = min(len(position.numbers), 16)
    return max(count_live(position.numbers, position.ending(), low), 1) << low


def _ring_if_cheaper(whole: Plan, resources: Resources) -> Plan | None:
    """A ring touches fewer fresh pages. The whole table can stop at the first winning move."""

    def seconds(size: int) -> float:
        return whole.seconds + resources.seconds_to_touch(size)

    high = len(whole.position.numbers) - whole.details.low
    ring = _ring(whole, ring_slots(most_bandwidth(high)))
    share = 1 if resources.all_moves and resources.uses == 1 else 1 - EARLY_STOP_SAVING
    cheaper = 2 * ring.size < whole.size and seconds(ring.size) < share * seconds(whole.size)
    return ring if cheaper and resources.afford(ring.size) == ring.size else None


def _tight_ring(whole: Plan, room: int) -> Plan | None:
    """A ring that fits into `room` bytes, if there is one."""
    position, schedule = whole.position, whole.details
    fitting = (room - whole.zeroed) // schedule.block_bytes
    bandwidth = most_bandwidth(len(position.numbers) - schedule.low)
    # The exact figure is smaller, but slow to find: seconds for a short game with a big pool.
    if fitting < bandwidth + LEAST_LEAD and len(position.numbers) - schedule.low <= MOST_HIGH:
        bandwidth = layout_of(position.numbers, position.ending(), schedule.low, True).bandwidth
    if fitting < bandwidth + LEAST_LEAD:
        return None
    return _ring(whole, min(ring_slots(bandwidth), fitting))


def _ring(whole: Plan, slots: int) -> Plan:
    size = whole.zeroed + slots * whole.details.block_bytes
    return whole._replace(
        size=size, details=whole.details._replace(slots=slots), serves_family=False
    )


def _too_big(whole: Plan, room: int) -> str:
    count, schedule = len(whole.position.numbers), whole.details
    low = max(min(schedule.low, count - MAX_BLOCKS.bit_length() + 2), FEWEST_NUMBERS)
    slot = kernels.available()[schedule.kernel].block_bytes(low)
    needed = min(whole.size, whole.zeroed + (most_bandwidth(count - low) + LEAST_LEAD) * slot)
    if room >= needed and schedule.blocks > MAX_BLOCKS:
        return f"blocks would need {schedule.blocks:,} blocks, and its limit is {MAX_BLOCKS:,}"
    return (
        f"blocks would need about {format_bytes(needed)} of memory for its table, "
        f"and the budget leaves {format_bytes(room)}"
    )
