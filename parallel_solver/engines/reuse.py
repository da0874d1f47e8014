"""The engine for games in which numbers may be picked again, such as the classic 100 game.

A position is only what remains of the total, so one pass over the totals solves them all.
"""

import threading
from array import array
from collections.abc import Sequence
from functools import lru_cache

from parallel_solver.engines.engine import Check, Memo, Memory, Plan, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position

MAX_TOTAL = 1_000_000
SECONDS_PER_STEP = 1e-7

_extending = threading.Lock()


class Reuse:
    """It shares the name `search`, so that engine="search" covers every rule."""

    name = "search"
    automatic = True
    predictable = True

    def applies(self, position: Position) -> bool:
        return position.rule.reuses

    def plan(self, position: Position, resources: Resources) -> Plan:
        if position.total > MAX_TOTAL:
            raise LimitError(
                f"under reuse, a search takes a total of up to {MAX_TOTAL:,}; "
                "only the pool 1..n with the engine auto has no limit"
            )
        seconds = position.total * len(position.moves) * SECONDS_PER_STEP
        return Plan(self, position, seconds, serves_family=True, splits=False)

    def open(self, plan: Plan, memory: Memory) -> Memo:
        return _Pass()


class _Pass(Memo):
    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        return lengths(position, check)[position.total - move] % 2 == 0


@lru_cache(maxsize=8)
def _lengths_so_far(moves: frozenset[int]) -> "array[int]":
    return array("i", [0])


def lengths(position: Position, check: Check) -> Sequence[int]:
    """The game's length under best play, for every total up to this position's.

    Whoever moves last wins, so the player to move wins exactly when the length is odd.
    """
    moves = position.moves
    with _extending:
        found = _lengths_so_far(moves)
        for remaining in range(len(found), position.total + 1):
            if remaining % 1024 == 0:
                check()
            after = [found[remaining - move] if move < remaining else 0 for move in moves]
            losing = [plies for plies in after if plies % 2 == 0]
            found.append(1 + (min(losing) if losing else max(after)))
    return found
