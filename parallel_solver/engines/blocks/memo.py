"""The main engine: the memoized depth-first search, with a whole block of positions as a node.

The memo is a state byte for each live block, then a slot for each. Any number of processes
may work on one memo: the one that claims a block solves it.
"""

import os
import time
from functools import lru_cache
from typing import Any

from parallel_solver.engines import kernels
from parallel_solver.engines.blocks.layout import Layout
from parallel_solver.engines.kernels.python import DONE, FREE
from parallel_solver.engines.memo import Check, Memo, Memory, Plan

PAGE = 4096
PAUSE = 5e-5  # seconds between looks at a block that another worker is solving

layout_of = lru_cache(maxsize=1)(Layout)


def states_size(blocks: int) -> int:
    """The bytes before the first slot."""
    return blocks + -blocks % PAGE


@lru_cache(maxsize=32)
def _shape(kernel: str, numbers: tuple[int, ...]) -> Any:
    return kernels.available()[kernel].shape(kernel, numbers)


class Table(Memo):
    """Keeps every block that it solves.

    A block is claimed only once its children are done, so work that is stopped leaves no claim
    behind, and the table can go on to another position.
    """

    def __init__(self, plan: Plan, memory: Memory) -> None:
        super().__init__(plan)
        self._low = plan.block_numbers
        self._kernel = kernels.available()[plan.kernel]
        self._shape = _shape(plan.kernel, self.numbers[: self._low])
        self._layout = layout_of(self.numbers, plan.position.ending(), self._low, plan.slots > 0)
        self._count = len(self._layout.blocks)
        self._slots = plan.slots or self._count
        self._states = memory.view[: self._count]
        self._table = memory.view[plan.zeroed :]
        self._start, self._prepare = plan.zeroed, memory.prepare
        self._block_bytes = self._kernel.block_bytes(self._low)
        self._bits = [1 << bit for bit in reversed(range(len(self.numbers) - self._low))]

    def loses(self, left: int, check: Check) -> bool:
        index = self._layout.index.get(left >> self._low)
        if index is None:
            return False
        if self._states[index] != DONE:
            self._solve(index, check)
        return self._read(index, left)

    def recall(self, left: int) -> bool | None:
        index = self._layout.index.get(left >> self._low)
        if index is None:
            return False
        kept = index >= self._count - self._slots  # no later block takes its slot
        return self._read(index, left) if kept and self._states[index] == DONE else None

    def progress(self) -> float:
        return bytes(self._states).count(DONE) / max(self._count, 1)

    def _solve(self, index: int, check: Check) -> None:
        # Workers on different first moves walk in different orders, and so seldom meet.
        missing = ~self._layout.blocks[index]
        turn = next((at for at, bit in enumerate(self._bits) if bit & missing), os.getpid())
        turn = (turn + 1) % max(len(self._bits), 1)
        self._visit(index, self._bits[turn:] + self._bits[:turn], check)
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

    def _children(self, index: int, bits: list[int]) -> list[int]:
        block, live = self._layout.blocks[index], self._layout.index
        return [live[block ^ bit] for bit in bits if block & bit and block ^ bit in live]

    def _await(self, index: int, check: Check) -> None:
        while self._states[index] != DONE:
            check()
            time.sleep(PAUSE)

    def _fill(self, index: int, children: list[int]) -> None:
        slots = self._slots
        if index < slots:
            self._prepare(self._start + index * self._block_bytes, self._block_bytes)
        ending = self._layout.ending_in(self._layout.blocks[index])
        sources = [child % slots for child in children]
        self._kernel.solve_block(self._shape, ending, self._table, index % slots, sources)
        self._kernel.finish(self._states, index)

    def _read(self, index: int, left: int) -> bool:
        position = left & ((1 << self._low) - 1)
        return self._kernel.is_lost(self._shape, self._table, index % self._slots, position)


class Ring(Table):
    """Solves level by level, in about a fifth of the memory, by using each slot over again.

    Block i takes the slot of block i - slots, whose last parent is at most `reach` later. So
    the slot is free once every block up to i - slots + reach is done. Blocks are claimed in
    order, so the earliest unfinished one never waits. A ring that was stopped may hold claims,
    and is never used again.
    """

    def __init__(self, plan: Plan, memory: Memory) -> None:
        super().__init__(plan, memory)
        self._lead = plan.slots - self._layout.reach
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
