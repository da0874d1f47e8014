"""Game lengths in a table: how they are found, and how they are read.

A move limit is a number of moves from the opening, so it means the same for every position of a
game. The table is solved once for each move limit, the latest first. Wherever the player in a hurry
still wins, that move limit is written over the one before. So each position is left with the first
move limit that its winner meets, and that is where its game ends under best play.

What is stored is how many moves sooner that is than the end of the longest possible game.
"""

from collections.abc import Iterator

from parallel_solver.engines import kernels
from parallel_solver.game.position import Position
from parallel_solver.game.question import Game, MoveLimit
from parallel_solver.tables.format import Lengths, TableLayout
from parallel_solver.tables.storage import Storage


def lengths_of(game: Game) -> Lengths:
    """The range of a game's lengths."""
    if game.total > game.pool.sum:
        return Lengths(longest=game.pool.size, planes=0)
    possible = Position(game).lengths
    return Lengths(longest=possible[-1], planes=(len(possible) - 1).bit_length())


def move_limits(layout: TableLayout) -> Iterator[MoveLimit]:
    """Those to solve, in order. Every winner meets the latest, so that one is left out."""
    opening = Position(layout.game)
    for plies in reversed(opening.lengths[:-1] if layout.lengths else ()):
        for mover_hurries in True, False:
            if plies in opening.winning_lengths(mover_hurries):
                yield MoveLimit(plies, mover_hurries)


def mark(
    layout: TableLayout, move_limit: MoveLimit, block: int, lost: memoryview, planes: memoryview
) -> None:
    """Write a move limit into a block's planes, given the block's losing bits under that limit.

    Doing so twice does no harm, which matters when a worker dies and its work is repeated.
    """
    assert layout.lengths
    if_lost = if_won = 0
    for low_left in range(layout.low + 1):
        played = layout.game.pool.size - block.bit_count() - low_left
        if played >= move_limit.plies:
            continue
        if (played % 2 == 0) == move_limit.mover_hurries:
            if_won |= 1 << low_left
        else:
            if_lost |= 1 << low_left
    sooner = layout.lengths.longest - move_limit.plies
    kernels.available()[kernels.kernel_name()].mark_length(planes, lost, if_lost, if_won, sooner)


def read_plies(storage: Storage, mask: int) -> int:
    """The length of an unfinished position of a game that is no draw."""
    layout = storage.layout
    data = storage.bytes_by_offset
    assert layout.lengths
    left = mask ^ ((1 << layout.game.pool.size) - 1)
    if (offset := layout.offsets.get(left >> layout.low)) is None:
        return 1  # in a block that is not stored, every unfinished position is won at once
    index = left & ((1 << layout.low) - 1)
    sooner = 0
    for plane in range(layout.lengths.planes):
        offset += layout.block_bytes
        sooner |= (data[offset + (index >> 3)] >> (index & 7) & 1) << plane
    return layout.lengths.longest - sooner - mask.bit_count()


def wins_within_limit(storage: Storage, position: Position, wins: tuple[int, ...]) -> list[int]:
    """The moves that win under a position's move limit, given those that win without it."""
    assert position.move_limit
    move_limit, hurries = position.move_limit

    def ends_in_time(move: int) -> bool:
        later = 0 if move >= position.remaining else read_plies(storage, position.after(move).mask)
        return 1 + later <= move_limit

    if hurries:
        return list(filter(ends_in_time, wins))
    return [move for move in sorted(position.moves) if move in wins or not ends_in_time(move)]
