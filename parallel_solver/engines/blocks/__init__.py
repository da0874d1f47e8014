"""The main engine: the memoized depth-first search, with a whole block of positions as a node.

This file plans it: how large a block is, and which schedule to take. Depth first keeps the whole
memo. Level by level keeps only a *ring* of recent blocks. Planning only counts blocks; layout.py
lists them, and memo.py solves them.
"""

from collections.abc import Iterator

from parallel_solver.engines import costs, kernels
from parallel_solver.engines.blocks.layout import (
    bound_bandwidth,
    count_live,
    most_bandwidth,
    order_of,
)
from parallel_solver.engines.blocks.memo import (
    LEAST_LEAD,
    BlockMemo,
    DepthFirst,
    LevelByLevel,
    Schedule,
    ring_slots,
)
from parallel_solver.engines.engine import MemoBuffer, Plan, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes

MAX_NUMBERS = 64
MAX_BLOCKS = 1 << 18  # each costs every process about 200 bytes
FEWEST_NUMBERS = 11  # in a block, unless the pool has fewer
MOST_UNDIVIDED = 22  # a pool up to this size is not worth dividing
HIGH_NUMBERS = 3  # at least; a winning first move among them saves up to half the work
SMALL_MEMO = 1 << 24  # bytes; not worth making smaller
LEAST_RING_SHARE = 0.15  # a ring needs at least this share of the whole memo's size,
LEAST_RING_SHARE_WITH_DEAD = 0.27  # and about this share if dead blocks narrow it
POSITIONS_PER_BYTE = 12  # at most


class Blocks:
    """The engine `blocks`."""

    name = "blocks"
    automatic = True
    predictable = True

    def applies(self, position: Position) -> bool:
        return not position.rule.reuses

    def plan(self, position: Position, resources: Resources) -> Plan[Schedule]:
        """The cheaper of the two schedules that fits. If neither does, smaller blocks are tried:
        they are slower, but waste less memory."""
        count = len(position.numbers)
        if count > MAX_NUMBERS:
            raise LimitError(f"blocks takes at most {MAX_NUMBERS} numbers")
        positions = work(position)
        in_kernel = costs.to_solve_blocks(resources.kernel, count, positions)
        fastest = _fastest(position, resources)
        for whole in _ever_smaller_blocks(position, fastest):
            seconds = in_kernel + _overhead(whole)
            schedule = _ring_if_cheaper(position, whole, seconds, resources) or whole
            room = resources.allowance(wanted := schedule.size)
            if fitting := schedule if room == wanted else _tight_ring(position, whole, room):
                keeps_all = not fitting.slots
                return Plan(
                    self,
                    position,
                    fitting,
                    seconds,
                    fitting.size,
                    zeroed=fitting.state_bytes,
                    reusable=keeps_all,
                    solves_family=keeps_all,
                    suits_any_limit=keeps_all,
                )
            if room < LEAST_RING_SHARE * positions / POSITIONS_PER_BYTE:
                break  # no size of block helps, as even small blocks hold far too many positions
        raise LimitError(_too_big(position, fastest, resources.allowance(fastest.size)))

    def open(self, plan: Plan[Schedule], memory: MemoBuffer) -> BlockMemo:
        return LevelByLevel(plan, memory) if plan.layout.slots else DepthFirst(plan, memory)


def live_blocks(plan: Plan[Schedule]) -> list[int]:
    """The masks of the blocks that a plan solves."""
    position = plan.position
    schedule = plan.layout
    return order_of(position.numbers, position.ending(), schedule.low, schedule.slots > 0).blocks


def work(position: Position) -> int:
    """About how many positions the kernel solves. It is the same on every machine."""
    numbers = position.numbers
    low = min(len(numbers), 16)
    return max(count_live(numbers, position.ending(), low), 1) << low


def _whole(position: Position, kernel: str, low: int) -> Schedule:
    """The whole memo, in blocks of `low` numbers."""
    blocks = count_live(position.numbers, position.ending(), low)
    return Schedule(kernel, low, blocks, kernels.available()[kernel].block_bytes(low))


def _overhead(whole: Schedule) -> float:
    """The part of the time that depends on the size of a block."""
    return whole.blocks * costs.PER_BLOCK + whole.slot_bytes * costs.PER_MEMO_BYTE


def _ever_smaller_blocks(position: Position, whole: Schedule) -> Iterator[Schedule]:
    while whole.blocks <= MAX_BLOCKS:
        yield whole
        if whole.low <= FEWEST_NUMBERS:
            return
        whole = _whole(position, whole.kernel, whole.low - 1)


def _fastest(position: Position, resources: Resources) -> Schedule:
    """The whole memo with the best size of block, however much memory it takes."""
    kernel = resources.kernel
    forced = resources.block_numbers
    count = len(position.numbers)
    most = costs.KERNELS[kernel].block_numbers
    low = min(forced or max(count - HIGH_NUMBERS, MOST_UNDIVIDED), count, most)
    best = _whole(position, kernel, low)
    # In a short game most of a large block is won from the start, so smaller blocks do better.
    while not forced and best.slot_bytes > SMALL_MEMO and best.low > FEWEST_NUMBERS:
        smaller = _whole(position, kernel, best.low - 1)
        if _overhead(smaller) >= _overhead(best) or smaller.blocks > MAX_BLOCKS:
            break
        best = smaller
    return best


def _ring_if_cheaper(
    position: Position, whole: Schedule, seconds: float, resources: Resources
) -> Schedule | None:
    """A ring touches fewer fresh pages. The whole memo can stop at the first winning move."""
    if whole.slot_bytes <= SMALL_MEMO:
        return None
    ring = whole._replace(slots=ring_slots(most_bandwidth(len(position.numbers) - whole.low)))
    stops_early = not resources.all_moves or resources.case_count > 1
    for_ring = seconds + resources.seconds_to_touch(ring.size)
    for_whole = seconds + resources.seconds_to_touch(whole.size)
    if stops_early:
        for_whole *= 1 - costs.EARLY_STOP_SAVING
    return ring if 2 * ring.size < whole.size and for_ring < for_whole else None


def _tight_ring(position: Position, whole: Schedule, room: int) -> Schedule | None:
    """A ring that fits into `room` bytes, if there is one."""
    fitting = (room - whole.state_bytes) // whole.block_bytes
    fitting -= whole._replace(slots=max(fitting, 1)).scratch_bytes // whole.block_bytes
    bandwidth = most_bandwidth(len(position.numbers) - whole.low)
    if whole.blocks * LEAST_RING_SHARE_WITH_DEAD <= fitting < bandwidth + LEAST_LEAD:
        bandwidth = bound_bandwidth(position.numbers, position.ending(), whole.low)
    if fitting < bandwidth + LEAST_LEAD:
        return None
    return whole._replace(slots=min(ring_slots(bandwidth), fitting))


def _too_big(position: Position, whole: Schedule, room: int) -> str:
    count = len(position.numbers)
    low = max(min(whole.low, count - MAX_BLOCKS.bit_length() + 2), FEWEST_NUMBERS)
    slot = kernels.available()[whole.kernel].block_bytes(low)
    needed = min(whole.size, whole.state_bytes + (most_bandwidth(count - low) + LEAST_LEAD) * slot)
    if room >= needed and whole.blocks > MAX_BLOCKS:
        return f"blocks would need {whole.blocks:,} blocks, and its limit is {MAX_BLOCKS:,}"
    return (
        f"blocks would need about {format_bytes(needed)} of memory, "
        f"and the budget leaves {format_bytes(room)}"
    )
