"""Closed forms: answers that follow from a proof, and so need no search, at any size of pool."""

from collections.abc import Iterable, Iterator
from itertools import filterfalse, takewhile

from parallel_solver.errors import LimitError
from parallel_solver.game.pool import MAX_LISTED
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, MoveLength, Outcome
from parallel_solver.game.rule import Rule


def closed_form(question: Question, engine: str = "auto") -> Answer | None:
    """The answer, if a closed form gives all that is asked.

    Naming an engine skips the closed forms. Draws are still answered directly.
    """
    if question.rule.reuses:
        return _reuse_standard(question) if question.pool.standard and engine == "auto" else None
    if question.total > question.pool.sum:
        # The whole pool falls short of the total, so every number is played and nobody wins.
        return _whole_pool(question, Outcome.DRAW)
    if engine != "auto" or question.deadline:
        return None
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


def _listed(moves: Iterable[int], count: int) -> tuple[int, ...]:
    """`moves` as a tuple, unless their `count` is past the limit for a list."""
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
        answer = Answer(Outcome.WIN, tuple(sorted(set(_listed(enough, count)))))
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

    The opponent then wins with the largest number, or with any number if that one is gone.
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
    """For the first move of the pool 1..n under `reach`, where n+1 < total < its sum."""
    n, total = question.pool.size, question.total
    if n % 2 == 0 and total % (n + 1) == 0 and not question.length:
        # The opponent answers x with n+1-x, which differs from x because n+1 is odd. Each
        # round adds n+1, and no single number does, so the opponent gets to the total first.
        return Answer(Outcome.LOSS)
    if total <= 2 * n and not question.all_moves:
        # Picking total-n-1 leaves the opponent exactly n+1 short. That number is below n, so
        # n is still unused, and the opponent loses in two.
        move = total - n - 1
        answer, line = Answer(Outcome.WIN, (move,)), (move, 2 if move == 1 else 1, n)
        return answer._replace(plies=3, best_line=line) if question.length else answer
    return None


def _reuse_standard(question: Question) -> Answer:
    """With reuse, the pool 1..n loses exactly when n+1 divides what remains.

    No move leads from one multiple of n+1 to another, and exactly one move leads to a multiple
    from anywhere else. The winner must step on each multiple, so every round takes off n+1.
    """
    n, remaining = question.pool.size, max(question.remaining, 1)

    def plies(remaining: int) -> int:
        rounds, rest = divmod(max(remaining, 0), n + 1)
        return 2 * rounds + (rest > 0)

    rounds, move = divmod(remaining, n + 1)
    wins: tuple[int, ...] = (move,) if move else ()
    if question.all_moves and remaining <= n:
        wins = _listed(range(remaining, n + 1), n + 1 - remaining)
    answer = Answer(Outcome.of(wins), wins)
    if not question.length:
        return answer
    table = None
    if question.all_moves:
        lengths = ((x, 1 + plies(remaining - x)) for x in _listed(range(1, n + 1), n))
        table = tuple(MoveLength(x, Outcome.of(count % 2), count) for x, count in lengths)
    line = wins[:1] + (1, n) * rounds if plies(remaining) <= MAX_LISTED else None
    return answer._replace(plies=plies(remaining), best_line=line, move_lengths=table)


def _unused(question: Question, descending: bool = False) -> Iterator[int]:
    numbers = reversed(question.pool.numbers) if descending else question.pool.numbers
    used = question.used
    if question.pool.standard:
        return filterfalse(set(used).__contains__, numbers)
    left = list(numbers)
    for number in used:
        left.remove(number)
    return iter(left)


def _moves(question: Question) -> tuple[int, ...]:
    count = question.pool.size - len(question.used)
    return tuple(dict.fromkeys(_listed(_unused(question), count)))
