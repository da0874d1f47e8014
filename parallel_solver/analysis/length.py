"""How long a game lasts when the winner hurries and the loser holds out.

"Can the winner finish within k moves?" is a game too: the same one, with a move limit. So a
length is found by bisecting on k. Each such question is a *step*. Whoever wants a length answers
its steps one by one, from the cache, from a table or by solving:

    search = LengthSearch(miss)
    while isinstance(search.next, Miss):
        search.take(the answer to search.next)
    return search.next
"""

import math
from collections.abc import Callable, Generator, Sequence
from itertools import starmap
from typing import TypeVar

from parallel_solver.engines import costs, reuse
from parallel_solver.engines.auto import Attempt
from parallel_solver.engines.engine import AUTO, AnyPlan, Check, Place
from parallel_solver.engines.gpu import Gpu
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import MoveLimit, Question
from parallel_solver.game.result import Answer, Miss, MoveLength, Outcome, move_length
from parallel_solver.parallel.call import Call, OutOfTimeError
from parallel_solver.parallel.lease import Lease, out_of_time

# A length's source is that of its costliest step. Any engine costs more than these.
COST_OF_SOURCE = {"rule": 0, "cache": 1, "table": 2}

T = TypeVar("T")
Steps = Generator[Miss, Answer, T]  # yields each step, is sent its answer, and returns a T


class LengthSearch:
    """The steps to one length, for a rule without reuse. `next` is a step, or the final answer."""

    def __init__(self, miss: Miss) -> None:
        self._question = miss.question
        self._position = miss.position
        self._wins_within: dict[MoveLimit, tuple[int, ...]] = {}
        self._sources: list[str] = []
        self._workers = 0
        self._steps = self._all_steps()
        self.next: Miss | Answer = next(self._steps)

    def take(self, answer: Answer) -> None:
        """Go on, given the answer to the step. If that is `unknown`, so is the length."""
        if answer.outcome is Outcome.UNKNOWN:
            self.next = answer
            return
        self._sources.append(answer.source)
        self._workers = max(self._workers, answer.workers)
        try:
            self.next = self._steps.send(answer)
        except StopIteration as end:
            source = max(self._sources, key=lambda source: COST_OF_SOURCE.get(source, math.inf))
            self.next = end.value._replace(source=source, workers=self._workers)

    def _all_steps(self) -> Steps[Answer]:
        """The answer with its length and a best line, and with all moves each move's length."""
        answer = yield Miss(self._question._replace(length=False), self._position)
        wins = answer.outcome is Outcome.WIN
        possible = {side: self._position.winning_lengths(side) for side in (True, False)}
        plies = yield from self._shortest(possible[wins], wins)
        move_lengths = []
        for move in sorted(self._position.moves) if self._question.all_moves else ():
            move_wins = move in answer.wins
            length = yield from self._shortest(possible[move_wins], move_wins, move)
            move_lengths.append(MoveLength(move, Outcome.of(move_wins), length))
        line = yield from self._best_line(wins, plies)
        return answer._replace(
            plies=plies, best_line=line, move_lengths=tuple(move_lengths) or None
        )

    def _shortest(
        self, lengths: list[int], mover_wins: bool, move: int | None = None
    ) -> Steps[int]:
        """The first of the lengths that the winner meets, after `move` or else after the best."""
        low, high = 0, len(lengths) - 1  # the last is always met, so it needs no step
        while low < high:
            middle = (low + high) // 2
            wins = yield from self._wins_at_start(MoveLimit(lengths[middle], mover_wins))
            wins_under_limit = bool(wins) if move is None else move in wins
            if wins_under_limit == mover_wins:  # the winner is still the same
                high = middle
            else:
                low = middle + 1
        return lengths[low]

    def _best_line(self, wins: bool, plies: int) -> Steps[tuple[int, ...]]:
        """The winner picks the smallest move that meets the move limit. The loser picks the
        smallest that outlasts the next shorter limit, or any move if there is no shorter one."""
        position = self._position
        line: tuple[int, ...] = ()
        for plies_left in range(plies, 0, -1):
            if line:
                position = position.after(line[-1])
            limit = plies_left if wins else _shorter(position, plies_left)
            if not limit:
                best = position.numbers
            elif line:
                best = (yield self._step(position, line, MoveLimit(limit, wins))).wins
            else:
                best = yield from self._wins_at_start(MoveLimit(limit, wins))
            line += (best[0],)
            wins = not wins
        return line

    def _wins_at_start(self, limit: MoveLimit) -> Steps[tuple[int, ...]]:
        if limit not in self._wins_within:
            self._wins_within[limit] = (yield self._step(self._position, (), limit)).wins
        return self._wins_within[limit]

    def _step(self, position: Position, played: tuple[int, ...], limit: MoveLimit) -> Miss:
        game, used, *_ = self._question
        question = Question(game, used + played, all_moves=True, move_limit=limit)
        return Miss(question, Position(game, position.mask, limit))


def _shorter(position: Position, plies: int) -> int:
    """The greatest length below `plies` at which the player to move could lose, or else 0."""
    return max([length for length in position.winning_lengths(False) if length < plies], default=0)


def look_up_steps(
    misses: list[Miss], stored: Callable[[list[Question]], list[Answer | Miss]]
) -> list[Answer | Miss]:
    """For each miss that asks for a length, the answer if all of its steps are stored.

    Otherwise the miss gets the steps that were looked up. One call of `stored` takes the first
    step of every length, the next call takes the second, and so on.
    """
    found: list[Answer | Miss] = list(misses)
    searches = {
        at: LengthSearch(miss)
        for at, miss in enumerate(misses)
        if miss.question.length and not miss.question.rule.reuses
    }
    looked_up: dict[int, dict[Position, Answer | Miss]] = {at: {} for at in searches}
    while steps := {at: s.next for at, s in searches.items() if isinstance(s.next, Miss)}:
        answers = stored([step.question for step in steps.values()])
        for (at, step), answer in zip(steps.items(), answers, strict=True):
            looked_up[at][step.position] = answer
            if isinstance(answer, Answer):
                searches[at].take(answer)
            else:
                found[at] = misses[at]._replace(steps=looked_up[at])
                del searches[at]
    for at, search in searches.items():
        found[at] = search.next
    return found


def is_quick(plan: AnyPlan) -> bool:
    """Whether the steps of the plan's position, and of all smaller ones, can share the plan."""
    return plan.seconds <= costs.QUICK_SOLVE and plan.suits_any_limit


class LengthSolver:
    """Solves the steps of one length that were not looked up.

    A long step is an ordinary solve by `first_moves`, which saves it so that it need not be
    repeated. From the first quick step on, all steps share that step's plan. `attempts` are those
    of the case's family, if a sweep has made them.
    """

    def __init__(
        self,
        miss: Miss,
        attempts: Sequence[Attempt],
        first_moves: Callable[[Miss, Sequence[Attempt]], Answer],
        lease: Lease,
        call: Call,
    ) -> None:
        self._miss = miss
        self._attempts = attempts
        self._first_moves = first_moves
        self._lease = lease
        self._call = call
        self._shared: AnyPlan | None = None

    def solve(self) -> Answer:
        """The answer with its length, or `unknown`. Raises LimitError."""
        search = LengthSearch(self._miss)
        while isinstance(search.next, Miss):
            step = self._miss.steps.get(search.next.position, search.next)
            search.take(step if isinstance(step, Answer) else self._solve_step(step))
        return search.next

    def _solve_step(self, step: Miss) -> Answer:
        if not step.position.move_limit:
            return self._first_moves(step, self._attempts)
        self._shared = self._shared or self._plan_to_share(self._attempts)
        if not self._shared:
            own = self._own_attempts(step.position)
            self._shared = self._plan_to_share(own)
            if not self._shared:
                return self._first_moves(step, own)
        try:
            return self._quick_step(step.position, self._shared)
        except OutOfTimeError:
            return out_of_time(Attempt(self._shared), self._call)

    def _own_attempts(self, position: Position) -> list[Attempt]:
        """The later moves of a best line soon are too small for a device, so `auto` places them."""
        is_later = position.mask != self._miss.position.mask
        engine = AUTO if is_later and self._lease.machine.settings.engine == Gpu.name else None
        return self._lease.attempts(position, all_moves=True, call=self._call, engine=engine)

    def _plan_to_share(self, attempts: Sequence[Attempt]) -> AnyPlan | None:
        plan = attempts[0].plan if attempts else None
        return plan if plan and is_quick(plan) and self._lease.make_room(plan) else None

    def _quick_step(self, position: Position, plan: AnyPlan) -> Answer:
        """Solve a step on the memo of a larger position's plan. Raises OutOfTimeError.

        What is won under a move limit depends only on how many numbers are left when it runs out.
        So one memo serves the bisection, half of the best line, and the family's other cases.
        """
        assert position.move_limit
        plies, mover_hurries = position.move_limit
        # Count the limit from the plan's position, where it may be the other player's turn.
        earlier = len(plan.position.numbers) - len(position.numbers)
        limit = MoveLimit(plies + earlier, not mover_hurries if earlier % 2 else mover_hurries)
        here = plan.under(limit)._replace(place=Place.ONE_PROCESS)
        memo = self._lease.open(Attempt(here), self._call)
        check = self._call.check
        check()
        is_later = position.mask != self._miss.position.mask
        verdicts = {}
        remaining = position.remaining
        for move in sorted(position.moves):
            wins = position.rule.verdict(move, remaining)
            verdicts[move] = memo.child_loses(position, move, check) if wins is None else wins
            if verdicts[move] and is_later:  # the best line needs only the smallest winning move
                break
        return Answer.of(verdicts, plan.engine.name)


def with_length_by_reuse(miss: Miss, answer: Answer, check: Check) -> Answer:
    """The answer with its length. With reuse, one pass over the totals gives every length."""
    position = miss.position
    try:
        length = reuse.signed_lengths(position, check)
    except OutOfTimeError:
        raise LimitError("the length was not found in time, and needs a longer timeout") from None
    moves = sorted(position.moves)
    remaining = position.total
    if miss.question.all_moves:
        signed = ((move, length(remaining, move)) for move in moves)
        answer = answer._replace(move_lengths=tuple(starmap(move_length, signed)))
    line: list[int] = []
    while remaining > 0 or not line:
        # The quickest win, or else the slowest loss.
        *_, move = min(((plies := length(remaining, move)) < 0, plies, move) for move in moves)
        line.append(move)
        remaining -= move
    return answer._replace(plies=len(line), best_line=tuple(line))
