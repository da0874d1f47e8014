"""The kernels in plain Python: slow, short, and used where the C ones are not built.

The C extension has the same functions under the same names. A position is a mask of
the numbers still left, so a move clears a bit.
"""

from contextlib import nullcontext
from functools import cache, lru_cache

from parallel_solver.engines.kernels.python_grundy import grundy as grundy
from parallel_solver.engines.kernels.python_grundy import grundy_with_reuse as grundy_with_reuse
from parallel_solver.engines.kernels.python_search import game as game
from parallel_solver.engines.kernels.python_search import order as order
from parallel_solver.engines.kernels.python_search import recall as recall
from parallel_solver.engines.kernels.python_search import search as search
from parallel_solver.game.position import Ending

FREE, CLAIMED, DONE = range(3)
MAX_BLOCK_NUMBERS = 26
COUNTED_AT_ONCE = 16  # numbers
NO_SCRATCH = memoryview(bytearray())

Numbers = tuple[int, ...]


def names() -> tuple[str, ...]:
    """The block kernels that this processor runs, fastest first."""
    return ("python",)


def shape(name: str, numbers: Numbers) -> Numbers:
    """Prepare kernel `name` for blocks over these ascending numbers."""
    return numbers


def block_bytes(count: int) -> int:
    """The size of one slot of a table whose blocks span `count` numbers."""
    return max(1, (1 << count) // 8)


def solve_block(
    shape: Numbers,
    ending: Ending,
    table: memoryview,
    slot: int,
    children: list[int],
    scratch: memoryview = NO_SCRATCH,
) -> None:
    """Write the losing bits of a block into its slot, given the slots of its live children.

    `scratch` is empty, or has the size of a block. A kernel may solve the block there, and stream
    it into the slot past the processor's caches.
    """
    size = block_bytes(len(shape))
    won = _already_won(shape, ending)
    for child in children:
        won |= int.from_bytes(table[child * size : (child + 1) * size], "little")
    lost = parents = 0
    for layer in _layers(len(shape)):
        losing = layer & ~(won | parents)
        lost |= losing
        # A shift puts one number back. If the position has that number already, the shift
        # carries, and the bit lands outside the next layer, where it is ignored.
        parents = 0
        for number in range(len(shape)):
            parents |= losing << (1 << number)
    table[slot * size : (slot + 1) * size] = lost.to_bytes(size, "little")


def is_lost(shape: Numbers, table: memoryview, slot: int, position: int) -> bool:
    """Read one position of a solved block."""
    return bool(table[slot * block_bytes(len(shape)) + position // 8] >> position % 8 & 1)


def unpack(shape: Numbers, table: memoryview, slot: int, bits: memoryview) -> None:
    """Copy a solved block to the start of `bits`, with one bit for each position.

    `bits` must have at least 256 bytes. What follows a smaller block there means nothing.
    """
    size = block_bytes(len(shape))
    bits[:size] = table[slot * size : (slot + 1) * size]


def count_bits(name: str, bits: bytes | memoryview) -> list[int]:
    """For each k, how many set bits of an unpacked block have an index with k bits set."""
    counts = [0] * (MAX_BLOCK_NUMBERS + 1)
    size = (1 << COUNTED_AT_ONCE) // 8
    for piece, start in enumerate(range(0, len(bits), size)):
        value = int.from_bytes(bits[start : start + size], "little")
        for count, layer in enumerate(_layers(COUNTED_AT_ONCE), piece.bit_count()):
            counts[count] += (value & layer).bit_count()
    return counts


def mark_length(
    planes: memoryview, lost: memoryview, if_lost: int, if_won: int, value: int
) -> None:
    """Write `value` at some positions of an unpacked block, with one of its bits in each plane.

    A position of k numbers is marked if it loses and bit k of `if_lost` is set, or if it does not
    lose and bit k of `if_won` is set. Each plane has the size of `lost`.
    """
    size = len(lost)
    losing = int.from_bytes(lost, "little")
    marked = 0
    for count, layer in enumerate(_layers((8 * size).bit_length() - 1)):
        marked |= layer & losing if if_lost >> count & 1 else 0
        marked |= layer & ~losing if if_won >> count & 1 else 0
    for plane, start in enumerate(range(0, len(planes), size)):
        bits = int.from_bytes(planes[start : start + size], "little")
        bits = bits | marked if value >> plane & 1 else bits & ~marked
        planes[start : start + size] = bits.to_bytes(size, "little")


def claim(states: memoryview, index: int) -> bool:
    """Move a state from FREE to CLAIMED. Of all processes that try, one is told True."""
    return _change_state(states, index, FREE, CLAIMED)


def finish(states: memoryview, index: int) -> bool:
    """Move a state from CLAIMED to DONE, after all that this process wrote before."""
    return _change_state(states, index, CLAIMED, DONE)


def _change_state(states: memoryview, index: int, old: int, new: int) -> bool:
    # Python has no atomic operation on memory, so shared memory comes with a lock.
    with getattr(states.obj, "locked", nullcontext)():
        if states[index] != old:
            return False
        states[index] = new
        return True


def _already_won(numbers: Numbers, ending: Ending) -> int:
    won = _at_most(numbers, ending.spare)
    if ending.without_largest:
        for top in range(len(numbers)):
            won |= _at_most(numbers[:top], ending.spare) << (1 << top)
    for count, layer in enumerate(_layers(len(numbers))):
        if count < ending.horizon:
            won |= layer
        elif count == ending.horizon:
            won |= layer & ~_at_most(numbers, ending.finished)
    return won


def _at_most(numbers: Numbers, limit: int) -> int:
    """The positions whose numbers sum to at most `limit`."""
    if limit < 0:
        return 0
    if limit >= sum(numbers):
        return (1 << (1 << len(numbers))) - 1
    return _split_at(numbers, limit)


@lru_cache(maxsize=256)
def _split_at(numbers: Numbers, limit: int) -> int:
    rest = numbers[:-1]
    return _at_most(rest, limit) | _at_most(rest, limit - numbers[-1]) << (1 << len(rest))


@cache
def _layers(count: int) -> list[int]:
    """For each k, the positions that hold k numbers."""
    layers = [1]
    for number in range(count):
        pairs = zip([*layers, 0], [0, *layers], strict=True)
        layers = [same | fewer << (1 << number) for same, fewer in pairs]
    return layers
