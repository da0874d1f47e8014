"""The classic 100 game, in which numbers may be picked again.

A position is only what remains of the total. Its length under best play says it all: whoever
moves last wins, so the player to move wins exactly when the length is odd.
"""

import threading
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from parallel_solver.engines import reference
from parallel_solver.engines.closed_forms import listed
from parallel_solver.engines.memo import Check
from parallel_solver.errors import LimitError
from parallel_solver.game.pool import MAX_LISTED, MAX_NUMBERS
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, MoveLength, Outcome

MAX_TOTAL = 1_000_000  # for every way but the closed form

_extending = threading.Lock()


def solve(question: Question, engine: str, check: Check) -> Answer:
    """Answer by the closed form for 1..n, and otherwise by a pass over every smaller total."""
    pool, remaining = question.pool, max(question.remaining, 1)
    length: Callable[[int], int]
    if pool.standard and engine == "auto":
        source, length = "rule", partial(_closed_length, pool.size)
        best_move = partial(_closed_move, pool.size)
    else:
        if remaining > MAX_TOTAL or pool.size > MAX_NUMBERS:
            raise LimitError(
                f"under reuse, a search takes up to {MAX_NUMBERS} numbers and a total of up to "
                f"{MAX_TOTAL:,}; only the pool 1..n with the engine auto has no limit"
            )
        values = tuple(sorted(set(pool.numbers)))
        source = "reference" if engine == "reference" else "search"
        method = reference.reuse_lengths if engine == "reference" else _linear_pass
        length = method(values, remaining, check).__getitem__
        best_move = partial(_tabled_move, values, length)

    def table() -> list[MoveLength]:
        moves = dict.fromkeys(listed(pool.numbers, pool.size))
        plies = ((move, 1 + length(max(remaining - move, 0))) for move in moves)
        return [MoveLength(move, Outcome.of(count % 2), count) for move, count in plies]

    plies = length(remaining)
    wins: tuple[int, ...] = (best_move(remaining),) if plies % 2 else ()
    if wins and question.all_moves and source != "rule":
        wins = tuple(row.move for row in table() if row.outcome is Outcome.WIN)
    elif question.all_moves and remaining <= pool.size and source == "rule":
        wins = listed(range(remaining, pool.size + 1), pool.size + 1 - remaining)
    answer = Answer(Outcome.of(wins), wins, source)
    if not question.length:
        return answer
    return answer._replace(
        plies=plies,
        best_line=_line(remaining, best_move) if plies <= MAX_LISTED else None,
        move_lengths=tuple(table()) if question.all_moves else None,
    )


def _closed_length(n: int, remaining: int) -> int:
    """Multiples of n+1 lose: no move leads from one to another, and one does from elsewhere.

    The winner must step on each multiple in turn, so every round takes off exactly n+1.
    """
    rounds, odd = divmod(remaining, n + 1)
    return 2 * rounds + (odd > 0)


def _closed_move(n: int, remaining: int) -> int:
    return remaining % (n + 1) or 1


def _tabled_move(values: Sequence[int], length: Callable[[int], int], remaining: int) -> int:
    return next(v for v in values if length(max(remaining - v, 0)) == length(remaining) - 1)


def _line(remaining: int, best_move: Callable[[int], int]) -> tuple[int, ...]:
    line = []
    while remaining > 0:
        line.append(best_move(remaining))
        remaining -= line[-1]
    return tuple(line)


@lru_cache(maxsize=8)
def _lengths_so_far(values: tuple[int, ...]) -> "array[int]":
    return array("i", [0])


def _linear_pass(values: tuple[int, ...], total: int, check: Check) -> Sequence[int]:
    """The length for every total up to this one. A sweep extends one table as it goes."""
    with _extending:
        lengths = _lengths_so_far(values)
        for remaining in range(len(lengths), total + 1):
            if remaining % 1024 == 0:
                check()
            after = [lengths[remaining - v] if v < remaining else 0 for v in values]
            losing = [plies for plies in after if plies % 2 == 0]
            lengths.append(1 + (min(losing) if losing else max(after)))
    return lengths
