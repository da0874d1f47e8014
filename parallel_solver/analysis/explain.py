"""Says why a result holds: by a closed form's argument, or by a reply to each losing move."""

import dataclasses
from collections.abc import Callable

from parallel_solver.engines.arguments import Argument, argument
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Outcome, Result

Solve = Callable[[Question], Answer]
Replies = tuple[tuple[int, int], ...]


def with_explanation(question: Question, result: Result, solve: Solve) -> Result:
    """Add `explanation` and `replies`. If the replies hit a limit, the explanation says so."""
    if result.outcome is Outcome.UNKNOWN:
        return dataclasses.replace(result, explanation="There is no answer to explain.")
    question = question._replace(length=False, all_moves=False)
    proven = closed_form(question)
    proof = argument(question, proven) if proven else None
    lines = [proof.text] if proof else [_verdict(result)]
    replies: Replies | None = ()
    try:
        if result.outcome is not Outcome.DRAW:
            wins, replies = _refutations(question, result, proof, solve)
            lines += [] if proof else _listing(question, result, wins, dict(replies))
    except LimitError as limit:
        replies = None
        lines.append(f"Note: the replies to losing moves are left out, because {limit}.")
    return dataclasses.replace(result, explanation="\n".join(lines), replies=replies)


def _refutations(
    question: Question, result: Result, proof: Argument | None, solve: Solve
) -> tuple[tuple[int, ...], Replies]:
    """The winning moves, and a reply to each losing move that does not end the game."""

    def solved(question: Question) -> Answer:
        found = solve(question)
        if found.outcome is Outcome.UNKNOWN:
            raise LimitError(found.reason)
        return found

    def reply(move: int) -> int:
        if proof and proof.reply:
            return proof.reply(move)
        return solved(question._replace(used=(*question.used, move))).wins[0]

    moves, wins = Position.of(question).moves, result.winning_moves
    if wins is None and result.outcome is Outcome.WIN:
        wins = solved(question._replace(all_moves=True)).wins
    losing, remaining = sorted(moves - set(wins or ())), question.remaining
    replies = tuple((move, reply(move)) for move in losing if move < remaining)
    return wins or (), replies


def _verdict(result: Result) -> str:
    if result.outcome is Outcome.LOSS:
        return "Every move loses."
    return f"Picking {result.winning_move} wins."


def _listing(
    question: Question, result: Result, wins: tuple[int, ...], replies: dict[int, int]
) -> list[str]:
    def line(move: int) -> str:
        if move in replies:
            return f"  {move} loses to {replies[move]}"
        return f"  {move} wins too" if move in wins else f"  {move} ends the game, and loses it"

    return [line(move) for move in sorted(Position.of(question).moves - {result.winning_move})]
