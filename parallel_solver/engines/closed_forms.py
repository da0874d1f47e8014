"""Answers that are proven, and so need no search. They hold for pools of any size."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from parallel_solver.errors import LimitError
from parallel_solver.game.pool import MAX_LISTED
from parallel_solver.game.question import Question, Rule
from parallel_solver.game.result import Answer, MoveLength, Outcome


def draw(question: Question) -> Answer | None:
    """The whole pool falls short of the total, so every number is played and nobody wins."""
    if question.pool.sum >= question.total:
        return None
    return _whole_pool(question, Outcome.DRAW)


def proven(question: Question) -> Answer | None:
    """The answer by rule, if a rule gives all that is asked. The game must not be a draw."""
    if question.total == question.pool.sum:
        # Every number is needed, in any order, and the last one hits the total exactly.
        moves_last = (question.pool.size - len(question.used)) % 2 == 1
        return _whole_pool(question, Outcome.of(moves_last == question.rule.hit_wins))
    if question.rule is not Rule.REACH:
        return None
    answer = _at_once(question) or _in_two(question)
    if not answer and question.pool.standard and not question.used:
        answer = _standard_opening(question)
    return answer


def listed(moves: Iterable[int], count: int) -> tuple[int, ...]:
    """`moves` as a tuple, if about `count` of them are few enough to hand out."""
    if count > MAX_LISTED:
        raise LimitError(f"there are {count:,} moves to list, and the limit is {MAX_LISTED:,}")
    return tuple(moves)


def _whole_pool(question: Question, outcome: Outcome) -> Answer:
    count = question.pool.size - len(question.used)
    answer = Answer(outcome)
    if outcome is Outcome.WIN:
        wins = _moves(question) if question.all_moves else (next(_unused(question)),)
        answer = Answer(outcome, wins)
    if not question.length:
        return answer
    table = None
    if question.all_moves:
        table = tuple(MoveLength(move, outcome, count) for move in _moves(question))
    line = tuple(_unused(question)) if count <= MAX_LISTED else None
    return answer._replace(plies=count, best_line=line, move_lengths=table)


def _at_once(question: Question) -> Answer | None:
    """The largest number reaches the total.

    No smaller number that falls short wins as well: the opponent would take the largest.
    """
    remaining = question.remaining
    if question.pool.numbers[-1] < remaining:
        return None
    largest = next(_unused(question, descending=True))
    if largest < remaining:
        return None
    answer = Answer(Outcome.WIN, (largest,))
    if question.all_moves:
        enough = takewhile(lambda move: move >= remaining, _unused(question, descending=True))
        count = min(largest - max(remaining, 1) + 1, question.pool.size)
        answer = Answer(Outcome.WIN, tuple(sorted(set(listed(enough, count)))))
    if not question.length:
        return answer
    table = None
    if question.all_moves:
        table = tuple(
            MoveLength(move, Outcome.of(move >= remaining), 1 if move >= remaining else 2)
            for move in _moves(question)
        )
    return answer._replace(plies=1, best_line=answer.wins[:1], move_lengths=table)


def _in_two(question: Question) -> Answer | None:
    """No number reaches the total, but the smallest and the largest together do.

    The opponent then answers any move with the largest number, or that with any other.
    """
    if 2 * question.pool.numbers[-1] < question.remaining:
        return None
    line = next(_unused(question)), next(_unused(question, descending=True))
    if sum(line) < question.remaining:
        return None
    if not question.length:
        return Answer(Outcome.LOSS)
    table = None
    if question.all_moves:
        table = tuple(MoveLength(move, Outcome.LOSS, 2) for move in _moves(question))
    return Answer(Outcome.LOSS, plies=2, best_line=line, move_lengths=table)


def _standard_opening(question: Question) -> Answer | None:
    """Rules for the first move of the pool 1..n under `reach`, with n+1 < total < its sum."""
    n, total = question.pool.size, question.total
    if n % 2 == 0 and total % (n + 1) == 0 and not question.length:
        # The opponent answers x with n+1-x, which differs from x because n+1 is odd. Each
        # round adds n+1, and no single number does, so the opponent is the one to get there.
        return Answer(Outcome.LOSS)
    if total <= 2 * n and not question.all_moves:
        # Picking total-n-1, which is below n, leaves the opponent n+1 short with n unused:
        # a loss in two.
        move = total - n - 1
        answer, line = Answer(Outcome.WIN, (move,)), (move, 2 if move == 1 else 1, n)
        return answer._replace(plies=3, best_line=line) if question.length else answer
    return None


def _unused(question: Question, descending: bool = False) -> Iterator[int]:
    used = Counter(question.used)
    for number in reversed(question.pool.numbers) if descending else question.pool.numbers:
        if used.get(number):
            used[number] -= 1
        else:
            yield number


def _moves(question: Question) -> tuple[int, ...]:
    count = question.pool.size - len(question.used)
    return tuple(dict.fromkeys(listed(_unused(question), count)))
