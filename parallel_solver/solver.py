"""The path that every question takes. Start reading here.

known(questions)    closed form? -> table? -> cache?
compute(miss)       plan -> joblib task for each first move -> stop at the first win -> save
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

from parallel_solver.analysis.length import with_length
from parallel_solver.cache.record_cache import RecordCache
from parallel_solver.engines.closed_forms import closed_form
from parallel_solver.engines.engine import AnyPlan, Check, Memo
from parallel_solver.errors import LimitError
from parallel_solver.game.position import Position
from parallel_solver.game.question import Question
from parallel_solver.game.result import Answer, Miss
from parallel_solver.parallel.lease import Lease, Machine
from parallel_solver.parallel.progress import Display
from parallel_solver.parallel.stopping import OutOfTimeError, StopCondition
from parallel_solver.settings import Settings
from parallel_solver.tables.cache import TableCache

# A solve that takes the first of these times also saves the positions one move later, and one
# that takes the second also saves those two moves later.
SECONDS_FOR_DEPTH = (0.05, 1.0)
MOST_SAVED_MOVES = (128**2, 64**3)  # for each of those depths; a wide pool has too many
MANY_POSITIONS = 100  # so many take longer to save than to read from a new table

NOT_CACHED = Answer.unknown("it is not in the cache, and solving was not asked for", "cache")


def compute(miss: Miss, lease: Lease, plans: Sequence[AnyPlan] = ()) -> Answer:
    """Solve a question, by the given plans or else by new ones. A limit makes it `unknown`."""
    lease.start_case()
    try:
        if miss.question.length:
            return with_length(miss.question, partial(_step, miss, lease), lease.check)
        return _solve(miss, lease, plans)
    except LimitError as limit:
        return _refused(limit, lease.machine.settings)


def _solve(miss: Miss, lease: Lease, plans: Sequence[AnyPlan] = ()) -> Answer:
    solve = _solve_with_reuse if miss.position.rule.reuses else _solve_first_moves
    return solve(miss, lease, plans)


def _solve_first_moves(miss: Miss, lease: Lease, plans: Sequence[AnyPlan]) -> Answer:
    position, all_moves, cache = miss.position, miss.question.all_moves, lease.cache
    verdicts = position.ending_moves() | miss.verdicts
    # If a plan runs out of time, the next one takes the first moves that are left.
    for plan in lease.each_plan(position, all_moves, plans):
        # The thread before this one may have asked the same.
        if cache and lease.waited and not lease.machine.settings.solves_afresh:
            verdicts |= cache.load([position])[0]
            if position.is_answered_by(verdicts, all_moves):
                return Answer.of(verdicts, "cache")
        started = time.monotonic()
        try:
            memo = lease.open(plan)
        except OutOfTimeError:
            break
        # A joblib task for each unsettled first move. parallel/workers.py calls joblib; a case
        # that is too small for workers runs the same tasks in this process.
        moves = memo.order(position, position.moves_to_solve(verdicts, all_moves))
        with closing(lease.run(partial(_first_move_wins, position), moves)) as results:
            for move, wins in results:
                # Save each first move, so that an interrupted solve can skip it.
                verdicts[move] = wins
                if cache:
                    cache.save(position, {move: wins})
                # Stop at the first win. Leaving the loop stops all workers.
                if wins and not all_moves:
                    break
        if cache:
            cache.save(position, verdicts)
            for later in _later_positions(position, plan, time.monotonic() - started):
                cache.save(later, lease.memo.known(later))
        if position.is_answered_by(verdicts, all_moves):
            return Answer.of(verdicts, plan.engine.name, lease.workers)
        if lease.stop.expired:
            break
    return Answer.unknown(_out_of_time(plan, lease), plan.engine.name, lease.workers)


def _first_move_wins(position: Position, memo: Memo, check: Check, move: int) -> bool:
    """One task of the split: the memoized depth-first search of one first move's subgame."""
    return memo.child_loses(position, move, check)


def _solve_with_reuse(miss: Miss, lease: Lease, plans: Sequence[AnyPlan]) -> Answer:
    """One pass over the totals answers them all, so there is nothing to split or to save."""
    position, all_moves = miss.position, miss.question.all_moves
    plan = next(lease.each_plan(position, all_moves, plans))
    try:
        wins = lease.open(plan).winning_moves(position, lease.check)
        verdicts = dict.fromkeys(wins if all_moves else islice(wins, 1), True)
    except OutOfTimeError:
        return Answer.unknown(_out_of_time(plan, lease), plan.engine.name)
    return Answer.of(verdicts, plan.engine.name)


class Pipeline:
    """A solver's cache, tables and machine. `Solver`, in api.py, is its public face."""

    def __init__(
        self, settings: Settings, directory: Path | None, display: Display | None = None
    ) -> None:
        self.settings, self.machine = settings, Machine(settings, display)
        self.cache = RecordCache(directory) if directory else None
        self.tables = TableCache(self.machine, directory)

    def solve(
        self,
        question: Question,
        stop: StopCondition,
        timeout: float | None,
        display: Display | None,
    ) -> Answer:
        """What is known, or else what is computed and saved."""
        (found,) = self.look_up_or_build_tables([question], stop, display)
        if isinstance(found, Answer):
            return found
        started = time.monotonic()
        with Lease(self.machine, stop, timeout, display, self.cache) as lease:
            answer = compute(found, lease)
        self.tables.add_time(found, time.monotonic() - started - lease.waited)
        return answer

    def known(self, questions: Sequence[Question], stop: StopCondition) -> list[Answer | Miss]:
        """For each question, its answer if that needs no solving."""
        if self.settings.solves_afresh:
            return [self._closed_form_or_miss(question) for question in questions]
        return self.stored(questions, stop)

    def stored(self, questions: Sequence[Question], stop: StopCondition) -> list[Answer | Miss]:
        """What a closed form, a table or the cache gives for each question. It never writes."""
        found = [self._closed_form_or_miss(question) for question in questions]
        _fill_in(found, self.tables.read)
        if self.cache:
            wait = stop.within(self.settings.timeout).seconds_left / 4
            _fill_in(found, partial(self.cache.read, wait=wait))
        for at, miss in enumerate(found):
            if isinstance(miss, Miss) and miss.question.length:
                found[at] = self._known_length(miss, stop)
        return found

    def look_up_or_build_tables(
        self, questions: Sequence[Question], stop: StopCondition, display: Display | None
    ) -> list[Answer | Miss]:
        """What is known, or is cheaper to read from a new table. Only the rest is left to solve."""
        found = self.known(questions, stop)
        if self.settings.cached_only:
            absent = self._not_cached(length=any(question.length for question in questions))
            return [absent if isinstance(entry, Miss) else entry for entry in found]
        if self.settings.engine == "auto" and not stop.expired:
            _fill_in(found, partial(self.tables.build_where_cheaper, stop=stop, display=display))
        if self.cache and self.machine.budget.has_held:
            self._save_held_answers(self.cache, questions, found)
        return found

    def close(self, lock_wait: float = 0) -> None:
        """Let go of workers, memory and files. They come back when they are needed."""
        self.machine.close()
        self.tables.close()
        if self.cache:
            self.cache.close(lock_wait)

    def _not_cached(self, length: bool) -> Answer:
        if self.cache and not self.cache.directory.is_dir():
            missing = f"the cache folder {self.cache.directory} does not exist"
            return Answer.unknown(f"{missing}, and solving was not asked for", "cache")
        if length:
            hint = "a table gives lengths only if it was made with them"
            return Answer.unknown(f"{NOT_CACHED.reason}; {hint}", "cache")
        return NOT_CACHED

    def _closed_form_or_miss(self, question: Question) -> Answer | Miss:
        try:
            answer = closed_form(question, self.settings.engine)
            return answer or Miss(question, Position.of(question))
        except LimitError as limit:
            return _refused(limit, self.settings)

    def _known_length(self, miss: Miss, stop: StopCondition) -> Answer | Miss:
        """A length takes several steps, each of them a question. It is known if they all are."""
        steps: dict[Question, Answer | Miss] = {}

        def look_up(step: Question) -> Answer:
            (found,) = self.stored([step], stop)
            steps[step] = found
            return NOT_CACHED if isinstance(found, Miss) else found

        answer = with_length(miss.question, look_up, StopCondition().check)
        return miss._replace(steps=steps) if answer is NOT_CACHED else answer

    def _save_held_answers(
        self, cache: RecordCache, questions: Sequence[Question], found: list[Answer | Miss]
    ) -> None:
        """A held table ends with its solver, so the cache gets its answers unless they are many."""
        from_tables = {
            at: answer
            for at, answer in enumerate(found)
            if isinstance(answer, Answer) and answer.source == "table" and not questions[at].length
        }
        if len(from_tables) >= MANY_POSITIONS:
            return
        for at, answer in from_tables.items():
            question = questions[at]
            if self.machine.budget.held(question.game):
                position = Position.of(question)
                cache.save(position, {move: move in answer.wins for move in position.moves})


def _fill_in(found: list[Answer | Miss], read: Callable[[list[Miss]], list[Answer | Miss]]) -> None:
    """Replace the misses by what `read` gives for them. A length is never read, only its steps."""
    misses = {at: m for at, m in enumerate(found) if isinstance(m, Miss) and not m.question.length}
    if misses:
        for at, better in zip(misses, read(list(misses.values())), strict=True):
            found[at] = better


def _step(miss: Miss, lease: Lease, step: Question) -> Answer:
    """Answer one of the questions that a length is found by."""
    found = miss.steps.get(step) or Miss(step, Position.of(step))
    return found if isinstance(found, Answer) else _solve(found, lease)


def _later_positions(position: Position, plan: AnyPlan, seconds: float) -> set[Position]:
    """The positions that are worth saving from the memo after a solve that took so long."""
    if plan.engine.predictable:  # leave out the time to start workers and open files
        seconds = min(seconds, plan.seconds)
    found: set[Position] = set()
    for depth, least_seconds in enumerate(SECONDS_FOR_DEPTH):
        too_wide = len(position.moves) ** (depth + 2) > MOST_SAVED_MOVES[depth]
        if seconds < least_seconds or too_wide or position.move_limit:
            break
        found.add(position)
        found |= {at.after(move) for at in found for move in at.moves if move < at.remaining}
    return found


def _refused(limit: LimitError, settings: Settings) -> Answer:
    return Answer.unknown(limit, "rule" if settings.engine == "auto" else settings.engine)


def _out_of_time(plan: AnyPlan, lease: Lease) -> str:
    seconds = lease.timeout or plan.time_limit
    within = f"within {seconds:g} s" if seconds else "in time"
    reason = f"{plan.engine.name} found no answer {within}, and needs a longer timeout"
    if lease.waited:
        reason += f"; it waited {lease.waited:.2g} s for other threads' memory or workers"
    return f"{reason}; {plan.notice}" if plan.notice else reason
