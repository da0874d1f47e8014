"""Counts a table's positions and losses by how many numbers are used."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from parallel_solver.engines import kernels
from parallel_solver.tables.storage import Storage


def count_by_depth(storage: Storage) -> list[tuple[int, int]]:
    """(positions, losses) among the unfinished positions, for each number of used numbers."""
    layout = storage.layout
    name = kernels.kernel_name()
    pool, rule, total = layout.game
    losses = [0] * (pool.size + 1)
    for block, offset in layout.offsets.items():
        counts = kernels.available()[name].count_bits(
            name, storage.read(offset, layout.block_bytes)
        )
        for left, count in enumerate(counts[: layout.low + 1], block.bit_count()):
            losses[pool.size - left] += count
    if total == 0:  # the opening is not finished, but every move ends the game
        return [(1, int(not rule.pass_wins))]
    positions = _subsets_below(pool.numbers, total)
    if rule.hit_wins and not rule.pass_wins and layout.blocks:
        # The table also marks the finished positions in which the total was hit.
        with_hits = _subsets_below(pool.numbers, total + 1)
        losses = [lost - (a - b) for lost, a, b in zip(losses, with_hits, positions, strict=True)]
    counts_by_depth = zip(positions[:-1], losses[:-1], strict=True)  # at the last, all are used
    return [(count, lost) for count, lost in counts_by_depth if count]


def _subsets_below(numbers: Sequence[int], total: int) -> list[int]:
    """For each size, how many subsets sum to less than the total.

    Large numbers have too many different sums to list, so each half of them is listed apart.
    """
    first = _sums(numbers[::2], total)
    second = _sums(numbers[1::2], total)
    found = [0] * (len(numbers) + 1)
    for size, sums in enumerate(first):
        ordered = sorted(sums)
        fewer = [0, *accumulate(sums[value] for value in ordered)]
        for other_size, others in enumerate(second):
            found[size + other_size] += sum(
                count * fewer[bisect_left(ordered, total - value)]
                for value, count in others.items()
            )
    return found


def _sums(numbers: Sequence[int], total: int) -> list[Counter[int]]:
    """For each size, how many subsets have each sum below the total."""
    by_size = [Counter({0: 1})]
    for number in numbers:
        by_size.append(Counter())
        for size in reversed(range(1, len(by_size))):
            smaller = by_size[size - 1].items()
            by_size[size].update({s + number: count for s, count in smaller if s + number < total})
    return by_size
