"""For training an agent: drawing positions in parts that never meet, and scoring its moves."""

from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parallel_solver.errors import InputError, LimitError
from parallel_solver.game.values import quoted, require_int
from parallel_solver.tables.arrays import PIECE, best_plies, checked_masks
from parallel_solver.tables.score import Evaluation, Score

if TYPE_CHECKING:
    from parallel_solver.tables.table import Table

Masks = NDArray[np.uint64]

MAX_SAMPLE = 100_000_000
PARTS = 10  # of which one is the test part
MOST_ROUNDS = 100  # of drawing, before unfinished positions count as too rare
LUCK = 10  # the most new positions that a round is taken to find beyond the round before it


def sample(table: "Table", count: Any, seed: Any, part: Any) -> Masks:
    """Draw `count` positions at a time, until that many different ones are found."""
    count = require_int(count, "count", 1)
    chance = np.random.default_rng(require_int(seed, "seed", 0))
    if part not in (None, "train", "test"):
        raise InputError(f'part must be "train", "test" or None, not {quoted(part)}')
    if count > 1 << table.pool.size:
        raise InputError(f"the count is {count:,}, but there are {1 << table.pool.size:,} masks")
    if count > MAX_SAMPLE:
        raise LimitError(f"the count is {count:,}, and the limit is {MAX_SAMPLE:,}")
    masks = np.zeros(0, np.uint64)
    for rounds_left in reversed(range(MOST_ROUNDS * (PARTS if part == "test" else 1))):
        drawn = _draw(table, count, chance)
        if part:
            drawn = drawn[_is_for_tests(drawn) == (part == "test")]
        before = len(masks)
        masks = np.union1d(masks, drawn)
        if len(masks) >= count:
            return chance.permutation(masks)[:count]
        if len(masks) + rounds_left * (len(masks) - before + LUCK) < count:
            break
    where = f" in the part {part!r}" if part else ""
    raise InputError(f"found only {len(masks):,} different positions{where}; lower the count")


def _draw(table: "Table", count: int, chance: np.random.Generator) -> Masks:
    """Pick a depth and then that many numbers, `count` times. Finished positions are dropped."""
    numbers = np.array(table.pool.numbers)
    last_sum = min(table.total, table.pool.sum)
    depths = 1 + sum(least < last_sum for least in accumulate(table.pool.numbers))
    places = np.arange(len(numbers), dtype=np.uint8)
    order = chance.permuted(np.tile(places, (count, 1)), axis=1)
    used = order < chance.integers(depths, size=(count, 1))
    for number in set(numbers):  # copies are used in order, so that a position has one mask
        used[:, numbers == number] = np.sort(used[:, numbers == number])[:, ::-1]
    drawn = np.zeros(count, np.uint64)
    for place, is_used in enumerate(used.T):
        drawn |= is_used * np.uint64(1 << place)
    return drawn[~table.finished(drawn)]


def _is_for_tests(masks: Masks) -> NDArray[np.bool_]:
    """The hash is SplitMix64. It must never change, or old training sets would meet new tests."""
    mixed = masks + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(mixed % np.uint64(PARTS) == 0)


def evaluate(table: "Table", policy: Callable[[Masks], ArrayLike], given: ArrayLike) -> Evaluation:
    """Ask the policy once, and score its moves piece by piece."""
    if not callable(policy):
        raise InputError(f"policy must be a function of the masks, not {quoted(policy)}")
    masks = checked_masks(given, table.pool.size).astype(np.uint64)
    if (finished := masks[table.finished(masks)]).size:
        raise InputError(f"the mask {finished[0]} is a finished position, which has no move")
    picks = _checked_picks(policy(masks.copy()), masks.shape).reshape(-1)
    masks = masks.reshape(-1)
    sums = np.zeros((len(Score._fields) - 1, table.pool.size), np.int64)
    for start in range(0, len(masks), PIECE):
        piece = slice(start, start + PIECE)
        depths, counts = _scores(table, masks[piece], picks[piece])
        for by_depth, count in zip(sums, counts, strict=True):
            by_depth += np.bincount(depths, count, table.pool.size).astype(np.int64)
    scores = (Score(depth, *counts) for depth, counts in enumerate(sums.T.tolist()))
    return Evaluation(score for score in scores if score.positions)


def _checked_picks(reply: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    wanted = f"the policy must give one number to pick for each mask, in the shape {shape}"
    try:
        picks = np.asarray(reply)
    except ValueError:
        raise InputError(f"{wanted}, but its reply has rows of different lengths") from None
    if picks.shape != shape:
        raise InputError(f"{wanted}, but its reply has the shape {picks.shape}")
    if picks.size and picks.dtype.kind not in "iu":
        raise InputError(f"the policy must give integers, not {picks.dtype}")
    return picks


def _scores(table: "Table", masks: Masks, picks: NDArray[Any]) -> tuple[Any, list[Any]]:
    """Each position's depth, and what it adds to each count of a Score."""
    plies = table.move_plies(masks)
    best = best_plies(plies, axis=1)
    is_picked = np.array(table.pool.numbers) == picks[:, None]
    chosen = best_plies(plies * is_picked, axis=1)  # any unused copy, or 0 if there is none
    winnable = table.wins(masks)
    keeps_outcome = np.sign(chosen) == np.sign(best)
    plies_lost = (chosen - best) * keeps_outcome
    counts = [np.ones(len(masks)), winnable, winnable & keeps_outcome, chosen == 0, plies_lost]
    return (plies == 0).sum(axis=1), counts
