"""Closed forms: answers that follow from a proof, and so need no search, at any size of pool."""

from collections.abc import Iterable
from enum import StrEnum, auto
from itertools import takewhile

from parallel_solver.engines.engine import AUTO
from parallel_solver.engines.pairing import every_move_wins, may_fit, proof_of_loss, proved_win
from parallel_solver.errors import LimitError
from parallel_solver.game.pool import MAX_LISTED
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, MoveLength, Outcome


class Form(StrEnum):
    """The closed forms. analysis/explain.py puts each into words."""

    WHOLE_POOL = auto()
    AT_ONCE = auto()
    IN_TWO = auto()
    IN_THREE = auto()
    PAIRING = auto()
    MULTIPLES = auto()


def closed_form(question: Question, engine: str = AUTO) -> Answer | None:
    """The answer, if a closed form gives all that is asked.

    Naming an engine skips the closed forms. Draws are still answered directly.
    """
    pool, rule, total = question.game
    if rule.reuses:
        return _reuse_standard(question) if pool.standard and engine == AUTO else None
    if total > pool.sum:
        # The whole pool falls short of the total, so every number is played and nobody wins.
        return _whole_pool(question, Outcome.DRAW)
    if engine != AUTO or question.move_limit:
        return None
    if total == pool.sum:
        # Every number is needed, in any order, and the last one hits the total exactly.
        moves_last = (pool.size - len(question.used)) % 2 == 1
        return _whole_pool(question, Outcome.of(moves_last == rule.hit_wins))
    answer = None
    remaining = question.remaining
    largest = pool.numbers[-1]
    if remaining <= 2 * largest:
        answer = _short_game(question) if rule.pass_wins else _exact_hit(question)
    if answer or question.length or not total:
        return answer
    return _by_pairing(question) if may_fit(question.game, question.used, remaining) else None


def _short_game(question: Question) -> Answer | None:
    """Under `reach`, the games that end within three moves."""
    largest = next(question.pool.unused(question.used, descending=True))
    if question.remaining <= largest:
        return _at_once(question, largest)
    return _in_two(question, largest) or (None if question.used else _in_three(question))


def _listed(moves: Iterable[int], count: int) -> tuple[int, ...]:
    """`moves` as a tuple, unless their `count` is past the limit for a list."""
    if count > MAX_LISTED:
        raise LimitError(f"there are {count:,} moves to list, and the limit is {MAX_LISTED:,}")
    return tuple(moves)


def _whole_pool(question: Question, outcome: Outcome) -> Answer:
    count = question.pool.size - len(question.used)
    answer = Answer(outcome, form=Form.WHOLE_POOL)
    if outcome is Outcome.WIN:
        wins = (
            _moves(question) if question.all_moves else (next(question.pool.unused(question.used)),)
        )
        answer = answer._replace(wins=wins)
    if not question.length:
        return answer
    lengths = None
    if question.all_moves:
        lengths = tuple(MoveLength(move, outcome, count) for move in _moves(question))
    line = tuple(question.pool.unused(question.used)) if count <= MAX_LISTED else None
    return answer._replace(plies=count, best_line=line, move_lengths=lengths)


def _at_once(question: Question, largest: int) -> Answer:
    """The largest number reaches the total.

    No smaller number that falls short wins as well: the opponent would take the largest.
    """
    remaining = question.remaining
    wins: tuple[int, ...] = (largest,)
    if question.all_moves:
        enough = takewhile(
            lambda move: move >= remaining, question.pool.unused(question.used, descending=True)
        )
        count = min(largest - max(remaining, 1) + 1, question.pool.size)
        wins = tuple(sorted(set(_listed(enough, count))))
    answer = Answer(Outcome.WIN, wins, form=Form.AT_ONCE)
    if not question.length:
        return answer
    lengths = None
    if question.all_moves:
        lengths = tuple(
            MoveLength(move, Outcome.of(move >= remaining), 1 if move >= remaining else 2)
            for move in _moves(question)
        )
    return answer._replace(plies=1, best_line=answer.wins[:1], move_lengths=lengths)


def _in_two(question: Question, largest: int) -> Answer | None:
    """No number reaches the total, but the smallest and the largest together do.

    The opponent then wins with the largest number, or with any number if that one is gone.
    """
    line = next(question.pool.unused(question.used)), largest
    if sum(line) < question.remaining:
        return None
    answer = Answer(Outcome.LOSS, form=Form.IN_TWO)
    if not question.length:
        return answer
    lengths = None
    if question.all_moves:
        lengths = tuple(MoveLength(move, Outcome.LOSS, 2) for move in _moves(question))
    return answer._replace(plies=2, best_line=line, move_lengths=lengths)


def _in_three(question: Question) -> Answer | None:
    """The first move of the pool 1..n, for a total from n+2 to 2n.

    Picking total-n-1 leaves the opponent exactly n+1 short. That number is below n, so n is still
    unused, and the opponent loses in two.
    """
    if not question.pool.standard or question.all_moves:
        return None
    n = question.pool.size
    move = question.total - n - 1
    answer = Answer(Outcome.WIN, (move,), form=Form.IN_THREE)
    line = (move, 2 if move == 1 else 1, n)
    return answer._replace(plies=3, best_line=line) if question.length else answer


def _exact_hit(question: Question) -> Answer | None:
    """Under `exact`, a number that is left hits the total. Other moves may win too."""
    pool, rule, _ = question.game
    remaining = question.remaining
    is_left = pool.numbers.count(remaining) > question.used.count(remaining)
    if is_left and rule.hit_wins and not (question.all_moves or question.length):
        return Answer(Outcome.WIN, (remaining,), form=Form.AT_ONCE)
    return None


def _by_pairing(question: Question) -> Answer | None:
    """pairing.py has the proofs."""
    game = question.game
    used = question.used
    if proof_of_loss(game, used):
        return Answer(Outcome.LOSS, form=Form.PAIRING)
    if question.all_moves:
        wins = _moves(question) if every_move_wins(game, used) else ()
    else:
        wins = (move,) if (move := proved_win(game, used)) else ()
    return Answer(Outcome.WIN, wins, form=Form.PAIRING) if wins else None


def _reuse_standard(question: Question) -> Answer:
    """With reuse, the pool 1..n loses exactly when n+1 divides the distance to the goal.

    The goal is the total, or under `reuse-misere` one short of it, which forces the opponent to
    end the game. No move leads from one multiple of n+1 to another, and exactly one leads to a
    multiple from anywhere else. The winner must step on each, so every round takes off n+1.
    """
    n = question.pool.size
    rule = question.rule
    remaining = question.remaining
    forced = int(not rule.hit_wins)  # the loser's last move

    def after(move: int) -> MoveLength:
        if move >= remaining:
            return MoveLength(move, Outcome.of(rule.verdict(move, remaining)), 1)
        rounds, rest = divmod(remaining - move - forced, n + 1)
        return MoveLength(move, Outcome.of(not rest), 1 + 2 * rounds + (rest > 0) + forced)

    # At a multiple of n+1 all moves lose equally slowly. At a total of 0, any move ends the game.
    best = after((remaining - forced) % (n + 1) or 1 if remaining else 1)
    wins: tuple[int, ...] = (best.move,) if best.outcome is Outcome.WIN else ()
    if question.all_moves and rule.pass_wins and remaining <= n:
        wins = _listed(range(best.move, n + 1), n + 1 - best.move)
    answer = Answer(best.outcome, wins, form=Form.MULTIPLES)
    if not question.length:
        return answer
    lengths = tuple(map(after, _listed(range(1, n + 1), n))) if question.all_moves else None
    line = None
    if best.plies <= MAX_LISTED:
        line = (wins[:1] + (1, n) * (best.plies // 2 + 1))[: best.plies]
    return answer._replace(plies=best.plies, best_line=line, move_lengths=lengths)


def _moves(question: Question) -> tuple[int, ...]:
    count = question.pool.size - len(question.used)
    return tuple(dict.fromkeys(_listed(question.pool.unused(question.used), count)))
