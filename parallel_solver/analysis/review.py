"""Judges each move of a game that was played."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Any, Literal, NamedTuple

from parallel_solver.errors import InputError
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Miss, Outcome
from parallel_solver.game.values import require_int, require_iterable
from parallel_solver.parallel.call import Call

MAX_MOVES = 4096

Verdict = Literal["winning", "blunder", "lost", "drawn", "illegal", "unknown"]


class ReviewedMove(NamedTuple):
    """A move and its verdict.

    "winning" keeps a forced win, and "blunder" gives one away, which the move `better` would have
    kept. "lost" and "drawn" mean that no move wins. "illegal" cannot be played, and "unknown" means
    that a limit was hit.
    """

    move: int
    verdict: Verdict
    better: int | None = None


def review(
    start: Question,
    given: Any,
    known: Callable[[list[Question], Call], list[Answer | Miss]],
    solve: Callable[[Question, Call], Answer],
    call: Call,
) -> list[ReviewedMove]:
    """A verdict for each move, up to the first illegal one.

    It works from the last move back. Late positions are the cheapest, so they get their answers
    even if the time runs out. And a move that leaves a lost position needs no solve of its own.
    """
    listed = islice(require_iterable(given, "moves", "a list of whole numbers"), MAX_MOVES + 1)
    moves = tuple(require_int(move, "each move", None) for move in listed)
    if len(moves) > MAX_MOVES:
        raise InputError(f"a review takes up to {MAX_MOVES:,} moves, and there are more")
    game = start.game
    legal, last_move_wins = _replay(start, moves)
    illegal = [ReviewedMove(move, "illegal") for move in moves[legal : legal + 1]]
    if not legal or (game.total > game.pool.sum and not game.rule.reuses):
        return [ReviewedMove(move, "drawn") for move in moves[:legal]] + illegal
    is_over = last_move_wins is not None

    def after_moves(count: int) -> Question:
        return Question(game, start.used + moves[:count])

    # What is known comes first, in up to half of the time, as a solve may take all the rest.
    looking_up = call.within(call.seconds_left / 2)
    found: dict[int, Answer | Miss] = {}
    for at in reversed(range(legal if is_over else legal + 1)):
        found[at] = known([after_moves(at)], looking_up)[0]
        if looking_up.expired or call.cancelled():
            break

    def answer(at: int) -> Answer:
        if isinstance(entry := found.get(at), Answer):
            return entry
        if call.expired:
            return Answer(Outcome.UNKNOWN)
        return solve(after_moves(at), call.for_one_case())

    reviewed = []
    after = Outcome.of(not last_move_wins) if is_over else answer(legal).outcome
    for at, move in reversed(list(enumerate(moves[:legal]))):
        before = Answer(Outcome.WIN, (move,)) if after is Outcome.LOSS else answer(at)
        reviewed.append(_judged(move, before, after))
        after = before.outcome
    return reviewed[::-1] + illegal


def _replay(start: Question, moves: tuple[int, ...]) -> tuple[int, bool | None]:
    """How many moves are legal, and whether the last of them wins, if it ends the game."""
    pool, rule, _ = start.game
    remaining = start.remaining
    used = Counter(start.gone)
    for at, move in enumerate(moves):
        if pool.numbers.count(move) <= used[move]:
            return at, None
        if move >= remaining:
            return at + 1, rule.verdict(move, remaining)
        used[move] += not rule.reuses
        remaining -= move
    return len(moves), None


def _judged(move: int, before: Answer, after: Outcome) -> ReviewedMove:
    """`after` is the outcome for the opponent."""
    if move in before.wins:
        return ReviewedMove(move, "winning")
    if before.outcome is Outcome.LOSS:
        return ReviewedMove(move, "lost")
    if before.outcome is after is Outcome.WIN:
        return ReviewedMove(move, "blunder", before.wins[0])
    return ReviewedMove(move, "unknown")
