"""Says why a result holds: by a closed form's argument, or by a reply to each losing move."""

import dataclasses
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from parallel_solver.engines.closed_forms import Form, closed_form
from parallel_solver.engines.engine import Check
from parallel_solver.engines.pairing import Pairing, proof_of_loss
from parallel_solver.engines.reuse import MAX_TOTALS, period_of
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Outcome, Result
from parallel_solver.game.rule import Rule
from parallel_solver.game.values import listed
from parallel_solver.parallel.call import OutOfTimeError

MOST_LISTED = 1000  # losing totals of a period

Solve = Callable[[Question], Answer]
Replies = tuple[tuple[int, int], ...]


class Argument(NamedTuple):
    """Why the outcome is what it is. `reply` beats any losing move, if the proof tells how."""

    text: str
    reply: Callable[[int], int] | None = None


def with_explanation(question: Question, result: Result, solve: Solve, check: Check) -> Result:
    """Add `explanation` and `replies`. If the replies hit a limit, the explanation says so."""
    if result.outcome is Outcome.UNKNOWN:
        return dataclasses.replace(result, explanation="There is no answer to explain.")
    question = question._replace(length=False, all_moves=False)
    proven = closed_form(question)
    proof = _argument(question, proven) if proven else None
    lines = [proof.text] if proof else [_verdict(result)]
    replies: Replies | None = ()
    try:
        if result.outcome is not Outcome.DRAW:
            wins, replies = _refutations(question, result, proof, solve, check)
            lines += [] if proof else _listing(question, result, wins, dict(replies))
    except (LimitError, OutOfTimeError) as limit:
        replies = None
        cause = str(limit) or "they need a longer timeout"
        lines.append(f"Note: the replies to losing moves are left out, because {cause}.")
    if question.rule.reuses:
        lines.append(_period(question, check))
    return dataclasses.replace(result, explanation="\n".join(lines), replies=replies)


def _period(question: Question, check: Check) -> str:
    try:
        start, length, losing = period_of(question.pool, question.rule, check)
    except LimitError:
        return f"No period was found within {MAX_TOTALS:,} totals."
    except OutOfTimeError:
        return "No period was found in time."
    text = f"From total {start} on, the outcomes repeat with period {length}. "
    text += f"Of the totals {start} to {start + length - 1}, the player to move loses at "
    if len(losing) <= MOST_LISTED:
        return f"{text}{listed(losing)}."
    first = ", ".join(map(str, losing[:MOST_LISTED]))
    return f"{text}{first} and {len(losing) - MOST_LISTED:,} more."


def _refutations(
    question: Question, result: Result, proof: Argument | None, solve: Solve, check: Check
) -> tuple[tuple[int, ...], Replies]:
    """The winning moves, and a reply to each losing move that does not end the game."""

    def solved(question: Question) -> Answer:
        found = solve(question)
        if found.outcome is Outcome.UNKNOWN:
            raise LimitError(found.reason)
        return found

    def reply(move: int) -> int:
        check()
        if proof and proof.reply:
            return proof.reply(move)
        return solved(question._replace(used=(*question.used, move))).wins[0]

    moves = Position.of(question).moves
    wins = result.winning_moves
    if wins is None and result.outcome is Outcome.WIN:
        wins = solved(question._replace(all_moves=True)).wins
    losing = sorted(moves - set(wins or ()))
    remaining = question.remaining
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


# Each closed form's proof in words, with the numbers of the case at hand.


def _argument(question: Question, answer: Answer) -> Argument:
    """The argument for an answer that a closed form gave."""
    assert answer.form
    return _ARGUMENTS[Form(answer.form)](question, answer)


def _first_other(question: Question, descending: bool = False) -> Callable[[int], int]:
    """The reply that picks the smallest number left, or the largest."""
    ends = list(islice(question.pool.unused(question.used, descending), 2))
    return lambda move: ends[move == ends[0]]


def _whole_pool(question: Question, answer: Answer) -> Argument:
    pool = question.pool
    total = question.total
    left = question.pool.size - len(question.used)
    if answer.outcome is Outcome.DRAW:
        return Argument(f"The whole pool sums to {pool.sum}, so nobody can reach {total}.")
    who = "the player to move" if left % 2 else "the opponent"
    return Argument(
        f"The total {total} is the pool's sum, so every number must be picked. With {left} left, "
        f"{who} picks the last, and so {'wins' if question.rule.hit_wins else 'loses'}.",
        _first_other(question),
    )


def _at_once(question: Question, answer: Answer) -> Argument:
    return Argument(
        f"{question.remaining} is needed, so picking {answer.wins[0]} wins at once.",
        _first_other(question, descending=True) if question.rule.pass_wins else None,
    )


def _in_two(question: Question, answer: Answer) -> Argument:
    smallest = next(question.pool.unused(question.used))
    largest = next(question.pool.unused(question.used, descending=True))
    return Argument(
        f"{question.remaining} is needed, and no single number is that large. But even the "
        f"smallest, {smallest}, gets there together with {largest}. So the opponent wins by "
        "picking the largest number that is left.",
        _first_other(question, descending=True),
    )


def _pairing(question: Question, answer: Answer) -> Argument:
    """A win is told as the loss that its move leaves."""
    move = answer.wins[:1]
    lost = question._replace(used=question.used + move)
    proof = proof_of_loss(lost.game, lost.used)
    assert proof
    winner = "the winner" if move else "the opponent" if question.used else "the second player"
    words = _near_the_sum if proof.large or proof.odd_ones else _pairs
    text = words(lost, proof, winner)
    if move:
        return Argument(f"Picking {move[0]} wins. After that, t{text[1:]}")

    def reply(move: int) -> int:
        found = closed_form(question._replace(used=(*question.used, move)))
        assert found  # the proof says how to answer any move
        return found.wins[0]

    return Argument(text, reply)


def _pairs(lost: Question, proof: Pairing, winner: str) -> str:
    pair = proof.pair_sum
    rounds, rest = divmod(lost.remaining, pair)
    text = (
        f"The numbers left fall into pairs that sum to {pair}. So {winner} can always answer x "
        f"with {pair}-x, and each round adds {pair}. {lost.remaining} is needed, which is "
        f"{rounds} times {pair}"
    )
    if rest:
        return f"{text} plus 1. So {winner} stops one short of the total, and any move then loses."
    return f"{text}, so {winner} hits the total exactly."


def _near_the_sum(lost: Question, proof: Pairing, winner: str) -> str:
    margin, large, odd_ones = proof
    count = lost.pool.size - len(lost.used)
    passes = "passed" if lost.rule is Rule.EXACT else "reached"
    text = f"The total is {passes} once the numbers left sum to {margin} or less. "
    if not large:
        return (
            f"{text}Apart from the smallest, {odd_ones[0]}, they fall into pairs that sum to "
            f"{margin}. So {winner} answers x with {margin}-x, and the unpaired number with the "
            "largest that is left. The other player must then move with one pair left, and loses."
        )
    text += (
        f"That cannot happen while a number above {margin} is left, and {large} of the {count} "
        f"numbers {'is' if large == 1 else 'are'} that large. "
    )
    if count > large:
        left_over = f"only {listed(odd_ones)}" if odd_ones else "none"
        text += (
            f"The others fall into pairs that sum to {margin}, with {left_over} left over. So "
            f"{winner} answers a number x of a pair with {margin}-x, and any other number with one "
            "that is left over, or else with a large one. "
        )
    if lost.rule.pass_wins:
        return (
            f"{text}As the count is even, {winner} picks the last large number, completes any "
            "pairs, and so reaches the total."
        )
    text += "As the count is odd, the other player picks the last large number"
    if count == large:
        return f"{text}, and loses."
    return (
        f"{text}. If the game goes on, {winner} picks the largest number, and then completes each "
        "pair. The other player must move with one pair left, and loses."
    )


def _in_three(question: Question, answer: Answer) -> Argument:
    n = question.pool.size
    return Argument(
        f"Picking {answer.wins[0]} leaves {n + 1} to go. No single number is that large, and "
        f"after any reply the largest number left gets there."
    )


def _multiples(question: Question, answer: Answer) -> Argument:
    pair = question.pool.size + 1
    rule = question.rule
    goal = question.remaining - (not rule.hit_wins)
    if goal <= 0:
        verdict = "wins" if answer.wins else "loses"
        return Argument(f"Any move reaches or passes the total, and so {verdict}.")
    text = f"The sum must rise by {goal}"
    text += "." if rule.hit_wins else " to stop one short of the total, after which any move loses."
    if answer.wins and goal < pair:
        text += f" Picking {goal} does that."
    elif answer.wins:
        text += f" Picking {goal % pair} leaves a multiple of {pair}. Then answer x with {pair}-x."
    else:
        text += f" That is a multiple of {pair}, and the opponent can answer x with {pair}-x."
    return Argument(text, lambda move: (goal - move) % pair)


_ARGUMENTS = {
    Form.WHOLE_POOL: _whole_pool,
    Form.AT_ONCE: _at_once,
    Form.IN_TWO: _in_two,
    Form.PAIRING: _pairing,
    Form.IN_THREE: _in_three,
    Form.MULTIPLES: _multiples,
}
