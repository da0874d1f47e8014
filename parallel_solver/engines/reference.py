"""The textbook recursion: the specification that the other engines are tested against.

It reads the rules for itself, and takes no shortcut but its memo.
"""

from bisect import bisect_left
from itertools import accumulate

from parallel_solver.engines import costs
from parallel_solver.engines.engine import Check, Memo, MemoBuffer, Place, Plan, Resources
from parallel_solver.engines.masks import LeftMasks
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position

BYTES_PER_ENTRY = 150  # of a dict, while it grows
MAX_PLIES = 500  # well within Python's limit for recursion
MAX_REUSE_TOTAL = 1_000_000


class Reference:
    """Plain Python, for every rule. A plan's layout is the bytes that its dicts may take."""

    name = "reference"
    automatic = False
    predictable = True

    def applies(self, position: Position) -> bool:
        return True

    def plan(self, position: Position, resources: Resources) -> Plan[int]:
        if position.rule.reuses:
            if position.total > MAX_REUSE_TOTAL:
                raise LimitError(f"with reuse, reference takes totals up to {MAX_REUSE_TOTAL:,}")
            seconds = position.total * costs.PER_REFERENCE_POSITION
            return Plan(self, position, 0, seconds, place=Place.ONE_PROCESS)
        if bisect_left(list(accumulate(position.numbers)), position.remaining) >= MAX_PLIES:
            raise LimitError(f"reference takes games that last at most {MAX_PLIES} moves")
        positions = 2 ** min(len(position.numbers), 64)
        # Each running task has a dict of its own, and there is a task for each move.
        room = resources.allowance(positions * BYTES_PER_ENTRY * len(position.moves))
        return Plan(self, position, room, positions * costs.PER_REFERENCE_POSITION)

    def open(self, plan: Plan[int], memory: MemoBuffer) -> Memo:
        if plan.position.rule.reuses:
            return _Totals()
        return _Recursion(plan.position, plan.layout // (BYTES_PER_ENTRY * memory.processes))


def _ending_wins(rule: str, number: int, remaining: int) -> bool:
    """Whether a number that is at least what remains wins the game."""
    return rule in ("reach", "reuse") or (rule.endswith("exact") and number == remaining)


class _Recursion(Memo):
    """A memoized depth-first search over bitmasks."""

    def __init__(self, root: Position, most_entries: int) -> None:
        self._root = root
        self._numbers = root.numbers
        self._most_entries = most_entries
        self._masks = LeftMasks(root.numbers)
        self._memo: dict[int, bool] = {}

    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        left = self._masks.after(position, move)
        plies = len(self._numbers) - left.bit_count()
        return not self._wins(left, position.remaining - move, plies, check)

    def recall(self, position: Position, move: int) -> bool | None:
        wins = self._memo.get(self._masks.after(position, move))
        return None if wins is None else not wins

    def _wins(self, left: int, remaining: int, plies: int, check: Check) -> bool:
        if left in self._memo:
            return self._memo[left]
        move_limit = self._root.move_limit
        if move_limit and plies >= move_limit.plies:
            in_a_hurry = move_limit.mover_hurries == (plies % 2 == 0)
            return not in_a_hurry
        check()
        wins = False
        for bit in reversed(range(len(self._numbers))):
            if not left >> bit & 1:
                continue
            number = self._numbers[bit]
            if number < remaining:
                wins = not self._wins(left ^ 1 << bit, remaining - number, plies + 1, check)
            else:
                wins = _ending_wins(self._root.rule, number, remaining)
            if wins:
                break
        if len(self._memo) >= self._most_entries:
            raise LimitError(
                f"the reference engine filled its memory with {len(self._memo):,} positions; "
                "give it more memory, or use the engine auto"
            )
        self._memo[left] = wins
        return wins


class _Totals(Memo):
    """Where numbers may be reused, a position is only what remains of the total."""

    def __init__(self) -> None:
        self._wins = [False]  # by what remains; the entry for 0 is never read

    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        wins = self._wins
        rule = position.rule
        for remaining in range(len(wins), position.total - move + 1):
            check()
            wins.append(
                any(
                    not wins[remaining - x] if x < remaining else _ending_wins(rule, x, remaining)
                    for x in position.moves
                )
            )
        return not wins[position.total - move]
