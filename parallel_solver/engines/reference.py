"""The textbook recursion: the specification that the other engines are tested against.

It reads the rules for itself, and takes no shortcut but its memo.
"""

from collections.abc import Sequence

from parallel_solver.engines.memo import Check, Grant, Memo, Memory, Plan
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position

BYTES_PER_ENTRY = 150  # of a dict, while it grows
SECONDS_PER_POSITION = 1e-6


def plan(position: Position, kernel: str, grant: Grant, jobs: int) -> Plan:
    """Each worker has a dict of its own, so they share out the memory."""
    positions = 2 ** len(position.numbers)
    entries = grant(positions * BYTES_PER_ENTRY * jobs) // (BYTES_PER_ENTRY * jobs)
    seconds = positions * SECONDS_PER_POSITION
    return Plan("reference", kernel, position, 0, 0, seconds, entries=entries)


class Reference(Memo):
    """A memoized depth-first search over bitmasks, in plain Python."""

    def __init__(self, plan: Plan, memory: Memory) -> None:
        super().__init__(plan)
        self._position = plan.position
        self._most_entries = plan.entries
        self._memo: dict[int, bool] = {}

    def loses(self, left: int, check: Check) -> bool:
        picked = [number for bit, number in enumerate(self.numbers) if not left >> bit & 1]
        return not self._wins(left, self._position.remaining - sum(picked), len(picked), check)

    def recall(self, left: int) -> bool | None:
        return not self._memo[left] if left in self._memo else None

    def _wins(self, left: int, remaining: int, plies: int, check: Check) -> bool:
        if left in self._memo:
            return self._memo[left]
        deadline = self._position.deadline
        if deadline and plies >= deadline.plies:
            in_a_hurry = deadline.mover_hurries == (plies % 2 == 0)
            return not in_a_hurry
        check()
        wins = False
        for bit in reversed(range(len(self.numbers))):
            if not left >> bit & 1:
                continue
            number = self.numbers[bit]
            if number < remaining:
                wins = not self._wins(left ^ 1 << bit, remaining - number, plies + 1, check)
            else:
                wins = self.rule == "reach" or (self.rule == "exact" and number == remaining)
            if wins:
                break
        if len(self._memo) >= self._most_entries:
            raise LimitError(
                f"the reference engine filled its memory with {len(self._memo):,} positions; "
                "it needs more memory, or use the engine auto"
            )
        self._memo[left] = wins
        return wins


def reuse_lengths(values: Sequence[int], total: int, check: Check) -> list[int]:
    """Under `reuse`, the game's length for each total from 0 up to this one."""
    wins, lengths = [False], [0]
    for remaining in range(1, total + 1):
        check()
        children = [max(remaining - value, 0) for value in values]
        winning = [lengths[child] for child in children if not wins[child]]
        wins.append(bool(winning))
        lengths.append(1 + (min(winning) if winning else max(lengths[c] for c in children)))
    return lengths
