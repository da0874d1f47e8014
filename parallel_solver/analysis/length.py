"""How long a game lasts when the winner hurries and the loser holds out.

"Can the winner finish within k moves?" is a game too: the same one, with a move limit. So a
length is found by bisecting on k, and each step takes the ordinary path through the cache, the
engines and the workers.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache

from parallel_solver.engines import reuse
from parallel_solver.engines.engine import Check
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import MoveLimit, Question
from parallel_solver.game.result import Answer, MoveLength, Outcome
from parallel_solver.parallel.call import OutOfTimeError

# Given the moves played since the question and a move limit, the moves that win.
WinsWithin = Callable[[tuple[int, ...], MoveLimit], tuple[int, ...]]


class _StepUnknownError(Exception):
    """One of the solves gave `unknown`, so the length is unknown too."""


def with_length(question: Question, solve: Callable[[Question], Answer], check: Check) -> Answer:
    """The answer with its length and a best line, and with all moves also each move's length."""
    plain = question._replace(length=False)
    steps: list[Answer] = []

    def step(question: Question) -> Answer:
        steps.append(solve(question))
        if steps[-1].outcome is Outcome.UNKNOWN:
            raise _StepUnknownError
        return steps[-1]

    @cache
    def wins_within(played: tuple[int, ...], move_limit: MoveLimit) -> tuple[int, ...]:
        return step(
            plain._replace(used=plain.used + played, all_moves=True, move_limit=move_limit)
        ).wins

    try:
        answer = step(plain)
        if question.rule.reuses:
            answer = _from_reuse_pass(question, answer, check)
        else:
            answer = _by_bisection(question, answer, wins_within)
    except _StepUnknownError:
        return steps[-1]
    solved = next((s for s in steps if s.source not in ("rule", "cache", "table")), None)
    source = solved.source if solved else steps[-1].source
    return answer._replace(source=source, workers=max(s.workers for s in steps))


def _by_bisection(question: Question, answer: Answer, wins_within: WinsWithin) -> Answer:
    position = Position.of(question)
    possible = {mover_wins: position.winning_lengths(mover_wins) for mover_wins in (True, False)}

    def shortest(mover_wins: bool, move: int | None = None) -> int:
        """The first move limit that the winner meets, after `move` or else after the best move."""

        def is_met(plies: int) -> bool:
            """Whether the winner still wins when the game must end within `plies` moves."""
            wins = wins_within((), MoveLimit(plies, mover_wins))
            return (bool(wins) if move is None else move in wins) == mover_wins

        lengths = possible[mover_wins]  # the last is always met, so it needs no solve
        return lengths[bisect_left(lengths, True, hi=len(lengths) - 1, key=is_met)]

    wins = answer.outcome is Outcome.WIN
    plies = shortest(wins)
    table = None
    if question.all_moves:
        verdicts = ((move, move in answer.wins) for move in sorted(position.moves))
        table = tuple(MoveLength(m, Outcome.of(won), shortest(won, m)) for m, won in verdicts)
    line = _best_line(position, wins, plies, wins_within)
    return answer._replace(plies=plies, best_line=line, move_lengths=table)


def _best_line(
    position: Position, wins: bool, plies: int, wins_within: WinsWithin
) -> tuple[int, ...]:
    """The winner picks a move that meets the move limit. The loser picks a move that outlasts the
    next shorter move limit. Each move halves the work, so the whole line costs about two solves."""
    line: tuple[int, ...] = ()
    for plies_left in range(plies, 0, -1):
        move_limits = (
            [plies_left] if wins else [k for k in position.winning_lengths(wins) if k < plies_left]
        )
        best = (
            wins_within(line, MoveLimit(move_limits[-1], wins)) if move_limits else position.moves
        )
        line += (min(best),)
        position = position.after(line[-1])
        wins = not wins
    return line


def _from_reuse_pass(question: Question, answer: Answer, check: Check) -> Answer:
    """With reuse, one pass over the totals gives every length."""
    position = Position.of(question)
    try:
        length = reuse.signed_lengths(position, check)
    except OutOfTimeError:
        raise LimitError("the length was not found in time, and needs a longer timeout") from None
    moves = sorted(position.moves)
    remaining = position.total
    table = None
    if question.all_moves:
        signed = ((move, length(remaining, move)) for move in moves)
        table = tuple(MoveLength(move, Outcome.of(plies > 0), abs(plies)) for move, plies in signed)
    line: list[int] = []
    while remaining > 0 or not line:
        # The quickest win, or else the slowest loss.
        *_, move = min(((plies := length(remaining, move)) < 0, plies, move) for move in moves)
        line.append(move)
        remaining -= move
    return answer._replace(plies=len(line), best_line=tuple(line), move_lengths=table)
