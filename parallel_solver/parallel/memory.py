"""The one owner of a solver's memory, which hands out shares of the budget to its threads."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Protocol

from parallel_solver.errors import LimitError
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.call import Call
from parallel_solver.settings import Settings
from parallel_solver.system.memory import Region, available

PROCESS_BYTES = 80 << 20  # an interpreter with joblib, a large table's index and a scratch block
SMALL_BYTES = 8 << 20  # a memo this small fits into what is set aside for the processes
CLEARED_AT_ONCE = 16 << 20  # bytes, between two looks at the clock

_ZEROS = memoryview(bytes(1 << 16))


class Reclaimable(Protocol):
    """Memory that is worth keeping only until something else needs it."""

    @property
    def size(self) -> int:
        """How many bytes it takes."""

    def drop(self) -> None:
        """Let go of all of it."""


class Budget:
    """The user's limit or the memory that is available, whichever is less. It goes to:

    - regions that are *lent* for memos;
    - what is *reserved* for use elsewhere, such as in a sweep's workers;
    - regions that were given back and stay *warm*, since a first write to a page is costly;
    - what is `reclaimable`: the solver's held tables, and an idle ring in the host's memory.

    Plans may count on the last two. A new loan frees the warm regions, and `make_room` drops what
    is reclaimable.
    """

    def __init__(self, settings: Settings) -> None:
        self.reclaimable: list[Reclaimable] = []
        self._limit = settings.memory or sys.maxsize
        self._processes = 1 if settings.jobs == 1 else 3
        self._lock = threading.RLock()  # a Condition is Python code, which Ctrl-C can leave locked
        self._lent = self._reserved = 0
        self._warm: list[Region] = []
        self._available_when_idle = sys.maxsize
        self._last_room = 0

    @property
    def warm_bytes(self) -> int:
        """The size of the largest memo that needs no fresh page."""
        return max([region.usable for region in self._warm], default=0)

    @property
    def reclaimable_bytes(self) -> int:
        """What `make_room` can free."""
        return sum([held.size for held in self.reclaimable])

    def allowance(self) -> Callable[[int], int]:
        """A function from the bytes that are wanted for a memo to how many of them may be used.

        It counts on what other threads have borrowed, since a memo can wait for that.
        """
        certain = max(self.warm_bytes, self._small_bytes())
        room = cache(self.room)
        return lambda wanted: wanted if wanted <= certain else min(wanted, room())

    def fits(self, size: int) -> bool:
        """Whether a plan may count on that many bytes."""
        return size <= self._small_bytes() or size <= self.warm_bytes or size <= self.room()

    def make_room(self, size: int) -> bool:
        """Drop what is reclaimable if that many bytes do not fit beside it. False if they do not
        fit even then."""
        if size <= self._small_bytes() or size <= self.warm_bytes:
            return True
        if self.fits(size + self.reclaimable_bytes):
            return True
        for held in self.reclaimable:
            held.drop()
        return self.fits(size)

    def room(self) -> int:
        """The bytes for memos, after setting some aside for this process and two workers."""
        total = self.total()
        self._last_room = total - min(self._processes * PROCESS_BYTES, total // 2)
        return self._last_room

    def total(self) -> int:
        """The bytes for memos and processes together."""
        ours = self._lent + sum([region.usable for region in self._warm]) + self.reclaimable_bytes
        # What we hold is added back, as we could reuse it. That overstates it where pages were
        # never touched. So the sum may not exceed what was available before we held anything.
        in_system = available(has_budget=self._limit < sys.maxsize) + ours
        if ours <= SMALL_BYTES:
            self._available_when_idle = in_system
        allowed = self._limit - self._reserved
        return max(min(allowed, in_system, self._available_when_idle), 0)

    def lend(self, size: int, zeroed: int, kind: type[Region], call: Call) -> Region | None:
        """At least `size` bytes, of which the first `zeroed` are zero. None while other threads
        have that memory.

        Raises LimitError if it is past the budget, and OSError if the system refuses it.
        """
        with self._lock:
            if size > max(self._small_bytes(), self.warm_bytes):
                self._refuse_if_past_the_budget(size)
            if not self._is_free(size):
                return None
            warm = [r for r in self._warm if type(r) is kind and r.usable >= size]
            if warm:
                region = min(warm, key=len)
                self._warm = [other for other in self._warm if other is not region]
            else:
                self.free_warm()
                region = kind.allocate(max(size, 1))
            self._lent += region.usable
        try:
            for start in range(0, zeroed, CLEARED_AT_ONCE):
                if start:
                    call.check()
                count = min(zeroed - start, CLEARED_AT_ONCE)
                region.prepare(start, count)
                if warm:
                    _clear(region.view(start + count)[start:])
        except BaseException:
            self.give_back(region, keep_warm=False)
            raise
        return region

    def give_back(self, region: Region, keep_warm: bool = True) -> None:
        """End a loan."""
        with self._lock:
            self._lent -= region.usable
            if keep_warm:
                self._warm.append(region)
            else:
                region.free()

    def free_warm(self) -> None:
        """Return the warm regions to the system."""
        with self._lock:
            while self._warm:
                self._warm.pop().free()

    @contextmanager
    def reserve(self, size: int, call: Call) -> Iterator[None]:
        """Keep memory out of the budget while it is in use elsewhere. It waits until that fits."""
        while not self._try_to_reserve(size):
            call.pause()
        try:
            yield
        finally:
            with self._lock:
                self._reserved -= size

    def _small_bytes(self) -> int:
        return min(SMALL_BYTES, max(self._limit - self._reserved, 0) // 2)

    def _refuse_if_past_the_budget(self, size: int) -> None:
        if size > (most := self.total() + self._reserved):
            raise LimitError(
                f"the memo needs {format_bytes(size)} of memory, "
                f"and the budget is {format_bytes(most)}"
            )

    def _is_free(self, size: int) -> bool:
        """A small share fits beside any other, so a small solve never waits for a large one."""
        needed = self._lent + self.reclaimable_bytes + size - self._small_bytes()
        return not self._lent or needed <= self._last_room or needed <= self.room()

    def _try_to_reserve(self, size: int) -> bool:
        with self._lock:
            if not self._is_free(size):
                return False
            if size > self._small_bytes():
                self.free_warm()
            self._reserved += size
            return True


def _clear(view: memoryview) -> None:
    for start in range(0, len(view), len(_ZEROS)):
        view[start : start + len(_ZEROS)] = _ZEROS[: len(view) - start]
