"""Fits the `blocks` engine into the memory at hand, and estimates what it costs."""

from parallel_solver.engines import kernels
from parallel_solver.engines.blocks.layout import count_live, most_reach
from parallel_solver.engines.blocks.memo import layout_of, states_size
from parallel_solver.engines.memo import Grant, Plan
from parallel_solver.game.position import Position

MAX_BLOCKS = 1 << 18  # each costs every process about 200 bytes
FEWEST_NUMBERS = 11  # in a block, unless the pool has fewer
ONE_BLOCK = 20  # a pool up to this size is not worth dividing
HIGH_NUMBERS = 3  # at least; a winning first move among them saves up to half the work
SMALL_TABLE = 1 << 24  # bytes; not worth making smaller
LEAST_RING_SHARE = 0.15  # no ring is a smaller part of its table
SECONDS_PER_BLOCK = 8e-6
SECONDS_PER_BYTE = 1e-10


def work(position: Position) -> int:
    """About how many positions the kernel solves. It is the same on every machine."""
    low = min(len(position.numbers), 16)
    return max(count_live(position.numbers, position.ending(), low), 1) << low


def table(position: Position, kernel: str, block_numbers: int | None = None) -> Plan:
    """The plan that keeps every block, however much memory that takes."""
    count, most = len(position.numbers), kernels.SPEEDS[kernel].block_numbers
    low = min(block_numbers or max(count - HIGH_NUMBERS, ONE_BLOCK), count, most)
    plan = _table(position, kernel, low)
    # In a short game most of a large block is won from the start, and smaller ones do better.
    while not block_numbers and plan.size > SMALL_TABLE and low > FEWEST_NUMBERS:
        smaller = _table(position, kernel, low := low - 1)
        if smaller.seconds >= plan.seconds or smaller.zeroed > MAX_BLOCKS:
            break
        plan = smaller
    return plan


def _table(position: Position, kernel: str, low: int) -> Plan:
    live = count_live(position.numbers, position.ending(), low)
    states = states_size(live)
    size = states + live * kernels.available()[kernel].block_bytes(low)
    children = max(len(position.numbers) - 16, 8) / 16  # relative to those at n=32
    seconds = work(position) * children * kernels.SPEEDS[kernel].seconds_per_position
    seconds += live * SECONDS_PER_BLOCK + size * SECONDS_PER_BYTE
    return Plan("blocks", kernel, position, size, states, seconds, block_numbers=low)


def least_size(plan: Plan) -> int:
    """About how much memory a table needs when it is solved level by level."""
    count = len(plan.position.numbers)
    low = max(min(plan.block_numbers, count - MAX_BLOCKS.bit_length() + 2), FEWEST_NUMBERS)
    slot = kernels.available()[plan.kernel].block_bytes(low)
    return min(plan.size, plan.zeroed + (most_reach(count - low) + 2) * slot)


def fit(plan: Plan, grant: Grant, jobs: int) -> Plan | None:
    """The table if it fits, or else a ring. Smaller blocks are slower, but waste less."""
    position, kernel = plan.position, plan.kernel
    for low in range(plan.block_numbers, min(plan.block_numbers, FEWEST_NUMBERS) - 1, -1):
        if low != plan.block_numbers:
            plan = _table(position, kernel, low)
        if plan.zeroed > MAX_BLOCKS:
            break
        room = grant(plan.size)
        if room == plan.size:
            return plan
        if room >= plan.size * LEAST_RING_SHARE:
            slot = kernels.available()[kernel].block_bytes(low)
            # Slots beyond the reach let workers run ahead of the slowest one.
            slots = layout_of(position.numbers, position.ending(), low, True).reach + 2 * jobs
            if plan.zeroed + slots * slot <= room:
                return plan._replace(size=plan.zeroed + slots * slot, slots=slots)
    return None
