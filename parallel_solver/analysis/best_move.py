"""The move that a perfect player makes."""

import time
from collections.abc import Callable

from parallel_solver.engines import auto, costs
from parallel_solver.engines.closed_forms import Form
from parallel_solver.errors import LimitError
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Miss, Outcome
from parallel_solver.parallel.call import Call
from parallel_solver.parallel.machine import Machine

LENGTH_SECONDS = 2.0  # the wait for a game's length,
LENGTH_FACTOR = 20  # or this many times as long as its outcome took, if that is longer


def best_move(
    question: Question,
    known: Callable[[list[Question], Call], list[Answer | Miss]],
    solve: Callable[[Question, Call], Answer],
    machine: Machine,
    call: Call,
) -> int:
    """The quickest win or the slowest loss. Without the length, any win or the smallest number.

    Raises LimitError if the outcome is unknown.
    """
    started = time.monotonic()
    answer = solve(question, call)
    if answer.outcome is Outcome.UNKNOWN:
        raise LimitError(answer.reason)
    seconds = max(LENGTH_SECONDS, LENGTH_FACTOR * (time.monotonic() - started))
    (found,) = known([question._replace(length=True)], call)
    # A pairing gives the outcome at once even in a huge game, whose length would be hopeless.
    if isinstance(found, Miss) and (answer.form != Form.PAIRING or _in_reach(found, machine, call)):
        found = solve(found.question, call.within(seconds))
    line = found.best_line if isinstance(found, Answer) else None
    if best := line or answer.wins:
        return best[0]
    return next(question.pool.unused(question.gone))


def _in_reach(miss: Miss, machine: Machine, call: Call) -> bool:
    """Whether the engines expect to find a length in time."""
    try:
        attempts = machine.attempts(miss.position, True, call)
    except LimitError:
        return False
    return not auto.cost(attempts, LENGTH_SECONDS / costs.SOLVES_PER_LENGTH).hopeless
