"""The engine for games in which numbers may be picked again: the subtraction games.

A position is only what remains of the total, so one pass over the totals solves them all. Each
outcome depends only on the max(pool) outcomes before it. Once such a window of outcomes comes
round again, all that follows repeats too, and any total is a look-up.
"""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from parallel_solver.engines import costs
from parallel_solver.engines.engine import Check, Memo, MemoBuffer, Place, Plan, Resources
from parallel_solver.engines.search import Search
from parallel_solver.errors import LimitError
from parallel_solver.game.pool import Pool
from parallel_solver.game.position import Position
from parallel_solver.game.rule import Rule

MAX_TOTALS = 10_000_000  # that are solved in search of a period
MAX_LENGTH_TOTAL = 1_000_000  # lengths need not repeat with the outcomes
FIRST_TOTALS = 256
OVERSHOOT = 1.125  # so that ascending totals do not each extend what is solved


class Period(NamedTuple):
    """From the total `start` on, the outcomes repeat after every `length` totals."""

    start: int
    length: int
    losing: list[int]  # among the first `length` of those totals


class Reuse:
    """It shares the name `search`, so that engine="search" covers every rule."""

    name = Search.name
    automatic = True
    predictable = True

    def applies(self, position: Position) -> bool:
        return position.rule.reuses

    def plan(self, position: Position, resources: Resources) -> Plan[None]:
        seconds = len(position.moves) * costs.PER_REUSE_MOVE
        return Plan(
            self,
            position,
            None,
            seconds,
            place=Place.ONE_PROCESS,
            reusable=True,
            solves_family=True,
        )

    def open(self, plan: Plan[None], memory: MemoBuffer) -> Memo:
        return _outcomes(plan.position.rule, plan.position.moves)


class _Outcomes(Memo):
    """The outcome of each total, solved as far as it is needed or until it repeats.

    Threads share it without a lock: what is solved is only ever replaced, whole, by more.
    """

    def __init__(self, rule: Rule, moves: frozenset[int]) -> None:
        self._rule = rule
        self._moves = sorted(moves)
        self._solved = bytearray(1), 0  # whether each total from 1 up wins, and the period or 0

    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        return self._loses(position.total - move, check)

    def winning_moves(self, position: Position, check: Check) -> Iterator[int]:
        """The same as any memo's, but it does not walk through the pool to find a loss."""
        total = position.total
        moves = self._moves
        rule = self._rule
        short = bisect_left(moves, total)
        if rule.pass_wins:
            yield from islice(reversed(moves), len(moves) - short)
        elif rule.hit_wins and total in position.moves:
            yield total
        # A total past the limit can still be answered, if its moves lead to totals within it.
        is_within_reach = total <= MAX_TOTALS or self._solved[1]
        if short and not (is_within_reach and self._loses(total, check)):
            for move in islice(reversed(moves), len(moves) - short, None):
                if self.child_loses(position, move, check):
                    yield move

    def _loses(self, total: int, check: Check) -> bool:
        wins, period = self._solved_past(total, check)
        if total >= len(wins):
            total = len(wins) - 1 - (len(wins) - 1 - total) % period
        return not wins[total]

    def period(self, check: Check) -> Period:
        """The shortest period, from as early as it holds. Raises LimitError if none is found."""
        wins, multiple = self._solved_past(math.inf, check)
        cycle = wins[-multiple:]
        length = (cycle + cycle).find(cycle, 1)
        start = len(wins) - multiple
        while start > 1 and wins[start - 1] == wins[start - 1 + length]:
            start -= 1
        return Period(start, length, [t for t in range(start, start + length) if not wins[t]])

    def _solved_past(self, total: float, check: Check) -> tuple[bytearray, int]:
        wins, period = self._solved
        while total >= len(wins) and not period:
            # A period shows only in more totals than the largest move.
            if len(wins) > MAX_TOTALS or min(total, self._moves[-1]) > MAX_TOTALS:
                raise LimitError(
                    f"the outcomes of this pool do not repeat within {MAX_TOTALS:,} totals, "
                    "which is then the limit for a total"
                )
            # Look for a period now and then, and go only a little further than is needed.
            count = min(4 * len(wins), min(total, MAX_TOTALS) * OVERSHOOT, MAX_TOTALS + 1)
            wins, period = self._solved = self._extended(wins, max(int(count), FIRST_TOTALS), check)
        return wins, period

    def _extended(self, solved: bytearray, count: int, check: Check) -> tuple[bytearray, int]:
        """Solve the totals below `count`, and look for the last window of them further back."""
        moves = self._moves
        largest = moves[-1]
        start = len(solved)
        wins = solved.ljust(count, b"\0")
        if self._rule.pass_wins:
            wins[1 : largest + 1] = b"\1" * min(largest, count - 1)
        # Every total that has a move to a losing one wins. So does one with a winning exact hit.
        losing = wins.find(0, max(start - largest, 0 if self._rule.hit_wins else 1))
        while 0 <= losing < count - moves[0]:
            check()
            for move in moves[
                bisect_left(moves, start - losing) : bisect_left(moves, count - losing)
            ]:
                wins[losing + move] = True
            losing = wins.find(0, losing + 1)
        earlier = wins.find(wins[-largest:], 1, count - 1) if largest < count else -1
        return wins, count - largest - earlier if earlier > 0 else 0


_outcomes = lru_cache(maxsize=8)(_Outcomes)


def period_of(pool: Pool, rule: Rule, check: Check) -> Period:
    """How a pool's outcomes repeat. Raises LimitError."""
    if pool.standard:  # closed_forms.py has the proof
        return Period(1, pool.size + 1, [pool.size + 1 if rule.hit_wins else 1])
    return _outcomes(rule, frozenset(pool.numbers)).period(check)


@lru_cache(maxsize=8)
def _lengths_so_far(rule: Rule, moves: frozenset[int]) -> "array[int]":
    return array("i", [0])


def signed_lengths(position: Position, check: Check) -> Callable[[int, int], int]:
    """A function from what remains and a move to the game's length under best play, that move
    included. The length is positive if the move wins, and negative if it loses."""
    rule = position.rule
    moves = position.moves
    if position.total > MAX_LENGTH_TOTAL:
        raise LimitError(f"with reuse, lengths are found for totals up to {MAX_LENGTH_TOTAL:,}")
    best = _lengths_so_far(rule, moves)

    def length(remaining: int, move: int) -> int:
        if move >= remaining:
            return 1 if rule.verdict(move, remaining) else -1
        opponents = best[remaining - move]
        return 1 - opponents if opponents < 0 else -1 - opponents

    for remaining in range(len(best), position.total + 1):
        check()
        lengths = [length(remaining, move) for move in moves]
        quickest_win_or_slowest_loss = min([plies for plies in lengths if plies > 0] or lengths)
        # This appends, unless another thread has just appended the same value.
        best[remaining : remaining + 1] = array("i", [quickest_win_or_slowest_loss])
    return length
