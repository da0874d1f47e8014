"""Solves blocks, depth first or level by level.

layout.py shows what a block is, and which blocks are live.
The memo is a state byte for each live block, followed by the slots that hold solved blocks. A
large one ends with a scratch block, from which the kernel streams each block into its slot. Any
number of processes may work on one memo: the process that claims a block solves it.
"""

import os
import time
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from parallel_solver.engines import costs, kernels
from parallel_solver.engines.blocks.layout import bound_bandwidth, order_of
from parallel_solver.engines.engine import Check, Memo, MemoBuffer, Plan
from parallel_solver.engines.kernels.python import DONE, FREE
from parallel_solver.engines.masks import LeftMasks
from parallel_solver.game.position import Position
from parallel_solver.system.memory import Region

PAGE = 4096
PAUSE = 5e-5  # seconds between looks at a block that another worker is solving
LEAST_UNPACKED = 256  # bytes that the kernel's unpack() needs
STREAMED_BYTES = 100 << 20  # a smaller memo gains more from staying in the processor's caches,
STREAMED_NUMBERS = 22  # as do smaller blocks, whose parents read them soon after
LEAST_LEAD = 2  # slots that a ring must have beyond its bandwidth


class Schedule(NamedTuple):
    """How a position is divided into blocks, and how many of them are held at once."""

    kernel: str
    low: int  # how many of the smallest numbers a block spans
    blocks: int  # an upper bound on the live blocks
    block_bytes: int
    slots: int = 0  # the most slots in the ring, or 0 to keep every block

    @property
    def state_bytes(self) -> int:
        """The size of the state bytes, in whole pages."""
        return self.blocks + -self.blocks % PAGE

    @property
    def slot_bytes(self) -> int:
        """The size of all slots."""
        return (self.slots or self.blocks) * self.block_bytes

    @property
    def scratch_bytes(self) -> int:
        """The size of the scratch block, or 0 if the kernel works in the slots."""
        is_large = self.low >= STREAMED_NUMBERS and self.slot_bytes >= STREAMED_BYTES
        return self.block_bytes if is_large and costs.KERNELS[self.kernel].streams else 0

    @property
    def size(self) -> int:
        """The size of the whole memo."""
        return self.state_bytes + self.slot_bytes + self.scratch_bytes

    def __str__(self) -> str:
        order = f"level by level in {self.slots:,} slots" if self.slots else "depth first"
        blocks = "1 block" if self.blocks == 1 else f"{self.blocks:,} blocks"
        kernel = f"{self.kernel} kernel{', streaming' if self.scratch_bytes else ''}"
        return f"{blocks} of {self.low} numbers, {order}, {kernel}"


def ring_slots(bandwidth: int) -> int:
    """A good size for a ring. The extra slots let workers run ahead of the slowest one."""
    return bandwidth + max(bandwidth // 16, 2 * LEAST_LEAD)


@lru_cache(maxsize=32)
def _shape(kernel: str, numbers: tuple[int, ...]) -> Any:
    return kernels.available()[kernel].shape(kernel, numbers)


class BlockMemo(Memo):
    """What both schedules share: solving one block, and reading the solved ones."""

    def __init__(self, plan: Plan[Schedule], memory: MemoBuffer) -> None:
        numbers = plan.position.numbers
        schedule = plan.layout
        self._schedule = schedule
        self._shared = memory.processes > 1
        self._sink: Callable[[int, memoryview], None] | None = None
        self._masks = LeftMasks(numbers)
        self._low = schedule.low
        self._block_bytes = schedule.block_bytes
        self._kernel = kernels.available()[schedule.kernel]
        self._shape = _shape(schedule.kernel, numbers[: self._low])
        self._order = order_of(
            numbers, plan.position.ending(), self._low, schedule.slots > 0, memory.check
        )
        self._count = len(self._order.blocks)
        self._slots = self._count
        self._states = memory.view[: self._count]
        self._blocks = memory.view[plan.zeroed :]
        self._scratch = self._blocks[schedule.slot_bytes :]
        if self._shared and self._scratch:  # a worker has its own, within its share of the budget
            self._scratch = Region.allocate(schedule.scratch_bytes).view(schedule.scratch_bytes)
        self._start = plan.zeroed
        self._prepare = memory.prepare
        self._bits = [1 << bit for bit in reversed(range(len(numbers) - self._low))]

    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        left = self._masks.after(position, move)
        index = self._order.index.get(left >> self._low)
        if index is None:
            return False  # every position of a dead block is won
        if self._states[index] != DONE:
            self._solve(index, check)
        return self._read(index, left)

    def recall(self, position: Position, move: int) -> bool | None:
        left = self._masks.after(position, move)
        index = self._order.index.get(left >> self._low)
        if index is None:
            return False
        kept = index >= self._count - self._slots  # no later block takes its slot
        return self._read(index, left) if kept and self._states[index] == DONE else None

    def solve_every_block(self, sink: Callable[[int, memoryview], None], check: Check) -> None:
        """Give `sink` the mask and the losing bits of each block that this process solves.

        The bits fill at least eight bytes, and are valid only during the call.
        """
        self._sink = sink
        self._unpacked = memoryview(bytearray(max((1 << self._low) // 8, LEAST_UNPACKED)))
        if self._count:
            self._solve(self._count - 1, check)

    def __str__(self) -> str:
        return str(self._schedule)

    def progress(self) -> float:
        return bytes(self._states).count(DONE) / max(self._count, 1)

    @abstractmethod
    def _solve(self, index: int, check: Check) -> None:
        """Return once the block is done."""

    def _children(self, index: int, bits: list[int]) -> list[int]:
        block = self._order.blocks[index]
        live = self._order.index
        return [live[block ^ bit] for bit in bits if block & bit and block ^ bit in live]

    def _await(self, index: int, check: Check) -> None:
        while self._states[index] != DONE:
            check()
            time.sleep(PAUSE)

    def _fill(self, index: int, children: list[int]) -> None:
        slots = self._slots
        if index < slots:
            self._prepare(self._start + index * self._block_bytes, self._block_bytes)
        ending = self._order.ending_in(self._order.blocks[index])
        sources = [child % slots for child in children]
        self._kernel.solve_block(
            self._shape, ending, self._blocks, index % slots, sources, self._scratch
        )
        if self._sink:
            bits = self._unpack(index)  # now, since a ring may reuse the slot of a finished block
            self._kernel.finish(self._states, index)
            self._sink(self._order.blocks[index], bits)
        else:
            self._kernel.finish(self._states, index)

    def _unpack(self, index: int) -> memoryview:
        bits = self._unpacked
        positions = 1 << self._low
        self._kernel.unpack(self._shape, self._blocks, index % self._slots, bits)
        if positions < 64:
            bits.cast("Q")[0] &= (1 << positions) - 1
        return bits[: max(positions // 8, 8)]

    def _read(self, index: int, left: int) -> bool:
        position = left & ((1 << self._low) - 1)
        return self._kernel.is_lost(self._shape, self._blocks, index % self._slots, position)


class DepthFirst(BlockMemo):
    """Solves only the blocks below the move that is asked for, and keeps every one.

    A block is claimed only once its children are done. So work that is stopped leaves no claim
    behind, and the memo can go on to another position.
    """

    def _solve(self, index: int, check: Check) -> None:
        # Workers walk the children in different orders, and so seldom meet. The order starts
        # after the first move. Moves inside a block all share the top block, so there the
        # process id tells workers apart.
        bits = self._bits
        if self._shared and bits:
            missing = ~self._order.blocks[index]
            moved = next((at for at, bit in enumerate(bits) if bit & missing), os.getpid())
            rotation = (moved + 1) % len(bits)
            bits = bits[rotation:] + bits[:rotation]
        self._visit(index, bits, check)
        if self._shared:
            self._await(index, check)

    def _visit(self, index: int, bits: list[int], check: Check) -> None:
        """Return once the block is solved, or is being solved by another worker."""
        states = self._states
        children = self._children(index, bits)
        for child in children:
            if states[child] == FREE:
                self._visit(child, bits, check)
        for child in children:
            if states[child] != DONE:
                self._await(child, check)
        check()
        if self._kernel.claim(states, index):
            self._fill(index, children)


class LevelByLevel(BlockMemo):
    """Takes about a quarter of the memory, because its slots form a ring and are used again.

    Block i takes the slot of block i - slots. The last parent of that block comes at most
    `bandwidth` places after it, so the slot is free once every block up to
    i - slots + bandwidth is done. Blocks are claimed in order, so the earliest unfinished block
    never has to wait. A ring that was stopped may hold claims, and must not be used again.
    """

    def __init__(self, plan: Plan[Schedule], memory: MemoBuffer) -> None:
        super().__init__(plan, memory)
        bandwidth = bound_bandwidth(plan.position.numbers, plan.position.ending(), self._low)
        self._slots = min(plan.layout.slots, ring_slots(bandwidth))
        self._lead = self._slots - bandwidth
        self._finished = 0  # every block before this one is done

    def _solve(self, index: int, check: Check) -> None:
        for following in range(self._finished, index + 1):
            if self._states[following] != FREE:
                continue
            check()
            if not self._kernel.claim(self._states, following):
                continue
            while self._finished <= following - self._lead:
                self._await(self._finished, check)
                self._finished += 1
            children = self._children(following, self._bits)
            for child in children:
                self._await(child, check)
            self._fill(following, children)
        self._await(index, check)
