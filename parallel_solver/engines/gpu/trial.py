"""A device's trial: it must agree with the engine `blocks`, and it is timed.

A driver compiles the kernel on the user's machine, and may do so wrongly.
"""

import time
from collections.abc import Iterator

from parallel_solver.engines.blocks import Blocks
from parallel_solver.engines.engine import DeviceSpec, MemoBuffer, Resources
from parallel_solver.engines.gpu.cells import KEPT_CELL_BYTES, LOW, Pass
from parallel_solver.engines.gpu.choice import DeviceInfo
from parallel_solver.engines.gpu.driver import FIRST_LAUNCH_CELLS, Driver
from parallel_solver.errors import DeviceError
from parallel_solver.game.pool import Pool
from parallel_solver.game.position import Ending, Position
from parallel_solver.game.question import Game, MoveLimit
from parallel_solver.game.rule import Rule
from parallel_solver.system.memory import Region

TRIAL_LEAD = 100  # so small a lead makes the ring wrap, and divides each level among launches
TIMED_SIZES = range(24, 35, 2)  # the first pass that takes long enough counts, or else the last
TIMED_SECONDS = 0.02
LAUNCH_SECONDS = 0.05  # Windows resets a card after 2 s, and an interrupt waits for a few launches


def put_on_trial(driver: Driver, info: DeviceInfo, kernel: str) -> DeviceSpec:
    """What plans may count on. Raises DeviceError if the device solves any position wrongly."""
    for position in _trial_positions():
        count = len(position.numbers)
        everything = Pass(position.numbers, position.ending(), whole_levels=count, lead=TRIAL_LEAD)
        if driver.solve(everything, _ignore) != _cells_by_blocks(position, kernel):
            raise DeviceError(f"{info.name} gave wrong answers in its trial; its driver is faulty")
    timed, seconds = _time_a_pass(driver, info.memory)
    driver.launch_cells = max(int(timed.cells * LAUNCH_SECONDS / seconds), FIRST_LAUNCH_CELLS // 8)
    driver.free_ring()
    return DeviceSpec(info.name, info.memory, driver.shares_memory, seconds / timed.work)


def _trial_positions() -> Iterator[Position]:
    """Each rule and each kind of move limit, with copies, and with sums beyond 32 bits."""
    standard = Pool(22)
    yield Position(Game(standard, Rule.REACH, 190))
    yield Position(Game(standard, Rule.EXACT, 229))
    yield Position(Game(standard, Rule.REACH, 150), move_limit=MoveLimit(13, True))
    yield Position(Game(Pool.parse("1-7x3"), Rule.MISERE, 60), move_limit=MoveLimit(14, True))
    large = Pool([10**9 - step**5 * 150 for step in range(22)])
    yield Position(Game(large, Rule.MISERE, large.sum * 3 // 4))


def _cells_by_blocks(position: Position, kernel: str) -> bytes:
    """Every cell of a position, in the order of a pass, as the engine `blocks` solves them."""
    count = len(position.numbers)
    lost = bytearray((1 << count) // 8)

    def collect(block: int, bits: memoryview) -> None:
        lost[block * len(bits) : (block + 1) * len(bits)] = bits

    plan = Blocks().plan(position, Resources(kernel, allowance=lambda wanted: wanted))
    region = Region.allocate(plan.size + 1)
    memo = Blocks().open(plan, MemoBuffer(region.view(plan.size), region.prepare, 1, _ignore))
    memo.solve_every_block(collect, _ignore)
    cells = sorted(range(1 << count - LOW), key=int.bit_count)
    return b"".join(lost[cell * KEPT_CELL_BYTES : (cell + 1) * KEPT_CELL_BYTES] for cell in cells)


def _time_a_pass(driver: Driver, memory: int) -> tuple[Pass, float]:
    """A pass that is large enough to show the device's speed, and its seconds."""
    passes = [Pass(tuple(range(1, n + 1)), Ending(n * n // 8, True)) for n in TIMED_SIZES]
    for timed in [each for each in passes if each.ring.size <= memory] or passes[:1]:
        # The first run also pays for a new ring, and with some drivers for compiling.
        seconds = min(_seconds_of(driver, timed), _seconds_of(driver, timed))
        if seconds >= TIMED_SECONDS:
            break
    return timed, seconds


def _seconds_of(driver: Driver, timed: Pass) -> float:
    started = time.perf_counter()
    driver.solve(timed, _ignore)
    return time.perf_counter() - started


def _ignore(*progress: float) -> None:
    """The trial is short, and nothing ends it."""
