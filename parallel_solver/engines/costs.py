"""The cost model: rough figures that steer choices and estimates, and never an answer.

Times are seconds on one core of a recent x86-64 server. Each comment says how its figure is
measured. Only their ratios matter for a choice.
"""

from typing import NamedTuple


class KernelSpeed(NamedTuple):
    """How fast one kernel is."""

    seconds_per_position: float  # of `blocks`: all moves of (32, 397), over its 2^32 positions
    seconds_per_move: float  # of `search`: all moves of (40, 164), over the moves that it tries
    block_numbers: int  # the largest block that is solved within about ten milliseconds
    streams: bool = False  # whether it can write a block past the processor's caches


KERNELS = {
    "avx512": KernelSpeed(2.9e-11, 1e-8, 24, streams=True),
    "avx2": KernelSpeed(3.5e-11, 1e-8, 24, streams=True),
    "neon": KernelSpeed(7e-11, 1e-8, 24),  # a guess, as it has only run under emulation
    "portable": KernelSpeed(8.2e-11, 1e-8, 24),
    "python": KernelSpeed(1e-8, 1e-5, 18),
}

# The engines.
PER_BLOCK = 8e-6  # the Python around the kernel: a solve in blocks of 11 numbers, over its blocks
PER_MEMO_BYTE = 1e-10  # writing a block to memory that was used before
EARLY_STOP_SAVING = 0.12  # the share of the work saved: the mean over long games of n=22 to 24
PER_REFERENCE_POSITION = 1e-6  # all moves of (20, 152), over its 2^20 positions
PER_PASS = 2e-3  # a pass of 11 numbers on PoCL. The trial measures the speed of larger ones
PER_REMOTE_WORK = 1e-10  # a guess at the devices of a cluster, which only sizes its tasks
PER_REUSE_MOVE = 1e-5  # finding the period of ten numbers below 40, over ten

# Memory and processes.
PER_FRESH_BYTE = 8e-10  # a first write: 1e-10 on an idle host, 2.5e-9 in a cold virtual machine
PER_COPIED_BYTE = 4e-10  # unpacking a block into a held table
QUICK_SOLVE = 0.025  # so short a solve needs no workers, and its parts are not worth saving
WAKE_WORKERS = 0.1  # the shortest solve that two workers speed up, if they are running,
FORK_WORKERS = 0.35  # if they must be forked,
SPAWN_WORKERS = 1.0  # and if they must be spawned
START_DEVICE = 1.5  # its process and its trial: 0.5 s on PoCL, or 2.4 s if it must compile

# The Python around the engines.
PER_ROW = 1e-5  # looking a case up and writing its row: a sweep from the cache, over its cases
PER_SOLVE = 1e-4  # planning, opening a memo and saving: a sweep of n=1 to 12, over its solves
PER_TABLE = 3e-4  # making the table of n=10
PER_LENGTH = 8e-4  # the many steps, on shared memos: a sweep of n=1 to 18 with lengths
PER_PLANNED_LENGTH = 5e-3  # the same with a plan for each step: n=40, totals up to 130
SOLVES_PER_LENGTH = 5  # (28, 300) with its length, over the same without


def to_solve_blocks(kernel: str, count: int, positions: int) -> float:
    """The kernel's time for that many positions of a pool with `count` numbers.

    A position costs more in a larger pool, because more children are read.
    """
    children = max(count - 16, 8) / 16
    return positions * children * KERNELS[kernel].seconds_per_position
