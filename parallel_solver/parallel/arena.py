"""Memory for memos that stays warm from one case to the next.

Writing to a fresh page costs many times more than writing to a warm one.
"""

from parallel_solver.system import Region, SharedRegion

_ZEROS = memoryview(bytes(1 << 16))


class Arena:
    """Holds one region, private or shared, and reuses it while it is large enough."""

    def __init__(self) -> None:
        self.size = 0
        self._region: Region | None = None

    def take(self, size: int, zeroed: int, shared: bool) -> Region:
        """At least `size` bytes, of which the first `zeroed` are zero. Earlier contents are lost.

        Raises OSError if the system refuses the memory.
        """
        kind = SharedRegion if shared else Region
        if self._region is not None and type(self._region) is kind and size <= self.size:
            view = self._region.view(zeroed)
            for start in range(0, zeroed, len(_ZEROS)):
                view[start : start + len(_ZEROS)] = _ZEROS[: zeroed - start]
        else:
            self.release()
            self._region, self.size = kind.allocate(max(size, 1)), size
            self._region.prepare(0, zeroed)
        return self._region

    def release(self) -> None:
        """Give the memory back to the system."""
        if self._region is not None:
            self._region.free()
        self._region, self.size = None, 0
