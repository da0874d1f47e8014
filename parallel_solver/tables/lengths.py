"""Game lengths in a table: how they are found, and how they are read.

A deadline is a number of moves from the opening, so it means the same for every position of a
game. The table is solved once for each deadline, the latest first. Wherever the player in a hurry
still wins, that deadline is written over the one before. So each position is left with the first
deadline that its winner meets, and that is where its game ends under best play.

What is stored is how many moves sooner that is than the end of the longest possible game.
"""

from collections.abc import Iterator

from parallel_solver.engines import kernels
from parallel_solver.game.position import Position
from parallel_solver.game.question import Deadline, Game
from parallel_solver.tables.format import Lengths, TableLayout
from parallel_solver.tables.storage import Storage


def lengths_of(game: Game) -> Lengths:
    """The range of a game's lengths."""
    if game.total > game.pool.sum:
        return Lengths(longest=game.pool.size, planes=0)
    possible = Position(game).lengths
    return Lengths(longest=possible[-1], planes=(len(possible) - 1).bit_length())


def deadlines(layout: TableLayout) -> Iterator[Deadline]:
    """Those to solve, in order. Every winner meets the latest, so that one is left out."""
    opening = Position(layout.game)
    for plies in reversed(opening.lengths[:-1] if layout.lengths else ()):
        for mover_hurries in True, False:
            if plies in opening.winning_lengths(mover_hurries):
                yield Deadline(plies, mover_hurries)


def mark(
    layout: TableLayout, deadline: Deadline, block: int, lost: memoryview, planes: memoryview
) -> None:
    """Write a deadline into a block's planes, given the block's losing bits under that deadline.

    Doing so twice does no harm, which matters when a worker dies and its work is repeated.
    """
    assert layout.lengths
    if_lost = if_won = 0
    for low_left in range(layout.low + 1):
        played = layout.game.pool.size - block.bit_count() - low_left
        if played >= deadline.plies:
            continue
        if (played % 2 == 0) == deadline.mover_hurries:
            if_won |= 1 << low_left
        else:
            if_lost |= 1 << low_left
    sooner = layout.lengths.longest - deadline.plies
    kernels.available()[kernels.kernel_name()].mark_length(planes, lost, if_lost, if_won, sooner)


def read_plies(storage: Storage, mask: int) -> int:
    """The length of an unfinished position of a game that is no draw."""
    layout, data = storage.layout, storage.bytes_by_offset
    assert layout.lengths
    left = mask ^ ((1 << layout.game.pool.size) - 1)
    if (offset := layout.offsets.get(left >> layout.low)) is None:
        return 1  # in a block that is not stored, every unfinished position is won at once
    index, sooner = left & ((1 << layout.low) - 1), 0
    for plane in range(layout.lengths.planes):
        offset += layout.block_bytes
        sooner |= (data[offset + (index >> 3)] >> (index & 7) & 1) << plane
    return layout.lengths.longest - sooner - mask.bit_count()


def wins_by_deadline(storage: Storage, position: Position, wins: tuple[int, ...]) -> list[int]:
    """The moves that win under a position's deadline, given those that win without it."""
    assert position.deadline
    deadline, hurries = position.deadline

    def ends_in_time(move: int) -> bool:
        later = 0 if move >= position.remaining else read_plies(storage, position.after(move).mask)
        return 1 + later <= deadline

    if hurries:
        return list(filter(ends_in_time, wins))
    return [move for move in sorted(position.moves) if move in wins or not ends_in_time(move)]
