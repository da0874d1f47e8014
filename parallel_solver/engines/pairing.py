"""Two proofs in which the winner answers each number with its partner.

They hold for any pool and position, under the three rules without reuse, for a total between 0
and the pool's sum. Each shows that the player to move loses, and a win is a move that leaves such
a position. For the pool 1..n they take time in proportion to the numbers used, not to n.

*Pairs.* The numbers left fall into pairs that all sum to p, and what remains is a multiple of p.
The opponent completes each pair. No single number is as large as p, so it is the opponent who hits
the total. Under `misere` the same holds for one short of the total, from where any move loses.

*Near the sum.* Let the *margin* be the spare, or one less under `exact`. A number above it is
*large*, and the game is not decided while one is left. Set aside as many pairs that sum to the
margin as there are, and call the other numbers *odd ones*. If the large numbers outnumber the odd
ones, the player to move loses when an even count of numbers is left under `reach`, and an odd
count under the other rules.

The winner answers a number of a pair with its partner, and any other number with an odd one, or
with a large one if there is none. So the large ones stay in the majority, until the last goes.

- Under `reach` the winner takes it. Only pairs are left then, and the first proof applies.
- Under the other rules the loser must take it. With at most one pair left, that ends the game.
  Otherwise the winner takes the largest number. That leaves pairs and one odd number, which is the
  smallest of all, and such a position is lost too. The winner completes each pair, and if the odd
  number is taken, opens the next pair in the same way. Whoever moves with one pair left, with or
  without the odd number, leaves no more than the margin.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from parallel_solver.game.pool import Pool
from parallel_solver.game.question import Game

FEW_SUMS = 16  # the most that the quick test tries

Used = tuple[int, ...]


class Pairing(NamedTuple):
    """Why the player to move loses. With only pairs left, it is the first proof."""

    pair_sum: int
    large: int = 0  # how many large numbers are left
    odd_ones: tuple[int, ...] = ()


def may_fit(game: Game, used: Used, remaining: int) -> bool:
    """A quick test, which most positions fail, and which all that a proof settles pass.

    Far from the sum only the first proof can fit. The pairs then hold all that is left, or all but
    one number, which leaves few sums that a pair could have.
    """
    pool, rule, total = game
    spare = pool.sum - total
    largest = pool.numbers[-1]
    pairs, single = divmod(pool.size - len(used), 2)
    is_near_the_sum = spare < largest if rule.pass_wins else spare <= 2 * largest + 1
    if is_near_the_sum or pairs * FEW_SUMS < largest * single:
        return True
    left_sum = remaining + spare
    goal = spare + (not rule.hit_wins)
    # What is not in a pair sums to 0, or is one number that leaves a multiple of `pairs`.
    for unpaired in range(left_sum % pairs, largest * single + 1, pairs):
        is_used_up = pool.standard and unpaired in used
        if goal % ((left_sum - unpaired) // pairs or 1) == 0 and not is_used_up:
            return True
    return False


def proof_of_loss(game: Game, used: Used) -> Pairing | None:
    """The proof that the player to move loses, if one fits."""
    pool, rule, _ = game
    count = pool.size - len(used)
    if count % 2 == 0:
        pair_sum, rest = divmod(pool.sum - sum(used), count // 2)
        if not rest and _ends_on_a_pair(game, pair_sum) and not _odd_ones(pool, used, pair_sum):
            return Pairing(pair_sum)
    if (count % 2 == 0) == rule.pass_wins and (found := _near_the_sum(game, used)):
        if found.large > len(found.odd_ones):
            return found
        if not (found.large or rule.pass_wins) and found.odd_ones == (next(pool.unused(used)),):
            return found
    return None


def proved_win(game: Game, used: Used) -> int | None:
    """A move that leaves a position which a proof shows to be lost, if there is one."""
    for move in _promising_moves(game, used):
        if move < game.total - sum(used) and proof_of_loss(game, (*used, move)):
            return move
    return None


def every_move_wins(game: Game, used: Used) -> bool:
    """Whether any move leaves the opponent lost, as the large numbers lead by two or more."""
    has_the_right_count = ((game.pool.size - len(used)) % 2 == 1) == game.rule.pass_wins
    found = _near_the_sum(game, used) if has_the_right_count else None
    return found is not None and found.large > len(found.odd_ones) + 1


def _promising_moves(game: Game, used: Used) -> Iterator[int]:
    pool, rule, _ = game
    count = pool.size - len(used)
    if (count % 2 == 1) == rule.pass_wins and (found := _near_the_sum(game, used)):
        yield max(found.odd_ones) if found.odd_ones else next(pool.unused(used, descending=True))
    if count % 2 == 1 and count > 1:
        # After the move, the smallest and the largest number must be a pair.
        rising, falling = pool.unused(used), pool.unused(used, descending=True)
        smallest = next(rising)
        largest = next(falling)
        for pair_sum in smallest + largest, next(rising) + largest, smallest + next(falling):
            if _ends_on_a_pair(game, pair_sum):
                move = pool.sum - sum(used) - count // 2 * pair_sum
                if pool.numbers.count(move) > used.count(move):
                    yield move


def _ends_on_a_pair(game: Game, pair_sum: int) -> bool:
    """Whether whole pairs lead to the goal, given that all numbers left are in such pairs."""
    return (game.pool.sum - game.total + (not game.rule.hit_wins)) % pair_sum == 0


def _near_the_sum(game: Game, used: Used) -> Pairing | None:
    """How the numbers left fall around the margin, unless that is beyond any two of them."""
    pool, rule, total = game
    margin = pool.sum - total - (rule.hit_wins and not rule.pass_wins)
    if margin > 2 * pool.numbers[-1]:
        return None
    small = min(margin, pool.size) if pool.standard else bisect_right(pool.numbers, margin)
    large = pool.size - small - sum(number > margin for number in used)
    return Pairing(margin, large, _odd_ones(pool, used, margin))


def _odd_ones(pool: Pool, used: Used, pair_sum: int) -> tuple[int, ...]:
    """The numbers left, up to the pair sum, that find no partner; or at least three of them, if
    the pair sum is above n."""
    if pool.standard:
        partner_too_large = range(1, pair_sum - pool.size)[: len(used) + 3]
        no_partner = [pair_sum] if pair_sum % 2 else [pair_sum, pair_sum // 2]
        found = {*partner_too_large, *no_partner, *(pair_sum - number for number in used)}
        return tuple(sorted(filter(pool.numbers.__contains__, found.difference(used))))
    copies = Counter(pool.numbers) - Counter(used)
    surplus = {
        number: count % 2 if 2 * number == pair_sum else count - copies[pair_sum - number]
        for number, count in copies.items()
        if number <= pair_sum
    }
    return tuple(Counter(surplus).elements())
