"""The search kernel in plain Python. The C extension has the same functions.

A position is given by the numbers that are `used`. `memo` and `history` start as zeros, and
processes may share them. The C kernel learns its move order in `history`, and knows the last
plies in closed form. This one does neither, and its memo is always a hash table.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from parallel_solver.game.position import Ending

Numbers = tuple[int, ...]


class Game(NamedTuple):
    """A position's key is the sum of its used numbers' strides: their counts in mixed radix."""

    numbers: Numbers
    ending: Ending
    strides: dict[int, int]


def game(numbers: Numbers, ending: Ending, dense: bool) -> Game:
    """Prepare to search these ascending numbers. A `dense` memo has two bits for each position."""
    strides = {}
    stride = 1
    for number, copies in Counter(numbers).items():
        strides[number] = stride
        stride = stride * (copies + 1)
    return Game(numbers, ending, strides)


def search(
    game: Game, memo: memoryview, history: memoryview, used: Numbers, check: Callable[[], None]
) -> bool:
    """Whether the player to move loses. `check` is called often, and raises to give up."""
    if (known := recall(game, memo, history, used)) is not None:
        return known
    entries = memo.cast("Q")
    left = _left(game, used)
    # A list stands in for recursion, as a game may last thousands of moves.
    path = [(_key(game, used), _children(game, left))]
    lost = False  # the outcome of the child that was solved last
    while path:
        check()
        key, children = path[-1]
        if lost or (child := next(children, None)) is None:
            lost = not lost
            _remember(entries, key, lost)
            path.pop()
            continue
        move, left = child
        key += game.strides[move]
        if (known := _recall(entries, key)) is None:
            path.append((key, _children(game, left)))
        lost = bool(known)
    return lost


def recall(game: Game, memo: memoryview, history: memoryview, used: Numbers) -> bool | None:
    """Whether the player to move loses, if that is known without a search."""
    if _is_won(_left(game, used), game.ending):
        return False
    return _recall(memo.cast("Q"), _key(game, used))


def order(game: Game, memo: memoryview, history: memoryview, used: Numbers) -> list[int]:
    """The moves that are most likely to win, best first. Others may be left out."""
    return [move for move, _ in _children(game, _left(game, used))]


def score(values: Sequence[int], ending: Ending) -> int:
    """Score a position by how likely it is to lose. It orders moves, and decides nothing.

    The opponent can answer the smallest number with the largest, and so on inwards. The score
    is the margin by which such pairs reach the total on the opponent's move.
    """
    needed = sum(values) - ending.spare
    if values and not ending.without_largest:
        needed -= values[0]
    paired = 0
    for index in range(len(values) // 2):
        low = values[index]
        before = paired
        paired += low + values[-1 - index]
        if paired >= needed:
            room = needed - 1 - (paired - low)
            return min(paired - needed, room) if room >= 0 else max(room, before - needed)
    return paired - needed


def _children(game: Game, left: Numbers) -> Iterator[tuple[int, Numbers]]:
    """Each move that does not hand over a won position, and what it leaves, best first."""
    ranked = []
    for move, at in {move: at for at, move in enumerate(left)}.items():
        child = left[:at] + left[at + 1 :]
        if not _is_won(child, game.ending):
            ranked.append((-score(child, game.ending), move, at))
    for _, move, at in sorted(ranked):
        yield move, left[:at] + left[at + 1 :]


def _is_won(left: Numbers, ending: Ending) -> bool:
    return ending.is_won(sum(left), len(left), left[-1] if left else 0)


def _left(game: Game, used: Numbers) -> Numbers:
    left = list(game.numbers)
    for number in used:
        left.remove(number)
    return tuple(left)


def _key(game: Game, used: Numbers) -> int:
    return sum(game.strides[number] for number in used)


def _locate(entries: memoryview, key: int) -> tuple[int, int]:
    """An entry's index is a remainder and its tag the quotient: together, the whole key."""
    quotient, index = divmod(key, len(entries) - 3)
    return index, (quotient + 1) << 1


def _remember(entries: memoryview, key: int, lost: bool) -> None:
    index, tag = _locate(entries, key)
    if tag.bit_length() <= 8 * entries.itemsize:
        entries[index] = tag | lost


def _recall(entries: memoryview, key: int) -> bool | None:
    index, tag = _locate(entries, key)
    entry = entries[index]
    return bool(entry & 1) if entry & ~1 == tag else None
