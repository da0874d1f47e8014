"""A position as the engines and the cache see it, and what is known about its moves.

A position's mask has a bit for each number of the pool, smallest first. The bit is set when
the number is used. Copies of a number are used from the lowest bit up, so that each position
has exactly one mask:

    pool   1 2 2 3 5        used 2 and 5
    bit    0 1 2 3 4        mask 0b10010
    set    . x . . x
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, compress
from typing import NamedTuple

from parallel_solver.errors import LimitError
from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Game, MoveLimit, Question
from parallel_solver.game.rule import Rule

MAX_IN_PLAY = 4096  # the most unused numbers that any engine takes

Verdicts = dict[int, bool]  # for each move that is settled, whether it wins


class Ending(NamedTuple):
    """The rule and the move limit, in the one form that every fast engine works from.

    It marks the positions that are won before any child is looked at, by the numbers still
    left in the pool. Any other position loses unless it has a child that loses.
    """

    spare: int  # A position is won if the numbers left sum to no more than this.
    without_largest: bool  # If set, that sum leaves out the largest number, which ends the game.
    horizon: int = -1  # A position is won if fewer numbers than this are left.
    finished: int = -1  # With exactly `horizon` left, it is won if they sum to more than this.

    def is_won(self, total: int, count: int, largest: int) -> bool:
        """Whether a position is marked, given the sum, count and largest of its numbers."""
        return (
            total - largest * self.without_largest <= self.spare
            or count < self.horizon
            or (count == self.horizon and total > self.finished)
        )


class Position(NamedTuple):
    """An unfinished game that must end in a win or a loss.

    Where numbers may be reused, the mask stays 0 and a move lowers the total instead.
    """

    game: Game
    mask: int = 0
    move_limit: MoveLimit | None = None

    @classmethod
    def of(cls, question: Question) -> "Position":
        """The position that a question is about. Raises LimitError if no engine takes it."""
        game = question.game
        used = question.used
        if game.rule.reuses:
            game = Game(game.pool, game.rule, question.remaining)
            used = ()
        if (in_play := game.pool.size - len(used)) > MAX_IN_PLAY:
            raise LimitError(
                f"{in_play:,} numbers are in play, and no closed form gives all that was asked; "
                f"the engines take at most {MAX_IN_PLAY:,}"
            )
        return cls(game, with_used(game.pool, 0, used), question.move_limit)

    @property
    def pool(self) -> Pool:
        return self.game.pool

    @property
    def rule(self) -> Rule:
        return self.game.rule

    @property
    def total(self) -> int:
        return self.game.total

    @property
    def numbers(self) -> tuple[int, ...]:
        """The numbers that are left, ascending."""
        return _unused(self.game.pool, self.mask)[0]

    @property
    def moves(self) -> frozenset[int]:
        """Each value that can be picked."""
        return _unused(self.game.pool, self.mask)[1]

    @property
    def spare(self) -> int:
        """The pool's sum less the total. The game is over once the numbers left sum to no more."""
        return self.game.pool.sum - self.game.total

    @property
    def remaining(self) -> int:
        """How far the sum still is from the total."""
        return self.game.total - _unused(self.game.pool, self.mask)[2]

    @property
    def lengths(self) -> range:
        """From the fewest moves that can end the game to the most."""
        shortest = bisect_left(list(accumulate(reversed(self.numbers))), self.remaining) + 1
        longest = bisect_left(list(accumulate(self.numbers)), self.remaining) + 1
        return range(shortest, longest + 1)

    def winning_lengths(self, mover_wins: bool) -> list[int]:
        """The lengths at which the player to move could win, or else the opponent, ascending.

        The rule says whether the winner makes the last move, the loser does, or either may.
        """
        endings = self.rule.hit_wins, self.rule.pass_wins
        return [plies for plies in self.lengths if (mover_wins == (plies % 2 == 1)) in endings]

    def after(self, move: int) -> "Position":
        """The position after a move that does not end the game. It has no move limit."""
        game, mask, _ = self
        if game.rule.reuses:
            return Position(game._replace(total=game.total - move))
        return Position(game, with_used(game.pool, mask, [move]))

    def ending_moves(self) -> Verdicts:
        """The verdict of each move that ends the game."""
        (pool, rule, total), mask, _ = self
        numbers, _, used_sum = _unused(pool, mask)
        remaining = total - used_sum
        verdicts = dict.fromkeys(numbers[bisect_left(numbers, remaining) :], rule.pass_wins)
        if remaining in verdicts:
            verdicts[remaining] = rule.hit_wins
        return verdicts

    def is_answered_by(self, verdicts: Verdicts, all_moves: bool) -> bool:
        """Whether enough moves are settled: all of them, or one that wins if one is enough."""
        return (not all_moves and any(verdicts.values())) or len(verdicts) == len(self.moves)

    def moves_to_solve(self, verdicts: Verdicts, all_moves: bool) -> Iterable[int]:
        """The moves that are not settled, unless enough are."""
        return () if self.is_answered_by(verdicts, all_moves) else self.moves.difference(verdicts)

    def ending(self) -> Ending:
        """Describe this position's game for the engines.

        Where passing the total wins, a position is won when its largest number gets there.
        That also marks positions past the end. It does no harm, as only won positions lead there.

        Under the other rules a position is won when the opponent has just lost. The position
        after a winning exact hit is not marked. It loses, as it should, because all its
        children are past the total and so are marked.
        """
        pool, rule, total = self.game
        spare = pool.sum - total - (rule.hit_wins and not rule.pass_wins)
        if self.move_limit is None:
            return Ending(spare, rule.pass_wins)
        # At the horizon it is the turn of the player who only has to last.
        plies, mover_hurries = self.move_limit
        left = len(self.numbers) - plies
        if mover_hurries == (plies % 2 == 1):
            return Ending(spare, rule.pass_wins, left, self.spare)
        return Ending(spare, rule.pass_wins, left - 1)


def with_used(pool: Pool, mask: int, used: Iterable[int]) -> int:
    """The mask after some more numbers of the pool are used."""
    if pool.standard:
        for number in used:
            mask |= 1 << number - 1
        return mask
    for number, count in Counter(used).items():
        first = bisect_left(pool.numbers, number)
        copies = mask >> first
        lowest_free = ~copies & copies + 1
        mask |= lowest_free * ((1 << count) - 1) << first
    return mask


@lru_cache(maxsize=256)
def _unused(pool: Pool, mask: int) -> tuple[tuple[int, ...], frozenset[int], int]:
    """The numbers left, their distinct values, and the sum of the used numbers."""
    digits = reversed(f"{mask:0{pool.size}b}")
    numbers = tuple(compress(pool.numbers, map("0".__eq__, digits)) if mask else pool.numbers)
    return numbers, frozenset(numbers), pool.sum - sum(numbers)
