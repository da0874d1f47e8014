"""Looks up NumPy arrays of positions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parallel_solver.errors import InputError
from parallel_solver.tables.storage import InMemory, Storage

PIECE = 1 << 15  # masks at a time, so that the intermediate arrays stay in the processor's cache
FILE_PIECE = 1 << 22  # larger, so that a page of a file serves many masks
READ_WHOLE = 1 << 28  # bytes; a file up to this size is read at once if there are many masks
SUM_BITS = 14  # the bits of a mask whose sum is one look-up
DIRECT_BITS = 20  # up to this many high bits, a block is found without a binary search

Integers = NDArray[np.int64]


def wins(storage: Storage, given: ArrayLike) -> NDArray[np.bool_]:
    """For each mask of used numbers, whether the position is unfinished and won."""
    layout = storage.layout
    pool, rule, total = layout.game
    masks = _checked(given, pool.size)
    won = np.zeros(masks.shape, bool)
    if total == 0:
        return np.asarray((masks == 0) & rule.pass_wins)
    if total > pool.sum:
        return won
    pages = layout.data_bytes // layout.page_bytes
    if layout.data_bytes <= READ_WHOLE and masks.size >= pages:
        storage = InMemory(layout, storage.read(0, layout.data_bytes))
    sum_of, loses = _summing(pool.numbers), _probing(storage)
    piece = PIECE if isinstance(storage, InMemory) else FILE_PIECE
    flat, flat_won = masks.reshape(-1), won.reshape(-1)
    for start in range(0, flat.size, piece):
        used = flat[start : start + piece].astype(np.int64, copy=False)
        flat_won[start : start + piece] = (sum_of(used) < total) & ~loses(~used)
    return won


def _checked(given: ArrayLike, size: int) -> NDArray[Any]:
    if np.ma.is_masked(given):
        raise InputError("masks must not be a masked array with hidden values; fill or drop those")
    try:
        masks = np.asarray(given)
        if masks.dtype.kind == "f" and not isinstance(given, np.ndarray):
            masks = np.asarray(given, object)  # NumPy makes floats of 0 and 2^63 in one list
    except ValueError:
        raise InputError("masks must form an array, whose rows all have one length") from None
    if masks.size == 0:
        return masks.astype(np.int64)
    huge = masks.dtype == object and all(
        isinstance(mask, int | np.integer) and type(mask) is not bool for mask in masks.flat
    )
    if masks.dtype.kind not in "iu" and not huge:
        raise InputError(f"masks must be integers, not {np.asarray(given).dtype}")
    for mask in int(masks.min()), int(masks.max()):
        if not 0 <= mask < 1 << size:
            raise InputError(
                f"the mask {mask} is outside the pool: {size} numbers have the masks "
                f"0 to {(1 << size) - 1}"
            )
    return masks.astype(np.uint64) if huge else masks


def _summing(numbers: Sequence[int]) -> Callable[[Integers], Integers]:
    """A function from masks to the sums of their numbers."""
    tables = {}
    for shift in range(0, len(numbers), SUM_BITS):
        sums = np.zeros(1, np.int64)
        for number in numbers[shift : shift + SUM_BITS]:
            sums = np.concatenate([sums, sums + number])
        tables[shift] = sums

    def sum_of(masks: Integers) -> Integers:
        first, *parts = (t.take(masks >> shift & (len(t) - 1)) for shift, t in tables.items())
        return sum(parts, first)

    return sum_of


def _probing(storage: Storage) -> Callable[[Integers], NDArray[np.bool_]]:
    """A function from masks of the numbers left to their losing bits. Bits past the pool's size
    are ignored."""
    layout = storage.layout
    low, high = layout.low, layout.game.pool.size - layout.low
    blocks = np.array([*layout.blocks, 1 << high], np.uint64)  # the last ends every search

    def offsets_of(wanted: Integers) -> Integers:
        """Where each block begins, or a negative number if it is not stored."""
        slots = np.searchsorted(blocks, wanted.view(np.uint64))
        return np.where(blocks[slots] == wanted.view(np.uint64), slots, -1) * layout.block_bytes

    direct = offsets_of(np.arange(1 << high, dtype=np.int64)) if high <= DIRECT_BITS else None

    def loses(left: Integers) -> NDArray[np.bool_]:
        wanted, inside = left >> low & ((1 << high) - 1), left & ((1 << low) - 1)
        offsets = (offsets_of(wanted) if direct is None else direct.take(wanted)) + (inside >> 3)
        bits = _bytes_at(storage, offsets) >> (inside.astype(np.uint8) & 7) & 1
        return np.asarray(bits.view(bool) & (offsets >= 0))

    return loses


def _bytes_at(storage: Storage, offsets: Integers) -> NDArray[np.uint8]:
    """The bytes at these offsets. For a negative offset the byte means nothing."""
    layout = storage.layout
    if isinstance(storage, InMemory) and layout.blocks:
        return np.frombuffer(storage.read(0, layout.data_bytes), np.uint8).take(
            offsets, mode="clip"
        )
    found, size = np.zeros(offsets.size, np.uint8), layout.page_bytes
    order = np.argsort(offsets)
    for group in np.split(order, np.flatnonzero(np.diff(offsets[order] // size)) + 1):
        if (start := int(offsets[group[0]]) // size * size) >= 0:
            found[group] = np.frombuffer(storage.read(start, size), np.uint8)[
                offsets[group] - start
            ]
    return found
