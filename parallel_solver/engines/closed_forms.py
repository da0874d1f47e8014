"""Closed forms: answers that follow from a proof, and so need no search, at any size of pool."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from itertools import filterfalse, takewhile

from parallel_solver.errors import LimitError
from parallel_solver.game.pool import MAX_LISTED
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, MoveLength, Outcome


class Form(StrEnum):
    """The closed forms. analysis/explain.py puts each into words."""

    WHOLE_POOL = auto()
    AT_ONCE = auto()
    IN_TWO = auto()
    NEAR_THE_SUM = auto()
    PAIRS = auto()
    IN_THREE = auto()
    MULTIPLES = auto()


def closed_form(question: Question, engine: str = "auto") -> Answer | None:
    """The answer, if a closed form gives all that is asked.

    Naming an engine skips the closed forms. Draws are still answered directly.
    """
    pool, rule, total = question.game
    if rule.reuses:
        return _reuse_standard(question) if pool.standard and engine == "auto" else None
    if total > pool.sum:
        # The whole pool falls short of the total, so every number is played and nobody wins.
        return _whole_pool(question, Outcome.DRAW)
    if engine != "auto" or question.deadline:
        return None
    if total == pool.sum:
        # Every number is needed, in any order, and the last one hits the total exactly.
        moves_last = (pool.size - len(question.used)) % 2 == 1
        return _whole_pool(question, Outcome.of(moves_last == rule.hit_wins))
    if not rule.pass_wins:
        return None
    answer, remaining, largest = None, question.remaining, pool.numbers[-1]
    if remaining <= 2 * largest:
        largest = next(unused(question, descending=True))
        answer = _at_once(question, largest) if remaining <= largest else _in_two(question, largest)
    answer = answer or _near_the_sum(question)
    if not answer and pool.standard and not question.used:
        answer = _standard_opening(question)
    return answer


def _listed(moves: Iterable[int], count: int) -> tuple[int, ...]:
    """`moves` as a tuple, unless their `count` is past the limit for a list."""
    if count > MAX_LISTED:
        raise LimitError(f"there are {count:,} moves to list, and the limit is {MAX_LISTED:,}")
    return tuple(moves)


def _whole_pool(question: Question, outcome: Outcome) -> Answer:
    count = question.pool.size - len(question.used)
    answer = Answer(outcome, form=Form.WHOLE_POOL)
    if outcome is Outcome.WIN:
        wins = _moves(question) if question.all_moves else (next(unused(question)),)
        answer = answer._replace(wins=wins)
    if not question.length:
        return answer
    table = None
    if question.all_moves:
        table = tuple(MoveLength(move, outcome, count) for move in _moves(question))
    line = tuple(unused(question)) if count <= MAX_LISTED else None
    return answer._replace(plies=count, best_line=line, move_lengths=table)


def _at_once(question: Question, largest: int) -> Answer:
    """The largest number reaches the total.

    No smaller number that falls short wins as well: the opponent would take the largest.
    """
    remaining = question.remaining
    wins: tuple[int, ...] = (largest,)
    if question.all_moves:
        enough = takewhile(lambda move: move >= remaining, unused(question, descending=True))
        count = min(largest - max(remaining, 1) + 1, question.pool.size)
        wins = tuple(sorted(set(_listed(enough, count))))
    answer = Answer(Outcome.WIN, wins, form=Form.AT_ONCE)
    if not question.length:
        return answer
    table = None
    if question.all_moves:
        table = tuple(
            MoveLength(move, Outcome.of(move >= remaining), 1 if move >= remaining else 2)
            for move in _moves(question)
        )
    return answer._replace(plies=1, best_line=answer.wins[:1], move_lengths=table)


def _in_two(question: Question, largest: int) -> Answer | None:
    """No number reaches the total, but the smallest and the largest together do.

    The opponent then wins with the largest number, or with any number if that one is gone.
    """
    line = next(unused(question)), largest
    if sum(line) < question.remaining:
        return None
    answer = Answer(Outcome.LOSS, form=Form.IN_TWO)
    if not question.length:
        return answer
    table = None
    if question.all_moves:
        table = tuple(MoveLength(move, Outcome.LOSS, 2) for move in _moves(question))
    return answer._replace(plies=2, best_line=line, move_lengths=table)


def _near_the_sum(question: Question) -> Answer | None:
    """If more than half of the numbers left exceed the spare, whoever would move last wins.

    Call those numbers large, and the others small. The game cannot end while a large number is
    left. The winner always picks the smallest number. Large numbers are in the majority, so the
    small ones are gone before the opponent can pick the last large one. After that every number
    must be picked, and the winner picks the last.
    """
    pool, _, total = question.game
    spare = pool.sum - total
    if spare >= pool.numbers[-1] or question.length:
        return None
    small = spare if pool.standard else bisect_right(pool.numbers, spare)
    small -= sum(number <= spare for number in question.used)
    large = pool.size - len(question.used) - small
    if large <= small:
        return None
    if (large + small) % 2 == 0:
        return Answer(Outcome.LOSS, form=Form.NEAR_THE_SUM)
    if not question.all_moves:
        return Answer(Outcome.WIN, (next(unused(question)),), form=Form.NEAR_THE_SUM)
    # Any move wins if it leaves the large numbers in the majority, or leaves no small one.
    if large - 1 > small or not small:
        return Answer(Outcome.WIN, _moves(question), form=Form.NEAR_THE_SUM)
    return None


def _standard_opening(question: Question) -> Answer | None:
    """For the first move of the pool 1..n under `reach`, where n+1 < total < its sum."""
    n, total = question.pool.size, question.total
    if n % 2 == 0 and total % (n + 1) == 0 and not question.length:
        # The opponent answers x with n+1-x, which differs from x because n+1 is odd. Each
        # round adds n+1, and no single number does, so the opponent gets to the total first.
        return Answer(Outcome.LOSS, form=Form.PAIRS)
    if total <= 2 * n and not question.all_moves:
        # Picking total-n-1 leaves the opponent exactly n+1 short. That number is below n, so
        # n is still unused, and the opponent loses in two.
        move = total - n - 1
        answer = Answer(Outcome.WIN, (move,), form=Form.IN_THREE)
        line = (move, 2 if move == 1 else 1, n)
        return answer._replace(plies=3, best_line=line) if question.length else answer
    return None


def _reuse_standard(question: Question) -> Answer:
    """With reuse, the pool 1..n loses exactly when n+1 divides the distance to the goal.

    The goal is the total, or under `reuse-misere` one short of it, which forces the opponent to
    end the game. No move leads from one multiple of n+1 to another, and exactly one leads to a
    multiple from anywhere else. The winner must step on each, so every round takes off n+1.
    """
    n, rule, remaining = question.pool.size, question.rule, question.remaining
    forced = int(not rule.hit_wins)  # the loser's last move

    def after(move: int) -> MoveLength:
        if move >= remaining:
            return MoveLength(move, Outcome.of(rule.verdict(move, remaining)), 1)
        rounds, rest = divmod(remaining - move - forced, n + 1)
        return MoveLength(move, Outcome.of(not rest), 1 + 2 * rounds + (rest > 0) + forced)

    # Against a multiple all moves take equally long. Any move passes a total of 0.
    best = after((remaining - forced) % (n + 1) or 1 if remaining else 1)
    wins: tuple[int, ...] = (best.move,) if best.outcome is Outcome.WIN else ()
    if question.all_moves and rule.pass_wins and remaining <= n:
        wins = _listed(range(best.move, n + 1), n + 1 - best.move)
    answer = Answer(best.outcome, wins, form=Form.MULTIPLES)
    if not question.length:
        return answer
    table = tuple(map(after, _listed(range(1, n + 1), n))) if question.all_moves else None
    line = None
    if best.plies <= MAX_LISTED:
        line = (wins[:1] + (1, n) * (best.plies // 2 + 1))[: best.plies]
    return answer._replace(plies=best.plies, best_line=line, move_lengths=table)


def unused(question: Question, descending: bool = False) -> Iterator[int]:
    """The numbers that are left, in order, without listing a huge pool."""
    pool, used = question.game.pool, question.used
    numbers = reversed(pool.numbers) if descending else pool.numbers
    if pool.standard:
        return filterfalse(set(used).__contains__, numbers)
    left = list(numbers)
    for number in used:
        left.remove(number)
    return iter(left)


def _moves(question: Question) -> tuple[int, ...]:
    count = question.pool.size - len(question.used)
    return tuple(dict.fromkeys(_listed(unused(question), count)))
