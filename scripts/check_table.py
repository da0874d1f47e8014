"""Proves a table file right or wrong, from the rules of the game alone: check_table.py FILE

A table is right exactly when every position loses unless one of its moves wins. That can be
checked position by position, so it needs no trust in the solver. The format is in
docs/development/formats.md.
"""

import json
import re
import sys
import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]  # one bit for each position of a block; a position is the numbers left
HAS = [np.uint64(sum(1 << at for at in range(64) if at >> bit & 1)) for bit in range(6)]


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def check(path: str) -> str:
    with open(path, "rb") as file:
        title = re.fullmatch(rb"parallel-solver table, format [12]\n", file.readline(99))
        require(title, "not a format 1 or 2 table")
        game, start = json.loads(file.readline()), file.tell()
    rule, numbers, total, low = (game[key] for key in ("rule", "numbers", "total", "block_numbers"))
    require(rule in ("reach", "exact", "misere"), f"unknown rule {rule}")
    require(0 < low <= min(len(numbers), 26) and [1, *numbers] == sorted([1, *numbers]), "bad pool")
    raw, count, size = np.memmap(path, mode="r"), game["blocks"], max(2**low // 8, 8)
    head, page, planes = start + 8 * count, min(size, 16384), 1 + game.get("planes", 0)
    end, page_count = head + 4 + count * planes * size, count * planes * size // page
    require(len(raw) == end + 4 * page_count, "the file is truncated, or too long")
    seed, checksums = zlib.crc32(raw[:head].data), raw[end:].view("<u4").tolist()
    pages = enumerate(raw[head + 4 : end].reshape(page_count, page))
    found = [zlib.crc32(bits.data, (seed + number) % 2**32) for number, bits in pages]
    require(checksums == found, "bad checksum of a page")
    require(raw[head : head + 4].view("<u4")[0] == seed, "bad checksum of the head")
    data = np.asarray(raw[head + 4 : end]).view("<u8").reshape(count, planes, size // 8)[:, 0]
    blocks = dict(zip(raw[start:head].view("<u8").tolist(), data, strict=True))
    require(len(blocks) == count and list(blocks) == sorted(blocks), "the index is out of order")
    name, root = f"pool {numbers}, total {total}, rule {rule}", 2 ** (len(numbers) - low) - 1
    if total > sum(numbers):
        require(not blocks, "nobody can lose this game")
        return f"{name}: a draw"

    # For each position inside a block: the sum of its numbers, and that less the largest.
    sums = rest = np.zeros(1, np.int64)
    for number in numbers[:low]:
        sums, rest = np.concatenate([sums, sums + number]), np.concatenate([rest, sums])

    @lru_cache(maxsize=512)
    def above(limit: int, without_largest: bool) -> Bits:
        packed = np.packbits((rest if without_largest else sums) > limit, bitorder="little")
        return np.pad(packed, (0, size - packed.size)).view("<u8")

    def may_lose(block: int) -> Bits:
        """The positions that are neither over nor won at once; under exact, also exact hits."""
        high = [number for bit, number in enumerate(numbers[low:]) if block >> bit & 1]
        limit = sum(numbers) - total - sum(high)  # the game goes on while more than this is left
        if rule == "reach":  # the largest number left must not reach the total either
            return above(limit + high[-1], False) if high else above(limit, True)
        return above(limit - (rule == "exact"), False)

    require(root in blocks or not may_lose(root).any(), "the opening's block is missing")
    for block, lost in blocks.items():
        won = np.zeros_like(lost)  # the positions with a move to one that loses
        for child in (block ^ 1 << bit for bit in range(block.bit_length()) if block >> bit & 1):
            if child in blocks:
                won |= blocks[child]
            else:  # nothing in it may lose, and then neither may anything with fewer numbers left
                require(not may_lose(child).any(), f"block {child} is missing")
        for bit in range(min(low, 6)):  # moves inside a word
            won |= lost << np.uint64(2**bit) & HAS[bit]
        for words in (2**bit for bit in range(low - 6)):  # moves between words
            won.reshape(-1, 2, words)[:, 1] |= lost.reshape(-1, 2, words)[:, 0]
        right = block <= root and np.array_equal(lost, may_lose(block) & ~won)
        require(right, f"a position in block {block} breaks the rules")
    loses = root in blocks and int(blocks[root][-1]) >> (2**low - 1) % 64 & 1
    loses = loses if total else rule != "reach"  # any first move passes a total of 0
    lengths = ". Of its lengths, only the checksums were checked" if planes > 1 else ""
    return f"{name}: the {'second' if loses else 'first'} player wins{lengths}"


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
