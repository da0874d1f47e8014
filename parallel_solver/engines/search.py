"""The engine for short games with big pools, and for pools with many copies: a search of single
positions, best move first."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from math import exp, log, prod
from typing import NamedTuple

from parallel_solver.engines import costs, kernels
from parallel_solver.engines.engine import Check, Memo, MemoBuffer, Plan, Resources
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.values import format_bytes

SMALLEST_MEMO = 1 << 13
LARGEST_HASH = 1 << 29
LARGEST_DENSE = 1 << 32
USUAL_HASH = 1 << 26  # however small the guess, unless there are too few positions to fill it
BYTES_PER_POSITION = 16  # in a hash table
BYTES_PER_GUESSED_NODE = 256  # with room for a guess that is too low
VISITED_SHARE = 0.1  # of all positions, in a long game
POSITIONS_PER_WORD = 32  # in a dense memo
WORD_BYTES = 8
LARGEST_HISTORY = 1 << 18
HISTORY_SHARE = 16  # a memo is at least this many times the size of its history
MOST_NODES = 1e30  # a larger guess says no more, and might not fit a float


class MemoLayout(NamedTuple):
    """A plan's memory holds the history of the move order, and then the memo."""

    kernel: str
    history: int  # bytes
    dense: bool  # two bits for every position, rather than a hash table


class Search:
    """The engine `search`."""

    name = "search"
    automatic = True
    predictable = False  # single cases stray from the guess by a factor of a hundred, either way

    def applies(self, position: Position) -> bool:
        return not position.rule.reuses

    def plan(self, position: Position, resources: Resources) -> Plan[MemoLayout]:
        copies = Counter(capped(position))
        positions = prod(count + 1 for count in copies.values())
        nodes = _guess_nodes(position, len(copies), positions)
        memo, dense = _choose_memo(positions, nodes, resources)
        seconds = nodes * len(copies) * costs.KERNELS[resources.kernel].seconds_per_move
        layout = MemoLayout(resources.kernel, _history_bytes(memo), dense)
        size = layout.history + memo
        return Plan(self, position, layout, seconds, size, zeroed=size)

    def open(self, plan: Plan[MemoLayout], memory: MemoBuffer) -> Memo:
        return _SearchMemo(plan, memory)


def capped(position: Position) -> tuple[int, ...]:
    """The numbers, with all that exceed the spare made equal.

    The game cannot end while such a number is left, whatever its size. So they act as copies of
    one number, and a game with a small spare has few distinct positions.
    """
    numbers = position.numbers
    spare = position.spare
    small = bisect_right(numbers, spare)
    return numbers[:small] + (spare + 1,) * (len(numbers) - small)


def _guess_nodes(position: Position, kinds: int, positions: int) -> float:
    """A proof tries every move of the loser and one of the winner, so each round multiplies it.
    The last round is in closed form."""
    numbers = position.numbers
    rounds = position.remaining * len(numbers) / (2 * sum(numbers))
    if position.move_limit:
        rounds = min(rounds, (position.move_limit.plies + 1) / 2)
    in_a_long_game = log(positions) + log(VISITED_SHARE)
    return exp(min(max(rounds - 1, 0) * log(kinds), in_a_long_game, log(MOST_NODES)))


def _choose_memo(positions: int, nodes: float, resources: Resources) -> tuple[int, bool]:
    """The memo's bytes, and whether it is dense. It is if a hash table would be no smaller."""
    guessed = max(int(nodes * BYTES_PER_GUESSED_NODE), USUAL_HASH)
    wanted = max(min(guessed, positions * BYTES_PER_POSITION, LARGEST_HASH), SMALLEST_MEMO)
    dense = max(-(-positions // POSITIONS_PER_WORD) * WORD_BYTES, SMALLEST_MEMO)
    pays = dense <= max(wanted, min(nodes * BYTES_PER_POSITION, LARGEST_DENSE))
    if pays and resources.kernel != "python" and resources.fits(dense + _history_bytes(dense)):
        return dense, True
    # A hash table works at any size, so it leaves half of the memory to other threads.
    memo = _power_of_two(resources.allowance(2 * wanted) // 2)
    if memo < SMALLEST_MEMO:
        raise LimitError(f"search needs at least {format_bytes(4 * SMALLEST_MEMO)} of memory")
    return memo, False


def _history_bytes(memo: int) -> int:
    return min(_power_of_two(memo // HISTORY_SHARE), LARGEST_HISTORY)


def _power_of_two(most: int) -> int:
    return 1 << max(most.bit_length() - 1, 0)


class _SearchMemo(Memo):
    """Gives the kernel a position as the capped numbers that were used since the plan's."""

    def __init__(self, plan: Plan[MemoLayout], memory: MemoBuffer) -> None:
        root = plan.position
        layout = plan.layout
        self._root = root
        self._cap = root.spare + 1
        self._dense = layout.dense
        self._kernel = kernels.available()[layout.kernel]
        self._game = self._kernel.game(capped(root), root.ending(), layout.dense)
        self._history = memory.view[: layout.history]
        self._memo = memory.view[layout.history :]

    def child_loses(self, position: Position, move: int, check: Check) -> bool:
        check()
        used = (*self._used(position), min(move, self._cap))
        return self._kernel.search(self._game, self._memo, self._history, used, check)

    def recall(self, position: Position, move: int) -> bool | None:
        used = (*self._used(position), min(move, self._cap))
        return self._kernel.recall(self._game, self._memo, self._history, used)

    def order(self, position: Position, moves: Iterable[int]) -> list[int]:
        best = self._kernel.order(self._game, self._memo, self._history, self._used(position))
        ranks = {move: rank for rank, move in enumerate(best)}
        return sorted(sorted(moves), key=lambda move: ranks.get(min(move, self._cap), len(best)))

    def __str__(self) -> str:
        return "dense memo" if self._dense else ""

    def _used(self, position: Position) -> tuple[int, ...]:
        used = []
        since = position.mask ^ self._root.mask
        while since:
            bit = since.bit_length() - 1
            used.append(min(position.pool.numbers[bit], self._cap))
            since ^= 1 << bit
        return tuple(used)
