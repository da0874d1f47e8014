"""Looks up NumPy arrays of positions."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.errors import InputError
from parallel_solver.game.question import Question
from parallel_solver.tables.format import TableLayout
from parallel_solver.tables.pages import FIRST_PAGES, Pages
from parallel_solver.tables.storage import InMemory, Storage

PIECE = 1 << 15  # look-ups at a time, so that the intermediate arrays stay in the processor's cache
SUM_BITS = 14  # the bits of a mask whose sum is one look-up
DIRECT_BITS = 20  # up to this many high bits, a block is found without a binary search

Integers = NDArray[np.int64]
T = TypeVar("T", bound=np.generic)


class ArrayReader:
    """A table's methods for arrays of masks of used numbers. `Table` documents them."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._layout = storage.layout
        self._pool, self._rule, self._total = storage.layout.game
        self._is_draw = self._total > self._pool.sum
        # The opening is never finished, even if the total is 0, and a draw ends with the pool.
        self._last_sum = min(max(self._total, 1), self._pool.sum)
        self._numbers = np.array(self._pool.numbers, np.int64)
        self._sum_of = _summing(self._pool.numbers)
        self._count_of = _summing([1] * self._pool.size)
        self._offset_of = _finding_blocks(self._layout)
        self._first_bits = np.array([(1 << k) - 1 for k in range(self._pool.size + 1)], np.uint64)
        self._bits = np.diff(self._first_bits).view(np.int64)[:, None]  # a row for each number

    def finished(self, masks: ArrayLike) -> NDArray[np.bool_]:
        return self._in_pieces(masks, lambda used: self._sum_of(used) >= self._last_sum, np.bool_)

    def wins(self, masks: ArrayLike) -> NDArray[np.bool_]:
        def of_piece(used: Integers) -> NDArray[np.bool_]:
            if self._total == 0 or self._is_draw:
                return np.asarray((used == 0) & (self._rule.pass_wins and not self._is_draw))
            return (self._sum_of(used) < self._total) & ~self._bits_at(self._places(used))

        return self._in_pieces(masks, of_piece, np.bool_)

    def winning_masks(self, masks: ArrayLike) -> NDArray[np.uint64]:
        first_bits = self._first_bits
        bits = self._bits
        low = self._layout.low

        def of_piece(used: Integers) -> NDArray[np.uint64]:
            in_same_block = self._places(used) & ~bits[:low]
            children = np.concatenate([in_same_block, self._places(used | bits[low:])])
            to_losses = (self._bits_at(children) * bits).sum(axis=0)
            # The numbers ascend: first come those that fall short, then any that hit the total.
            sums = self._sum_of(used)
            short = first_bits.take(self._numbers.searchsorted(self._total - sums))
            wins = to_losses.view(np.uint64) & short
            if self._rule.pass_wins:
                wins |= first_bits[-1] ^ short
            elif self._rule.hit_wins:
                wins |= first_bits.take(self._numbers.searchsorted(self._total - sums + 1)) ^ short
            return np.where(sums < self._last_sum, wins & ~used.view(np.uint64), np.uint64(0))

        solve = np.zeros_like if self._is_draw else of_piece
        return self._in_pieces(masks, solve, np.uint64, PIECE // self._pool.size)

    def plies(self, masks: ArrayLike) -> Integers:
        def of_piece(used: Integers) -> Integers:
            plies = self._lengths(self._places(used), self._count_of(used))
            return np.where(self._sum_of(used) < self._last_sum, plies, 0)

        return self._in_pieces(masks, of_piece, np.int64)

    def move_plies(self, masks: ArrayLike) -> NDArray[np.int16]:
        shape = (self._pool.size,)
        return self._in_pieces(masks, lambda used: self._move_plies(used).T, np.int16, shape=shape)

    def best_moves(self, masks: ArrayLike) -> Integers:
        # Where several moves are best, these are the choices of closed_forms.py and length.py.
        opening = closed_form(Question(self._layout.game, length=True))

        def of_piece(used: Integers) -> Integers:
            plies = self._move_plies(used)
            best = best_plies(plies, axis=0)
            moves = self._numbers.take((plies == best).argmax(axis=0))
            if self._rule.pass_wins and not self._is_draw:
                largest = self._numbers[::-1].take((plies[::-1] != 0).argmax(axis=0))
                moves = np.where(best == 1, largest, moves)
            if opening and opening.best_line:
                moves[used == 0] = opening.best_line[0]
            return np.where(best != 0, moves, 0)

        return self._in_pieces(masks, of_piece, np.int64)

    def _in_pieces(
        self,
        given: ArrayLike,
        of_piece: Callable[[Integers], ArrayLike],
        kind: type[T],
        piece: int = PIECE,
        shape: tuple[int, ...] = (),
    ) -> NDArray[T]:
        """`shape` is that of one mask's result."""
        masks = checked_masks(given, self._pool.size)
        found = np.empty(masks.shape + shape, kind)
        masks = masks.reshape(-1)
        flat = found.reshape(masks.size, *shape)
        for start in range(0, masks.size, piece):
            used = masks[start : start + piece].astype(np.int64, copy=False)
            flat[start : start + piece] = of_piece(used)
        return found

    def _move_plies(self, used: Integers) -> NDArray[np.int8]:
        """The signed length of each move, with a row for each number."""
        sums = self._sum_of(used)
        remaining = self._total - sums
        free = ~used * (sums < self._last_sum)
        places = self._places(used)
        depths = self._count_of(used).astype(np.int8)
        plies = np.zeros((self._pool.size, len(used)), np.int8)
        for at, (number, row) in enumerate(zip(self._pool.numbers, plies, strict=True)):
            bit = self._bits[at]
            is_move = free & bit != 0
            ends = remaining <= number
            wins_at_once = self._rule.pass_wins or (self._rule.hit_wins and remaining == number)
            row[:] = _signed(is_move & ends, wins_at_once)
            # Only the moves that let the game go on are looked up, which are about half.
            going_on = np.flatnonzero(is_move & ~ends)
            if at < self._layout.low:
                children = places.take(going_on) ^ bit
            else:
                children = self._places(used.take(going_on) | bit)
            lengths = self._lengths(children, depths.take(going_on) + 1) + 1
            row[going_on] = _signed(lengths, self._is_draw or self._move_wins(children, lengths))
        return plies

    def _move_wins(self, children: Integers, lengths: NDArray[np.int8]) -> NDArray[np.bool_]:
        """Where every ending counts alike, a move's length says who moves last, and so who wins."""
        if self._rule.hit_wins == self._rule.pass_wins:
            return np.asarray(lengths & 1 == self._rule.hit_wins)
        return self._bits_at(children)

    def _lengths(self, places: Integers, depths: NDArray[Any]) -> NDArray[np.int8]:
        """The lengths of unfinished positions, which have `depths` numbers used."""
        assert self._layout.lengths
        longest, planes = self._layout.lengths
        plies: NDArray[np.int8] = (longest - depths).astype(np.int8)
        offsets = places >> 3
        bits = np.uint8(1) << (places.astype(np.uint8) & 7)
        for plane in range(planes if self._layout.blocks else 0):
            offsets += self._layout.block_bytes
            plies -= (_bytes_at(self._storage, offsets) & bits != 0).view(np.int8) * (1 << plane)
        if not self._is_draw:  # a block that is not stored is won at once
            plies[places < 0] = 1
        return plies

    def _places(self, used: Integers) -> Integers:
        """Which bit of the blocks each position has. It is negative if its block is not stored."""
        low = self._layout.low
        left = ~used
        blocks = left >> low & ((1 << self._pool.size - low) - 1)
        inside = left & ((1 << low) - 1)
        return self._offset_of(blocks) * 8 + inside

    def _bits_at(self, places: Integers) -> NDArray[np.bool_]:
        if not self._layout.blocks:
            return np.zeros(places.shape, bool)
        bits = _bytes_at(self._storage, places >> 3) >> (places.astype(np.uint8) & 7) & 1
        return np.asarray(bits.view(bool) & (places >= 0))


def best_plies(plies: NDArray[Any], axis: int) -> NDArray[Any]:
    """Of the signed lengths of some moves, the quickest win or else the slowest loss."""
    no_win = np.iinfo(plies.dtype).max
    quickest_win = np.where(plies > 0, plies, no_win).min(axis=axis)
    return np.asarray(np.where(quickest_win < no_win, quickest_win, plies.min(axis=axis)))


def _signed(lengths: NDArray[Any], wins: ArrayLike) -> NDArray[np.int8]:
    return np.asarray(lengths * (np.asarray(wins, np.int8) * np.int8(2) - np.int8(1)))


def checked_masks(given: ArrayLike, size: int) -> NDArray[Any]:
    """The masks as an array. Raises InputError unless all are of a pool of that size."""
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


def _finding_blocks(layout: TableLayout) -> Callable[[Integers], Integers]:
    """A function from blocks to their offsets. One that is not stored lies before the first."""
    high = layout.game.pool.size - layout.low
    blocks = np.array([*layout.blocks, 1 << high], np.uint64)  # the last ends every search

    def offsets_of(wanted: Integers) -> Integers:
        slots = np.searchsorted(blocks, wanted.view(np.uint64))
        return np.where(blocks[slots] == wanted.view(np.uint64), slots, -1) * layout.stride

    if high > DIRECT_BITS:
        return offsets_of
    return offsets_of(np.arange(1 << high, dtype=np.int64)).take


def _bytes_at(storage: Storage, offsets: Integers) -> NDArray[np.uint8]:
    """The bytes at these offsets. For a negative offset the byte means nothing."""
    if isinstance(storage, InMemory):
        return np.frombuffer(storage.bytes_by_offset, np.uint8).take(offsets, mode="clip")
    size = storage.layout.page_bytes
    shift = size.bit_length() - 1

    def look_up(pages: Pages, offsets: Integers) -> tuple[NDArray[np.uint8], NDArray[np.intc]]:
        slots = np.frombuffer(pages.slots, np.intc).take(offsets >> shift, mode="clip")
        places = np.left_shift(slots, shift, dtype=np.int64) | offsets & size - 1
        return np.frombuffer(pages.data, np.uint8).take(places), slots

    found, slots = look_up(storage.pages, offsets)
    if not slots.all():
        missing = np.flatnonzero(slots == 0)
        for part in np.array_split(missing, -(-missing.size // FIRST_PAGES)):
            unread = offsets.take(part).clip(0)
            found.put(part, look_up(storage.load((unread >> shift).tolist()), unread)[0])
    return found
