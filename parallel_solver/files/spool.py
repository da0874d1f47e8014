"""A list for millions of items, which keeps them pickled and compressed in memory."""

import pickle
import zlib
from collections.abc import Iterator
from typing import Generic, TypeVar

BLOCK_ITEMS = 16_384

T = TypeVar("T")


class Spool(Generic[T]):
    """Items can only be appended, counted, and read in order."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._newest: list[T] = []

    def append(self, item: T) -> None:
        """Add an item at the end."""
        self._newest.append(item)
        if len(self._newest) == BLOCK_ITEMS:
            self._blocks.append(zlib.compress(pickle.dumps(self._newest), level=1))
            self._newest = []

    def __len__(self) -> int:
        return len(self._blocks) * BLOCK_ITEMS + len(self._newest)

    def __iter__(self) -> Iterator[T]:
        for block in self._blocks:
            yield from pickle.loads(zlib.decompress(block))
        yield from self._newest
