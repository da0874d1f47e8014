"""Memory for tables that stays warm from one case to the next.

Touching a fresh page costs many times more than writing a warm one, so an arena is reused,
and asks for huge pages.
"""

import mmap
from contextlib import suppress

from parallel_solver.engines.memo import Memory
from parallel_solver.errors import LimitError
from parallel_solver.game.values import format_bytes

HUGE_PAGE = 2 << 20
_ZEROS = memoryview(bytes(1 << 16))


def advise(mapping: mmap.mmap, advice: str, *extent: int) -> None:
    """Give the system a hint, if it knows that one."""
    with suppress(AttributeError, OSError):
        mapping.madvise(getattr(mmap, advice), *extent)


class Arena:
    """Memory of this process alone."""

    def __init__(self) -> None:
        self.size = 0
        self._memory: Memory | None = None

    def take(self, size: int, zeroed: int) -> Memory:
        """`size` bytes, of which the first `zeroed` are zero. Earlier contents are forfeit."""
        if self._memory is None or size > self.size:
            self.release()
            capacity = size + -size % HUGE_PAGE if size > HUGE_PAGE // 2 else size + 1
            try:
                self._memory = self._allocate(capacity)
            except OSError as error:
                raise LimitError(
                    f"the system refused {format_bytes(size)} of memory: {error.strerror}"
                ) from None
            self.size = size
            self._memory.prepare(0, zeroed)
        else:
            for start in range(0, zeroed, len(_ZEROS)):
                stop = min(start + len(_ZEROS), zeroed)
                self._memory.view[start:stop] = _ZEROS[: stop - start]
        return self._memory._replace(view=self._memory.view[:size])

    def release(self) -> None:
        """Hand the memory back, even if a traceback somewhere still refers to it."""
        if self._memory is not None:
            self._free(self._memory)
        self._memory, self.size = None, 0

    def _allocate(self, size: int) -> Memory:
        mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        advise(mapping, "MADV_HUGEPAGE")
        return Memory(memoryview(mapping), lambda start, size: None)

    def _free(self, memory: Memory) -> None:
        assert isinstance(memory.view.obj, mmap.mmap)
        advise(memory.view.obj, "MADV_DONTNEED")
