"""The Grundy value of every position of a game.

Each rule becomes normal play, where a player without a move loses: a move that wins at once leads
to a position without moves, and one that loses at once is no move.
"""

import threading
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parallel_solver.engines import kernels
from parallel_solver.engines.kernels.python_grundy import NO_MOVE, STRETCH, STRETCH_NUMBERS
from parallel_solver.errors import InputError, LimitError
from parallel_solver.game.question import Game
from parallel_solver.game.values import format_bytes
from parallel_solver.parallel.call import Call, OutOfTimeError
from parallel_solver.parallel.memory import Budget

MAX_NUMBERS = 62
MAX_DISTANCE = 4_000_000_000  # with reuse, where values and moves have 32 bits
TOO_LARGE = NO_MOVE - 1  # the parent of a position with this value could be taken for NO_MOVE
MOVES_AT_ONCE = 1 << 18  # with reuse, between two looks at the clock


def grundy_values(game: Game, budget: Budget, lock: "threading.RLock", call: Call) -> NDArray[Any]:
    """Threads take turns by `lock`, so that none is refused for memory that another will free."""
    size = _bytes_needed(game)
    needs = f"the Grundy values need {format_bytes(size)} of memory"
    try:
        with call.holding(lock):
            if not budget.make_room(size):
                room = format_bytes(budget.room())
                raise LimitError(f"{needs}, and the budget has room for {room}")
            with budget.reserve(size, call):
                return _by_distance(game, call) if game.rule.reuses else _by_mask(game, call)
    except MemoryError:
        raise LimitError(f"{needs}, which the system refuses") from None
    except OutOfTimeError:
        raise LimitError(f"the Grundy values were not found within {call.timeout:g} s") from None


def _bytes_needed(game: Game) -> int:
    """Raises an error for a game that has no values, or has too many for any machine."""
    pool, rule, total = game
    if rule.reuses:
        if total > MAX_DISTANCE:
            raise LimitError(
                f"the Grundy values need 4 bytes for each total, and the limit is {MAX_DISTANCE:,}"
            )
        return 4 * (total + 1) + 12 * min(pool.size, total + 1)  # the values, and what a move takes
    if total > pool.sum:
        raise InputError(
            f"the total {total} is above the pool's sum {pool.sum}, so the game is a draw and has "
            "no Grundy values"
        )
    if pool.size > MAX_NUMBERS:
        raise LimitError(f"the Grundy values need 2^{pool.size} bytes of memory")
    return 1 << pool.size


def _by_mask(game: Game, call: Call) -> NDArray[np.uint8]:
    """A move sets a bit, so solving the masks in descending order finds every child solved."""
    pool, rule, total = game
    name = kernels.kernel_name()
    solve_stretch = kernels.available()[name].grundy
    last_win = pool.sum if rule.pass_wins else total if rule.hit_wins else 0
    # A small pool is filled up to one stretch, with numbers so large that they are no moves.
    numbers = (*pool.numbers, *[pool.sum + 1] * (STRETCH_NUMBERS - pool.size))
    values = np.empty(1 << len(numbers), np.uint8)
    stretches = values.reshape(-1, STRETCH)
    for at in reversed(range(len(stretches))):
        call.check()
        # The opening is never finished, even if the total is 0.
        solve_stretch(name, numbers, max(total, 1), last_win, values.data, at * STRETCH)
        if (stretches[at] == TOO_LARGE).any():
            raise LimitError(f"this game has a Grundy value of {TOO_LARGE}, which is the limit")
    if not rule.pass_wins:
        for stretch in stretches:
            stretch *= stretch != NO_MOVE
    return values if len(numbers) == pool.size else values[: 1 << pool.size].copy()


def _by_distance(game: Game, call: Call) -> NDArray[np.uint32]:
    pool, rule, total = game
    solve_distances = kernels.available()[kernels.kernel_name()].grundy_with_reuse
    # All numbers above the total are one and the same move.
    moves = np.unique(np.fromiter(takewhile(total.__ge__, pool.numbers), np.uint32))
    if pool.numbers[-1] > total:
        moves = np.append(moves, np.uint32(total + 1))
    values = np.zeros(total + 1, np.uint32)
    step = max(MOVES_AT_ONCE // len(moves), 1)
    for start in range(1, total + 1, step):
        call.check()
        stop = min(start + step, total + 1)
        solve_distances(moves.data, rule.hit_wins, rule.pass_wins, values.data, start, stop)
    return values
