"""Proves a table file right or wrong, from the rules of the game alone: check_table.py FILE

A table is right exactly when every position loses unless one of its moves wins. Its lengths are
right exactly when a won game ends as soon as its quickest winning move lets it, and a lost game as
late as its slowest move does. Both can be checked position by position, so they need no trust in
the solver. The format is in docs/development/formats.md.
"""

import json
import re
import sys
import zlib
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]  # one bit for each position of a block; a position is the numbers left
Bytes = NDArray[np.int8]  # one byte for each position of a block
HAS = [np.uint64(sum(1 << at for at in range(64) if at >> bit & 1)) for bit in range(6)]
BEST = 127  # the score of a win at the game's move m is BEST - m, and that of a loss m - BEST


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


class TableFile:
    """A table's game and its blocks. Opening it checks every checksum."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            title = re.fullmatch(rb"parallel-solver table, format ([12])\n", file.readline(99))
            if not title:
                raise ValueError("not a format 1 or 2 table")
            header = json.loads(file.readline())
            index_start = file.tell()
        self.rule = header["rule"]
        self.numbers = header["numbers"]
        self.total = header["total"]
        self.low = header["block_numbers"]  # a block spans this many of the smallest numbers
        self.longest = header["longest"] if title[1] == b"2" else None
        require(self.rule in ("reach", "exact", "misere"), f"unknown rule {self.rule}")
        require([1, *self.numbers] == sorted([1, *self.numbers]), "bad pool")
        require(0 < self.low <= min(len(self.numbers), 26), "bad size of a block")
        self.block_bytes = max(2**self.low // 8, 8)
        self.root = 2 ** (len(self.numbers) - self.low) - 1  # the block of the opening
        planes = header["planes"] if title[1] == b"2" else 0
        require(0 <= planes <= 6 and 0 <= (self.longest or 0) <= 64, "bad range of lengths")
        self.blocks = self._read_blocks(path, index_start, header["blocks"], 1 + planes)
        # For each position inside a block: the sum of its numbers, and that less the largest.
        self.sums = self.sums_without_largest = np.zeros(1, np.int64)
        for number in self.numbers[: self.low]:
            self.sums_without_largest = np.concatenate([self.sums_without_largest, self.sums])
            self.sums = np.concatenate([self.sums, self.sums + number])

    def _read_blocks(self, path: str, start: int, count: int, planes: int) -> dict[int, Bits]:
        """For each block, a row of losing bits and then a row for each bit of the lengths."""
        raw = np.memmap(path, mode="r")
        head = start + 8 * count
        end = head + 4 + count * planes * self.block_bytes
        page_bytes = min(self.block_bytes, 16384)
        page_count = count * planes * self.block_bytes // page_bytes
        require(len(raw) == end + 4 * page_count, "the file is truncated, or too long")
        seed = zlib.crc32(raw[:head].data)
        pages = enumerate(raw[head + 4 : end].reshape(page_count, page_bytes))
        found = [zlib.crc32(page.data, (seed + number) % 2**32) for number, page in pages]
        require(raw[end:].view("<u4").tolist() == found, "bad checksum of a page")
        require(raw[head : head + 4].view("<u4")[0] == seed, "bad checksum of the head")
        index = raw[start:head].view("<u8").tolist()
        require(index == sorted(set(index)), "the index is out of order")
        words = np.asarray(raw[head + 4 : end]).view("<u8")
        return dict(zip(index, words.reshape(count, planes, self.block_bytes // 8), strict=True))

    def high_numbers(self, block: int) -> list[int]:
        """The numbers that are left in every position of the block."""
        return [number for bit, number in enumerate(self.numbers[self.low :]) if block >> bit & 1]

    def spare(self, block: int) -> int:
        """The game goes on while the low numbers that are left sum to more than this."""
        return int(sum(self.numbers) - self.total - sum(self.high_numbers(block)))

    def unpacked(self, bits: Bits) -> Bytes:
        return np.unpackbits(bits.view(np.uint8), count=2**self.low, bitorder="little").view("i1")


def children(block: int) -> Iterator[int]:
    """The blocks that are one move away."""
    return (block ^ 1 << bit for bit in range(block.bit_length()) if block >> bit & 1)


def check_outcomes(table: TableFile) -> None:
    """A position must lose exactly if it is not over, and none of its moves wins."""

    @lru_cache(maxsize=512)
    def above(limit: int, without_largest: bool) -> Bits:
        sums = table.sums_without_largest if without_largest else table.sums
        packed = np.packbits(sums > limit, bitorder="little")
        return np.pad(packed, (0, table.block_bytes - packed.size)).view("<u8")

    def may_lose(block: int) -> Bits:
        """The positions that are neither over nor won at once; under exact, also exact hits."""
        high = table.high_numbers(block)
        spare = table.spare(block)
        if table.rule == "reach":  # the largest number left must not reach the total either
            return above(spare + high[-1], False) if high else above(spare, True)
        return above(spare - (table.rule == "exact"), False)

    has_opening = table.root in table.blocks or not may_lose(table.root).any()
    require(has_opening, "the opening's block is missing")
    for block, (lost, *_) in table.blocks.items():
        won = np.zeros_like(lost)  # the positions with a move to one that loses
        for child in children(block):
            if child in table.blocks:
                won |= table.blocks[child][0]
            else:  # nothing in it may lose, and then neither may anything with fewer numbers left
                require(not may_lose(child).any(), f"block {child} is missing")
        for bit in range(min(table.low, 6)):  # moves inside a word
            won |= lost << np.uint64(2**bit) & HAS[bit]
        for words in (2**bit for bit in range(table.low - 6)):  # moves between words
            won.reshape(-1, 2, words)[:, 1] |= lost.reshape(-1, 2, words)[:, 0]
        right = block <= table.root and np.array_equal(lost, may_lose(block) & ~won)
        require(right, f"a position in block {block} breaks the rules")


def check_lengths(table: TableFile) -> None:
    """Each unfinished position's score must be the best that one of its moves leaves it."""
    low_left = np.zeros(1, np.int8)  # how many numbers each position inside a block has
    for _ in range(table.low):
        low_left = np.concatenate([low_left, low_left + 1])

    def scores(block: int) -> Bytes:
        """What the table claims for the player to move. A finished game is scored by the rules."""
        played = len(table.numbers) - block.bit_count() - low_left
        if block in table.blocks:
            lost, *planes = map(table.unpacked, table.blocks[block])
            last_move = np.full_like(lost, table.longest)
            for bit, plane in enumerate(planes):
                last_move -= plane << bit
            claimed = np.where(lost, last_move - BEST, BEST - last_move)
        else:  # check_outcomes has shown that every unfinished position here is won at once
            last_move = played + 1
            claimed = BEST - last_move
        spare = table.spare(block)
        goes_on = table.sums > spare
        require((last_move > played)[goes_on].all(), f"a length in block {block} is below 1")
        last_mover_won = table.sums == spare if table.rule == "exact" else table.rule == "reach"
        return np.where(goes_on, claimed, np.where(last_mover_won, played - BEST, BEST - played))

    for block in table.blocks:
        claimed = scores(block)
        best = np.full_like(claimed, -BEST)
        for child in children(block):
            np.maximum(best, -scores(child), out=best)
        for step in (2**bit for bit in range(table.low)):
            before_move = best.reshape(-1, 2, step)[:, 1]
            np.maximum(before_move, -claimed.reshape(-1, 2, step)[:, 0], out=before_move)
        goes_on = table.sums > table.spare(block)
        require((claimed == best)[goes_on].all(), f"a length in block {block} breaks the rules")


def check(path: str) -> str:
    """Say which game the table is of, and who wins. Raises ValueError unless it is right."""
    table = TableFile(path)
    name = f"pool {table.numbers}, total {table.total}, rule {table.rule}"
    if table.total > sum(table.numbers):
        require(not table.blocks, "nobody can lose this game")
        require(table.longest in (None, len(table.numbers)), "a draw must use every number")
        return f"{name}: a draw"
    check_outcomes(table)
    if table.longest is not None:
        check_lengths(table)
        name += ", with lengths"
    if table.total == 0:  # any first move passes it
        loses = table.rule != "reach"
    else:
        loses = table.root in table.blocks and table.unpacked(table.blocks[table.root][0])[-1]
    return f"{name}: the {'second' if loses else 'first'} player wins"


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] in ("-h", "--help"):
        print(__doc__)
        sys.exit(len(sys.argv) != 2)
    try:
        print(f"The table is right. It is of the {check(sys.argv[1])}.")
    except OSError as error:
        sys.exit(f"Cannot read {sys.argv[1]}: {error.strerror}")
    except (ValueError, LookupError, TypeError) as error:
        sys.exit(f"The table is NOT right: {error}")
