"""Memory for memos that stays warm from one case to the next.

Writing to a fresh page costs many times more than writing to a warm one.
"""

from parallel_solver.system import Mapping, SharedMapping

_ZEROS = memoryview(bytes(1 << 16))


class Arena:
    """Holds one mapping, private or shared, and reuses it while it is large enough."""

    def __init__(self) -> None:
        self.size = 0
        self._mapping: Mapping | None = None

    def take(self, size: int, zeroed: int, shared: bool) -> Mapping:
        """At least `size` bytes, of which the first `zeroed` are zero. Earlier contents are lost.

        Raises OSError if the system refuses the memory.
        """
        kind = SharedMapping if shared else Mapping
        if self._mapping is not None and type(self._mapping) is kind and size <= self.size:
            view = self._mapping.view(zeroed)
            for start in range(0, zeroed, len(_ZEROS)):
                view[start : start + len(_ZEROS)] = _ZEROS[: zeroed - start]
        else:
            self.release()
            self._mapping, self.size = kind.allocate(max(size, 1)), size
            self._mapping.prepare(0, zeroed)
        return self._mapping

    def release(self) -> None:
        """Give the memory back to the system."""
        if self._mapping is not None:
            self._mapping.free()
        self._mapping, self.size = None, 0
