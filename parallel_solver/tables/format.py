"""The layout of a table, in memory and in a file. docs/development/formats.md describes the format.

    title line | header line (JSON) | index | CRC | blocks | a CRC for each page of the blocks

A position is the mask of the numbers that are left. Its low bits choose a bit in a block, and
its high bits choose the block. The bit is set if the player to move loses. In a table with
lengths, each block is followed by a few *planes* of its own size, one for each bit of a length.
"""

import json
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from parallel_solver.engines.blocks import MAX_NUMBERS
from parallel_solver.errors import TableError
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Game
from parallel_solver.game.rule import Rule

TITLE = b"parallel-solver table, format"
FORMAT, FORMAT_WITH_LENGTHS = 1, 2
PAGE_BYTES = 1 << 14  # a probe reads and verifies this much
ALIGNMENT = 4096  # of the first block in the file
MAX_HEADER = 1 << 13
MAX_BLOCK_NUMBERS = 26


class Lengths(NamedTuple):
    """How a table stores lengths. lengths.py has the method."""

    longest: int  # the most moves that a game can have, from its opening
    planes: int


class TableLayout:
    """Which blocks a table has, and where each part of its file lies."""

    lengths: Lengths | None = None  # also for pickles from before there were lengths

    def __init__(
        self, game: Game, low: int, blocks: list[int], lengths: Lengths | None = None
    ) -> None:
        """A block spans the `low` smallest numbers. One that is not listed has no losing bit."""
        self.game = game
        self.low = low
        self.blocks = blocks
        self.lengths = lengths
        self.moves = [(1 << bit, number) for bit, number in enumerate(game.pool.numbers)]
        self.block_bytes = max((1 << low) // 8, 8)
        self.page_bytes = min(self.block_bytes, PAGE_BYTES)
        self.data_bytes = len(blocks) * self.stride
        self.offsets = dict(zip(blocks, range(0, self.data_bytes, self.stride), strict=True))
        self.head = self._head()
        self.checksums_start = len(self.head) + self.data_bytes
        self.file_bytes = self.checksums_start + 4 * self.page_count

    @property
    def stride(self) -> int:
        """The bytes of a block and its planes."""
        return self.block_bytes * (1 + (self.lengths.planes if self.lengths else 0))

    @property
    def page_count(self) -> int:
        """How many pages the blocks fill."""
        return self.data_bytes // self.page_bytes

    def serves(self, length: bool) -> bool:
        """Whether the table has lengths, or none are wanted."""
        return self.lengths is not None or not length

    def planes_of(self, block: int) -> slice:
        """Where a block's planes lie among the blocks."""
        return slice(self.offsets[block] + self.block_bytes, self.offsets[block] + self.stride)

    def checksums(self, offset: int, pages: bytes | memoryview) -> bytes:
        """The checksums of whole pages, the first of which lies at this offset in the blocks.

        Each starts from the head's checksum plus the page's number. So a page does not pass in
        another place, or in another table.
        """
        view = memoryview(pages)
        size = self.page_bytes
        seed = int.from_bytes(self.head[-4:], "little") + offset // size
        found = [
            zlib.crc32(view[page * size : (page + 1) * size], (seed + page) % 2**32)
            for page in range(len(view) // size)
        ]
        return struct.pack(f"<{len(found)}I", *found)

    def writes(
        self, offset: int, pages: bytes | memoryview
    ) -> Iterator[tuple[int, bytes | memoryview]]:
        """Where in the file these pages and their checksums belong."""
        yield len(self.head) + offset, pages
        yield self.checksums_start + 4 * (offset // self.page_bytes), self.checksums(offset, pages)

    def _head(self) -> bytes:
        pool, rule, total = self.game
        header = {"rule": rule, "numbers": list(pool.numbers), "total": total}
        header |= {"block_numbers": self.low, "blocks": len(self.blocks)}
        header |= self.lengths._asdict() if self.lengths else {}
        version = FORMAT_WITH_LENGTHS if self.lengths else FORMAT
        text = b"%s %d\n%s" % (TITLE, version, json.dumps(header).encode())
        index = struct.pack(f"<{len(self.blocks)}Q", *self.blocks)
        padding = b" " * (-(len(text) + 1 + len(index) + 4) % ALIGNMENT)
        head = b"%s%s\n%s" % (text, padding, index)
        return head + struct.pack("<I", zlib.crc32(head))


def read_layout(read: Callable[[int, int], bytes], file_bytes: int) -> TableLayout:
    """Check a file's head, given a function that reads at (offset, size). Raises TableError."""
    title, _, rest = read(0, MAX_HEADER).partition(b"\n")
    if not title.startswith(TITLE):
        raise TableError("it is not a table file")
    version = title.removeprefix(TITLE).strip()[:20].decode(errors="replace")
    if version not in (str(FORMAT), str(FORMAT_WITH_LENGTHS)):
        raise TableError(
            f"it has format {version}, and this release reads format {FORMAT} "
            f"and format {FORMAT_WITH_LENGTHS}"
        )
    line = rest.partition(b"\n")[0]
    try:
        header = json.loads(line)
        game = Game(Pool(header["numbers"]), Rule.of(header["rule"]), int(header["total"]))
        low = int(header["block_numbers"])
        count = int(header["blocks"])
        fits = 0 < low <= min(game.pool.size, MAX_BLOCK_NUMBERS) and 0 <= 8 * count <= file_bytes
        if not fits or game.pool.size > MAX_NUMBERS or game.rule.reuses:
            raise ValueError
        lengths = None
        if version == str(FORMAT_WITH_LENGTHS):
            lengths = Lengths(int(header["longest"]), int(header["planes"]))
        index = read(len(title) + len(line) + 2, 8 * count)
        layout = TableLayout(game, low, list(struct.unpack(f"<{count}Q", index)), lengths)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, struct.error):
        raise TableError("its header is damaged or truncated") from None
    if read(0, len(layout.head)) != layout.head:
        raise TableError("its header is damaged: the checksum does not match")
    if file_bytes != layout.file_bytes:
        state = "truncated" if file_bytes < layout.file_bytes else "too long"
        raise TableError(f"it is {state}: it has {file_bytes:,} bytes, not {layout.file_bytes:,}")
    return layout
