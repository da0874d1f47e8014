"""The kernels for Grundy values in Python. grundy.c has the same functions in C.

A position's value is the least one that none of its children has.
"""

STRETCH_NUMBERS = 16
STRETCH = 1 << STRETCH_NUMBERS  # positions that one call solves
NO_MOVE = 31  # stands for a finished position, if the move to it loses


def grundy(
    name: str, numbers: tuple[int, ...], total: int, last_win: int, values: memoryview, start: int
) -> None:
    """With kernel `name`, solve the stretch of positions from `start` on, given all later ones.

    `values` has a byte for each mask of used numbers. A position whose sum is `total` or more is
    finished. It gets 0 if that sum is at most `last_win`, and otherwise NO_MOVE.
    """
    import numpy as np

    known = np.frombuffer(values, np.uint8)
    high = range(STRETCH_NUMBERS, len(numbers))
    sums = np.array([sum(numbers[bit] for bit in high if start >> bit & 1)], np.int64)
    depths = np.zeros(1, np.uint8)
    for number in numbers[:STRETCH_NUMBERS]:
        sums = np.concatenate([sums, sums + number])
        depths = np.concatenate([depths, depths + 1])

    # A set of values is a word with a bit for each.
    outside = np.zeros(STRETCH, np.int64)  # the values of the children in later stretches
    for child in (start | 1 << bit for bit in high if not start >> bit & 1):
        outside |= np.left_shift(1, known[child : child + STRETCH], dtype=np.int64)
    own = np.zeros(STRETCH, np.int64)
    for depth in reversed(range(STRETCH_NUMBERS + 1)):
        layer = np.flatnonzero(depths == depth)
        seen = outside[layer]
        for bit in range(STRETCH_NUMBERS):
            seen |= own[layer | 1 << bit]  # a used number gives the position itself, still empty
        if_finished = np.where(sums[layer] <= last_win, 1, 1 << NO_MOVE)
        own[layer] = np.where(sums[layer] < total, ~seen & (seen + 1), if_finished)
    known[start : start + STRETCH] = np.frexp(own)[1] - 1


def grundy_with_reuse(
    moves: memoryview, hit_wins: bool, pass_wins: bool, values: memoryview, start: int, stop: int
) -> None:
    """Solve the distances to the total from `start` to below `stop`, given all smaller ones.

    Both buffers hold 32-bit numbers, and the moves ascend.
    """
    for distance in range(start, stop):
        seen = {values[distance - move] for move in moves if move < distance}
        if (pass_wins and moves[-1] >= distance) or (hit_wins and distance in moves):
            seen.add(0)
        values[distance] = min(set(range(len(seen) + 1)) - seen)
